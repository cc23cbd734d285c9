/* From CUDA C to something that the driver loads, by NVRTC or clang. */
#ifndef GPURUN_CUDA_COMPILE_H
#define GPURUN_CUDA_COMPILE_H

#include "common/compiler.h"
#include "common/plugin.h"

#include <limits.h>

typedef enum { COMPILER_AUTO, COMPILER_NVRTC, COMPILER_CLANG } compiler_choice;

typedef struct compile_options {
    compiler_choice compiler;
    uint32_t architecture; /* 90 for compute capability 9.0 */
    compiler_options build_options;
} compile_options;

/* The caller releases it, after a failure too. */
typedef struct compiled {
    char *ptx;
    char *cubin; /* or NULL */
    char *entry; /* the symbol, if the compiler worked it out; or NULL */
} compiled;

/* The value of the `compiler` option. */
gpurun_status compile_choose(const char *name, compile_options *options, gpurun_error *error);

/* With a `tail`, which follows the source, the result is only read and never loaded. */
gpurun_status compile_source(const compile_options *options, const gpurun_kernel_desc *desc,
                             const char *tail, compiled *out, gpurun_error *error);
void compiled_release(compiled *code);

/* `prelude` and `tail` may be NULL. `folder` is where the source's own headers are. */
typedef struct compile_request {
    const gpurun_kernel_desc *desc;
    const char *prelude, *tail;
    uint32_t architecture;
    const compiler_options *options;
    char folder[PATH_MAX];
} compile_request;

/* Each is GPURUN_UNAVAILABLE only if its compiler is missing. */
gpurun_status nvrtc_compile(const compile_request *request, compiled *out, gpurun_error *error);
gpurun_status clang_compile(const compile_request *request, compiled *out, gpurun_error *error);

/* ptx.c. The symbol of the kernel that the user calls `name`, for the caller to free: that very
 * name, or the one C++ function that has it. */
gpurun_status ptx_find_entry(const char *ptx, const char *name, char **symbol, gpurun_error *error);

/* "space::name" of a C++ symbol; any other as it is. */
void ptx_plain_name(const char *symbol, char *out, size_t capacity);

typedef struct ptx_header {
    const char *text; /* what follows the kernel's name */
    uint32_t param_count;
    uint32_t group[3]; /* all 0 unless the kernel fixes it */
} ptx_header;

ptx_header ptx_header_of(const char *ptx, const char *symbol);

/* ptx_parameters.c. Fills in `count` parameters from a header's text. False: out of memory. */
bool ptx_read_parameters(const char *after_name, uint32_t count, gpurun_parameter *declared);

/* parameters.c. Has the host judge the arguments, if it asks to and their number is right. */
gpurun_status parameters_check(const compile_options *options, const gpurun_kernel_desc *desc,
                               const char *symbol, ptx_header header, gpurun_error *error);

/* toolkit.c. The newest lib`name`.so.N that the driver and the card can run, from the library
 * path or a CUDA toolkit; or NULL. */
void *toolkit_open(const char *name, uint32_t architecture);
int toolkit_newest_major(uint32_t architecture);

#endif
