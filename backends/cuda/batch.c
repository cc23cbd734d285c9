/* Batches, and the times of batches and regions. */
#include "objects.h"

#include <stdlib.h>

/* Library calls share one workspace, so they stay in order. */
static bool can_overlap(const gpurun_batch_desc *desc)
{
    bool can = desc->flags & GPURUN_BATCH_INDEPENDENT;
    for (uint32_t i = 0; can && i < desc->command_count; i++)
        can = gpurun_command_at(desc->commands, i)->kind != GPURUN_COMMAND_CALL;
    return can;
}

static gpurun_status prepare(gpurun_device *device, const gpurun_batch_desc *desc,
                             gpurun_batch *batch, gpurun_error *error)
{
    gpurun_status status = GPURUN_OK;
    batch->repeat = desc->repeat;
    batch->lane_count = can_overlap(desc) ? device->lane_limit : 1;
    if (batch->lane_count > desc->command_count)
        batch->lane_count = desc->command_count;
    batch->step_count = desc->command_count;
    for (uint32_t i = 0; status == GPURUN_OK && i < desc->command_count; i++)
        status =
            step_prepare(device, gpurun_command_at(desc->commands, i), &batch->steps[i], error);
    if (status == GPURUN_OK && (desc->flags & GPURUN_BATCH_TIMED)) {
        const cu_result result = cu.event_create(&batch->start, 0);
        status = driver_check(result ? result : cu.event_create(&batch->end, 0),
                              "can't create an event", error);
    }
    if (status == GPURUN_OK)
        status = driver_check(cuda_make_lanes(device, batch->lane_count), "can't create a stream",
                              error);
    const bool recorded = desc->mode == GPURUN_MODE_REPLAY || (desc->flags & GPURUN_BATCH_GATED);
    return status == GPURUN_OK && recorded ? queue_record(device, batch, error) : status;
}

gpurun_status cuda_batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                                gpurun_batch **batch, gpurun_error *error)
{
    if (!cuda_enter(device) || !batch)
        return plugin_null_handle(error);
    gpurun_status status = plugin_check_batch(desc, error);
    if (status != GPURUN_OK)
        return status;
    gpurun_batch *made = calloc(1, sizeof *made + desc->command_count * sizeof *made->steps);
    if (!made)
        return plugin_no_host_memory(error);
    status = prepare(device, desc, made, error);
    if (status == GPURUN_OK)
        *batch = made;
    else
        cuda_batch_destroy(device, made);
    return status;
}

void cuda_batch_destroy(gpurun_device *device, gpurun_batch *batch)
{
    if (!batch || !cuda_enter(device))
        return;
    if (batch->graph)
        cu.graph_exec_destroy(batch->graph);
    if (batch->start)
        cu.event_destroy(batch->start);
    if (batch->end)
        cu.event_destroy(batch->end);
    for (uint32_t i = 0; i < batch->step_count; i++)
        step_release(&batch->steps[i]);
    free(batch);
}

gpurun_status cuda_dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                            gpurun_error *error)
{
    if (!cuda_enter(device) || !batch)
        return plugin_null_handle(error);
    const gpurun_status status = plugin_check_wait(wait, error);
    if (status != GPURUN_OK)
        return status;
    batch->dispatched = true;
    return queue_batch(device, batch, error);
}

gpurun_status cuda_sync(gpurun_device *device, uint32_t wait, gpurun_error *error)
{
    if (!cuda_enter(device))
        return plugin_null_handle(error);
    const gpurun_status status = plugin_check_wait(wait, error);
    return status == GPURUN_OK ? queue_wait(device, wait, error) : status;
}

static gpurun_status read_interval(cu_event *start, cu_event *end, gpurun_interval *interval,
                                   gpurun_error *error)
{
    float milliseconds = 0;
    const cu_result result = cu.event_elapsed(&milliseconds, start, end);
    interval->source = GPURUN_SOURCE_MARKER;
    interval->nanoseconds = (double)milliseconds * 1e6;
    return driver_check(result, "can't read the GPU's clock", error);
}

gpurun_status cuda_timestamps(gpurun_device *device, gpurun_batch *batch, gpurun_interval *interval,
                              gpurun_error *error)
{
    if (!cuda_enter(device) || !batch || !interval)
        return plugin_null_handle(error);
    if (!batch->start || !batch->dispatched)
        return plugin_fail(error, GPURUN_INVALID, "the batch %s",
                           batch->start ? "has not run" : "is not timed");
    return read_interval(batch->start, batch->end, interval, error);
}

static gpurun_status region_begin(gpurun_device *device, uint32_t source, gpurun_error *error)
{
    if (!cuda_enter(device))
        return plugin_null_handle(error);
    if (source != GPURUN_SOURCE_MARKER)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "CUDA's commands carry no timestamps; it has only markers");
    if (device->in_region)
        return plugin_fail(error, GPURUN_INVALID, "a region has begun already");
    const gpurun_status status = queue_event(device, device->region_start, error);
    device->in_region = status == GPURUN_OK;
    return status;
}

static gpurun_status region_end(gpurun_device *device, uint32_t wait, gpurun_interval *interval,
                                gpurun_error *error)
{
    if (!cuda_enter(device) || !interval)
        return plugin_null_handle(error);
    if (!device->in_region)
        return plugin_fail(error, GPURUN_INVALID, "no region has begun");
    device->in_region = false;
    gpurun_status status = queue_event(device, device->region_end, error);
    if (status == GPURUN_OK)
        status = cuda_sync(device, wait, error);
    if (status == GPURUN_OK)
        status = read_interval(device->region_start, device->region_end, interval, error);
    return status;
}

const gpurun_regions cuda_regions = {sizeof cuda_regions, region_begin, region_end};
