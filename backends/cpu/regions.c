#include "cpu/cpu.h"

#include "cpu/clock.h"

static gpurun_status begin(gpurun_device *device, uint32_t source, gpurun_error *error)
{
    if (!device)
        return plugin_null_handle(error);
    if (source > GPURUN_SOURCE_COMMAND)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "unknown timer source %u", source);
    if (device->region.open)
        return plugin_fail(error, GPURUN_INVALID, "a region is already open");
    device->region = (cpu_region){.open = true, .source = source};
    if (source == GPURUN_SOURCE_MARKER)
        device->region.start = cpu_clock_ns();
    return GPURUN_OK;
}

void cpu_region_add(cpu_region *region, int64_t start, int64_t end)
{
    if (region->start == 0)
        region->start = start;
    region->end = end;
}

static gpurun_status end(gpurun_device *device, uint32_t wait, gpurun_interval *interval,
                         gpurun_error *error)
{
    (void)wait; /* a dispatch returns when its work is done */
    if (!device || !interval)
        return plugin_null_handle(error);
    cpu_region *region = &device->region;
    if (!region->open)
        return plugin_fail(error, GPURUN_INVALID, "no region is open");
    if (region->source == GPURUN_SOURCE_MARKER)
        region->end = cpu_clock_ns();
    region->open = false;
    interval->source = region->source;
    interval->nanoseconds = (double)(region->end - region->start);
    return GPURUN_OK;
}

const gpurun_regions cpu_regions = {.size = sizeof cpu_regions, .begin = begin, .end = end};
