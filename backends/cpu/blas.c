/* OpenBLAS, with the device's thread count and instruction set. */
#include "cpu/cpu.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libopenblas.so.0"

enum { CBLAS_ROW_MAJOR = 101, CBLAS_NO_TRANSPOSE = 111 };

typedef struct openblas {
    void *library;
    void (*sgemm)(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                  const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc);
    void (*sgemv)(int order, int transpose, int m, int n, float alpha, const float *a, int lda,
                  const float *x, int x_step, float beta, float *y, int y_step);
    const char *(*config)(void);
    const char *(*core)(void);
    void (*set_threads)(int threads);
    int (*threads)(void);
    char replaced_core[32]; /* the library's own choice, if it was overruled */
} openblas;

/* OpenBLAS's names for the kernels that suit an instruction set; the first is the one to ask for.
 * On a processor newer than itself it falls back to SSE3, at a fraction of the speed. */
static const char *const *suitable_cores(const gpurun_device *device)
{
    static const char *const any[] = {NULL};
#if defined(__x86_64__)
    static const char *const avx512[] = {"SkylakeX", "Cooperlake", "SapphireRapids", NULL};
    static const char *const avx2[] = {"Haswell", "Zen", NULL};
    static const char *const oldest[] = {"Prescott", NULL};
    if (device->isa != ISA_SCALAR)
        return device->isa == ISA_AVX512 ? avx512 : avx2;
    if (device->isa_forced)
        return oldest;
#endif
    (void)device;
    return any;
}

static bool suits(const char *core, const char *const *cores)
{
    for (size_t i = 0; cores[i]; i++)
        if (strcasecmp(core, cores[i]) == 0)
            return true;
    return !cores[0];
}

/* The library reads its settings from the environment as it loads; put the user's back after. */
static void *open_with(const gpurun_pair *settings, size_t count)
{
    if (count == 0)
        return dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    const char *current = getenv(settings->name);
    char *saved = current ? strdup(current) : NULL;
    setenv(settings->name, settings->value, 1);
    void *library = open_with(settings + 1, count - 1);
    if (saved)
        setenv(settings->name, saved, 1);
    else
        unsetenv(settings->name);
    free(saved);
    return library;
}

/* `core` is NULL for the library's own choice. */
static gpurun_status load(openblas *blas, const char *core, gpurun_error *error)
{
    const gpurun_pair settings[] = {
        {"OPENBLAS_THREAD_TIMEOUT", "20"}, /* idle threads poll for 2^20 cycles, not 2^28 */
        {"OPENBLAS_NUM_THREADS", "1"},     /* the rest start once the core is settled */
        {"OPENBLAS_CORETYPE", core},
    };
    blas->library = open_with(settings, COUNT_OF(settings) - !core);
    if (!blas->library)
        return plugin_fail(error, GPURUN_UNAVAILABLE,
                           "OpenBLAS is missing (%s): install libopenblas-dev", dlerror());
    const plugin_symbol symbols[] = {
        {"cblas_sgemm", &blas->sgemm},
        {"cblas_sgemv", &blas->sgemv},
        {"openblas_get_config", &blas->config},
        {"openblas_get_corename", &blas->core},
        {"openblas_set_num_threads", &blas->set_threads},
        {"openblas_get_num_threads", &blas->threads},
    };
    const char *missing = plugin_bind(blas->library, symbols, COUNT_OF(symbols));
    if (missing)
        return plugin_fail(error, GPURUN_UNAVAILABLE, LIBRARY " has no %s", missing);
    return GPURUN_OK;
}

static gpurun_status load_suitable(const gpurun_device *device, openblas *blas, gpurun_error *error)
{
    const char *const *cores = suitable_cores(device);
    gpurun_status status = load(blas, NULL, error);
    if (status || suits(blas->core(), cores))
        return status;
    strncpy(blas->replaced_core, blas->core(), sizeof blas->replaced_core - 1);
    dlclose(blas->library);
    status = load(blas, cores[0], error);
    if (status || suits(blas->core(), cores))
        return status;
    return plugin_fail(error, GPURUN_UNAVAILABLE,
                       "this OpenBLAS offers only its %s kernels, which are not like for like with "
                       "%s: install a DYNAMIC_ARCH build, such as libopenblas-dev",
                       blas->core(), processor_isa_name(device->isa));
}

