/* Buffers, each with an allocation of its own. */
#ifndef GPURUN_VULKAN_MEMORY_H
#define GPURUN_VULKAN_MEMORY_H

#include "vulkan/adapter.h"

/* Follows the GPURUN_MEMORY_ kinds. The only one that may be incoherent. */
enum { MEMORY_STAGING = GPURUN_MEMORY_SHARED + 1 };

struct gpurun_buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    char *host; /* NULL for device memory */
    bool coherent;
};

/* The best of the `allowed` memory types for a kind of memory, or -1. */
int memory_choose_type(const adapter *gpu, uint32_t allowed, uint32_t kind);
gpurun_status memory_create(gpurun_device *device, uint64_t bytes, uint32_t kind,
                            gpurun_buffer **created, gpurun_error *error);

gpurun_status vulkan_alloc(gpurun_device *device, const gpurun_buffer_desc *desc,
                           gpurun_buffer **buffer, void **host, gpurun_error *error);
void vulkan_free(gpurun_device *device, gpurun_buffer *buffer);

#endif
