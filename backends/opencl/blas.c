/* CLBlast, opened on first use. Its few functions are declared here, so building needs no more
 * than OpenCL's headers. */
#include "opencl/opencl.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { ROW_MAJOR = 101, NOT_TRANSPOSED = 111 };

static struct {
    int (*gemm)(int layout, int a_transpose, int b_transpose, size_t m, size_t n, size_t k,
                float alpha, cl_mem a, size_t a_offset, size_t a_stride, cl_mem b, size_t b_offset,
                size_t b_stride, float beta, cl_mem c, size_t c_offset, size_t c_stride,
                cl_command_queue *queue, cl_event *event, cl_mem workspace);
    int (*gemm_workspace)(int layout, int a_transpose, int b_transpose, size_t m, size_t n,
                          size_t k, size_t a_offset, size_t a_stride, size_t b_offset,
                          size_t b_stride, size_t c_offset, size_t c_stride,
                          cl_command_queue *queue, size_t *bytes);
    int (*gemv)(int layout, int transpose, size_t rows, size_t columns, float alpha, cl_mem a,
                size_t a_offset, size_t a_stride, cl_mem x, size_t x_offset, size_t x_step,
                float beta, cl_mem y, size_t y_offset, size_t y_step, cl_command_queue *queue,
                cl_event *event);
    int (*clear_cache)(void);
    bool loaded;
} clblast;

struct gpurun_call {
    uint32_t routine;
    size_t m, n, k;
    cl_mem workspace; /* without one, CLBlast would allocate inside every call */
};

static gpurun_status load(gpurun_error *error)
{
    static const plugin_symbol symbols[] = {
        {"CLBlastSgemmWithTempBuffer", (void *)&clblast.gemm},
        {"CLBlastSGemmTempBufferSize", (void *)&clblast.gemm_workspace},
        {"CLBlastSgemv", (void *)&clblast.gemv},
        {"CLBlastClearCache", (void *)&clblast.clear_cache},
    };
    if (clblast.loaded)
        return GPURUN_OK;
    void *library = dlopen("libclblast.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return plugin_fail(error, GPURUN_UNAVAILABLE, "no CLBlast (%s): install libclblast-dev",
                           dlerror());
    const char *missing = plugin_bind(library, symbols, COUNT_OF(symbols));
    if (missing)
        return plugin_fail(error, GPURUN_UNAVAILABLE, "this CLBlast is too old: it has no %s",
                           missing);
    clblast.loaded = true;
    return GPURUN_OK;
}

/* CLBlast tells its version only by its file's name: libclblast.so.1.5.3. */
static void describe(const gpurun_properties *about)
{
    static const char stem[] = "/libclblast.so.";
    Dl_info info;
    char path[PATH_MAX];
    const bool found = dladdr((void *)clblast.gemv, &info) && realpath(info.dli_fname, path);
    const char *name = found ? strstr(path, stem) : NULL;
    plugin_set(about, "library", "CLBlast");
    plugin_set(about, "library_version", "%s", name ? name + strlen(stem) : "unknown");
}

/* CLBlast passes OpenCL's codes on, and has its own from -1007 down. */
static gpurun_status check(int code, const char *call, gpurun_error *error)
{
    if (code < -1000 && code > -3000)
        return plugin_fail(error, GPURUN_FAILED, "%s: CLBlast status %d", call, code);
    return loader_check(code, call, error);
}

static gpurun_status make_workspace(gpurun_device *device, gpurun_call *call, gpurun_error *error)
{
    size_t bytes = 0;
    cl_int code = clblast.gemm_workspace(ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, call->m,
                                         call->n, call->k, 0, call->k, 0, call->n, 0, call->n,
                                         &device->queues[QUEUE_PLAIN], &bytes);
    if (code != CL_SUCCESS || bytes == 0)
        return check(code, "CLBlastSGemmTempBufferSize", error);
    call->workspace = cl.CreateBuffer(device->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    return loader_check(code, "clCreateBuffer, for CLBlast's workspace", error);
}

static gpurun_status call_create(gpurun_device *device, const gpurun_blas_desc *desc,
                                 const gpurun_properties *about, gpurun_call **made,
                                 gpurun_error *error)
{
    if (!device || !desc)
        return plugin_null_handle(error);
    if (desc->routine == GPURUN_BLAS_GEMM_F16)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "CLBlast has no GEMM that sums half inputs as float");
    if (desc->routine >= GPURUN_BLAS_GEMM_BF16 && desc->routine <= GPURUN_BLAS_GEMM_F8)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "CLBlast has no GEMM of bf16, i8 or f8");
    if (desc->routine > GPURUN_BLAS_MATVEC_F32)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "unknown BLAS routine %u", desc->routine);
    gpurun_status status = load(error);
    if (status)
        return status;
    gpurun_call *call = malloc(sizeof *call);
    if (!call)
        return plugin_no_host_memory(error);
    *call = (gpurun_call){.routine = desc->routine, .m = desc->m, .n = desc->n, .k = desc->k};
    device->used_blas = true;
    if (desc->routine == GPURUN_BLAS_GEMM_F32)
        status = make_workspace(device, call, error);
    if (status) {
        free(call);
        return status;
    }
    describe(about);
    *made = call;
    return GPURUN_OK;
}

static void call_destroy(__attribute__((unused)) gpurun_device *device, gpurun_call *call)
{
    if (call && call->workspace)
        cl.ReleaseMemObject(call->workspace);
    free(call);
}

const gpurun_blas blas_table = {
    .size = sizeof blas_table,
    .call_create = call_create,
    .call_destroy = call_destroy,
};

/* Operands are sub-buffers at offset 0: any other offset puts CLBlast on its slow paths. */
gpurun_status blas_enqueue(const gpurun_call *call, view *const *operands, cl_command_queue queue,
                           gpurun_error *error)
{
    cl_mem a = operands[0]->memory;
    cl_mem b = operands[1]->memory;
    cl_mem c = operands[2]->memory;
    if (call->routine == GPURUN_BLAS_MATVEC_F32)
        return check(clblast.gemv(ROW_MAJOR, NOT_TRANSPOSED, call->m, call->k, 1, a, 0, call->k, b,
                                  0, 1, 1, c, 0, 1, &queue, NULL),
                     "CLBlastSgemv", error);
    return check(clblast.gemm(ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, call->m, call->n, call->k,
                              1, a, 0, call->k, b, 0, call->n, 0, c, 0, call->n, &queue, NULL,
                              call->workspace),
                 "CLBlastSgemm", error);
}

void blas_forget_programs(void)
{
    clblast.clear_cache();
}
