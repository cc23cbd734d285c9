#include "suites/views/list.h"

#include "report/view.h"

extern const suite_view view_dispatch, view_gemm, view_matvec, view_alloc, view_transfer,
    view_chain, view_timer, view_stream, view_peak, view_offload, view_kernel;

void suites_register_views(void)
{
    view_register("dispatch", &view_dispatch);
    view_register("gemm", &view_gemm);
    view_register("matvec", &view_matvec);
    view_register("alloc", &view_alloc);
    view_register("transfer", &view_transfer);
    view_register("chain", &view_chain);
    view_register("timer", &view_timer);
    view_register("stream", &view_stream);
    view_register("peak", &view_peak);
    view_register("offload", &view_offload);
    view_register("kernel", &view_kernel);
}
