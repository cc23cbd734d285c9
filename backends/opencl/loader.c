#include "opencl/loader.h"

#include <dlfcn.h>
#include <stdlib.h>

loader_functions cl;

#define SYMBOL(name) {"cl" #name, (void *)&cl.name},

gpurun_status loader_open(gpurun_error *error)
{
    static const plugin_symbol required[] = {LOADER_REQUIRED(SYMBOL)};
    static const plugin_symbol optional[] = {LOADER_OPTIONAL(SYMBOL)};
    static bool opened;
    if (opened)
        return GPURUN_OK;

    /* PoCL's handler would hide a division by zero anywhere in the process. */
    setenv("POCL_SIGFPE_HANDLER", "0", 0);
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return plugin_fail(error, GPURUN_UNAVAILABLE,
                           "no OpenCL loader (%s): install ocl-icd-libopencl1", dlerror());
    const char *missing = plugin_bind(library, required, COUNT_OF(required));
    if (missing)
        return plugin_fail(error, GPURUN_UNAVAILABLE,
                           "libOpenCL.so.1 has no %s: install ocl-icd-libopencl1", missing);
    plugin_bind(library, optional, COUNT_OF(optional));
    opened = true;
    return GPURUN_OK;
}

#define MEANING(code, status)                                                                      \
    {                                                                                              \
        code, GPURUN_##status, #code                                                               \
    }

static const struct {
    cl_int code;
    gpurun_status status;
    const char *name;
} meanings[] = {
    MEANING(CL_DEVICE_NOT_AVAILABLE, UNAVAILABLE),
    MEANING(CL_COMPILER_NOT_AVAILABLE, UNAVAILABLE),
    MEANING(CL_MEM_OBJECT_ALLOCATION_FAILURE, OUT_OF_MEMORY),
    MEANING(CL_OUT_OF_HOST_MEMORY, OUT_OF_MEMORY),
    MEANING(CL_INVALID_BUFFER_SIZE, OUT_OF_MEMORY),
    MEANING(CL_PROFILING_INFO_NOT_AVAILABLE, UNSUPPORTED),
    MEANING(CL_INVALID_QUEUE_PROPERTIES, UNSUPPORTED),
    MEANING(CL_INVALID_WORK_GROUP_SIZE, UNSUPPORTED),
    MEANING(CL_INVALID_WORK_ITEM_SIZE, UNSUPPORTED),
    MEANING(CL_INVALID_GLOBAL_WORK_SIZE, UNSUPPORTED),
    MEANING(CL_BUILD_PROGRAM_FAILURE, COMPILE),
    MEANING(CL_INVALID_BUILD_OPTIONS, INVALID),
    MEANING(CL_MEM_COPY_OVERLAP, INVALID),
    MEANING(CL_MISALIGNED_SUB_BUFFER_OFFSET, INVALID),
    MEANING(CL_INVALID_VALUE, INVALID),
    MEANING(CL_INVALID_MEM_OBJECT, INVALID),
    MEANING(CL_INVALID_ARG_VALUE, INVALID),
    MEANING(CL_INVALID_ARG_SIZE, INVALID),
    MEANING(CL_INVALID_KERNEL_ARGS, INVALID),
    /* What a queue answers once a kernel has faulted. */
    MEANING(CL_INVALID_COMMAND_QUEUE, DEVICE_LOST),
    MEANING(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, DEVICE_LOST),
    {-9999, GPURUN_DEVICE_LOST, "NVIDIA's code for a kernel's illegal read or write"},
    MEANING(CL_OUT_OF_RESOURCES, FAILED),
    MEANING(CL_MAP_FAILURE, FAILED),
    MEANING(CL_INVALID_OPERATION, FAILED),
};

gpurun_status loader_failure(cl_int code, const char *call, gpurun_error *error)
{
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (meanings[i].code == code)
            return plugin_fail(error, meanings[i].status, "%s: %s (%d)", call, meanings[i].name,
                               code);
    return plugin_fail(error, GPURUN_FAILED, "%s: OpenCL error %d", call, code);
}
