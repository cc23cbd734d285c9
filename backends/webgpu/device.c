#include "webgpu/objects.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ADAPTERS = 64, LAVAPIPE_LOOP_LIMIT = 65535 };

static WGPUInstance instance;
static WGPUAdapter adapters[MAX_ADAPTERS];
static size_t adapter_count;

/* ---- Errors ---- */

static void keep_error(gpurun_device *device, gpurun_status status, WGPUStringView message)
{
    if (device->status)
        return;
    device->status = status;
    snprintf(device->message, sizeof device->message, "%.*s", (int)message.length, message.data);
}

static void on_error(__attribute__((unused)) const WGPUDevice *handle, WGPUErrorType type,
                     WGPUStringView message, void *device, __attribute__((unused)) void *unused)
{
    keep_error(device, type == WGPUErrorType_OutOfMemory ? GPURUN_OUT_OF_MEMORY : GPURUN_FAILED,
               message);
}

static void on_loss(__attribute__((unused)) const WGPUDevice *handle,
                    __attribute__((unused)) WGPUDeviceLostReason reason, WGPUStringView message,
                    void *device, __attribute__((unused)) void *unused)
{
    keep_error(device, GPURUN_DEVICE_LOST, message);
}

gpurun_status webgpu_take_error(gpurun_device *device, gpurun_error *error)
{
    const gpurun_status status = device->status;
    if (!status)
        return GPURUN_OK;
    device->status = GPURUN_OK;
    const char *text = device->message;
    const char *cause = strstr(text, "Caused by:");
    if (cause)
        text = cause + strlen("Caused by:");
    text += strspn(text, " \n");
    size_t length = strlen(text);
    while (length && strchr(" \n", text[length - 1]))
        length--;
    return plugin_fail(error, status, "%.*s", (int)length, text);
}

/* ---- Adapters ---- */

static WGPULimits limits_of(WGPUAdapter adapter)
{
    WGPULimits limits = {0};
    wgpuAdapterGetLimits(adapter, &limits);
    return limits;
}

