/* An open device. */
#ifndef GPURUN_VULKAN_DEVICE_H
#define GPURUN_VULKAN_DEVICE_H

#include "common/compiler.h"
#include "vulkan/descriptors.h"
#include "vulkan/feature_set.h"
#include "vulkan/queue.h"
#include "vulkan/staging.h"
#include "vulkan/region.h"

struct gpurun_device {
    VkDevice handle;
    device_api vk;
    const adapter *gpu;
    work_queue queue;
    staging_ring staging;
    descriptor_pool *spare_pools;
    uint32_t uniform_kernels; /* alive, that read uniform buffers */
    compiler_options build_options;
    uint32_t allocation_count;
    timed_region region;
    struct nvml_gpu *monitor;
    feature_set features;
};

gpurun_status vulkan_enumerate(const gpurun_device_list *list, gpurun_error *error);
gpurun_status vulkan_open(const gpurun_device_desc *desc, const gpurun_properties *changes,
                          gpurun_device **opened, gpurun_error *error);
void vulkan_close(gpurun_device *device);

#endif
