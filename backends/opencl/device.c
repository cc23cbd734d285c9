/* Finding the devices of every platform, and opening one. */
#include "opencl/opencl.h"

#include <stdlib.h>
#include <string.h>

const gpurun_host *opencl_host;

enum { MAX_PLATFORMS = 32, MAX_DEVICES = 128, PLATFORM_NOT_FOUND_KHR = -1001 };

static device_facts devices[MAX_DEVICES];
static size_t device_count;

static cl_int add_devices_of(cl_platform_id platform)
{
    cl_device_id ids[MAX_DEVICES];
    cl_uint count = 0;
    cl_int code = cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &count);
    for (cl_uint i = 0; code == CL_SUCCESS && i < count && device_count < MAX_DEVICES; i++)
        devices[device_count++] = properties_learn(platform, ids[i]);
    return code;
}

gpurun_status opencl_enumerate(const gpurun_device_list *list, gpurun_error *error)
{
    static const char advice[] = "install the GPU's OpenCL driver, or pocl-opencl-icd for the CPU";
    if (!list)
        return plugin_null_handle(error);
    gpurun_status status = loader_open(error);
    if (status)
        return status;

    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    cl_int code = cl.GetPlatformIDs(MAX_PLATFORMS, platforms, &count);
    if (code != CL_SUCCESS && code != PLATFORM_NOT_FOUND_KHR)
        return loader_check(code, "clGetPlatformIDs", error);
    if (code != CL_SUCCESS || count == 0)
        return plugin_fail(error, GPURUN_UNAVAILABLE, "no OpenCL platform: %s", advice);

    /* One platform's failure must not hide another's devices. */
    device_count = 0;
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++)
        code = add_devices_of(platforms[i]);
    if (device_count == 0)
        return plugin_fail(error, GPURUN_UNAVAILABLE,
                           "no OpenCL platform has a device (clGetDeviceIDs gave %d): %s", code,
                           advice);
    for (size_t i = 0; i < device_count; i++)
        properties_report(&devices[i], list->add(list->context));
    return GPURUN_OK;
}

static gpurun_status apply_options(gpurun_device *device, const gpurun_device_desc *desc,
                                   const gpurun_properties *changes, gpurun_error *error)
{
    const char *build_options = "";
    for (uint32_t i = 0; i < desc->option_count; i++) {
        if (strcmp(desc->options[i].name, "build_options") != 0)
            return plugin_fail(error, GPURUN_INVALID,
                               "unknown option '%s': opencl has only build_options",
                               desc->options[i].name);
        build_options = desc->options[i].value;
        plugin_set(changes, "build_options", "%s", build_options);
    }
    device->build_options = strdup(build_options);
    return device->build_options ? GPURUN_OK : plugin_no_host_memory(error);
}

/* Drivers explain here what their error codes leave out. */
static void CL_CALLBACK relay(const char *message, __attribute__((unused)) const void *detail,
                              __attribute__((unused)) size_t bytes,
                              __attribute__((unused)) void *context)
{
    if (opencl_host && opencl_host->log)
        opencl_host->log(GPURUN_LOG_DEBUG, message);
}

static gpurun_status create_context(gpurun_device *device, gpurun_error *error)
{
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)device->facts.platform, 0};
    cl_int code = CL_SUCCESS;
    device->context = cl.CreateContext(properties, 1, &device->facts.id, relay, NULL, &code);
    return loader_check(code, "clCreateContext", error);
}

gpurun_status opencl_open(const gpurun_device_desc *desc, const gpurun_properties *changes,
                          gpurun_device **opened, gpurun_error *error)
{
    gpurun_status status = plugin_check_device(desc, error);
    if (status)
        return status;
    if (desc->index >= device_count)
        return plugin_fail(error, GPURUN_INVALID, "no OpenCL device %u: there are %zu", desc->index,
                           device_count);
    if (!devices[desc->index].recent)
        return plugin_fail(error, GPURUN_UNAVAILABLE, TOO_OLD);

    gpurun_device *device = calloc(1, sizeof *device);
    if (!device)
        return plugin_no_host_memory(error);
    device->facts = devices[desc->index];
    status = apply_options(device, desc, changes, error);
    if (!status)
        status = create_context(device, error);
    if (!status)
        status = queue_create(device, QUEUE_PLAIN, error);
    if (status)
        opencl_close(device);
    else
        *opened = device;
    return status;
}

void opencl_close(gpurun_device *device)
{
    if (!device)
        return;
    timing_forget(&device->region);
    gate_forget(device);
    if (device->used_blas)
        blas_forget_programs();
    for (unsigned kind = 0; kind < QUEUE_KINDS; kind++)
        if (device->queues[kind])
            cl.ReleaseCommandQueue(device->queues[kind]);
    if (device->context)
        cl.ReleaseContext(device->context);
    free(device->build_options);
    free(device);
}