static void describe_limits(WGPUAdapter adapter, const gpurun_properties *out)
{
    const WGPULimits limits = limits_of(adapter);
    const struct {
        const char *key;
        uint64_t value;
    } numbers[] = {
        {"max_buffer_bytes", limits.maxBufferSize / 4 * 4},
        {"max_binding_bytes", limits.maxStorageBufferBindingSize / 4 * 4},
        {"binding_alignment", limits.minStorageBufferOffsetAlignment},
        {"max_group_threads", limits.maxComputeInvocationsPerWorkgroup},
        {"max_group_x", limits.maxComputeWorkgroupSizeX},
        {"max_group_y", limits.maxComputeWorkgroupSizeY},
        {"max_group_z", limits.maxComputeWorkgroupSizeZ},
        {"max_groups_x", limits.maxComputeWorkgroupsPerDimension},
        {"max_groups_y", limits.maxComputeWorkgroupsPerDimension},
        {"max_groups_z", limits.maxComputeWorkgroupsPerDimension},
        {"max_shared_bytes", limits.maxComputeWorkgroupStorageSize},
        {"max_dynamic_shared_bytes", 0},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        plugin_set_number(out, numbers[i].key, numbers[i].value);
}

static void describe(WGPUAdapter adapter, const gpurun_properties *out)
{
    WGPUAdapterInfo info = {0};
    wgpuAdapterGetInfo(adapter, &info);
    const uint32_t version = wgpuGetVersion();
    plugin_set(out, "name", "%.*s", (int)info.device.length, info.device.data);
    plugin_set(out, "driver", "wgpu-native %u.%u.%u.%u on %.*s %.*s", version >> 24,
               version >> 16 & 0xff, version >> 8 & 0xff, version & 0xff, (int)info.vendor.length,
               info.vendor.data, (int)info.description.length, info.description.data);
    const bool software = info.adapterType == WGPUAdapterType_CPU;
    const bool integrated = info.adapterType == WGPUAdapterType_IntegratedGPU;
    plugin_set(out, "kind", "%s", software ? "software" : "gpu");
    plugin_set_number(out, "integrated", integrated);
    plugin_set_number(out, "unified_memory", software || integrated);
    plugin_set(out, "vendor_id", "0x%04x", info.vendorID);
    plugin_set(out, "device_id", "0x%04x", info.deviceID);
    if (info.subgroupMaxSize && info.subgroupMinSize == info.subgroupMaxSize)
        plugin_set_number(out, "subgroup_size", info.subgroupMaxSize);
    if (info.device.length >= strlen("llvmpipe") &&
        strncmp(info.device.data, "llvmpipe", strlen("llvmpipe")) == 0)
        plugin_set_number(out, "max_loop_iterations", LAVAPIPE_LOOP_LIMIT);
    wgpuAdapterInfoFreeMembers(info);

    plugin_set(out, "formats", "spirv portable wgsl");
    plugin_set(out, "modes", "direct");
    plugin_set(out, "memories", "device");
    plugin_set_number(out, "stages_pageable", 1);
    plugin_set(out, "wait.spin", "wgpuDevicePoll, polled");
    plugin_set(out, "wait.block", "wgpuDevicePoll, waiting");
    plugin_set(out, "cache_variables",
               "MESA_SHADER_CACHE_DIR __GL_SHADER_DISK_CACHE_PATH AMD_VK_PIPELINE_CACHE_PATH");
    const bool f16 = wgpuAdapterHasFeature(adapter, WGPUFeatureName_ShaderF16);
    const bool subgroups = wgpuAdapterHasFeature(adapter, FEATURE_SUBGROUPS);
    plugin_set(out, "features", "%s%s%s", f16 ? "f16" : "", f16 && subgroups ? " " : "",
               subgroups ? "subgroup_sum" : "");
    if (wgpuAdapterHasFeature(adapter, WGPUFeatureName_TimestampQuery))
        plugin_set(out, "timer_sources", "marker");
    describe_limits(adapter, out);
}

static gpurun_status enumerate(const gpurun_device_list *list, gpurun_error *error)
{
    if (!list)
        return plugin_null_handle(error);
    if (!instance) {
        /* Else Mesa, looking for a display on wgpu's account, complains in every process. */
        if (!getenv("XDG_RUNTIME_DIR"))
            setenv("WAYLAND_DISPLAY", "/nonexistent", 0);
        /* OpenGL would list the same cards again. */
        WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                                     .backends = WGPUInstanceBackend_Vulkan,
                                     .flags = WGPUInstanceFlag_Default};
        instance = wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
        const size_t count = instance ? wgpuInstanceEnumerateAdapters(instance, NULL, NULL) : 0;
        if (count && count <= MAX_ADAPTERS)
            adapter_count = wgpuInstanceEnumerateAdapters(instance, NULL, adapters);
    }
    for (size_t i = 0; i < adapter_count; i++)
        describe(adapters[i], list->add(list->context));
    return adapter_count ? GPURUN_OK
                         : plugin_fail(error, GPURUN_UNAVAILABLE,
                                       "wgpu found no Vulkan device: install libvulkan1 and your "
                                       "GPU's driver, or mesa-vulkan-drivers for a software one");
}

/* ---- Devices ---- */

static void on_device(WGPURequestDeviceStatus status, WGPUDevice handle, WGPUStringView message,
                      void *device, __attribute__((unused)) void *unused)
{
    ((gpurun_device *)device)->handle = handle;
    if (status != WGPURequestDeviceStatus_Success)
        keep_error(device, GPURUN_FAILED, message);
}

static void close_device(gpurun_device *device)
{
    if (!device)
        return;
    webgpu_kernel_destroy(device, device->bytes_kernel);
    RELEASE(Buffer, device->scratch);
    RELEASE(Buffer, device->ticks);
    RELEASE(QuerySet, device->region);
    RELEASE(Queue, device->queue);
    RELEASE(Device, device->handle);
    free(device);
}

