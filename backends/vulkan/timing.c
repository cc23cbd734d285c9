#include "vulkan/timing.h"

#include "vulkan/batch.h"
#include "vulkan/device.h"

double timing_nanoseconds(uint64_t start, uint64_t end, uint32_t valid_bits, float period)
{
    const uint64_t mask = UINT64_MAX >> (64 - valid_bits);
    const uint64_t ticks = (end - start) & mask;
    if (ticks > mask / 2)
        return -(double)((start - end) & mask) * (double)period;
    return (double)ticks * (double)period;
}

static uint32_t valid_bits(const gpurun_device *device)
{
    return device->gpu->families[device->queue.family].timestampValidBits;
}

gpurun_status timing_create(gpurun_device *device, VkQueryPool *stamps, gpurun_error *error)
{
    if (!valid_bits(device))
        return plugin_fail(error, GPURUN_UNSUPPORTED, "queue family %u has no timestamps",
                           device->queue.family);
    const VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                        .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                        .queryCount = 2};
    return DEVICE_CALL(device, error, CreateQueryPool, &info, NULL, stamps);
}

/* At the bottom of the pipe, like the end: at the top it would count earlier work in flight. */
void timing_record_start(gpurun_device *device, VkCommandBuffer commands, VkQueryPool stamps)
{
    device->vk.CmdResetQueryPool(commands, stamps, 0, 2);
    device->vk.CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, stamps, 0);
}

void timing_record_end(gpurun_device *device, VkCommandBuffer commands, VkQueryPool stamps)
{
    device->vk.CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, stamps, 1);
}

gpurun_status timing_read(gpurun_device *device, VkQueryPool stamps, gpurun_interval *interval,
                          gpurun_error *error)
{
    uint64_t ticks[2];
    gpurun_status status =
        DEVICE_CALL(device, error, GetQueryPoolResults, stamps, 0, 2, sizeof ticks, ticks,
                    sizeof ticks[0], VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    if (status)
        return status;
    interval->source = GPURUN_SOURCE_MARKER;
    interval->nanoseconds = timing_nanoseconds(ticks[0], ticks[1], valid_bits(device),
                                               device->gpu->properties.limits.timestampPeriod);
    return GPURUN_OK;
}

/* ---- Regions ---- */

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
