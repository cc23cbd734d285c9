/* The OpenCL ICD loader, opened at run time, and what its error codes mean. */
#ifndef GPURUN_OPENCL_LOADER_H
#define GPURUN_OPENCL_LOADER_H

#include "common/plugin.h"

#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

/* These are all in OpenCL 1.2. */
/* clang-format off */
#define LOADER_REQUIRED(X) \
    X(BuildProgram) X(CreateBuffer) X(CreateCommandQueue) X(CreateContext) X(CreateKernel) \
    X(CreateProgramWithSource) X(CreateSubBuffer) X(CreateUserEvent) X(EnqueueBarrierWithWaitList) \
    X(EnqueueCopyBuffer) X(EnqueueFillBuffer) X(EnqueueMapBuffer) X(EnqueueMarkerWithWaitList) \
    X(EnqueueMigrateMemObjects) X(EnqueueNDRangeKernel) X(EnqueueReadBuffer) \
    X(EnqueueUnmapMemObject) X(EnqueueWriteBuffer) X(Finish) X(Flush) X(GetDeviceIDs) \
    X(GetDeviceInfo) X(GetEventProfilingInfo) X(GetExtensionFunctionAddressForPlatform) \
    X(GetKernelArgInfo) X(GetKernelInfo) X(GetKernelWorkGroupInfo) X(GetPlatformIDs) \
    X(GetPlatformInfo) X(GetProgramBuildInfo) X(GetProgramInfo) X(ReleaseCommandQueue) \
    X(ReleaseContext) X(ReleaseEvent) X(ReleaseKernel) X(ReleaseMemObject) X(ReleaseProgram) \
    X(RetainEvent) X(SetEventCallback) X(SetKernelArg) X(SetUserEventStatus)
/* clang-format on */
#define LOADER_OPTIONAL(X) X(SVMAlloc) X(SVMFree)

#define LOADER_POINTER(name) __typeof__(cl##name) *(name);
typedef struct loader_functions {
    LOADER_REQUIRED(LOADER_POINTER)
    LOADER_OPTIONAL(LOADER_POINTER)
} loader_functions;

/* cl.Finish is clFinish. */
extern loader_functions cl;

gpurun_status loader_open(gpurun_error *error);

/* Writes "`call`: the code's name" and gives the status that the code stands for. */
gpurun_status loader_failure(cl_int code, const char *call, gpurun_error *error);

static inline gpurun_status loader_check(cl_int code, const char *call, gpurun_error *error)
{
    if (code == CL_SUCCESS)
        return GPURUN_OK;
    const gpurun_status status = loader_failure(code, call, error);
    return status ? status : GPURUN_FAILED; /* shows analysers that it is never GPURUN_OK */
}

/* Calls clNAME, which returns its error code. */
#define CL_CALL(error, name, ...) loader_check(cl.name(__VA_ARGS__), "cl" #name, error)

#endif
