/* What a driver's compiler tells of a pipeline, through VK_KHR_pipeline_executable_properties. */
#ifndef GPURUN_VULKAN_STATISTICS_H
#define GPURUN_VULKAN_STATISTICS_H

#include "vulkan/api.h"

/* Fills in the members from `registers` on. The pipeline was made to keep its statistics. */
void statistics_read(const device_api *vk, VkDevice device, VkPipeline pipeline,
                     gpurun_kernel_info *info);

#endif
