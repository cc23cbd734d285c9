/* Writes a segment's command buffer. In direct mode this is timed, so it only issues calls. */
#ifndef GPURUN_VULKAN_RECORD_H
#define GPURUN_VULKAN_RECORD_H

#include "vulkan/batch.h"

/* `follows_work` begins it with a barrier against whatever is in flight. */
gpurun_status record_segment(gpurun_device *device, const gpurun_batch *batch, size_t index,
                             bool follows_work, gpurun_error *error);

#endif
