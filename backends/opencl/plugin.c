/* The OpenCL backend's table, and its extensions. */
#include "opencl/opencl.h"

#include <string.h>

static gpurun_status read_monitor(gpurun_device *device, gpurun_reading *reading,
                                  gpurun_error *error)
{
    return device && reading ? nvml_read(device->monitor, reading, error)
                             : plugin_null_handle(error);
}

static void describe_monitor(gpurun_device *device, const gpurun_properties *properties)
{
    if (device)
        nvml_describe(device->monitor, properties);
}

static gpurun_status read_energy(gpurun_device *device, double *joules, gpurun_error *error)
{
    return nvml_energy(device ? device->monitor : NULL, joules, error);
}

static const gpurun_monitor *find_monitor(gpurun_device *device)
{
    static const gpurun_monitor table = {
        .size = sizeof table,
        .read = read_monitor,
        .describe = describe_monitor,
        .energy = read_energy,
    };
    const device_facts *facts = &device->facts;
    if (facts->nvidia && !device->monitor)
        device->monitor =
            nvml_find(facts->pci[0] ? facts->pci : NULL, facts->has_uuid ? facts->uuid : NULL);
    return device->monitor ? &table : NULL;
}

static const void *extension(gpurun_device *device, const char *name)
{
    if (!device || !name)
        return NULL;
    if (strcmp(name, GPURUN_EXT_BLAS) == 0)
        return &blas_table;
    if (strcmp(name, GPURUN_EXT_REGIONS) == 0 && device->facts.has_clock)
        return &timing_regions;
    if (strcmp(name, GPURUN_EXT_MONITOR) == 0)
        return find_monitor(device);
    return NULL;
}

const gpurun_backend *gpurun_backend_v1(const gpurun_host *host)
{
    static const gpurun_backend backend = {
        .size = sizeof backend,
        .abi_version = GPURUN_ABI_VERSION,
        .name = "opencl",
        .version = GPURUN_VERSION,
        .enumerate = opencl_enumerate,
        .open = opencl_open,
        .close = opencl_close,
        .alloc = opencl_alloc,
        .free = opencl_free,
        .upload = opencl_upload,
        .download = opencl_download,
        .kernel_create = opencl_kernel_create,
        .kernel_info = opencl_kernel_info,
        .kernel_destroy = opencl_kernel_destroy,
        .batch_create = opencl_batch_create,
        .batch_destroy = opencl_batch_destroy,
        .dispatch = opencl_dispatch,
        .sync = opencl_sync,
        .timestamps = opencl_timestamps,
        .extension = extension,
    };
    opencl_host = host;
    return &backend;
}
