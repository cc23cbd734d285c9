#include "objects.h"

#include <string.h>

static const void *cuda_extension(gpurun_device *device, const char *name)
{
    if (!device || !name)
        return NULL;
    if (strcmp(name, GPURUN_EXT_BLAS) == 0)
        return &cuda_blas;
    if (strcmp(name, GPURUN_EXT_REGIONS) == 0)
        return &cuda_regions;
    if (strcmp(name, GPURUN_EXT_TENSOR_MAP) == 0)
        return cuda_has_tensor_maps(device->ordinal) ? &cuda_tensor_maps : NULL;
    if (strcmp(name, GPURUN_EXT_MONITOR) == 0)
        return cuda_monitor(device);
    return NULL;
}

const gpurun_backend *gpurun_backend_v1(__attribute__((unused)) const gpurun_host *host)
{
    static const gpurun_backend backend = {
        .size = sizeof backend,
        .abi_version = GPURUN_ABI_VERSION,
        .name = "cuda",
        .version = GPURUN_VERSION,
        .enumerate = cuda_enumerate,
        .open = cuda_open,
        .close = cuda_close,
        .alloc = cuda_alloc,
        .free = cuda_free,
        .upload = cuda_upload,
        .download = cuda_download,
        .kernel_create = cuda_kernel_create,
        .kernel_info = cuda_kernel_info,
        .kernel_destroy = cuda_kernel_destroy,
        .batch_create = cuda_batch_create,
        .batch_destroy = cuda_batch_destroy,
        .dispatch = cuda_dispatch,
        .sync = cuda_sync,
        .timestamps = cuda_timestamps,
        .extension = cuda_extension,
    };
    return &backend;
}
