#include "vulkan/record.h"

#include "vulkan/device.h"
#include "vulkan/timing.h"
#include "vulkan/kernel.h"
#include "vulkan/memory.h"

enum { LONG_COPY_BYTES = 1 << 19, COPY_UNIT_BYTES = 16 };

typedef struct recorder {
    gpurun_device *device;
    const segment *work;
    VkCommandBuffer commands;
    const staged_part *next_part;
    /* What the command buffer has bound. */
    const gpurun_kernel *kernel;
    bound_arguments arguments;
} recorder;

static void record_launch(recorder *out, const gpurun_command *launch, bound_arguments arguments)
{
    const device_api *vk = &out->device->vk;
    const gpurun_kernel *kernel = launch->kernel;
    if (!out->kernel || kernel != out->kernel) {
        vk->CmdBindPipeline(out->commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->pipeline);
        out->kernel = kernel;
        out->arguments = (bound_arguments){0};
    }
    if (kernel->buffer_count && arguments.set != out->arguments.set)
        vk->CmdBindDescriptorSets(out->commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->layout, 0,
                                  1, &arguments.set, 0, NULL);
    if (kernel->value_bytes && arguments.values != out->arguments.values)
        vk->CmdPushConstants(out->commands, kernel->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                             kernel->value_bytes, arguments.values);
    out->arguments = arguments;
    vk->CmdDispatch(out->commands, launch->groups[0], launch->groups[1], launch->groups[2]);
}

/* NVIDIA copies a whole region in units that divide its size, and bytes go at under half the
 * link's rate. So a long copy's odd end is a region of its own. */
static void record_copy(const recorder *out, gpurun_span source, gpurun_span target)
{
    const uint64_t tail = source.bytes >= LONG_COPY_BYTES ? source.bytes % COPY_UNIT_BYTES : 0;
    const uint64_t body = source.bytes - tail;
    const VkBufferCopy regions[] = {{source.offset, target.offset, body},
                                    {source.offset + body, target.offset + body, tail}};
    out->device->vk.CmdCopyBuffer(out->commands, source.buffer->handle, target.buffer->handle,
                                  tail ? 2 : 1, regions);
}

static void record_staged(recorder *out, const gpurun_command *transfer)
{
    const staging_ring *ring = &out->device->staging;
    const staged_part *part = out->next_part++;
    const gpurun_span slot = {ring->buffer, out->work->slot * ring->slot_bytes + part->slot_offset,
                              part->bytes};
    gpurun_span on_device = part->is_download ? transfer->source : transfer->target;
    on_device.offset += part->offset;
    on_device.bytes = part->bytes;
    if (part->is_download)
        record_copy(out, on_device, slot);
    else
        record_copy(out, slot, on_device);
}

static void record_commands(recorder *out, const gpurun_batch *batch)
{
    const gpurun_batch_desc *desc = &batch->desc;
    const bool ordered = !(desc->flags & GPURUN_BATCH_INDEPENDENT);
    uint32_t index = (uint32_t)(out->work->first % desc->command_count);
    for (uint64_t position = out->work->first; position < out->work->end; position++) {
        /* Repeats write the same memory, so even independent ones follow each other. */
        if (position > out->work->first && (ordered || index == 0))
            queue_barrier(out->device, out->commands, batch->stages, batch->stages);
        const gpurun_command *command = gpurun_command_at(desc->commands, index);
        const gpurun_span *target = &command->target;
        if (command->kind == GPURUN_COMMAND_LAUNCH)
            record_launch(out, command, batch->arguments[index]);
        else if (command->kind == GPURUN_COMMAND_COPY)
            record_copy(out, command->source, *target);
        else if (command->kind == GPURUN_COMMAND_FILL)
            out->device->vk.CmdFillBuffer(out->commands, target->buffer->handle, target->offset,
                                          target->bytes, command->pattern);
        else
            record_staged(out, command);
        if (++index == desc->command_count)
            index = 0;
    }
}

gpurun_status record_segment(gpurun_device *device, const gpurun_batch *batch, size_t index,
                             bool follows_work, gpurun_error *error)
{
    const segment *work = &batch->plan.segments[index];
    VkCommandBuffer commands = work->commands;
    gpurun_status status = queue_begin(
        device, commands, batch->recorded ? 0 : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, error);
    if (status)
        return status;
    /* The queue's own barrier between submissions leaves uniform reads out. */
    if (follows_work || device->uniform_kernels)
        queue_barrier(device, commands, WORK_STAGES, WORK_STAGES);
    if (batch->stamps && index == 0)
        timing_record_start(device, commands, batch->stamps);
    recorder out = {.device = device, .work = work, .commands = commands, .next_part = work->parts};
    record_commands(&out, batch);
    if (batch->stamps && index == batch->plan.count - 1)
        timing_record_end(device, commands, batch->stamps);
    /* A signal alone doesn't make writes visible to the host. */
    if (batch->writes_host || work->downloads)
        queue_barrier(device, commands, batch->stages, VK_PIPELINE_STAGE_HOST_BIT);
    return queue_end(device, commands, error);
}
