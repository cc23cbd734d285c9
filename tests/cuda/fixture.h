/* The plugin, driven through its ABI alone. */
#ifndef GPURUN_TESTS_CUDA_FIXTURE_H
#define GPURUN_TESTS_CUDA_FIXTURE_H

#include "support/unit.h"

#include <gpurun/backend.h>

#include <stdbool.h>

#define COUNT(array) ((uint32_t)(sizeof(array) / sizeof((array)[0])))

extern const gpurun_backend *cuda;
extern gpurun_device *gpu;
extern gpurun_error error;
extern const gpurun_properties fixture_properties;

/* Each fails the test, with the plugin's message, unless the call ends as expected. */
#define assert_ok(call) fixture_expect(call, GPURUN_OK, "", __FILE__, __LINE__)
#define assert_refused(call, status, part) fixture_expect(call, status, part, __FILE__, __LINE__)
void fixture_expect(gpurun_status got, gpurun_status status, const char *part, const char *file,
                    int line);

/* From the folder in GPURUN_BUILD. */
void fixture_load(void);
gpurun_status fixture_enumerate(void);
/* The last value reported for the key, or NULL. */
const char *fixture_property(const char *key);
/* Opens device 0 as `gpu`, with one option unless `name` is NULL. */
gpurun_status fixture_open(const char *name, const char *value);
/* Destroys all that the functions below made, and closes the device. */
void fixture_close(void);

gpurun_span fixture_buffer(uint64_t bytes, uint32_t memory, void **host);
/* Of a kernel in "user.cu", whose signature is that of `launch`; sets launch->kernel. */
gpurun_status fixture_kernel(const char *format, const char *code, const char *entry,
                             gpurun_command *launch);
gpurun_status fixture_batch(gpurun_command *commands, uint32_t count, uint32_t mode, uint32_t flags,
                            uint32_t repeat, gpurun_batch **batch);
void fixture_run(gpurun_batch *batch);
gpurun_status fixture_call(uint32_t routine, uint64_t m, uint64_t n, uint64_t k,
                           gpurun_call **call);

/* One group of one thread. */
gpurun_command fixture_launch(const gpurun_arg *args, uint32_t count);

static inline gpurun_arg buffer_arg(gpurun_span span)
{
    return (gpurun_arg){.kind = GPURUN_ARG_BUFFER, .span = span};
}

static inline gpurun_arg value_arg(const void *value, uint32_t bytes)
{
    return (gpurun_arg){.kind = GPURUN_ARG_VALUE, .bytes = bytes, .value = value};
}

#endif
