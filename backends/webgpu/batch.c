#include "webgpu/objects.h"

#include <stdlib.h>
#include <string.h>

/* What a command needs beyond itself. */
typedef struct prepared {
    const gpurun_kernel *kernel;
    WGPUBindGroup groups[MAX_GROUPS];
    WGPUBuffer uniforms;
    char *values;
    readback back;
} prepared;

struct gpurun_batch {
    gpurun_batch_desc desc;
    WGPUQuerySet stamps; /* if it is timed */
    bool only_launches;
    prepared commands[];
};

/* WebGPU refuses a launch that binds one buffer both ways, even at different offsets. */
static bool reads_a_written_buffer(const gpurun_command *launch)
{
    const kernel_binding *first = launch->kernel->bindings;
    const kernel_binding *end = first + launch->kernel->binding_count;
    for (const kernel_binding *read = first; read < end; read++)
        for (const kernel_binding *written = first; written < end; written++)
            if (read->type == WGPUBufferBindingType_ReadOnlyStorage &&
                written->type == WGPUBufferBindingType_Storage &&
                launch->args[read->arg].span.buffer == launch->args[written->arg].span.buffer)
                return true;
    return false;
}

static WGPUBindGroupEntry entry_of(const gpurun_device *device, const kernel_binding *binding,
                                   const gpurun_command *launch, WGPUBuffer uniforms)
{
    if (binding->bytes)
        return (WGPUBindGroupEntry){.binding = binding->number,
                                    .buffer = uniforms,
                                    .offset = binding->offset,
                                    .size = binding->bytes};
    const gpurun_span *span = &launch->args[binding->arg].span;
    const uint64_t most = binding->type == WGPUBufferBindingType_Uniform
                              ? device->limits.maxUniformBufferBindingSize
                              : UINT64_MAX;
    return (WGPUBindGroupEntry){.binding = binding->number,
                                .buffer = span->buffer->handle,
                                .offset = span->offset,
                                .size = span->bytes < most ? round_up(span->bytes, 4) : most};
}

static void bind(gpurun_device *device, const gpurun_command *launch, prepared *out)
{
    const gpurun_kernel *kernel = out->kernel;
    for (uint32_t group = 0; group < kernel->group_count; group++) {
        WGPUBindGroupEntry entries[MAX_BINDINGS];
        WGPUBindGroupDescriptor desc = {.layout = kernel->layouts[group], .entries = entries};
        for (uint32_t i = 0; i < kernel->binding_count; i++)
            if (kernel->bindings[i].group == group)
                entries[desc.entryCount++] =
                    entry_of(device, &kernel->bindings[i], launch, out->uniforms);
        out->groups[group] = wgpuDeviceCreateBindGroup(device->handle, &desc);
    }
}

static gpurun_status prepare_launch(gpurun_device *device, const gpurun_command *launch,
                                    prepared *out, gpurun_error *error)
{
    if (launch->shared_bytes || launch->cluster[0] || launch->cluster[1] || launch->cluster[2])
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "WebGPU has neither dynamic shared memory nor clusters");
    const gpurun_kernel *kernel = launch->kernel;
    if (kernel->code && reads_a_written_buffer(launch)) {
        const gpurun_status status = kernel_make_writable(device, launch->kernel, error);
        if (status)
            return status;
        kernel = kernel->writable;
    }
    out->kernel = kernel;
    out->values = calloc(kernel->value_bytes + 1, 1);
    if (!out->values)
        return plugin_no_host_memory(error);
    for (uint32_t i = 0; i < launch->arg_count; i++)
        if (launch->args[i].kind == GPURUN_ARG_VALUE)
            memcpy(out->values + kernel->value_offsets[i], launch->args[i].value,
                   launch->args[i].bytes);
    if (kernel->value_bytes > kernel->immediate_bytes) {
        out->uniforms = memory_create(device, WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst,
                                      kernel->value_bytes);
        wgpuQueueWriteBuffer(device->queue, out->uniforms, 0, out->values, kernel->value_bytes);
        /* Else the first dispatch would carry the write. */
        wgpuQueueSubmit(device->queue, 0, NULL);
    }
    bind(device, launch, out);
    return webgpu_take_error(device, error);
}

