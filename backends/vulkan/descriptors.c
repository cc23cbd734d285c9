#include "vulkan/descriptors.h"

#include "vulkan/device.h"
#include "vulkan/kernel.h"
#include "vulkan/memory.h"

#include <stdlib.h>

/* Enough for the widest set, and so for no more sets than that. */
enum { POOL_DESCRIPTORS = 4 * SPIRV_MAX_BINDINGS };

struct descriptor_pool {
    VkDescriptorPool handle;
    uint32_t used;
    descriptor_pool *next;
};

static gpurun_status add_spare(gpurun_device *device, gpurun_error *error)
{
    descriptor_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return plugin_no_host_memory(error);
    const VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, POOL_DESCRIPTORS},
                                          {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, POOL_DESCRIPTORS}};
    const VkDescriptorPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                             .maxSets = POOL_DESCRIPTORS,
                                             .poolSizeCount = COUNT_OF(sizes),
                                             .pPoolSizes = sizes};
    gpurun_status status =
        DEVICE_CALL(device, error, CreateDescriptorPool, &info, NULL, &pool->handle);
    if (status)
        free(pool);
    else
        device->spare_pools = pool;
    return status;
}

static void move_head(descriptor_pool **from, descriptor_pool **to)
{
    descriptor_pool *pool = *from;
    *from = pool->next;
    pool->next = *to;
    *to = pool;
}

static void write_set(gpurun_device *device, const gpurun_command *launch, VkDescriptorSet set)
{
    VkDescriptorBufferInfo buffers[SPIRV_MAX_BINDINGS];
    VkWriteDescriptorSet writes[SPIRV_MAX_BINDINGS];
    uint32_t count = 0;
    for (uint32_t i = 0; i < launch->arg_count; i++) {
        if (launch->args[i].kind != GPURUN_ARG_BUFFER)
            continue;
        const gpurun_span *span = &launch->args[i].span;
        const VkDescriptorType type = launch->kernel->types[count];
        const uint64_t most = type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                  ? device->gpu->properties.limits.maxUniformBufferRange
                                  : UINT64_MAX;
        buffers[count] = (VkDescriptorBufferInfo){span->buffer->handle, span->offset,
                                                  span->bytes < most ? span->bytes : most};
        writes[count] = (VkWriteDescriptorSet){.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                               .dstSet = set,
                                               .dstBinding = launch->kernel->bindings[count],
                                               .descriptorCount = 1,
                                               .descriptorType = type,
                                               .pBufferInfo = &buffers[count]};
        count++;
    }
    device->vk.UpdateDescriptorSets(device->handle, count, writes, 0, NULL);
}

gpurun_status descriptors_make(gpurun_device *device, descriptor_pool **borrowed,
                               const gpurun_command *launch, VkDescriptorSet *set,
                               gpurun_error *error)
{
    const gpurun_kernel *kernel = launch->kernel;
    if (!*borrowed || (*borrowed)->used + kernel->buffer_count > POOL_DESCRIPTORS) {
        gpurun_status status = device->spare_pools ? GPURUN_OK : add_spare(device, error);
        if (status)
            return status;
        move_head(&device->spare_pools, borrowed);
    }
    (*borrowed)->used += kernel->buffer_count;
    const VkDescriptorSetAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = (*borrowed)->handle,
        .descriptorSetCount = 1,
        .pSetLayouts = &kernel->set_layout,
    };
    gpurun_status status = DEVICE_CALL(device, error, AllocateDescriptorSets, &info, set);
    if (!status)
        write_set(device, launch, *set);
    return status;
}

void descriptors_return(gpurun_device *device, descriptor_pool *borrowed)
{
    while (borrowed) {
        device->vk.ResetDescriptorPool(device->handle, borrowed->handle, 0);
        borrowed->used = 0;
        move_head(&borrowed, &device->spare_pools);
    }
}

void descriptors_destroy_spares(gpurun_device *device)
{
    while (device->spare_pools) {
        descriptor_pool *pool = device->spare_pools;
        device->spare_pools = pool->next;
        device->vk.DestroyDescriptorPool(device->handle, pool->handle, NULL);
        free(pool);
    }
}
