/* Empty kernels on bare wgpu-native. */
#include "bare.h"

#include <wgpu.h>

#include <sched.h>
#include <stdio.h>

enum { MAX_ADAPTERS = 64 };

static WGPUInstance instance;
static WGPUDevice device;
static WGPUQueue queue;
static WGPUComputePipeline pipeline;
static char name[256];
static bool software;

static void on_error(__attribute__((unused)) const WGPUDevice *handle,
                     __attribute__((unused)) WGPUErrorType type, WGPUStringView message,
                     __attribute__((unused)) void *first, __attribute__((unused)) void *second)
{
    bare_fail("WebGPU: %.*s", (int)message.length, message.data);
}

static void on_device(WGPURequestDeviceStatus status, WGPUDevice handle, WGPUStringView message,
                      __attribute__((unused)) void *first, __attribute__((unused)) void *second)
{
    if (status != WGPURequestDeviceStatus_Success)
        bare_fail("wgpuAdapterRequestDevice: %.*s", (int)message.length, message.data);
    device = handle;
}

static void on_done(__attribute__((unused)) WGPUQueueWorkDoneStatus status,
                    __attribute__((unused)) WGPUStringView message, void *done,
                    __attribute__((unused)) void *second)
{
    *(bool *)done = true;
}

static void inspect(WGPUAdapter adapter)
{
    WGPUAdapterInfo info = {0};
    wgpuAdapterGetInfo(adapter, &info);
    snprintf(name, sizeof name, "%.*s", (int)info.device.length, info.device.data);
    software = info.adapterType == WGPUAdapterType_CPU;
    wgpuAdapterInfoFreeMembers(info);
}

static void request_device(int index)
{
    WGPUAdapter adapters[MAX_ADAPTERS];
    const size_t count = wgpuInstanceEnumerateAdapters(instance, NULL, NULL);
    if (count > MAX_ADAPTERS || (size_t)(index < 0 ? 0 : index) >= count)
        bare_fail("no such WebGPU device: there are %zu", count);
    wgpuInstanceEnumerateAdapters(instance, NULL, adapters);
    for (size_t i = 0; index < 0 && i < count; i++) {
        inspect(adapters[i]);
        index = software ? -1 : (int)i;
    }
    WGPUAdapter chosen = adapters[index < 0 ? 0 : index];
    inspect(chosen);
    wgpuAdapterRequestDevice(
        chosen, &(WGPUDeviceDescriptor){.uncapturedErrorCallbackInfo.callback = on_error},
        (WGPURequestDeviceCallbackInfo){.mode = WGPUCallbackMode_AllowSpontaneous,
                                        .callback = on_device});
    for (size_t i = 0; i < count; i++)
        wgpuAdapterRelease(adapters[i]);
}

static const char *open_device(int index)
{
    WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                                 .backends = WGPUInstanceBackend_Vulkan,
                                 .flags = WGPUInstanceFlag_Default};
    instance = wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
    request_device(index);
    queue = wgpuDeviceGetQueue(device);
    WGPUShaderSourceWGSL source = {
        .chain.sType = WGPUSType_ShaderSourceWGSL,
        .code = {"@compute @workgroup_size(1) fn main() {}", WGPU_STRLEN}};
    WGPUShaderModule module = wgpuDeviceCreateShaderModule(
        device, &(WGPUShaderModuleDescriptor){.nextInChain = &source.chain});
    pipeline = wgpuDeviceCreateComputePipeline(
        device, &(WGPUComputePipelineDescriptor){
                    .compute = {.module = module, .entryPoint = {"main", WGPU_STRLEN}}});
    wgpuShaderModuleRelease(module);
    return name;
}

/* WebGPU has neither replay nor pinned memory, and orders launches by the buffers that they use. */
static bool prepare(const bare_case *c)
{
    return c->work == BARE_DISPATCH && !c->replay;
}

static void run(const bare_case *c)
{
    WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(device, NULL);
    WGPUComputePassEncoder pass = wgpuCommandEncoderBeginComputePass(encoder, NULL);
    wgpuComputePassEncoderSetPipeline(pass, pipeline);
    for (size_t i = 0; i < c->batch; i++)
        wgpuComputePassEncoderDispatchWorkgroups(pass, 1, 1, 1);
    wgpuComputePassEncoderEnd(pass);
    wgpuComputePassEncoderRelease(pass);
    WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, NULL);
    wgpuQueueSubmit(queue, 1, &commands);
    wgpuCommandBufferRelease(commands);
    wgpuCommandEncoderRelease(encoder);

    bool done = false;
    wgpuQueueOnSubmittedWorkDone(
        queue, (WGPUQueueWorkDoneCallbackInfo){.mode = WGPUCallbackMode_AllowProcessEvents,
                                               .callback = on_done,
                                               .userdata1 = &done});
    for (;;) {
        wgpuDevicePoll(device, c->block, NULL);
        if (done)
            return;
        if (software)
            sched_yield();
    }
}

static void release(__attribute__((unused)) const bare_case *c)
{
}

/* The instance stays: releasing it would unload a driver that has started. */
static void close_device(void)
{
    wgpuComputePipelineRelease(pipeline);
    wgpuQueueRelease(queue);
    wgpuDeviceRelease(device);
}

int main(int argc, char **argv)
{
    const bare_api api = {"webgpu", open_device, prepare, run, release, close_device};
    return bare_main(&api, argc, argv);
}
