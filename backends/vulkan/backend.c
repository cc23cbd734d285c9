/* The Vulkan plugin's table, and its extensions. */
#include "common/nvml.h"
#include "vulkan/batch.h"
#include "vulkan/device.h"
#include "vulkan/kernel.h"
#include "vulkan/memory.h"

#include <string.h>

static gpurun_status monitor_read(gpurun_device *device, gpurun_reading *reading,
                                  gpurun_error *error)
{
    return device ? nvml_read(device->monitor, reading, error) : plugin_null_handle(error);
}

static void monitor_describe(gpurun_device *device, const gpurun_properties *properties)
{
    if (!device)
        return;
    nvml_describe(device->monitor, properties);
    if (device->monitor && nvml_is_headless(device->monitor))
        plugin_set_number(properties, "watchdog_ms", 0);
}

static gpurun_status monitor_energy(gpurun_device *device, double *joules, gpurun_error *error)
{
    return nvml_energy(device ? device->monitor : NULL, joules, error);
}

static const gpurun_monitor *find_monitor(gpurun_device *device)
{
    static const gpurun_monitor monitor = {.size = sizeof monitor,
                                           .read = monitor_read,
                                           .describe = monitor_describe,
                                           .energy = monitor_energy};
    const adapter *gpu = device->gpu;
    if (!device->monitor && gpu->driver.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY)
        device->monitor = nvml_find(gpu->pci[0] ? gpu->pci : NULL, gpu->id.deviceUUID);
    return device->monitor ? &monitor : NULL;
}

static const void *vulkan_extension(gpurun_device *device, const char *name)
{
    if (!device || !name)
        return NULL;
    if (strcmp(name, GPURUN_EXT_REGIONS) == 0)
        return &vulkan_regions;
    if (strcmp(name, GPURUN_EXT_MONITOR) == 0)
        return find_monitor(device);
    return NULL;
}

const gpurun_backend *gpurun_backend_v1(const gpurun_host *host)
{
    static const gpurun_backend backend = {
        .size = sizeof backend,
        .abi_version = GPURUN_ABI_VERSION,
        .name = "vulkan",
        .version = GPURUN_VERSION,
        .enumerate = vulkan_enumerate,
        .open = vulkan_open,
        .close = vulkan_close,
        .alloc = vulkan_alloc,
        .free = vulkan_free,
        .upload = vulkan_upload,
        .download = vulkan_download,
        .kernel_create = vulkan_kernel_create,
        .kernel_info = vulkan_kernel_info,
        .kernel_destroy = vulkan_kernel_destroy,
        .batch_create = vulkan_batch_create,
        .batch_destroy = vulkan_batch_destroy,
        .dispatch = vulkan_dispatch,
        .sync = vulkan_sync,
        .timestamps = vulkan_timestamps,
        .extension = vulkan_extension,
    };
    (void)host;
    return &backend;
}
