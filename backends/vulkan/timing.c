#include "vulkan/timing.h"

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
