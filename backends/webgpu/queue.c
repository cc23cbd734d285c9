#include "webgpu/objects.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>

/* ---- Encoding ---- */

WGPUCommandEncoder queue_encoder(gpurun_device *device)
{
    if (device->pass) {
        wgpuComputePassEncoderEnd(device->pass);
        wgpuComputePassEncoderRelease(device->pass);
        device->pass = NULL;
    }
    if (!device->encoder)
        device->encoder = wgpuDeviceCreateCommandEncoder(device->handle, NULL);
    return device->encoder;
}

void queue_begin_pass(gpurun_device *device, WGPUQuerySet stamps, bool start, bool end)
{
    const WGPUPassTimestampWrites writes = {
        .querySet = stamps,
        .beginningOfPassWriteIndex = start ? 0 : WGPU_QUERY_SET_INDEX_UNDEFINED,
        .endOfPassWriteIndex = end ? 1 : WGPU_QUERY_SET_INDEX_UNDEFINED,
    };
    const WGPUComputePassDescriptor pass = {.timestampWrites = stamps ? &writes : NULL};
    device->pass = wgpuCommandEncoderBeginComputePass(queue_encoder(device), &pass);
    device->pipeline = NULL;
}

void queue_launch(gpurun_device *device, const gpurun_kernel *kernel, const WGPUBindGroup *groups,
                  const void *immediates, const uint32_t counts[3])
{
    if (!device->pass)
        queue_begin_pass(device, NULL, false, false);
    if (device->pipeline != kernel->pipeline)
        wgpuComputePassEncoderSetPipeline(device->pass, kernel->pipeline);
    device->pipeline = kernel->pipeline;
    for (uint32_t i = 0; i < kernel->group_count; i++)
        wgpuComputePassEncoderSetBindGroup(device->pass, i, groups[i], 0, NULL);
    if (kernel->immediate_bytes)
        wgpuComputePassEncoderSetImmediates(device->pass, 0, immediates, kernel->immediate_bytes);
    wgpuComputePassEncoderDispatchWorkgroups(device->pass, counts[0], counts[1], counts[2]);
}

void queue_submit(gpurun_device *device)
{
    if (!device->encoder)
        return;
    WGPUCommandBuffer commands = wgpuCommandEncoderFinish(queue_encoder(device), NULL);
    /* wgpu aborts the process if it is given commands that it found fault with. */
    if (!device->status)
        wgpuQueueSubmit(device->queue, 1, &commands);
    wgpuCommandBufferRelease(commands);
    wgpuCommandEncoderRelease(device->encoder);
    device->encoder = NULL;
}

/* ---- Waiting ---- */

static void on_mapped(WGPUMapAsyncStatus status, WGPUStringView message, void *owner, void *done)
{
    gpurun_device *device = owner;
    *(bool *)done = true;
    if (status != WGPUMapAsyncStatus_Success && !device->status) {
        device->status = GPURUN_FAILED;
        snprintf(device->message, sizeof device->message, "can't read a buffer back: %.*s",
                 (int)message.length, message.data);
    }
}

static void on_done(__attribute__((unused)) WGPUQueueWorkDoneStatus status,
                    __attribute__((unused)) WGPUStringView message, void *done,
                    __attribute__((unused)) void *unused)
{
    *(bool *)done = true;
}

/* Only a callback tells: a poll that doesn't wait returns true while work is still running. */
static void poll_until(gpurun_device *device, const bool *done, uint32_t wait)
{
    for (;;) {
        wgpuDevicePoll(device->handle, wait == GPURUN_WAIT_BLOCK, NULL);
        if (*done)
            return;
        if (device->software)
            sched_yield();
    }
}

static void read_back(gpurun_device *device, const readback *back, uint32_t wait)
{
    const size_t bytes = wgpuBufferGetSize(back->staging);
    bool done = false;
    wgpuBufferMapAsync(back->staging, WGPUMapMode_Read, 0, bytes,
                       (WGPUBufferMapCallbackInfo){NULL, WGPUCallbackMode_AllowProcessEvents,
                                                   on_mapped, device, &done});
    poll_until(device, &done, wait);
    if (device->status)
        return;
    const char *words = wgpuBufferGetConstMappedRange(back->staging, 0, bytes);
    memcpy(back->host, words + back->source.offset % 4, back->source.bytes);
    wgpuBufferUnmap(back->staging);
}

void queue_finish(gpurun_device *device, uint32_t wait)
{
    queue_submit(device);
    bool done = false;
    wgpuQueueOnSubmittedWorkDone(
        device->queue, (WGPUQueueWorkDoneCallbackInfo){NULL, WGPUCallbackMode_AllowProcessEvents,
                                                       on_done, &done, NULL});
    poll_until(device, &done, wait);
    for (; device->readbacks; device->readbacks = device->readbacks->next)
        read_back(device, device->readbacks, wait);
}

gpurun_status webgpu_sync(gpurun_device *device, uint32_t wait, gpurun_error *error)
{
    const gpurun_status status =
        device ? plugin_check_wait(wait, error) : plugin_null_handle(error);
    if (status)
        return status;
    queue_finish(device, wait);
    return webgpu_take_error(device, error);
}

/* ---- Timestamps ---- */

WGPUQuerySet queue_create_stamps(gpurun_device *device)
{
    return wgpuDeviceCreateQuerySet(
        device->handle, &(WGPUQuerySetDescriptor){.type = WGPUQueryType_Timestamp, .count = 2});
}

/* In a submission of its own, so that the timed one doesn't pay for it. */
gpurun_status queue_read_stamps(gpurun_device *device, WGPUQuerySet stamps,
                                gpurun_interval *interval, gpurun_error *error)
{
    uint64_t ticks[2] = {0};
    if (!device->ticks)
        device->ticks = memory_create(
            device, WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc, sizeof ticks);
    wgpuCommandEncoderResolveQuerySet(queue_encoder(device), stamps, 0, 2, device->ticks, 0);
    const gpurun_span span = {&(gpurun_buffer){device->ticks}, 0, sizeof ticks};
    const gpurun_status status = webgpu_download(device, &span, ticks, error);
    interval->source = GPURUN_SOURCE_MARKER;
    interval->nanoseconds =
        (double)(int64_t)(ticks[1] - ticks[0]) * (double)wgpuQueueGetTimestampPeriod(device->queue);
    return status;
}

static gpurun_status begin_region(gpurun_device *device, uint32_t source, gpurun_error *error)
{
    if (!device)
        return plugin_null_handle(error);
    if (source != GPURUN_SOURCE_MARKER)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "WebGPU's commands have no timestamps of their own, only passes");
    if (!device->region)
        device->region = queue_create_stamps(device);
    queue_begin_pass(device, device->region, true, false);
    queue_submit(device);
    return webgpu_take_error(device, error);
}

static gpurun_status end_region(gpurun_device *device, uint32_t wait, gpurun_interval *interval,
                                gpurun_error *error)
{
    if (!device || !interval || !device->region)
        return plugin_null_handle(error);
    /* A download ends only when the host has copied it out. */
    if (device->readbacks)
        queue_finish(device, wait);
    queue_begin_pass(device, device->region, false, true);
    const gpurun_status status = webgpu_sync(device, wait, error);
    return status ? status : queue_read_stamps(device, device->region, interval, error);
}

const gpurun_regions webgpu_regions = {sizeof webgpu_regions, begin_region, end_region};
