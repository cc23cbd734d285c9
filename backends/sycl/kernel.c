#include "sycl/objects.h"

#include "common/compiler.h"
#include "common/parameter.h"

#include <dpctl_sycl_kernel_bundle_interface.h>
#include <dpctl_sycl_kernel_interface.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern const char sycl_prelude[];

/* NULL if it can't be built. */
static DPCTLSyclKernelRef build(const gpurun_device *device, const gpurun_kernel_desc *desc,
                                bool portable)
{
    /* By its descriptor, since the compiler splits options at a name's spaces. */
    char path[PATH_MAX], options[64] = "";
    compiler_source_folder(desc, path);
    const int folder =
        strstr(desc->code, "include") ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder >= 0)
        snprintf(options, sizeof options, "-I /proc/%d/fd/%d", (int)getpid(), folder);
    char *source = compiler_join(NULL, portable ? sycl_prelude : NULL, desc, NULL);
    DPCTLSyclKernelBundleRef bundle = source ? DPCTLKernelBundle_CreateFromOCLSource(
                                                   device->context, device->handle, source, options)
                                             : NULL;
    free(source);
    if (folder >= 0)
        close(folder);
    DPCTLSyclKernelRef handle = bundle ? DPCTLKernelBundle_GetKernel(bundle, desc->entry) : NULL;
    DPCTLKernelBundle_Delete(bundle);
    return handle;
}

gpurun_status sycl_kernel_create(gpurun_device *device, const gpurun_kernel_desc *desc,
                                 gpurun_kernel **created, gpurun_error *error)
{
    gpurun_status status = device ? plugin_check_kernel(desc, error) : plugin_null_handle(error);
    if (status)
        return status;
    /* The prelude is always of the newest version. */
    gpurun_kernel_desc plain = {0};
    memcpy(&plain, desc, desc->size < sizeof plain ? desc->size : sizeof plain);
    plain.size = sizeof plain;
    if (strcmp(desc->format, "portable:2") == 0)
        plain.format = "portable";
    desc = &plain;
    const bool portable = strcmp(desc->format, "portable") == 0;
    if (!portable && strcmp(desc->format, "opencl-c") != 0)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "sycl takes portable and opencl-c, not '%s'",
                           desc->format);
    gpurun_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return plugin_no_host_memory(error);
    kernel->handle = build(device, desc, portable);
    /* A portable kernel that builds, and whose arguments the host has checked, needs no verdict. */
    gpurun_kernel_info info = {.size = sizeof info};
    if (!kernel->handle || !portable || parameter_wanted(desc))
        status = twin_try_kernel(device, desc, &info, error);
    kernel->shared_bytes = info.shared_bytes;
    if (!status && !kernel->handle)
        status = sycl_fail(error, "build the kernel");
    if (status)
        sycl_kernel_destroy(device, kernel);
    else
        *created = kernel;
    return status;
}

gpurun_status sycl_kernel_info(gpurun_device *device, gpurun_kernel *kernel,
                               gpurun_kernel_info *info, gpurun_error *error)
{
    if (!device || !kernel || !info)
        return plugin_null_handle(error);
    info->max_group_threads = (uint32_t)DPCTLKernel_GetWorkGroupSize(kernel->handle);
    info->shared_bytes = kernel->shared_bytes;
    return GPURUN_OK;
}

void sycl_kernel_destroy(__attribute__((unused)) gpurun_device *device, gpurun_kernel *kernel)
{
    if (kernel)
        DPCTLKernel_Delete(kernel->handle);
    free(kernel);
}
