#include "webgpu/objects.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static gpurun_status take_compile_error(gpurun_device *device, gpurun_error *error)
{
    const gpurun_status status = webgpu_take_error(device, error);
    return status == GPURUN_FAILED ? GPURUN_COMPILE : status;
}

/* The parser calls every file "wgsl", as in "wgsl:12:5". */
static void name_the_file(gpurun_device *device, const char *name)
{
    char text[sizeof device->message];
    const char *place = strstr(device->message, " wgsl:");
    if (place && snprintf(text, sizeof text, "%.*s %s%s", (int)(place - device->message),
                          device->message, name, place + strlen(" wgsl")) > 0)
        memcpy(device->message, text, sizeof text);
}

gpurun_status kernel_create_module(gpurun_device *device, WGPUChainedStruct *source,
                                   const char *name, WGPUShaderModule *module, gpurun_error *error)
{
    /* This call, unlike wgpu's "trusted" one, keeps the checks on bounds and loops. */
    *module = wgpuDeviceCreateShaderModule(
        device->handle, &(WGPUShaderModuleDescriptor){.nextInChain = source, .label = TEXT(name)});
    if (device->status)
        name_the_file(device, name);
    return take_compile_error(device, error);
}

static void create_layouts(gpurun_device *device, gpurun_kernel *kernel)
{
    for (uint32_t i = 0; i < kernel->binding_count; i++)
        if (kernel->bindings[i].group >= kernel->group_count)
            kernel->group_count = kernel->bindings[i].group + 1;
    for (uint32_t group = 0; group < kernel->group_count; group++) {
        WGPUBindGroupLayoutEntry entries[MAX_BINDINGS];
        WGPUBindGroupLayoutDescriptor desc = {.entries = entries};
        for (uint32_t i = 0; i < kernel->binding_count; i++)
            if (kernel->bindings[i].group == group)
                entries[desc.entryCount++] =
                    (WGPUBindGroupLayoutEntry){.binding = kernel->bindings[i].number,
                                               .visibility = WGPUShaderStage_Compute,
                                               .buffer.type = kernel->bindings[i].type};
        kernel->layouts[group] = wgpuDeviceCreateBindGroupLayout(device->handle, &desc);
    }
}

gpurun_status kernel_create_pipeline(gpurun_device *device, WGPUComputeState stage,
                                     gpurun_kernel *kernel, gpurun_error *error)
{
    create_layouts(device, kernel);
    WGPUPipelineLayout layout = wgpuDeviceCreatePipelineLayout(
        device->handle, &(WGPUPipelineLayoutDescriptor){.bindGroupLayoutCount = kernel->group_count,
                                                        .bindGroupLayouts = kernel->layouts,
                                                        .immediateSize = kernel->immediate_bytes});
    /* A layout is refused only for passing a limit. */
    gpurun_status status = webgpu_take_error(device, error) ? GPURUN_UNSUPPORTED : GPURUN_OK;
    if (!status) {
        kernel->pipeline = wgpuDeviceCreateComputePipeline(
            device->handle, &(WGPUComputePipelineDescriptor){.layout = layout, .compute = stage});
        status = take_compile_error(device, error);
    }
    wgpuPipelineLayoutRelease(layout);
    return status;
}

gpurun_status webgpu_kernel_create(gpurun_device *device, const gpurun_kernel_desc *desc,
                                   gpurun_kernel **created, gpurun_error *error)
{
    gpurun_status status = device
                               ? plugin_check_kernel_with(desc, GPURUN_KERNEL_COUNT_FINISHED, error)
                               : plugin_null_handle(error);
    if (status)
        return status;
    if (desc->arg_count > MAX_ARGS)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "a kernel may have %d arguments", MAX_ARGS);
    gpurun_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return plugin_no_host_memory(error);
    if (strcmp(desc->format, "spirv") == 0)
        status = kernel_from_spirv(device, desc, kernel, error);
    else if (strcmp(desc->format, "portable") == 0)
        status = kernel_from_portable(device, desc, kernel, error);
    else if (strcmp(desc->format, "wgsl") == 0)
        status = kernel_from_wgsl(device, desc, kernel, error);
    else
        status = plugin_fail(error, GPURUN_UNSUPPORTED,
                             "WebGPU takes spirv, portable and wgsl, not '%s'", desc->format);
    if (status)
        webgpu_kernel_destroy(device, kernel);
    else
        *created = kernel;
    return status;
}

gpurun_status webgpu_kernel_info(gpurun_device *device, gpurun_kernel *kernel,
                                 gpurun_kernel_info *info, gpurun_error *error)
{
    if (!device || !kernel || !info)
        return plugin_null_handle(error);
    info->shared_bytes = kernel->shared_bytes;
    return GPURUN_OK;
}

void webgpu_kernel_destroy(gpurun_device *device, gpurun_kernel *kernel)
{
    if (!kernel)
        return;
    webgpu_kernel_destroy(device, kernel->writable);
    RELEASE(ComputePipeline, kernel->pipeline);
    for (uint32_t i = 0; i < kernel->group_count; i++)
        wgpuBindGroupLayoutRelease(kernel->layouts[i]);
    free(kernel->code);
    free(kernel->entry);
    free(kernel);
}
