/* Batches, waiting and timestamps. */
#include "broken.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_COMMANDS = 32, MAX_ARGS = 8, MAX_WAITING = 8, MAX_KEPT_BYTES = 64 };

typedef struct wrapper {
    gpurun_batch *inner;
    gpurun_batch_desc desc;
    gpurun_command commands[MAX_COMMANDS];
    gpurun_arg args[MAX_COMMANDS][MAX_ARGS];
    char kept[MAX_KEPT_BYTES];
    unsigned dispatches;
} wrapper;

static wrapper *waiting[MAX_WAITING];
static size_t waiting_count;
static wrapper *latest;

static void spoil_command(wrapper *batch, gpurun_command *command, gpurun_arg *args)
{
    const bool copies = command->kind == GPURUN_COMMAND_COPY;
    const bool launches = command->kind == GPURUN_COMMAND_LAUNCH;
    if (copies && (breaks("copy") || breaks("pinned")) && command->target.bytes == 17)
        command->source.bytes = command->target.bytes = 16;
    if (breaks("pageable") && command->kind == GPURUN_COMMAND_UPLOAD &&
        command->target.bytes <= sizeof batch->kept)
        command->host = memcpy(batch->kept, command->host, command->target.bytes);
    if (breaks("fill"))
        command->pattern = (command->pattern & 0xff) * 0x01010101U;
    if (launches && breaks("launch"))
        command->groups[2] = 1;
    if (launches && breaks("guard-regions"))
        args[1].span.offset = 0;
    if (command->kind == GPURUN_COMMAND_CALL && breaks("blas"))
        args[0].span.offset = 0;
}

static void spoil(wrapper *batch, const gpurun_batch_desc *desc)
{
    const uint32_t count = desc->command_count;
    batch->desc = *desc;
    batch->desc.commands = batch->commands;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t from =
            breaks("order") && i + 2 >= count && count > 1 ? 2 * count - 3 - i : i;
        gpurun_command *command = &batch->commands[i];
        *command = *gpurun_command_at(desc->commands, from);
        if (breaks("longer-structs"))
            *command = desc->commands[i];
        command->size = sizeof *command;
        if (command->arg_count > MAX_ARGS || !command->args)
            command->arg_count = 0;
        else
            command->args =
                memcpy(batch->args[i], command->args, command->arg_count * sizeof(gpurun_arg));
        spoil_command(batch, command, batch->args[i]);
    }
    if (breaks("repeat"))
        batch->desc.repeat = 1;
    if (breaks("independent") && (desc->flags & GPURUN_BATCH_INDEPENDENT))
        batch->desc.command_count--;
    if (breaks("untimed"))
        batch->desc.flags |= GPURUN_BATCH_TIMED;
}

static gpurun_status batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                                  gpurun_batch **made, gpurun_error *error)
{
    if (!desc)
        return plugin_null_handle(error);
    wrapper *batch = desc->command_count <= MAX_COMMANDS ? calloc(1, sizeof *batch) : NULL;
    if (!batch)
        return plugin_no_host_memory(error);
    spoil(batch, desc);
    const gpurun_status status = sound->batch_create(device, &batch->desc, &batch->inner, error);
    if (status) {
        free(batch);
        return status;
    }
    *made = (gpurun_batch *)batch;
    if (breaks("batch-create"))
        return sound->dispatch(device, batch->inner, GPURUN_WAIT_SPIN, error);
    return GPURUN_OK;
}

static gpurun_batch *inner_of(gpurun_batch *batch)
{
    return batch ? ((wrapper *)batch)->inner : NULL;
}

static void batch_destroy(gpurun_device *device, gpurun_batch *batch)
{
    sound->batch_destroy(device, inner_of(batch));
    free(batch);
}

static gpurun_status dispatch(gpurun_device *device, gpurun_batch *handle, uint32_t wait,
                              gpurun_error *error)
{
    wrapper *batch = latest = (wrapper *)handle;
    if (!batch)
        return plugin_null_handle(error);
    while (breaks("gated") && (batch->desc.flags & GPURUN_BATCH_GATED))
        pause();
    if (breaks("replay") && batch->desc.mode == GPURUN_MODE_REPLAY && batch->dispatches++)
        return GPURUN_OK;
    if ((breaks("in-flight") || breaks("block")) && waiting_count < MAX_WAITING) {
        waiting[waiting_count++] = batch;
        return GPURUN_OK;
    }
    return sound->dispatch(device, batch->inner, wait, error);
}

/* What dispatch put off runs here, the newest first, on the thread that should be waiting. */
static gpurun_status sync_device(gpurun_device *device, uint32_t wait, gpurun_error *error)
{
    while (waiting_count)
        sound->dispatch(device, waiting[--waiting_count]->inner, wait, error);
    return sound->sync(device, wait, error);
}

static gpurun_status timestamps(gpurun_device *device, gpurun_batch *batch,
                                gpurun_interval *interval, gpurun_error *error)
{
    if (breaks("own-interval"))
        batch = (gpurun_batch *)latest;
    const gpurun_status status = sound->timestamps(device, inner_of(batch), interval, error);
    if (status)
        return status;
    if (breaks("timestamps:long"))
        interval->nanoseconds *= 2;
    if (breaks("timestamps:short"))
        interval->nanoseconds /= 2;
    if (breaks("timestamps:zero"))
        interval->nanoseconds = 0;
    return GPURUN_OK;
}

void break_batches(gpurun_backend *table)
{
    table->batch_create = batch_create;
    table->batch_destroy = batch_destroy;
    table->dispatch = dispatch;
    table->sync = sync_device;
    table->timestamps = timestamps;
}
