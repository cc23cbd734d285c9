/* cuBLAS, as an application would set it up for speed. It is column-major, so it is asked for the
 * transpose of each product: Cᵀ = Bᵀ Aᵀ. */
#include "objects.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct cublas_handle cublas_handle;

enum {
    CUBLAS_ALLOC_FAILED = 3,
    CUBLAS_ARCH_MISMATCH = 8,
    CUBLAS_NOT_SUPPORTED = 15,
    CUBLAS_PLAIN = 0,
    CUBLAS_TRANSPOSED = 1,
    CUBLAS_F32 = 0,
    CUBLAS_F16 = 2,
    CUBLAS_BF16 = 14,
    CUBLAS_COMPUTE_F32 = 68,
    CUBLAS_BEST_ALGORITHM = -1,
    CUBLAS_DEFAULT_MATH = 0, /* never TF32 */
};

static struct {
    int (*create)(cublas_handle **handle);
    int (*destroy)(cublas_handle *handle);
    int (*version_part)(int part, int *value);
    int (*set_stream)(cublas_handle *handle, cu_stream *stream);
    int (*set_workspace)(cublas_handle *handle, cu_address workspace, size_t bytes);
    int (*set_math)(cublas_handle *handle, int mode);
    int (*sgemm)(cublas_handle *handle, int a_form, int b_form, int m, int n, int k,
                 const float *alpha, cu_address a, int a_stride, cu_address b, int b_stride,
                 const float *beta, cu_address c, int c_stride);
    int (*gemm)(cublas_handle *handle, int a_form, int b_form, int m, int n, int k,
                const float *alpha, cu_address a, int a_type, int a_stride, cu_address b,
                int b_type, int b_stride, const float *beta, cu_address c, int c_type, int c_stride,
                int compute, int algorithm);
    int (*sgemv)(cublas_handle *handle, int form, int m, int n, const float *alpha, cu_address a,
                 int a_stride, cu_address x, int x_step, const float *beta, cu_address y,
                 int y_step);
} cublas;

struct blas_state {
    cublas_handle *handle;
    cu_address workspace;
};

struct gpurun_call {
    uint32_t routine;
    int m, n, k;
    lt_product *product; /* of 8-bit elements */
};

static gpurun_status blas_check(int result, const char *doing, gpurun_error *error)
{
    if (result == 0)
        return GPURUN_OK;
    /* cuBLAS reports a lost device as its own failure. */
    const cu_result lost = cu.context_synchronize();
    if (lost != CU_SUCCESS && driver_failure(lost, doing, error) == GPURUN_DEVICE_LOST)
        return GPURUN_DEVICE_LOST;
    plugin_explain(error, "%s: cuBLAS status %d", doing, result);
    if (result == CUBLAS_ARCH_MISMATCH || result == CUBLAS_NOT_SUPPORTED)
        return GPURUN_UNSUPPORTED;
    return result == CUBLAS_ALLOC_FAILED ? GPURUN_OUT_OF_MEMORY : GPURUN_FAILED;
}

static bool load(uint32_t architecture)
{
    static const plugin_symbol symbols[] = {
        {"cublasCreate_v2", &cublas.create},
        {"cublasDestroy_v2", &cublas.destroy},
        {"cublasGetProperty", &cublas.version_part},
        {"cublasSetStream_v2", &cublas.set_stream},
        {"cublasSetWorkspace_v2", &cublas.set_workspace},
        {"cublasSetMathMode", &cublas.set_math},
        {"cublasSgemm_v2", &cublas.sgemm},
        {"cublasGemmEx", &cublas.gemm},
        {"cublasSgemv_v2", &cublas.sgemv},
    };
    static bool loaded;
    if (!loaded) {
        void *library = toolkit_open("cublas", architecture);
        loaded = library && !plugin_bind(library, symbols, COUNT_OF(symbols));
    }
    return loaded;
}

static gpurun_status start(gpurun_device *device, gpurun_error *error)
{
    if (!load(device->compile.architecture))
        return plugin_fail(error, GPURUN_UNAVAILABLE,
                           "cuBLAS (libcublas) is not on the library path or under CUDA_HOME: "
                           "install a CUDA toolkit no newer than %d",
                           toolkit_newest_major(device->compile.architecture));
    struct blas_state *state = device->blas = calloc(1, sizeof *state);
    if (!state)
        return plugin_no_host_memory(error);
    gpurun_status status = driver_check(cu.alloc(&state->workspace, BLAS_WORKSPACE_BYTES),
                                        "can't allocate cuBLAS's workspace", error);
    if (status == GPURUN_OK) {
        int result = cublas.create(&state->handle);
        if (!result)
            result = cublas.set_stream(state->handle, device->lanes[0].stream);
        if (!result) /* after the stream, since setting that resets it */
            result = cublas.set_workspace(state->handle, state->workspace, BLAS_WORKSPACE_BYTES);
        if (!result)
            result = cublas.set_math(state->handle, CUBLAS_DEFAULT_MATH);
        status = blas_check(result, "can't start cuBLAS", error);
    }
    if (status != GPURUN_OK)
        blas_close(device);
    return status;
}

