/* The device's clock: a pair of timestamps around a batch, or around a region. */
#ifndef GPURUN_VULKAN_TIMING_H
#define GPURUN_VULKAN_TIMING_H

#include "vulkan/api.h"

/* From `start` to `end` on a counter of `valid_bits` (1 to 64), which may have wrapped once. A
 * difference in the upper half of the counter's range is a clock that went backwards. */
double timing_nanoseconds(uint64_t start, uint64_t end, uint32_t valid_bits, float period);

gpurun_status timing_create(gpurun_device *device, VkQueryPool *stamps, gpurun_error *error);
void timing_record_start(gpurun_device *device, VkCommandBuffer commands, VkQueryPool stamps);
void timing_record_end(gpurun_device *device, VkCommandBuffer commands, VkQueryPool stamps);
/* After a wait for the end's submission. */
gpurun_status timing_read(gpurun_device *device, VkQueryPool stamps, gpurun_interval *interval,
                          gpurun_error *error);

#endif
