/* Intervals on the device's clock, from the profiling stamps of two events. */
#include "opencl/opencl.h"

static void hold(cl_event *place, cl_event event)
{
    if (event)
        cl.RetainEvent(event);
    if (*place)
        cl.ReleaseEvent(*place);
    *place = event;
}

void timing_forget(stamps *events)
{
    hold(&events->first, NULL);
    hold(&events->last, NULL);
}

gpurun_status timing_read(const stamps *events, gpurun_interval *interval, gpurun_error *error)
{
    cl_ulong start = 0;
    cl_ulong end = 0;
    gpurun_status status = CL_CALL(error, GetEventProfilingInfo, events->first,
                                   CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    if (!status)
        status = CL_CALL(error, GetEventProfilingInfo, events->last, CL_PROFILING_COMMAND_END,
                         sizeof end, &end, NULL);
    if (status)
        return status;
    interval->source = events->source;
    /* As integers first: a double can't hold a stamp to the nanosecond. */
    interval->nanoseconds = (double)(int64_t)(end - start);
    return GPURUN_OK;
}

/* 0 if the driver has none. */
static cl_ulong stamp_of(cl_event event, cl_profiling_info which)
{
    cl_ulong stamp = 0;
    cl.GetEventProfilingInfo(event, which, sizeof stamp, &stamp, NULL);
    return stamp;
}

/* ROCm, Intel's runtime and rusticl keep what follows a user event on the host, and submit it only
 * once the event is set. If the device keeps up, the last command is submitted near the end. */
bool timing_is_starved(const stamps *events, size_t commands)
{
    const cl_ulong slowest_handover_ns = 50000; /* longer commands hide it */
    const cl_ulong start = stamp_of(events->first, CL_PROFILING_COMMAND_START);
    const cl_ulong submitted = stamp_of(events->last, CL_PROFILING_COMMAND_SUBMIT);
    const cl_ulong last_start = stamp_of(events->last, CL_PROFILING_COMMAND_START);
    return start && submitted > start && last_start > start &&
           submitted - start > (last_start - start) / 10 * 8 &&
           last_start - start < slowest_handover_ns * commands;
}

void timing_extend_region(gpurun_device *device, const stamps *batch)
{
    stamps *region = &device->region;
    if (region->source != GPURUN_SOURCE_COMMAND)
        return;
    if (!region->first)
        hold(&region->first, batch->first);
    hold(&region->last, batch->last);
}

static gpurun_status mark(gpurun_device *device, cl_event *event, gpurun_error *error)
{
    gpurun_status status = queue_use(device, QUEUE_TIMED, error);
    if (!status)
        status = CL_CALL(error, EnqueueMarkerWithWaitList, queue_current(device), 0, NULL, event);
    return status ? status : CL_CALL(error, Flush, queue_current(device));
}

static gpurun_status begin(gpurun_device *device, uint32_t source, gpurun_error *error)
{
    if (!device)
        return plugin_null_handle(error);
    if (source > GPURUN_SOURCE_COMMAND)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "unknown timer source %u", source);
    if (device->in_region)
        return plugin_fail(error, GPURUN_INVALID, "regions don't nest");
    timing_forget(&device->region);
    device->region.source = source;
    gpurun_status status = source == GPURUN_SOURCE_MARKER
                               ? mark(device, &device->region.first, error)
                               : queue_create(device, QUEUE_TIMED, error);
    device->in_region = !status;
    return status;
}

static gpurun_status end(gpurun_device *device, uint32_t wait, gpurun_interval *interval,
                         gpurun_error *error)
{
    if (!device || !interval)
        return plugin_null_handle(error);
    if (!device->in_region)
        return plugin_fail(error, GPURUN_INVALID, "no region has begun");
    device->in_region = false;
    stamps *region = &device->region;
    gpurun_status status =
        region->source == GPURUN_SOURCE_MARKER ? mark(device, &region->last, error) : GPURUN_OK;
    if (!status)
        status = opencl_sync(device, wait, error);
    interval->source = region->source;
    interval->nanoseconds = 0;
    if (!status && region->first)
        status = timing_read(region, interval, error);
    timing_forget(region);
    return status;
}

const gpurun_regions timing_regions = {.size = sizeof timing_regions, .begin = begin, .end = end};
