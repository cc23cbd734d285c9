/* What an open device holds; private to this folder. */
#ifndef GPURUN_PLUGIN_DEVICE_STATE_H
#define GPURUN_PLUGIN_DEVICE_STATE_H

#include "plugin/buffer_table.h"
#include "plugin/device.h"

typedef struct cached_kernel {
    const kernel_row *row;
    gpurun_kernel *handle;
    const kernel_image *image; /* NULL for the plugin's own version */
    fault *refusal;            /* if it could not be made */
} cached_kernel;

struct device_state {
    buffer_table buffers;
    cached_kernel *kernels;
    size_t kernel_count;
};

/* The buffer that holds the span; NULL with `why` if there is none. */
const live_buffer *device_check_span(const device *dev, gpurun_span span, fault *why);

#endif
