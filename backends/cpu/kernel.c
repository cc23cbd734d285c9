#include "cpu/cpu.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static bool is_native(const char *format, cpu_isa isa)
{
    const char *prefix = "native:";
    if (strncmp(format, prefix, strlen(prefix)) == 0)
        return strcmp(format + strlen(prefix), processor_isa_name(isa)) == 0;
    return strcmp(format, "native") == 0;
}

static gpurun_status take_native(const gpurun_kernel_desc *desc, gpurun_kernel *kernel,
                                 gpurun_error *error)
{
    gpurun_native_kernel native = {0};
    if (desc->code_bytes == sizeof native)
        memcpy(&native, desc->code, sizeof native);
    if (!native.run)
        return plugin_fail(error, GPURUN_INVALID, "the code of '%s' is no gpurun_native_kernel",
                           desc->entry);
    kernel->run = native.run;
    return GPURUN_OK;
}

static gpurun_status build(const gpurun_device *device, const gpurun_kernel_desc *desc,
                           gpurun_kernel *kernel, gpurun_error *error)
{
    for (uint32_t i = 0; i < desc->arg_count; i++)
        if (desc->args[i].kind == GPURUN_ARG_LOCAL)
            return plugin_fail(error, GPURUN_UNSUPPORTED,
                               "the CPU takes no shared memory as an argument");
    if (is_native(desc->format, device->isa))
        return take_native(desc, kernel, error);
    if (strcmp(desc->format, "portable") == 0 || strcmp(desc->format, "c") == 0)
        return cpu_compile(device, desc, kernel, error);
    return plugin_fail(error, GPURUN_UNSUPPORTED, "the CPU (%s) takes no kernels in format '%s'",
                       processor_isa_name(device->isa), desc->format);
}

gpurun_status cpu_kernel_create(gpurun_device *device, const gpurun_kernel_desc *desc,
                                gpurun_kernel **kernel, gpurun_error *error)
{
    if (!device || !kernel)
        return plugin_null_handle(error);
    gpurun_status status = plugin_check_kernel(desc, error);
    if (status)
        return status;
    gpurun_kernel *made = calloc(1, sizeof *made);
    if (!made)
        return plugin_no_host_memory(error);
    status = build(device, desc, made, error);
    if (status)
        cpu_kernel_destroy(device, made);
    else
        *kernel = made;
    return status;
}

gpurun_status cpu_kernel_info(gpurun_device *device, gpurun_kernel *kernel,
                              gpurun_kernel_info *info, gpurun_error *error)
{
    if (!device || !kernel || !info)
        return plugin_null_handle(error);
    info->max_group_threads = CPU_MAX_GROUP_THREADS;
    return GPURUN_OK;
}

void cpu_kernel_destroy(gpurun_device *device, gpurun_kernel *kernel)
{
    (void)device;
    if (kernel && kernel->library)
        dlclose(kernel->library);
    free(kernel);
}