void blas_close(gpurun_device *device)
{
    if (device->blas && device->blas->handle)
        cublas.destroy(device->blas->handle);
    if (device->blas && device->blas->workspace)
        cu.free(device->blas->workspace);
    free(device->blas);
    device->blas = NULL;
}

static void describe(const gpurun_call *call, const gpurun_properties *about)
{
    int parts[3] = {0};
    for (int i = 0; i < 3; i++)
        cublas.version_part(i, &parts[i]);
    plugin_set(about, "library", "%s", call->product ? "cuBLASLt" : "cuBLAS");
    plugin_set(about, "library_version", "%d.%d.%d", parts[0], parts[1], parts[2]);
}

static gpurun_status plan_bytes(gpurun_device *device, const gpurun_blas_desc *desc,
                                lt_product **product, gpurun_error *error)
{
    if (!lt_load(device->compile.architecture))
        return plugin_fail(error, GPURUN_UNAVAILABLE,
                           "cuBLASLt (libcublasLt) is not on the library path or under CUDA_HOME");
    const int result = lt_create(device->blas->handle, desc, product);
    if (result != CUBLAS_NOT_SUPPORTED)
        return blas_check(result, "cuBLASLt can't plan the product", error);
    return plugin_fail(error, GPURUN_UNSUPPORTED, "cuBLASLt has no kernel for this product: %s",
                       desc->routine == GPURUN_BLAS_GEMM_I8
                           ? "i8 needs N and K in multiples of 4"
                           : "f8 needs compute capability 8.9, and N and K in multiples of 16");
}

static gpurun_status call_create(gpurun_device *device, const gpurun_blas_desc *desc,
                                 const gpurun_properties *about, gpurun_call **call,
                                 gpurun_error *error)
{
    if (!cuda_enter(device) || !desc || !call)
        return plugin_null_handle(error);
    if (desc->routine > GPURUN_BLAS_GEMM_F8)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "unknown routine %u", desc->routine);
    if (desc->m > INT_MAX || desc->n > INT_MAX || desc->k > INT_MAX)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "%" PRIu64 "x%" PRIu64 "x%" PRIu64 " passes cuBLAS's limit of %d a side",
                           desc->m, desc->n, desc->k, INT_MAX);
    gpurun_status status = device->blas ? GPURUN_OK : start(device, error);
    if (status != GPURUN_OK)
        return status;
    gpurun_call *made = malloc(sizeof *made);
    if (!made)
        return plugin_no_host_memory(error);
    *made = (gpurun_call){desc->routine, (int)desc->m, (int)desc->n, (int)desc->k, NULL};
    if (desc->routine == GPURUN_BLAS_GEMM_I8 || desc->routine == GPURUN_BLAS_GEMM_F8)
        status = plan_bytes(device, desc, &made->product, error);
    if (status != GPURUN_OK) {
        free(made);
        return status;
    }
    if (about)
        describe(made, about);
    *call = made;
    return GPURUN_OK;
}

static void call_destroy(__attribute__((unused)) gpurun_device *device, gpurun_call *call)
{
    if (call)
        lt_destroy(call->product);
    free(call);
}

gpurun_status blas_issue(gpurun_device *device, const gpurun_call *call, const cu_address *operands,
                         gpurun_error *error)
{
    static const float one = 1, zero = 0;
    cublas_handle *handle = device->blas->handle;
    const cu_address a = operands[0], b = operands[1], c = operands[2];
    const int m = call->m, n = call->n, k = call->k;
    const int narrow = call->routine == GPURUN_BLAS_GEMM_F16 ? CUBLAS_F16 : CUBLAS_BF16;
    int result;
    if (call->product)
        result = lt_issue(handle, call->product, operands, device->blas->workspace,
                          device->lanes[0].stream);
    else if (call->routine == GPURUN_BLAS_GEMM_F32)
        result = cublas.sgemm(handle, CUBLAS_PLAIN, CUBLAS_PLAIN, n, m, k, &one, b, n, a, k, &zero,
                              c, n);
    else if (call->routine != GPURUN_BLAS_MATVEC_F32)
        result =
            cublas.gemm(handle, CUBLAS_PLAIN, CUBLAS_PLAIN, n, m, k, &one, b, narrow, n, a, narrow,
                        k, &zero, c, CUBLAS_F32, n, CUBLAS_COMPUTE_F32, CUBLAS_BEST_ALGORITHM);
    else
        result = cublas.sgemv(handle, CUBLAS_TRANSPOSED, k, m, &one, a, k, b, 1, &one, c, 1);
    return blas_check(result, "the library call failed", error);
}

const gpurun_blas cuda_blas = {sizeof cuda_blas, call_create, call_destroy};
