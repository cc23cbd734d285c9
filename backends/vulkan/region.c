#include "vulkan/region.h"

#include "vulkan/batch.h"
#include "vulkan/device.h"
#include "vulkan/timing.h"

void region_destroy(gpurun_device *device)
{
    queue_free_commands(device, device->region.start);
    queue_free_commands(device, device->region.end);
    device->vk.DestroyQueryPool(device->handle, device->region.stamps, NULL);
    device->region = (timed_region){0};
}

static gpurun_status record_marker(gpurun_device *device, VkCommandBuffer *commands,
                                   void (*record)(gpurun_device *, VkCommandBuffer, VkQueryPool),
                                   gpurun_error *error)
{
    gpurun_status status = queue_new_commands(device, commands, error);
    if (!status)
        status = queue_begin(device, *commands, 0, error);
    if (status)
        return status;
    record(device, *commands, device->region.stamps);
    return queue_end(device, *commands, error);
}

static gpurun_status region_create(gpurun_device *device, gpurun_error *error)
{
    timed_region *region = &device->region;
    gpurun_status status = timing_create(device, &region->stamps, error);
    if (!status)
        status = record_marker(device, &region->start, timing_record_start, error);
    if (!status)
        status = record_marker(device, &region->end, timing_record_end, error);
    if (status)
        region_destroy(device);
    return status;
}

static gpurun_status region_begin(gpurun_device *device, uint32_t source, gpurun_error *error)
{
    if (!device)
        return plugin_null_handle(error);
    if (source != GPURUN_SOURCE_MARKER)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "Vulkan's commands have no timestamps of their own, only markers");
    timed_region *region = &device->region;
    if (region->open)
        return plugin_fail(error, GPURUN_INVALID, "a region is already open");
    gpurun_status status = region->stamps ? GPURUN_OK : region_create(device, error);
    if (!status)
        status = queue_submit(device, region->start, false, GPURUN_WAIT_SPIN, error);
    region->open = !status;
    return status;
}

static gpurun_status region_end(gpurun_device *device, uint32_t wait, gpurun_interval *interval,
                                gpurun_error *error)
{
    if (!device || !interval)
        return plugin_null_handle(error);
    timed_region *region = &device->region;
    if (!region->open)
        return plugin_fail(error, GPURUN_INVALID, "no region is open");
    region->open = false;
    /* A download ends only when the host has copied it out. */
    gpurun_status status = staging_drain(device, wait, error);
    if (!status)
        status = queue_submit(device, region->end, false, wait, error);
    if (!status)
        status = vulkan_sync(device, wait, error);
    return status ? status : timing_read(device, region->stamps, interval, error);
}

const gpurun_regions vulkan_regions = {
    .size = sizeof vulkan_regions,
    .begin = region_begin,
    .end = region_end,
};
