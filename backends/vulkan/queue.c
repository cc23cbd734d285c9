#include "vulkan/queue.h"

#include "vulkan/device.h"

#include <sched.h>

enum { POLLS_A_WAIT = 1 << 20 };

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
    /* It may cost a flush of the constant caches, which other work must not pay for. */
    const bool uniforms = device->uniform_kernels && after & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    const VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                     .srcAccessMask = accesses_of(before) & writes,
                                     .dstAccessMask = accesses_of(after) |
                                                      (uniforms ? VK_ACCESS_UNIFORM_READ_BIT : 0)};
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

static gpurun_status create_signals(gpurun_device *device, bool timeline, gpurun_error *error)
{
    work_queue *queue = &device->queue;
    if (timeline) {
        const VkSemaphoreTypeCreateInfo type = {.sType =
                                                    VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                                .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
        const VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                            .pNext = &type};
        return DEVICE_CALL(device, error, CreateSemaphore, &info, NULL, &queue->timeline);
    }
    const VkFenceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    gpurun_status status = GPURUN_OK;
    for (size_t i = 0; i < FENCE_COUNT && !status; i++)
        status = DEVICE_CALL(device, error, CreateFence, &info, NULL, &queue->fences[i]);
    return status;
}

gpurun_status queue_create(gpurun_device *device, uint32_t family, bool timeline,
                           gpurun_error *error)
{
    work_queue *queue = &device->queue;
    queue->family = family;
    queue->yields = adapter_is_software(device->gpu);
    device->vk.GetDeviceQueue(device->handle, family, 0, &queue->handle);
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                          .queueFamilyIndex = family};
    gpurun_status status = DEVICE_CALL(device, error, CreateCommandPool, &pool, NULL, &queue->pool);
    if (!status)
        status = create_signals(device, timeline, error);
    return status ? status : record_barrier(device, error);
}

void queue_destroy(gpurun_device *device)
{
    device->vk.DestroySemaphore(device->handle, device->queue.timeline, NULL);
    for (size_t i = 0; i < FENCE_COUNT; i++)
        device->vk.DestroyFence(device->handle, device->queue.fences[i], NULL);
    device->vk.DestroyCommandPool(device->handle, device->queue.pool, NULL);
}

static VkFence *fence_of(work_queue *queue, uint64_t ticket)
{
    return &queue->fences[ticket % FENCE_COUNT];
}

static VkResult poll_ticket(gpurun_device *device, uint64_t ticket)
{
    work_queue *queue = &device->queue;
    if (!queue->timeline)
        return device->vk.GetFenceStatus(device->handle, *fence_of(queue, ticket));
    uint64_t reached = 0;
    VkResult result =
        device->vk.GetSemaphoreCounterValue(device->handle, queue->timeline, &reached);
    /* A driver may release the waiters of a lost device by setting the counter to its highest. */
    if (result == VK_SUCCESS && reached > queue->submitted)
        return VK_ERROR_DEVICE_LOST;
    return result == VK_SUCCESS && reached < ticket ? VK_NOT_READY : result;
}

static VkResult await_ticket(gpurun_device *device, uint64_t ticket, uint64_t nanoseconds)
{
    work_queue *queue = &device->queue;
    if (!queue->timeline)
        return device->vk.WaitForFences(device->handle, 1, fence_of(queue, ticket), VK_TRUE,
                                        nanoseconds);
    const VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                      .semaphoreCount = 1,
                                      .pSemaphores = &queue->timeline,
                                      .pValues = &ticket};
    return device->vk.WaitSemaphores(device->handle, &info, nanoseconds);
}

static VkResult spin(gpurun_device *device, uint64_t ticket)
{
    for (uint32_t polls = 1;; polls++) {
        /* A counter that stands still says nothing of a lost device, but a wait does. */
        VkResult result =
            polls % POLLS_A_WAIT ? poll_ticket(device, ticket) : await_ticket(device, ticket, 0);
        if (result != VK_NOT_READY && result != VK_TIMEOUT)
            return result;
        if (device->queue.yields)
            sched_yield();
    }
}

/* A signal follows those submitted before it, so one wait covers them all. */
gpurun_status queue_wait(gpurun_device *device, uint64_t ticket, uint32_t wait, gpurun_error *error)
{
    if (ticket <= device->queue.completed)
        return GPURUN_OK;
    VkResult result = VK_TIMEOUT;
    while (result == VK_TIMEOUT)
        result = wait == GPURUN_WAIT_BLOCK ? await_ticket(device, ticket, UINT64_MAX)
                                           : spin(device, ticket);
    if (result != VK_SUCCESS)
        return api_failure(result, "waiting for the queue", error);
    device->queue.completed = ticket;
    return GPURUN_OK;
}

static gpurun_status submit(gpurun_device *device, const VkSubmitInfo *info, VkFence fence,
                            gpurun_error *error)
{
    VkResult result = device->vk.QueueSubmit(device->queue.handle, 1, info, fence);
    device->queue.submitted += result == VK_SUCCESS;
    return api_check(result, "vkQueueSubmit", error);
}

static gpurun_status recycle_fences(gpurun_device *device, gpurun_error *error)
{
    work_queue *queue = &device->queue;
    gpurun_status status = GPURUN_OK;
    while (queue->recycled < queue->completed && !status)
        status = DEVICE_CALL(device, error, ResetFences, 1, fence_of(queue, ++queue->recycled));
    return status;
}

static gpurun_status submit_with_fence(gpurun_device *device, const VkSubmitInfo *info,
                                       uint32_t wait, gpurun_error *error)
{
    work_queue *queue = &device->queue;
    gpurun_status status = GPURUN_OK;
    if (queue->submitted - queue->recycled == FENCE_COUNT) {
        status = queue_wait(device, queue->recycled + 1, wait, error);
        if (!status)
            status = recycle_fences(device, error);
    }
    if (!status)
        status = submit(device, info, *fence_of(queue, queue->submitted + 1), error);
    /* Now, while the device works, rather than where the host's time would count. */
    return status ? status : recycle_fences(device, error);
}

gpurun_status queue_submit(gpurun_device *device, VkCommandBuffer commands, bool needs_barrier,
                           uint32_t wait, gpurun_error *error)
{
    work_queue *queue = &device->queue;
    const VkCommandBuffer both[] = {queue->barrier, commands};
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = needs_barrier ? 2 : 1,
                         .pCommandBuffers = needs_barrier ? both : &commands};
    if (!queue->timeline)
        return submit_with_fence(device, &info, wait, error);
    const uint64_t ticket = queue->submitted + 1;
    const VkTimelineSemaphoreSubmitInfo value = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &ticket};
    info.pNext = &value;
    info.signalSemaphoreCount = 1;
    info.pSignalSemaphores = &queue->timeline;
    return submit(device, &info, VK_NULL_HANDLE, error);
}