/* With the adapter's own limits, as a program that wants speed would ask. */
static void request_device(WGPUAdapter adapter, gpurun_device *device)
{
    static const WGPUFeatureName wanted[] = {
        WGPUFeatureName_TimestampQuery,
        WGPUFeatureName_ShaderF16,
        (WGPUFeatureName)WGPUNativeFeature_Immediates,
        FEATURE_SUBGROUPS,
    };
    WGPUFeatureName features[COUNT_OF(wanted)];
    WGPUDeviceDescriptor request = {
        .requiredFeatures = features,
        .requiredLimits = &device->limits,
        .deviceLostCallbackInfo = {NULL, WGPUCallbackMode_AllowSpontaneous, on_loss, device, NULL},
        .uncapturedErrorCallbackInfo = {NULL, on_error, device, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (wgpuAdapterHasFeature(adapter, wanted[i]))
            features[request.requiredFeatureCount++] = wanted[i];
    device->limits = limits_of(adapter);
    /* wgpu answers before it returns. */
    wgpuAdapterRequestDevice(adapter, &request,
                             (WGPURequestDeviceCallbackInfo){
                                 NULL, WGPUCallbackMode_AllowSpontaneous, on_device, device, NULL});
}

static gpurun_status open_device(const gpurun_device_desc *desc, const gpurun_properties *changes,
                                 gpurun_device **opened, gpurun_error *error)
{
    gpurun_status status = plugin_check_device(desc, error);
    if (status)
        return status;
    if (desc->option_count)
        return plugin_fail(error, GPURUN_INVALID, "unknown option '%s': webgpu has none",
                           desc->options[0].name);
    if (desc->index >= adapter_count)
        return plugin_fail(error, GPURUN_INVALID, "there is no device %u", desc->index);
    gpurun_device *device = calloc(1, sizeof *device);
    if (!device)
        return plugin_no_host_memory(error);
    request_device(adapters[desc->index], device);
    status = webgpu_take_error(device, error);
    if (status) {
        close_device(device);
        return status;
    }
    WGPUAdapterInfo info = {0};
    wgpuAdapterGetInfo(adapters[desc->index], &info);
    device->software = info.adapterType == WGPUAdapterType_CPU;
    wgpuAdapterInfoFreeMembers(info);
    device->queue = wgpuDeviceGetQueue(device->handle);
    device->has_timer = wgpuDeviceHasFeature(device->handle, WGPUFeatureName_TimestampQuery);
    if (device->has_timer)
        plugin_set(changes, "timer_resolution_ns", "%g",
                   (double)wgpuQueueGetTimestampPeriod(device->queue));
    *opened = device;
    return GPURUN_OK;
}

static const void *extension(gpurun_device *device, const char *name)
{
    const bool regions =
        device && device->has_timer && name && strcmp(name, GPURUN_EXT_REGIONS) == 0;
    return regions ? &webgpu_regions : NULL;
}

const gpurun_backend *gpurun_backend_v1(__attribute__((unused)) const gpurun_host *host)
{
    static const gpurun_backend backend = {
        .size = sizeof backend,
        .abi_version = GPURUN_ABI_VERSION,
        .name = "webgpu",
        .version = GPURUN_VERSION,
        .enumerate = enumerate,
        .open = open_device,
        .close = close_device,
        .alloc = webgpu_alloc,
        .free = webgpu_free,
        .upload = webgpu_upload,
        .download = webgpu_download,
        .kernel_create = webgpu_kernel_create,
        .kernel_info = webgpu_kernel_info,
        .kernel_destroy = webgpu_kernel_destroy,
        .batch_create = webgpu_batch_create,
        .batch_destroy = webgpu_batch_destroy,
        .dispatch = webgpu_dispatch,
        .sync = webgpu_sync,
        .timestamps = webgpu_timestamps,
        .extension = extension,
    };
    return &backend;
}