static gpurun_status prepare(gpurun_device *device, gpurun_batch *batch, uint32_t index,
                             gpurun_error *error)
{
    const gpurun_command *command = gpurun_command_at(batch->desc.commands, index);
    if (command->kind == GPURUN_COMMAND_LAUNCH)
        return prepare_launch(device, command, &batch->commands[index], error);
    batch->only_launches = false;
    if (command->kind == GPURUN_COMMAND_CALL)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "WebGPU has no library calls");
    /* Any other batch is one submission, which is gate enough. */
    if ((batch->desc.flags & GPURUN_BATCH_GATED) &&
        (command->kind == GPURUN_COMMAND_UPLOAD || command->kind == GPURUN_COMMAND_DOWNLOAD))
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "the host takes part in WebGPU's transfers, so they can't be held back");
    return memory_prepare(device, command, &batch->commands[index].back, error);
}

gpurun_status webgpu_batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                                  gpurun_batch **created, gpurun_error *error)
{
    gpurun_status status = device ? plugin_check_batch(desc, error) : plugin_null_handle(error);
    if (status)
        return status;
    if (desc->mode != GPURUN_MODE_DIRECT && !(desc->flags & GPURUN_BATCH_GATED))
        return plugin_fail(error, GPURUN_UNSUPPORTED, "WebGPU submits a command buffer only once");
    if ((desc->flags & GPURUN_BATCH_TIMED) && !device->has_timer)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "the device has no timestamp queries");
    gpurun_batch *batch = calloc(1, sizeof *batch + desc->command_count * sizeof(prepared));
    if (!batch)
        return plugin_no_host_memory(error);
    batch->desc = *desc;
    batch->only_launches = true;
    if (desc->flags & GPURUN_BATCH_TIMED)
        batch->stamps = queue_create_stamps(device);
    for (uint32_t i = 0; !status && i < desc->command_count; i++)
        status = prepare(device, batch, i, error);
    if (status)
        webgpu_batch_destroy(device, batch);
    else
        *created = batch;
    return status;
}

void webgpu_batch_destroy(__attribute__((unused)) gpurun_device *device, gpurun_batch *batch)
{
    if (!batch)
        return;
    for (uint32_t i = 0; i < batch->desc.command_count; i++) {
        prepared *command = &batch->commands[i];
        for (int group = 0; group < MAX_GROUPS; group++)
            RELEASE(BindGroup, command->groups[group]);
        RELEASE(Buffer, command->uniforms);
        RELEASE(Buffer, command->back.staging);
        free(command->values);
    }
    RELEASE(QuerySet, batch->stamps);
    free(batch);
}

gpurun_status webgpu_dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                              gpurun_error *error)
{
    const gpurun_status status =
        device && batch ? plugin_check_wait(wait, error) : plugin_null_handle(error);
    if (status)
        return status;
    /* Only a pass can hold a timestamp: where launches aren't all, a last one marks the end. */
    if (batch->stamps)
        queue_begin_pass(device, batch->stamps, true, batch->only_launches);
    for (uint32_t repeat = 0; repeat < batch->desc.repeat; repeat++) {
        for (uint32_t i = 0; i < batch->desc.command_count; i++) {
            const gpurun_command *command = gpurun_command_at(batch->desc.commands, i);
            prepared *ready = &batch->commands[i];
            if (ready->kernel)
                queue_launch(device, ready->kernel, ready->groups,
                             ready->values + ready->kernel->immediate_offset, command->groups);
            else
                memory_encode(device, command, &ready->back, wait);
        }
    }
    if (batch->stamps && !batch->only_launches)
        queue_begin_pass(device, batch->stamps, false, true);
    queue_submit(device);
    if (device->status)
        queue_finish(device, wait); /* leaves no download of this batch listed */
    return webgpu_take_error(device, error);
}

gpurun_status webgpu_timestamps(gpurun_device *device, gpurun_batch *batch,
                                gpurun_interval *interval, gpurun_error *error)
{
    if (!device || !batch || !interval)
        return plugin_null_handle(error);
    if (!batch->stamps)
        return plugin_fail(error, GPURUN_INVALID, "the batch is not timed");
    return queue_read_stamps(device, batch->stamps, interval, error);
}
