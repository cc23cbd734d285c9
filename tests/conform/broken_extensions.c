/* Extensions. Those that the CPU lacks are made up here, so that their checks also see them pass.
 */
#include "broken.h"

#include <string.h>

static gpurun_status encode(gpurun_device *device, const gpurun_tensor_map_desc *desc, void *map,
                            gpurun_error *error)
{
    if (!device || !desc)
        return plugin_null_handle(error);
    memset(map, 0, GPURUN_TENSOR_MAP_BYTES + (size_t)breaks("tensor-maps"));
    return GPURUN_OK;
}

static gpurun_status read_monitor(gpurun_device *device, gpurun_reading *reading,
                                  gpurun_error *error)
{
    if (!device)
        return plugin_null_handle(error);
    reading->watts = breaks("monitor") ? 65000 : 65;
    return GPURUN_OK;
}

static gpurun_status create_own(gpurun_device *device, const gpurun_kernel_desc *desc,
                                __attribute__((unused)) gpurun_kernel **kernel, gpurun_error *error)
{
    if (!device || !desc)
        return plugin_null_handle(error);
    return plugin_fail(error, breaks("own-kernels") ? GPURUN_FAILED : GPURUN_UNSUPPORTED,
                       "no kernel %s", desc->entry);
}

static gpurun_status end_region(gpurun_device *device, uint32_t wait, gpurun_interval *interval,
                                gpurun_error *error)
{
    const gpurun_regions *regions = sound->extension(device, GPURUN_EXT_REGIONS);
    const gpurun_status status = regions->end(device, wait, interval, error);
    interval->nanoseconds /= 1000;
    return status;
}

static const void *extension(gpurun_device *device, const char *name)
{
    static const gpurun_tensor_maps maps = {sizeof maps, encode};
    static const gpurun_monitor monitor = {.size = sizeof monitor, .read = read_monitor};
    static const gpurun_kernels kernels = {sizeof kernels, create_own};
    static gpurun_regions regions;
    if (strcmp(name, GPURUN_EXT_TENSOR_MAP) == 0)
        return &maps;
    if (strcmp(name, GPURUN_EXT_MONITOR) == 0)
        return &monitor;
    if (strcmp(name, GPURUN_EXT_KERNELS) == 0)
        return &kernels;
    if (breaks("extensions") && strncmp(name, GPURUN_EXT_BLAS, strlen(GPURUN_EXT_BLAS)) == 0)
        name = GPURUN_EXT_BLAS;
    const void *table = sound->extension(device, name);
    if (!breaks("regions") || strcmp(name, GPURUN_EXT_REGIONS) != 0)
        return table;
    regions = *(const gpurun_regions *)table;
    regions.end = end_region;
    return &regions;
}

void break_extensions(gpurun_backend *table)
{
    table->extension = extension;
}
