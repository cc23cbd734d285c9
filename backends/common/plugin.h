/* Small things that each of the shipped plugins needs. */
#ifndef GPURUN_COMMON_PLUGIN_H
#define GPURUN_COMMON_PLUGIN_H

#include <gpurun/backend.h>

#include <stdbool.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

__attribute__((format(printf, 2, 3))) void plugin_explain(gpurun_error *error, const char *format,
                                                          ...);
/* Writes the message and yields `status`. A macro, so that analysers see the value. */
#define plugin_fail(error, status, ...)                                                            \
    (plugin_explain(error, __VA_ARGS__), (gpurun_status)(status))
#define plugin_null_handle(error) plugin_fail(error, GPURUN_INVALID, "a handle is NULL")
#define plugin_no_host_memory(error) plugin_fail(error, GPURUN_OUT_OF_MEMORY, "out of host memory")

__attribute__((format(printf, 3, 4))) void plugin_set(const gpurun_properties *properties,
                                                      const char *key, const char *format, ...);
void plugin_set_number(const gpurun_properties *properties, const char *key, uint64_t value);
void plugin_set_uuid(const gpurun_properties *properties, const uint8_t uuid[16]);

/* A function of a library that was opened by dlopen, and the pointer that is to hold it. */
typedef struct plugin_symbol {
    const char *name;
    void *pointer;
} plugin_symbol;

/* Sets every pointer, to NULL if the library lacks it. Returns the first missing name, or NULL. */
const char *plugin_bind(void *library, const plugin_symbol *symbols, size_t count);

uint32_t plugin_count_args(const gpurun_arg *args, uint32_t count, uint32_t kind);

/* Each refuses a NULL descriptor, and flags and enumerators that this header doesn't define. */
gpurun_status plugin_check_device(const gpurun_device_desc *desc, gpurun_error *error);
gpurun_status plugin_check_buffer(const gpurun_buffer_desc *desc, gpurun_error *error);
gpurun_status plugin_check_kernel(const gpurun_kernel_desc *desc, gpurun_error *error);
gpurun_status plugin_check_kernel_with(const gpurun_kernel_desc *desc, uint32_t known_flags,
                                       gpurun_error *error);
gpurun_status plugin_check_batch(const gpurun_batch_desc *desc, gpurun_error *error);
gpurun_status plugin_check_wait(uint32_t wait, gpurun_error *error);

#endif
