/* The order of work on the GPU. Independent commands are dealt out to a few streams, the lanes, and
 * all else goes to lane 0. A graph is the same calls, captured: that takes in a library's too. */
#include "objects.h"

#define ORDERING "can't order the streams"
#define RECORDING "can't record a graph"

/* Makes lane 0 wait for the others. It is put off until something follows. */
static cu_result join_lanes(gpurun_device *device)
{
    cu_result result = CU_SUCCESS;
    for (; device->lanes_unjoined; device->lanes_unjoined--) {
        const cuda_lane *lane = &device->lanes[device->lanes_unjoined];
        if (!result)
            result = cu.event_record(lane->reached, lane->stream, 0);
        if (!result)
            result = cu.stream_wait(device->lanes[0].stream, lane->reached, 0);
    }
    return result;
}

/* Readies the first `count` lanes for work that must follow all that is queued. */
static gpurun_status open_lanes(gpurun_device *device, uint32_t count, gpurun_error *error)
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
    return driver_check(result, ORDERING, error);
}

static gpurun_status mark(gpurun_device *device, cu_event *event, unsigned flags,
                          gpurun_error *error)
{
    const gpurun_status status = open_lanes(device, 1, error);
    if (status != GPURUN_OK)
        return status;
    return driver_check(cu.event_record(event, device->lanes[0].stream, flags),
                        "can't record an event", error);
}

gpurun_status queue_event(gpurun_device *device, cu_event *event, gpurun_error *error)
{
    return mark(device, event, 0, error);
}

static gpurun_status issue_round(gpurun_device *device, const gpurun_batch *batch,
                                 gpurun_error *error)
{
    gpurun_status status = open_lanes(device, batch->lane_count, error);
    for (uint32_t i = 0; status == GPURUN_OK && i < batch->step_count; i++) {
        device->last_lane = i % batch->lane_count;
        status =
            step_issue(device, &batch->steps[i], device->lanes[device->last_lane].stream, error);
    }
    return status;
}

static gpurun_status issue(gpurun_device *device, const gpurun_batch *batch, unsigned event_flags,
                           gpurun_error *error)
{
    gpurun_status status =
        batch->start ? mark(device, batch->start, event_flags, error) : GPURUN_OK;
    for (uint32_t round = 0; status == GPURUN_OK && round < batch->repeat; round++)
        status = issue_round(device, batch, error);
    return status == GPURUN_OK && batch->end ? mark(device, batch->end, event_flags, error)
                                             : status;
}

gpurun_status queue_batch(gpurun_device *device, const gpurun_batch *batch, gpurun_error *error)
{
    if (!batch->graph)
        return issue(device, batch, 0, error);
    const gpurun_status status = open_lanes(device, 1, error);
    if (status != GPURUN_OK)
        return status;
    return driver_check(cu.graph_launch(batch->graph, device->lanes[0].stream),
                        "can't launch the graph", error);
}

/* The lane that will finish last goes last, so that the other calls hide behind its work. A wait
 * for the whole context would be simpler, but slows down with every graph that exists. */
static cu_result spin(const gpurun_device *device)
{
    const uint32_t count = device->lanes_unjoined + 1;
    cu_result result = CU_SUCCESS;
    for (uint32_t i = 1; !result && i <= count; i++)
        result = cu.stream_synchronize(device->lanes[(device->last_lane + i) % count].stream);
    return result;
}

static cu_result block(gpurun_device *device)
{
    cu_result result = join_lanes(device);
    if (!result)
        result = cu.event_record(device->sleeper, device->lanes[0].stream, 0);
    return result ? result : cu.event_synchronize(device->sleeper);
}

gpurun_status queue_wait(gpurun_device *device, uint32_t wait, gpurun_error *error)
{
    const cu_result result = wait == GPURUN_WAIT_BLOCK ? block(device) : spin(device);
    device->busy = false;
    device->lanes_unjoined = 0;
    return driver_check(result, "the GPU's work failed", error);
}

/* The events are nodes, so that the interval leaves out the launch of the graph. */
static gpurun_status capture(gpurun_device *device, const gpurun_batch *batch, cu_graph **graph,
                             gpurun_error *error)
{
    cu_stream *stream = device->lanes[0].stream;
    const cu_result begun = cu.capture_begin(stream, CU_CAPTURE_RELAXED);
    if (begun != CU_SUCCESS)
        return driver_failure(begun, RECORDING, error);
    const gpurun_status status = issue(device, batch, CU_EVENT_AS_GRAPH_NODE, error);
    /* After a failure too, or the streams would go on capturing. */
    const cu_result joined = join_lanes(device);
    const cu_result ended = cu.capture_end(stream, graph);
    return status == GPURUN_OK ? driver_check(joined ? joined : ended, RECORDING, error) : status;
}

gpurun_status queue_record(gpurun_device *device, gpurun_batch *batch, gpurun_error *error)
{
    const bool was_busy = device->busy;
    cu_graph *graph = NULL;
    /* This leaves the device busy, so the other lanes will wait for lane 0 and join its capture. */
    gpurun_status status = open_lanes(device, 1, error);
    if (status == GPURUN_OK)
        status = capture(device, batch, &graph, error);
    if (status == GPURUN_OK) {
        cu_result result = cu.graph_instantiate(&batch->graph, graph, 0);
        if (!result) /* or the first dispatch would */
            result = cu.graph_upload(batch->graph, device->lanes[0].stream);
        status = driver_check(result, "can't prepare the graph", error);
    }
    if (graph)
        cu.graph_destroy(graph);
    return status == GPURUN_OK && !was_busy ? queue_wait(device, GPURUN_WAIT_SPIN, error) : status;
}
