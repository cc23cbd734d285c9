#include "driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libcuda.so.1"

cuda_driver cu;

/* A suffix is part of the contract: cuCtxSynchronize_v2, for one, takes other arguments. */
static const plugin_symbol required[] = {
    {"cuInit", &cu.init},
    {"cuDriverGetVersion", &cu.version},
    {"cuGetErrorString", &cu.error_text},
    {"cuDeviceGetCount", &cu.device_count},
    {"cuDeviceGet", &cu.device_get},
    {"cuDeviceGetName", &cu.device_name},
    {"cuDeviceGetUuid_v2", &cu.device_uuid},
    {"cuDeviceTotalMem_v2", &cu.device_memory},
    {"cuDeviceGetAttribute", &cu.device_attribute},
    {"cuDevicePrimaryCtxSetFlags_v2", &cu.context_set_flags},
    {"cuDevicePrimaryCtxRetain", &cu.context_retain},
    {"cuDevicePrimaryCtxRelease_v2", &cu.context_release},
    {"cuCtxSetCurrent", &cu.context_set_current},
    {"cuCtxSynchronize", &cu.context_synchronize},
    {"cuMemAlloc_v2", &cu.alloc},
    {"cuMemFree_v2", &cu.free},
    {"cuMemHostAlloc", &cu.host_alloc},
    {"cuMemFreeHost", &cu.host_free},
    {"cuMemHostGetDevicePointer_v2", &cu.host_address},
    {"cuMemcpyAsync", &cu.copy},
    {"cuMemsetD32Async", &cu.fill},
    {"cuModuleLoadDataEx", &cu.module_load},
    {"cuModuleUnload", &cu.module_unload},
    {"cuModuleGetFunction", &cu.module_function},
    {"cuModuleGetGlobal_v2", &cu.module_variable},
    {"cuFuncGetAttribute", &cu.function_attribute},
    {"cuFuncSetAttribute", &cu.function_set},
    {"cuLaunchKernel", &cu.launch},
    {"cuStreamCreate", &cu.stream_create},
    {"cuStreamDestroy_v2", &cu.stream_destroy},
    {"cuStreamSynchronize", &cu.stream_synchronize},
    {"cuStreamWaitEvent", &cu.stream_wait},
    {"cuEventCreate", &cu.event_create},
    {"cuEventDestroy_v2", &cu.event_destroy},
    {"cuEventRecordWithFlags", &cu.event_record},
    {"cuEventSynchronize", &cu.event_synchronize},
    {"cuEventElapsedTime", &cu.event_elapsed},
    {"cuStreamBeginCapture_v2", &cu.capture_begin},
    {"cuStreamEndCapture", &cu.capture_end},
    {"cuGraphDestroy", &cu.graph_destroy},
    {"cuGraphInstantiateWithFlags", &cu.graph_instantiate},
    {"cuGraphUpload", &cu.graph_upload},
    {"cuGraphLaunch", &cu.graph_launch},
    {"cuGraphExecDestroy", &cu.graph_exec_destroy},
};

static const plugin_symbol optional[] = {
    {"cuLaunchKernelEx", &cu.launch_with},
    {"cuFuncLoad", &cu.function_load},
    {"cuOccupancyMaxActiveBlocksPerMultiprocessor", &cu.resident_groups},
    {"cuFuncGetParamInfo", &cu.function_param},
    {"cuTensorMapEncodeTiled", &cu.tensor_map_encode},
};

