/* The device's queue. Each submission gets a ticket, counted from 1, that can be waited for. */
#ifndef GPURUN_VULKAN_QUEUE_H
#define GPURUN_VULKAN_QUEUE_H

#include "vulkan/api.h"

enum { FENCE_COUNT = 64 }; /* with all in flight, a submission waits for the oldest */

#define WORK_STAGES (VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT)

typedef struct work_queue {
    VkQueue handle;
    uint32_t family;
    bool yields; /* between polls, since the device runs on the host's cores */
    VkCommandPool pool;
    VkCommandBuffer barrier; /* orders recorded work after what is in flight */
    uint64_t submitted;      /* the last ticket given */
    uint64_t completed;      /* the last that the host has seen finish */
    /* Counts the tickets. Without it, the fences take turns. */
    VkSemaphore timeline;
    VkFence fences[FENCE_COUNT];
    uint64_t recycled; /* the last ticket whose fence is ready for use again */
} work_queue;

gpurun_status queue_create(gpurun_device *device, uint32_t family, bool timeline,
                           gpurun_error *error);
void queue_destroy(gpurun_device *device);

gpurun_status queue_new_commands(gpurun_device *device, VkCommandBuffer *commands,
                                 gpurun_error *error);
void queue_free_commands(gpurun_device *device, VkCommandBuffer commands);
gpurun_status queue_begin(gpurun_device *device, VkCommandBuffer commands,
                          VkCommandBufferUsageFlags usage, gpurun_error *error);
gpurun_status queue_end(gpurun_device *device, VkCommandBuffer commands, gpurun_error *error);
/* Records that work in the stages `after` waits for that in `before`, and sees its writes. */
void queue_barrier(gpurun_device *device, VkCommandBuffer commands, VkPipelineStageFlags before,
                   VkPipelineStageFlags after);

/* Work that follows a wait for all needs no barrier: the signal and the submission make one. */
static inline bool queue_is_busy(const work_queue *queue)
{
    return queue->submitted > queue->completed;
}

/* The ticket is then `submitted`. `needs_barrier` puts one in front of the commands. */
gpurun_status queue_submit(gpurun_device *device, VkCommandBuffer commands, bool needs_barrier,
                           uint32_t wait, gpurun_error *error);
gpurun_status queue_wait(gpurun_device *device, uint64_t ticket, uint32_t wait,
                         gpurun_error *error);

#endif
