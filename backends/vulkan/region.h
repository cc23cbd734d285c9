/* The regions extension: the device's time of all that is queued between two markers. */
#ifndef GPURUN_VULKAN_REGION_H
#define GPURUN_VULKAN_REGION_H

#include "vulkan/api.h"

typedef struct timed_region {
    VkQueryPool stamps;
    VkCommandBuffer start, end; /* recorded once */
    bool open;
} timed_region;

extern const gpurun_regions vulkan_regions;
void region_destroy(gpurun_device *device);

#endif
