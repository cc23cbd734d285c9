#include "vulkan/batch.h"

#include "vulkan/device.h"
#include "vulkan/timing.h"
#include "vulkan/kernel.h"
#include "vulkan/memory.h"
#include "vulkan/record.h"

#include <stdlib.h>
#include <string.h>

/* ---- Making a batch ---- */

static gpurun_status check_command(const gpurun_command *command, gpurun_error *error)
{
    if (command->kind == GPURUN_COMMAND_CALL)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "this backend has no library calls");
    return command->kind == GPURUN_COMMAND_LAUNCH ? kernel_check_launch(command, error) : GPURUN_OK;
}

static gpurun_status check_batch(const gpurun_batch_desc *desc, gpurun_error *error)
{
    gpurun_status status = plugin_check_batch(desc, error);
    if (status)
        return status;
    if (!desc->command_count || !desc->repeat)
        return plugin_fail(error, GPURUN_INVALID, "a batch can't be empty");
    if ((desc->flags & GPURUN_BATCH_GATED) && batch_is_staged(desc))
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "a pageable transfer can't be queued ahead: the host takes part in it");
    for (uint32_t i = 0; i < desc->command_count && !status; i++)
        status = check_command(gpurun_command_at(desc->commands, i), error);
    return status;
}

static bool writes_host(const gpurun_command *command)
{
    if (command->kind != GPURUN_COMMAND_LAUNCH)
        return command->kind != GPURUN_COMMAND_DOWNLOAD && command->target.buffer->host;
    for (uint32_t i = 0; i < command->arg_count; i++)
        if (command->args[i].kind == GPURUN_ARG_BUFFER && command->args[i].span.buffer->host)
            return true;
    return false;
}

/* Both launch one kernel, so they have one signature. */
static bool same_buffers(const gpurun_command *a, const gpurun_command *b)
{
    for (uint32_t i = 0; i < a->arg_count; i++)
        if (a->args[i].kind == GPURUN_ARG_BUFFER &&
            memcmp(&a->args[i].span, &b->args[i].span, sizeof(gpurun_span)) != 0)
            return false;
    return true;
}

static gpurun_status bind_arguments(gpurun_device *device, gpurun_batch *batch, gpurun_error *error)
{
    const gpurun_command *previous = NULL;
    bound_arguments bound = {0};
    char *values = batch->values;
    for (uint32_t i = 0; i < batch->desc.command_count; i++) {
        const gpurun_command *launch = gpurun_command_at(batch->desc.commands, i);
        if (launch->kind != GPURUN_COMMAND_LAUNCH)
            continue;
        const gpurun_kernel *kernel = launch->kernel;
        const bool same_kernel = previous && previous->kernel == kernel;
        kernel_pack_values(launch->args, launch->arg_count, values);
        if (!same_kernel || memcmp(values, bound.values, kernel->value_bytes) != 0) {
            bound.values = values;
            values += kernel->value_bytes;
        }
        if (kernel->buffer_count && !(same_kernel && same_buffers(previous, launch))) {
            gpurun_status status =
                descriptors_make(device, &batch->pools, launch, &bound.set, error);
            if (status)
                return status;
        }
        batch->arguments[i] = bound;
        previous = launch;
    }
    return GPURUN_OK;
}

static gpurun_status prepare_commands(gpurun_device *device, gpurun_batch *batch,
                                      gpurun_error *error)
{
    size_t value_bytes = 0;
    for (uint32_t i = 0; i < batch->desc.command_count; i++) {
        const gpurun_command *command = gpurun_command_at(batch->desc.commands, i);
        const bool is_launch = command->kind == GPURUN_COMMAND_LAUNCH;
        batch->stages |=
            is_launch ? VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT : VK_PIPELINE_STAGE_TRANSFER_BIT;
        batch->writes_host |= writes_host(command);
        value_bytes += is_launch ? command->kernel->value_bytes : 0;
    }
    batch->arguments = calloc(batch->desc.command_count + 1, sizeof *batch->arguments);
    batch->values = calloc(value_bytes + 1, 1);
    if (!batch->arguments || !batch->values)
        return plugin_no_host_memory(error);
    return bind_arguments(device, batch, error);
}

static gpurun_status prepare_segments(gpurun_device *device, gpurun_batch *batch,
                                      gpurun_error *error)
{
    if (!schedule_make(&batch->desc, device->staging.slot_bytes, &batch->plan))
        return plugin_no_host_memory(error);
    gpurun_status status = GPURUN_OK;
    for (size_t i = 0; i < batch->plan.count && !status; i++) {
        segment *work = &batch->plan.segments[i];
        status = queue_new_commands(device, &work->commands, error);
        if (!status && work->part_count)
            status = staging_assign(device, work, error);
        if (!status && batch->recorded)
            status = record_segment(device, batch, i, i > 0, error);
    }
    return status;
}

