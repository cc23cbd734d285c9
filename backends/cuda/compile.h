/* From CUDA C to something that the driver loads, by NVRTC or clang. */
#ifndef GPURUN_CUDA_COMPILE_H
#define GPURUN_CUDA_COMPILE_H

#include "common/plugin.h"

#include <limits.h>

typedef enum { COMPILER_AUTO, COMPILER_NVRTC, COMPILER_CLANG } compiler_choice;

typedef struct compile_options {
    compiler_choice compiler;
    uint32_t architecture; /* 90 for compute capability 9.0 */
} compile_options;

/* The caller frees all three, after a failure too. */
typedef struct compiled {
    char *ptx;
    char *cubin; /* or NULL */
    char *entry; /* the symbol, if the compiler worked it out; or NULL */
} compiled;

/* The value of the `compiler` option. */
gpurun_status compile_choose(const char *name, compile_options *options, gpurun_error *error);

/* `prelude` may be NULL. `folder` is where the source's own headers are. */
typedef struct compile_request {
    const gpurun_kernel_desc *desc;
    const char *prelude;
    uint32_t architecture;
    char folder[PATH_MAX];
} compile_request;

/* Each is GPURUN_UNAVAILABLE only if its compiler is missing. */
gpurun_status nvrtc_compile(const compile_request *request, compiled *out, gpurun_error *error);
gpurun_status clang_compile(const compile_request *request, compiled *out, gpurun_error *error);

/* ptx.c. The symbol of the kernel that the user calls `name`, for the caller to free: that very
 * name, or the one C++ function that has it. */
gpurun_status ptx_find_entry(const char *ptx, const char *name, char **symbol, gpurun_error *error);

typedef struct ptx_header {
    uint32_t param_count;
    uint32_t group[3]; /* all 0 unless the kernel fixes it */
} ptx_header;

ptx_header ptx_header_of(const char *ptx, const char *symbol);

/* toolkit.c. The newest lib`name`.so.N that the driver can run, from the library path or a CUDA
 * toolkit; or NULL. */
void *toolkit_open(const char *name);

#endif
