#include "vulkan/queue.h"

#include "vulkan/device.h"

#include <sched.h>

gpurun_status queue_new_commands(gpurun_device *device, VkCommandBuffer *commands,
                                 gpurun_error *error)
{
    const VkCommandBufferAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = device->queue.pool,
        .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
        .commandBufferCount = 1,
    };
    return DEVICE_CALL(device, error, AllocateCommandBuffers, &info, commands);
}

void queue_free_commands(gpurun_device *device, VkCommandBuffer commands)
{
    if (commands)
        device->vk.FreeCommandBuffers(device->handle, device->queue.pool, 1, &commands);
}

gpurun_status queue_begin(gpurun_device *device, VkCommandBuffer commands,
                          VkCommandBufferUsageFlags usage, gpurun_error *error)
{
    const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = usage};
    return api_check(device->vk.BeginCommandBuffer(commands, &info), "vkBeginCommandBuffer", error);
}

gpurun_status queue_end(gpurun_device *device, VkCommandBuffer commands, gpurun_error *error)
{
    return api_check(device->vk.EndCommandBuffer(commands), "vkEndCommandBuffer", error);
}

static VkAccessFlags accesses_of(VkPipelineStageFlags stages)
{
    VkAccessFlags accesses = 0;
    if (stages & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT)
        accesses |= VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
    if (stages & VK_PIPELINE_STAGE_TRANSFER_BIT)
        accesses |= VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    if (stages & VK_PIPELINE_STAGE_HOST_BIT)
        accesses |= VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT;
    return accesses;
}

void queue_barrier(gpurun_device *device, VkCommandBuffer commands, VkPipelineStageFlags before,
                   VkPipelineStageFlags after)
{
    const VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    const VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                     .srcAccessMask = accesses_of(before) & writes,
                                     .dstAccessMask = accesses_of(after)};
    device->vk.CmdPipelineBarrier(commands, before, after, 0, 1, &barrier, 0, NULL, 0, NULL);
}

static gpurun_status record_barrier(gpurun_device *device, gpurun_error *error)
{
    work_queue *queue = &device->queue;
    gpurun_status status = queue_new_commands(device, &queue->barrier, error);
    if (!status)
        status = queue_begin(device, queue->barrier, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
                             error);
    if (status)
        return status;
    queue_barrier(device, queue->barrier, WORK_STAGES, WORK_STAGES);
    return queue_end(device, queue->barrier, error);
}

gpurun_status queue_create(gpurun_device *device, uint32_t family, gpurun_error *error)
{
    work_queue *queue = &device->queue;
    queue->family = family;
    queue->yields = adapter_is_software(device->gpu);
    device->vk.GetDeviceQueue(device->handle, family, 0, &queue->handle);
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                          .queueFamilyIndex = family};
    gpurun_status status = DEVICE_CALL(device, error, CreateCommandPool, &pool, NULL, &queue->pool);
    const VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    for (size_t i = 0; i < QUEUE_DEPTH && !status; i++)
        status = DEVICE_CALL(device, error, CreateFence, &fence, NULL, &queue->fences[i]);
    return status ? status : record_barrier(device, error);
}

void queue_destroy(gpurun_device *device)
{
    for (size_t i = 0; i < QUEUE_DEPTH; i++)
        device->vk.DestroyFence(device->handle, device->queue.fences[i], NULL);
    device->vk.DestroyCommandPool(device->handle, device->queue.pool, NULL);
}

static VkFence *fence_of(work_queue *queue, uint64_t ticket)
{
    return &queue->fences[ticket % QUEUE_DEPTH];
}

/* A fence signals after those submitted before it, so one wait covers them all. */
gpurun_status queue_wait(gpurun_device *device, uint64_t ticket, uint32_t wait, gpurun_error *error)
{
    work_queue *queue = &device->queue;
    if (ticket <= queue->completed)
        return GPURUN_OK;
    const VkFence *fence = fence_of(queue, ticket);
    VkResult result;
    if (wait == GPURUN_WAIT_BLOCK) {
        do
            result = device->vk.WaitForFences(device->handle, 1, fence, VK_TRUE, UINT64_MAX);
        while (result == VK_TIMEOUT);
    } else {
        while ((result = device->vk.GetFenceStatus(device->handle, *fence)) == VK_NOT_READY)
            if (queue->yields)
                sched_yield();
    }
    if (result != VK_SUCCESS)
        return api_failure(result, "waiting for a fence", error);
    queue->completed = ticket;
    return GPURUN_OK;
}

static gpurun_status recycle_fences(gpurun_device *device, gpurun_error *error)
{
    work_queue *queue = &device->queue;
    gpurun_status status = GPURUN_OK;
    while (queue->recycled < queue->completed && !status)
        status = DEVICE_CALL(device, error, ResetFences, 1, fence_of(queue, ++queue->recycled));
    return status;
}

gpurun_status queue_submit(gpurun_device *device, VkCommandBuffer commands, bool needs_barrier,
                           uint32_t wait, gpurun_error *error)
{
    work_queue *queue = &device->queue;
    if (queue->submitted - queue->recycled == QUEUE_DEPTH) {
        gpurun_status status = queue_wait(device, queue->recycled + 1, wait, error);
        if (!status)
            status = recycle_fences(device, error);
        if (status)
            return status;
    }
    const VkCommandBuffer both[] = {queue->barrier, commands};
    const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .commandBufferCount = needs_barrier ? 2 : 1,
                               .pCommandBuffers = needs_barrier ? both : &commands};
    VkResult result =
        device->vk.QueueSubmit(queue->handle, 1, &info, *fence_of(queue, queue->submitted + 1));
    if (result != VK_SUCCESS)
        return api_failure(result, "vkQueueSubmit", error);
    queue->submitted++;
    /* Now, while the device works, rather than where the host's time would count. */
    return recycle_fences(device, error);
}