/* Errors that are more than GPURUN_FAILED. The lost ones last until the process ends. */
static const struct {
    cu_result first, last;
    gpurun_status status;
    const char *advice;
} meanings[] = {
    {2, 2, GPURUN_OUT_OF_MEMORY, NULL},
    {34, 34, GPURUN_UNAVAILABLE,
     LIBRARY " is the CUDA toolkit's stub: take its folder off the library path, and install "
             "NVIDIA's driver"},
    {35, 36, GPURUN_UNAVAILABLE, "update NVIDIA's driver"},
    {46, 46, GPURUN_UNAVAILABLE, "another process may hold the GPU in exclusive mode"},
    {100, 100, GPURUN_UNAVAILABLE, "check nvidia-smi and CUDA_VISIBLE_DEVICES"},
    {200, 200, GPURUN_COMPILE, NULL},
    {209, 209, GPURUN_UNSUPPORTED, NULL},
    {214, 214, GPURUN_DEVICE_LOST, NULL},
    {218, 218, GPURUN_COMPILE, NULL},
    {220, 220, GPURUN_DEVICE_LOST, NULL},
    {221, 221, GPURUN_UNAVAILABLE, "install the driver's libnvidia-ptxjitcompiler"},
    {222, 222, GPURUN_UNSUPPORTED,
     "the PTX is newer than the driver: update the driver, or compile with an older toolkit"},
    {223, 223, GPURUN_UNAVAILABLE, "unset CUDA_DISABLE_PTX_JIT"},
    {226, 226, GPURUN_DEVICE_LOST, NULL},
    {700, 700, GPURUN_DEVICE_LOST, NULL},
    {701, 701, GPURUN_UNSUPPORTED, NULL},
    {702, 702, GPURUN_DEVICE_LOST, "a GPU that drives a display ends long kernels"},
    {709, 710, GPURUN_DEVICE_LOST, NULL},
    {714, 719, GPURUN_DEVICE_LOST, NULL},
    {721, 721, GPURUN_DEVICE_LOST, NULL},
    {801, 801, GPURUN_UNSUPPORTED, NULL},
    {803, 804, GPURUN_UNAVAILABLE,
     LIBRARY " does not match the kernel's module: reboot if the driver was updated"},
    {912, 912, GPURUN_UNSUPPORTED, NULL},
};

gpurun_status driver_failure(cu_result result, const char *doing, gpurun_error *error)
{
    gpurun_status status = GPURUN_FAILED;
    const char *advice = NULL;
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        if (result >= meanings[i].first && result <= meanings[i].last) {
            status = meanings[i].status;
            advice = meanings[i].advice;
        }
    }
    const char *text = NULL; /* the stub leaves it so */
    cu.error_text(result, &text);
    return plugin_fail(error, status, "%s: %s%sCUDA error %d%s%s%s", doing, text ? text : "",
                       text ? " (" : "", result, text ? ")" : "", advice ? "; " : "",
                       advice ? advice : "");
}

gpurun_status driver_start(gpurun_error *error)
{
    static bool started;
    if (started)
        return GPURUN_OK;
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return plugin_fail(error, GPURUN_UNAVAILABLE, "%s; CUDA needs an NVIDIA GPU and its driver",
                           dlerror());
    const char *missing = plugin_bind(library, required, COUNT_OF(required));
    if (missing)
        return plugin_fail(error, GPURUN_UNAVAILABLE,
                           LIBRARY " lacks %s: update NVIDIA's driver to 470 or later", missing);
    plugin_bind(library, optional, COUNT_OF(optional));
    if (driver_check(cu.init(0), "can't start CUDA", error) != GPURUN_OK)
        return GPURUN_UNAVAILABLE;
    started = true;
    return GPURUN_OK;
}

int driver_cuda_version(void)
{
    int version = 0;
    cu.version(&version);
    return version;
}

/* The API has no call for the driver's release, but the library's real name ends in it. */
void driver_describe(char *text, size_t capacity)
{
    const int version = driver_cuda_version();
    Dl_info info;
    char *path = dladdr((const void *)cu.init, &info) ? realpath(info.dli_fname, NULL) : NULL;
    const char *release = path ? strstr(path, "/libcuda.so.") : NULL;
    if (release)
        release += strlen("/libcuda.so.");
    if (release && strspn(release, "0123456789") >= 3)
        snprintf(text, capacity, "%s (CUDA %d.%d)", release, version / 1000, version % 1000 / 10);
    else
        snprintf(text, capacity, "CUDA %d.%d", version / 1000, version % 1000 / 10);
    free(path);
}
