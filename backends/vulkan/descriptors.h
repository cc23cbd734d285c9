/* Descriptor sets. A batch borrows pools from the device, so that making one is cheap. */
#ifndef GPURUN_VULKAN_DESCRIPTORS_H
#define GPURUN_VULKAN_DESCRIPTORS_H

#include "vulkan/api.h"

/* The head of a list; NULL is an empty one. */
typedef struct descriptor_pool descriptor_pool;

/* A set that holds the launch's buffers. `borrowed` grows as needed. */
gpurun_status descriptors_make(gpurun_device *device, descriptor_pool **borrowed,
                               const gpurun_command *launch, VkDescriptorSet *set,
                               gpurun_error *error);
/* Frees all their sets. */
void descriptors_return(gpurun_device *device, descriptor_pool *borrowed);
void descriptors_destroy_spares(gpurun_device *device);

#endif