static gpurun_status start(gpurun_device *device, gpurun_error *error)
{
    device->openblas = calloc(1, sizeof *device->openblas);
    if (!device->openblas)
        return plugin_no_host_memory(error);
    gpurun_status status = load_suitable(device, device->openblas, error);
    if (status)
        cpu_blas_close(device);
    else
        device->openblas->set_threads((int)device->threads);
    return status;
}

/* Unloading joins the library's threads, and lets the next device choose another core. */
void cpu_blas_close(gpurun_device *device)
{
    if (device->openblas && device->openblas->library)
        dlclose(device->openblas->library);
    free(device->openblas);
    device->openblas = NULL;
}

static void describe(const openblas *blas, const gpurun_properties *about)
{
    const char *config = blas->config(); /* "OpenBLAS 0.3.21 DYNAMIC_ARCH ..." */
    const char *version = config + strcspn(config, "0123456789");
    plugin_set(about, "library", "OpenBLAS");
    plugin_set(about, "library_version", "%.*s", (int)strcspn(version, " "), version);
    plugin_set(about, "library_core", "%s", blas->core());
    plugin_set(about, "library_threads", "%d", blas->threads());
    if (blas->replaced_core[0])
        plugin_set(about, "library_core_replaced", "%s", blas->replaced_core);
}

static void run_gemm(const gpurun_native_range *range)
{
    void *const *args = range->args;
    const gpurun_call *call = args[CPU_CALL_BUFFERS];
    call->openblas->sgemm(CBLAS_ROW_MAJOR, CBLAS_NO_TRANSPOSE, CBLAS_NO_TRANSPOSE, call->m, call->n,
                          call->k, 1, args[0], call->k, args[1], call->n, 0, args[2], call->n);
}

static void run_matvec(const gpurun_native_range *range)
{
    void *const *args = range->args;
    const gpurun_call *call = args[CPU_CALL_BUFFERS];
    call->openblas->sgemv(CBLAS_ROW_MAJOR, CBLAS_NO_TRANSPOSE, call->m, call->k, 1, args[0],
                          call->k, args[1], 1, 1, args[2], 1);
}

static gpurun_status check(const gpurun_blas_desc *desc, gpurun_error *error)
{
    if (desc->routine == GPURUN_BLAS_GEMM_F16)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "OpenBLAS has no half-precision GEMM");
    if (desc->routine >= GPURUN_BLAS_GEMM_BF16 && desc->routine <= GPURUN_BLAS_GEMM_F8)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "OpenBLAS is used only for f32");
    if (desc->routine != GPURUN_BLAS_GEMM_F32 && desc->routine != GPURUN_BLAS_MATVEC_F32)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "unknown BLAS routine %u", desc->routine);
    if (desc->m > INT_MAX || desc->n > INT_MAX || desc->k > INT_MAX)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "OpenBLAS takes dimensions up to %d",
                           INT_MAX);
    return GPURUN_OK;
}

static gpurun_status call_create(gpurun_device *device, const gpurun_blas_desc *desc,
                                 const gpurun_properties *about, gpurun_call **call,
                                 gpurun_error *error)
{
    if (!device || !desc || !call)
        return plugin_null_handle(error);
    gpurun_status status = check(desc, error);
    if (!status && !device->openblas)
        status = start(device, error);
    if (status)
        return status;
    gpurun_call *made = malloc(sizeof *made);
    if (!made)
        return plugin_no_host_memory(error);
    *made = (gpurun_call){.run = desc->routine == GPURUN_BLAS_GEMM_F32 ? run_gemm : run_matvec,
                          .openblas = device->openblas,
                          .m = (int)desc->m,
                          .n = (int)desc->n,
                          .k = (int)desc->k};
    if (about)
        describe(device->openblas, about);
    *call = made;
    return GPURUN_OK;
}

static void call_destroy(gpurun_device *device, gpurun_call *call)
{
    (void)device;
    free(call);
}

const gpurun_blas cpu_blas = {
    .size = sizeof cpu_blas, .call_create = call_create, .call_destroy = call_destroy};
