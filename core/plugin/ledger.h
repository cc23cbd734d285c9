/* What an open device holds; private to this folder. */
#ifndef GPURUN_PLUGIN_LEDGER_H
#define GPURUN_PLUGIN_LEDGER_H

#include "plugin/device.h"

typedef struct live_buffer {
    gpurun_buffer *handle;
    uint64_t bytes;
    uint32_t memory;
} live_buffer;

typedef struct cached_kernel {
    const kernel_row *row;
    gpurun_kernel *handle;
    const kernel_image *image; /* NULL for the plugin's own version */
    fault *refusal;            /* if it could not be made */
} cached_kernel;

struct device_ledger {
    live_buffer *buffers;
    size_t buffer_count;
    cached_kernel *kernels;
    size_t kernel_count;
};

/* The buffer that holds the span; NULL with `why` if there is none. */
const live_buffer *ledger_check_span(const device *dev, gpurun_span span, fault *why);
bool ledger_check_commands(const device *dev, const command_list *commands, fault *why);

#endif
