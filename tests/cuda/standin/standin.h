/* Stand-ins for NVIDIA's libraries. They run no kernel: they note each call, count what is alive,
 * and fail as the script says. A test that links them has loaded them under the real names, so the
 * plugin's dlopen finds them.
 *
 * For another process, STANDIN_FAIL=cuInit=34 fails every call of that name with that result,
 * and STANDIN_PARAMS=884 gives the bytes of each parameter, as a digit. */
#ifndef GPURUN_TESTS_CUDA_STANDIN_H
#define GPURUN_TESTS_CUDA_STANDIN_H

#include <stddef.h>

#define STANDIN_API __attribute__((visibility("default")))

typedef struct standin_state {
    /* The script. */
    int devices, version, architecture;
    const char *failing; /* every call of this name returns `result` */
    int countdown;       /* and so does the call that takes this to 0 */
    int result;
    size_t params[4]; /* the bytes of each kernel's parameters, then 0 */

    /* What happened. Streams and events are numbered in order of creation. */
    char calls[16384]; /* "cuLaunchKernel(s0) cuStreamSynchronize(s0) " */
    int alive, streams, events, capturing;
    char image[65536]; /* the start of the last module */
    unsigned long long first_param;
} standin_state;

STANDIN_API extern standin_state standin;

/* A working Hopper card that has seen no call. */
STANDIN_API void standin_reset(void);
/* Notes a call, with details in brackets unless `format` is NULL, and returns its result. */
STANDIN_API __attribute__((format(printf, 2, 3))) int standin_call(const char *name,
                                                                   const char *format, ...);
/* So that a test which names them loads those libraries. */
STANDIN_API void standin_cublas(void);
STANDIN_API void standin_cublas_lt(void);
STANDIN_API void standin_nvml(void);

#endif
