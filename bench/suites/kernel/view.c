#include "report/view.h"

const suite_view view_kernel = {
    .clock = METRIC_DEVICE,
    .unstated = "source entry arg expect threads bytes flops tolerance hash",
    .source_param = "hash",
    .exact_notes = "best",
};
