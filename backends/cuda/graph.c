/* Records a batch as a CUDA graph. Capturing the stream takes in a library's calls too. */
#include "objects.h"

#include <stdlib.h>

#define RECORDING "can't record a graph"

static gpurun_status capture_in_order(gpurun_device *device, const gpurun_batch *batch,
                                      gpurun_error *error)
{
    gpurun_status status = GPURUN_OK;
    for (uint32_t round = 0; status == GPURUN_OK && round < batch->repeat; round++)
        for (uint32_t i = 0; status == GPURUN_OK && i < batch->step_count; i++)
            status = step_issue(device, &batch->steps[i], device->lanes[0].stream, error);
    return status;
}

/* One node that stands for all that the next captured call would wait for; NULL for nothing. */
static cu_result capture_frontier(cu_stream *stream, cu_node **node)
{
    int state = 0;
    cu_graph *graph = NULL;
    cu_node *const *last = NULL;
    size_t count = 0;
    const cu_result result = cu.capture_info(stream, &state, NULL, &graph, &last, &count);
    *node = result == CU_SUCCESS && count ? last[0] : NULL;
    return result == CU_SUCCESS && count > 1 ? cu.graph_add_empty(node, graph, last, count)
                                             : result;
}

/* Each command waits for the round before, and for nothing in its own. */
static gpurun_status capture_round(gpurun_device *device, const gpurun_batch *batch,
                                   cu_node **leaves, gpurun_error *error)
{
    cu_stream *stream = device->lanes[0].stream;
    cu_node *root = NULL;
    cu_result result = capture_frontier(stream, &root);
    for (uint32_t i = 0; !result && i < batch->step_count; i++) {
        result = cu.capture_after(stream, &root, root ? 1 : 0, CU_CAPTURE_SET_DEPENDENCIES);
        if (result)
            break;
        const gpurun_status status = step_issue(device, &batch->steps[i], stream, error);
        if (status != GPURUN_OK)
            return status;
        result = capture_frontier(stream, &leaves[i]);
    }
    if (!result)
        result = cu.capture_after(stream, leaves, batch->step_count, CU_CAPTURE_SET_DEPENDENCIES);
    return driver_check(result, RECORDING, error);
}

static gpurun_status capture_overlapping(gpurun_device *device, const gpurun_batch *batch,
                                         gpurun_error *error)
{
    cu_node **leaves = (cu_node **)calloc(batch->step_count, sizeof(cu_node *));
    gpurun_status status = leaves ? GPURUN_OK : plugin_no_host_memory(error);
    for (uint32_t round = 0; status == GPURUN_OK && round < batch->repeat; round++)
        status = capture_round(device, batch, leaves, error);
    free((void *)leaves);
    return status;
}

/* The events are nodes, so that the interval leaves out the launch of the graph. */
static gpurun_status capture_marker(cu_event *event, cu_stream *stream, gpurun_error *error)
{
    if (!event)
        return GPURUN_OK;
    return driver_check(cu.event_record(event, stream, CU_EVENT_AS_GRAPH_NODE), RECORDING, error);
}

static gpurun_status capture(gpurun_device *device, const gpurun_batch *batch, cu_graph **graph,
                             gpurun_error *error)
{
    cu_stream *stream = device->lanes[0].stream;
    cu_result result = cu.capture_begin(stream, CU_CAPTURE_RELAXED);
    if (result != CU_SUCCESS)
        return driver_failure(result, RECORDING, error);
    gpurun_status status = capture_marker(batch->start, stream, error);
    if (status == GPURUN_OK)
        status = batch->overlaps ? capture_overlapping(device, batch, error)
                                 : capture_in_order(device, batch, error);
    if (status == GPURUN_OK)
        status = capture_marker(batch->end, stream, error);
    result = cu.capture_end(stream, graph); /* after a failure too, or the stream is lost */
    return status == GPURUN_OK ? driver_check(result, RECORDING, error) : status;
}

gpurun_status graph_record(gpurun_device *device, gpurun_batch *batch, gpurun_error *error)
{
    cu_stream *stream = device->lanes[0].stream;
    cu_graph *graph = NULL;
    gpurun_status status = capture(device, batch, &graph, error);
    if (status == GPURUN_OK) {
        cu_result result = cu.graph_instantiate(&batch->graph, graph, 0);
        if (!result) /* or the first dispatch would */
            result = cu.graph_upload(batch->graph, stream);
        if (!result && !device->busy)
            result = cu.stream_synchronize(stream);
        status = driver_check(result, "can't prepare the graph", error);
    }
    if (graph)
        cu.graph_destroy(graph);
    return status;
}
