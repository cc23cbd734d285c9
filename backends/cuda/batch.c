/* Batches: submitting them, waiting for them, and timing them. */
#include "objects.h"

#include <stdlib.h>

/* Library calls share one workspace, so they stay in order. */
static bool can_overlap(const gpurun_batch_desc *desc)
{
    bool can = (desc->flags & GPURUN_BATCH_INDEPENDENT) && desc->command_count > 1;
    for (uint32_t i = 0; can && i < desc->command_count; i++)
        can = gpurun_command_at(desc->commands, i)->kind != GPURUN_COMMAND_CALL;
    return can;
}

static gpurun_status prepare(gpurun_device *device, const gpurun_batch_desc *desc,
                             gpurun_batch *batch, gpurun_error *error)
{
    gpurun_status status = GPURUN_OK;
    batch->repeat = desc->repeat;
    batch->overlaps = can_overlap(desc);
    batch->step_count = desc->command_count;
    for (uint32_t i = 0; status == GPURUN_OK && i < desc->command_count; i++)
        status =
            step_prepare(device, gpurun_command_at(desc->commands, i), &batch->steps[i], error);
    if (status == GPURUN_OK && (desc->flags & GPURUN_BATCH_TIMED)) {
        const cu_result result = cu.event_create(&batch->start, 0);
        status = driver_check(result ? result : cu.event_create(&batch->end, 0),
                              "can't create an event", error);
    }
    if (status != GPURUN_OK)
        return status;
    if (desc->mode == GPURUN_MODE_REPLAY || (desc->flags & GPURUN_BATCH_GATED))
        return graph_record(device, batch, error);
    batch->lane_count = batch->overlaps ? device->lane_limit : 1;
    if (batch->lane_count > batch->step_count)
        batch->lane_count = batch->step_count;
    return driver_check(cuda_make_lanes(device, batch->lane_count), "can't create a stream", error);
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

/* Makes lane 0 wait for the others. It is put off until something follows, since a wait for the
 * whole device costs less. */
static cu_result join_lanes(gpurun_device *device)
{
    cu_result result = CU_SUCCESS;
    for (; !result && device->lanes_unjoined; device->lanes_unjoined--) {
        const cuda_lane *lane = &device->lanes[device->lanes_unjoined];
        result = cu.event_record(lane->reached, lane->stream, 0);
        if (!result)
            result = cu.stream_wait(device->lanes[0].stream, lane->reached, 0);
    }
    return result;
}

/* Readies the first `count` lanes for work that must follow all that is queued. */
static cu_result open_lanes(gpurun_device *device, uint32_t count)
{
    cu_result result = join_lanes(device);
    if (count > 1 && device->busy) {
        if (!result)
            result = cu.event_record(device->lanes[0].reached, device->lanes[0].stream, 0);
        for (uint32_t i = 1; !result && i < count; i++)
            result = cu.stream_wait(device->lanes[i].stream, device->lanes[0].reached, 0);
    }
    device->busy = true;
    device->lanes_unjoined = count - 1;
    return result;
}

/* Queues the event after all else. */
static cu_result mark(gpurun_device *device, cu_event *event)
{
    const cu_result result = open_lanes(device, 1);
    return result ? result : cu.event_record(event, device->lanes[0].stream, 0);
}

static gpurun_status issue_round(gpurun_device *device, const gpurun_batch *batch,
                                 gpurun_error *error)
{
    gpurun_status status =
        driver_check(open_lanes(device, batch->lane_count), "can't order the streams", error);
    for (uint32_t i = 0; status == GPURUN_OK && i < batch->step_count; i++)
        status = step_issue(device, &batch->steps[i], device->lanes[i % batch->lane_count].stream,
                            error);
    return status;
}

static gpurun_status issue(gpurun_device *device, const gpurun_batch *batch, gpurun_error *error)
{
    gpurun_status status = GPURUN_OK;
    if (batch->start)
        status = driver_check(mark(device, batch->start), "can't record an event", error);
    for (uint32_t round = 0; status == GPURUN_OK && round < batch->repeat; round++)
        status = issue_round(device, batch, error);
    if (status == GPURUN_OK && batch->end)
        status = driver_check(mark(device, batch->end), "can't record an event", error);
    return status;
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
    if (!batch->graph)
        return issue(device, batch, error);
    const cu_result result = open_lanes(device, 1);
    return driver_check(result ? result : cu.graph_launch(batch->graph, device->lanes[0].stream),
                        "can't launch the graph", error);
}

static cu_result wait_for_all(gpurun_device *device, uint32_t wait)
{
    if (wait == GPURUN_WAIT_BLOCK) {
        const cu_result result = mark(device, device->sleeper);
        return result ? result : cu.event_synchronize(device->sleeper);
    }
    return device->lanes_unjoined ? cu.context_synchronize()
                                  : cu.stream_synchronize(device->lanes[0].stream);
}

gpurun_status cuda_sync(gpurun_device *device, uint32_t wait, gpurun_error *error)
{
    if (!cuda_enter(device))
        return plugin_null_handle(error);
    const gpurun_status status = plugin_check_wait(wait, error);
    if (status != GPURUN_OK)
        return status;
    const cu_result result = wait_for_all(device, wait);
    device->busy = false;
    device->lanes_unjoined = 0;
    return driver_check(result, "the GPU's work failed", error);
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
    const cu_result result = mark(device, device->region_start);
    device->in_region = result == CU_SUCCESS;
    return driver_check(result, "can't record an event", error);
}

static gpurun_status region_end(gpurun_device *device, gpurun_interval *interval,
                                gpurun_error *error)
{
    if (!cuda_enter(device) || !interval)
        return plugin_null_handle(error);
    if (!device->in_region)
        return plugin_fail(error, GPURUN_INVALID, "no region has begun");
    device->in_region = false;
    gpurun_status status =
        driver_check(mark(device, device->region_end), "can't record an event", error);
    if (status == GPURUN_OK)
        status = cuda_sync(device, GPURUN_WAIT_SPIN, error);
    if (status == GPURUN_OK)
        status = read_interval(device->region_start, device->region_end, interval, error);
    return status;
}

const gpurun_regions cuda_regions = {sizeof cuda_regions, region_begin, region_end};