gpurun_status vulkan_batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                                  gpurun_batch **created, gpurun_error *error)
{
    gpurun_status status = device ? check_batch(desc, error) : plugin_null_handle(error);
    if (status)
        return status;
    gpurun_batch *batch = calloc(1, sizeof *batch);
    if (!batch)
        return plugin_no_host_memory(error);
    batch->desc = *desc;
    /* One command buffer is all queued before any of it starts, which is what a gate is for. */
    batch->recorded = desc->mode == GPURUN_MODE_REPLAY || (desc->flags & GPURUN_BATCH_GATED);
    if (desc->flags & GPURUN_BATCH_TIMED)
        status = timing_create(device, &batch->stamps, error);
    if (!status)
        status = prepare_commands(device, batch, error);
    if (!status)
        status = prepare_segments(device, batch, error);
    if (status)
        vulkan_batch_destroy(device, batch);
    else
        *created = batch;
    return status;
}

void vulkan_batch_destroy(gpurun_device *device, gpurun_batch *batch)
{
    if (!device || !batch)
        return;
    for (size_t i = 0; i < batch->plan.count; i++)
        queue_free_commands(device, batch->plan.segments[i].commands);
    schedule_free(&batch->plan);
    descriptors_return(device, batch->pools);
    device->vk.DestroyQueryPool(device->handle, batch->stamps, NULL);
    free(batch->arguments);
    free(batch->values);
    free(batch);
}

/* ---- Running it ---- */

/* The host may destroy anything after a failure, so nothing may stay in flight. */
static gpurun_status settle(gpurun_device *device, gpurun_status status)
{
    if (status) {
        device->vk.DeviceWaitIdle(device->handle);
        device->queue.completed = device->queue.submitted;
        staging_abandon(device);
    }
    return status;
}

static gpurun_status submit_segment(gpurun_device *device, const gpurun_batch *batch, size_t index,
                                    uint32_t wait, gpurun_error *error)
{
    const segment *work = &batch->plan.segments[index];
    gpurun_status status = GPURUN_OK;
    if (work->part_count)
        status = staging_load(device, work, wait, error);
    else if (work->first == work->end) /* only a timestamp, which follows the host's copying */
        status = staging_drain(device, wait, error);

    const bool busy = queue_is_busy(&device->queue);
    if (!status && !batch->recorded)
        status = record_segment(device, batch, index, busy, error);
    if (!status)
        status = queue_submit(device, work->commands, busy && batch->recorded && index == 0, wait,
                              error);
    if (!status && work->part_count)
        staging_mark_submitted(device, work);
    return status;
}

gpurun_status vulkan_dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                              gpurun_error *error)
{
    if (!device || !batch)
        return plugin_null_handle(error);
    gpurun_status status = plugin_check_wait(wait, error);
    if (status)
        return status;
    if (batch->ticket > device->queue.completed)
        return plugin_fail(error, GPURUN_INVALID, "the batch is still in flight");
    for (size_t i = 0; i < batch->plan.count && !status; i++)
        status = submit_segment(device, batch, i, wait, error);
    batch->ticket = status ? 0 : device->queue.submitted;
    return settle(device, status);
}

gpurun_status vulkan_sync(gpurun_device *device, uint32_t wait, gpurun_error *error)
{
    gpurun_status status = device ? plugin_check_wait(wait, error) : plugin_null_handle(error);
    if (status)
        return status;
    status = staging_drain(device, wait, error);
    if (!status)
        status = queue_wait(device, device->queue.submitted, wait, error);
    return settle(device, status);
}

gpurun_status vulkan_timestamps(gpurun_device *device, gpurun_batch *batch,
                                gpurun_interval *interval, gpurun_error *error)
{
    if (!device || !batch || !interval)
        return plugin_null_handle(error);
    if (!batch->stamps)
        return plugin_fail(error, GPURUN_INVALID, "the batch is not timed");
    if (!batch->ticket || batch->ticket > device->queue.completed)
        return plugin_fail(error, GPURUN_INVALID, "timestamps follow a dispatch and a sync");
    return timing_read(device, batch->stamps, interval, error);
}

/* ---- Copies that return when complete ---- */

static gpurun_status run_once(gpurun_device *device, const gpurun_command *command,
                              gpurun_error *error)
{
    const gpurun_batch_desc desc = {
        .size = sizeof desc, .commands = command, .command_count = 1, .repeat = 1};
    gpurun_batch *batch = NULL;
    gpurun_status status = vulkan_batch_create(device, &desc, &batch, error);
    if (!status)
        status = vulkan_dispatch(device, batch, GPURUN_WAIT_SPIN, error);
    if (!status)
        status = vulkan_sync(device, GPURUN_WAIT_SPIN, error);
    vulkan_batch_destroy(device, batch);
    return status;
}

gpurun_status vulkan_upload(gpurun_device *device, const gpurun_span *target, const void *host,
                            gpurun_error *error)
{
    if (!target)
        return plugin_null_handle(error);
    const gpurun_command upload = {.size = sizeof upload,
                                   .kind = GPURUN_COMMAND_UPLOAD,
                                   .target = *target,
                                   .host = (void *)host};
    return run_once(device, &upload, error);
}

gpurun_status vulkan_download(gpurun_device *device, const gpurun_span *source, void *host,
                              gpurun_error *error)
{
    if (!source)
        return plugin_null_handle(error);
    const gpurun_command download = {
        .size = sizeof download, .kind = GPURUN_COMMAND_DOWNLOAD, .source = *source, .host = host};
    return run_once(device, &download, error);
}
