#include "vulkan/kernel.h"

#include "vulkan/device.h"
#include "vulkan/glsl.h"
#include "vulkan/statistics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

extern const char vulkan_prelude[];

/* ---- Arguments ---- */

static uint64_t whole_words(uint64_t bytes)
{
    return (bytes + 3) / 4 * 4;
}

gpurun_status kernel_check_launch(const gpurun_command *launch, gpurun_error *error)
{
    const gpurun_kernel *kernel = launch->kernel;
    if (launch->shared_bytes || launch->cluster[0] || launch->cluster[1] || launch->cluster[2])
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "Vulkan has neither dynamic shared memory nor clusters");
    if (memcmp(launch->group, kernel->group, sizeof kernel->group) != 0)
        return plugin_fail(error, GPURUN_INVALID, "the kernel was made for a group of %ux%ux%u",
                           kernel->group[0], kernel->group[1], kernel->group[2]);
    if (plugin_count_args(launch->args, launch->arg_count, GPURUN_ARG_BUFFER) !=
            kernel->buffer_count ||
        whole_words(spirv_pack_values(launch->args, launch->arg_count, NULL)) !=
            kernel->value_bytes)
        return plugin_fail(error, GPURUN_INVALID, "the kernel was made for other arguments");
    return GPURUN_OK;
}

static gpurun_status match_arguments(gpurun_device *device, const gpurun_kernel_desc *desc,
                                     const spirv_interface *shader, gpurun_kernel *kernel,
                                     gpurun_error *error)
{
    const gpurun_status status = spirv_check_arguments(shader, desc, error);
    if (status)
        return status;
    const uint64_t value_bytes = spirv_pack_values(desc->args, desc->arg_count, NULL);
    kernel->buffer_count = plugin_count_args(desc->args, desc->arg_count, GPURUN_ARG_BUFFER);
    uint32_t uniforms = 0;
    for (uint32_t i = 0; i < shader->binding_count; i++)
        uniforms += shader->is_uniform[i];

    const VkPhysicalDeviceLimits *limits = &device->gpu->properties.limits;
    const struct {
        const char *what;
        uint64_t needed, most;
    } needs[] = {
        {"buffers", kernel->buffer_count, SPIRV_MAX_BINDINGS},
        {"buffers", kernel->buffer_count - uniforms, limits->maxPerStageDescriptorStorageBuffers},
        {"uniform buffers", uniforms, limits->maxPerStageDescriptorUniformBuffers},
        {"bytes in a uniform block", shader->uniform_bytes, limits->maxUniformBufferRange},
        {"bytes of push constants", value_bytes, limits->maxPushConstantsSize},
        {"bytes of shared memory", shader->shared_bytes, limits->maxComputeSharedMemorySize},
        {"threads in x", desc->group[0], limits->maxComputeWorkGroupSize[0]},
        {"threads in y", desc->group[1], limits->maxComputeWorkGroupSize[1]},
        {"threads in z", desc->group[2], limits->maxComputeWorkGroupSize[2]},
        {"threads a group", (uint64_t)desc->group[0] * desc->group[1] * desc->group[2],
         limits->maxComputeWorkGroupInvocations},
    };
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (needs[i].needed > needs[i].most)
            return plugin_fail(error, GPURUN_UNSUPPORTED,
                               "the kernel needs %" PRIu64 " %s, and the device allows %" PRIu64,
                               needs[i].needed, needs[i].what, needs[i].most);
    kernel->value_bytes = (uint32_t)whole_words(value_bytes);
    kernel->shared_bytes = (uint32_t)shader->shared_bytes;
    memcpy(kernel->group, desc->group, sizeof kernel->group);
    for (uint32_t i = 0; i < kernel->buffer_count; i++) {
        kernel->bindings[i] = spirv_binding_of(shader, i, kernel->buffer_count);
        kernel->types[i] = spirv_binds_uniform(shader, kernel->bindings[i])
                               ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                               : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    }
    kernel->has_uniforms = uniforms > 0;
    device->uniform_kernels += kernel->has_uniforms;
    return GPURUN_OK;
}

/* ---- The pipeline ---- */

static gpurun_status check_support(const gpurun_device *device, const spirv_interface *shader,
                                   gpurun_error *error)
{
    const uint32_t vulkan = device->gpu->version;
    const uint32_t minor = vulkan >= VK_API_VERSION_1_3 ? 6 : vulkan >= VK_API_VERSION_1_2 ? 5 : 3;
    if (shader->version > (0x10000 | minor << 8))
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "the module is SPIR-V %u.%u, and the device takes up to 1.%u",
                           shader->version >> 16, shader->version >> 8 & 0xff, minor);
    for (uint32_t i = 0; i < shader->capability_count; i++) {
        const char *missing = features_missing(&device->features, shader->capabilities[i]);
        if (missing)
            return plugin_fail(error, GPURUN_UNSUPPORTED,
                               "the kernel needs %s, which is not available", missing);
    }
    return GPURUN_OK;
}

static gpurun_status create_layouts(gpurun_device *device, gpurun_kernel *kernel,
                                    gpurun_error *error)
{
    VkDescriptorSetLayoutBinding bindings[SPIRV_MAX_BINDINGS];
    for (uint32_t i = 0; i < kernel->buffer_count; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){.binding = kernel->bindings[i],
                                                     .descriptorType = kernel->types[i],
                                                     .descriptorCount = 1,
                                                     .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
    const VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = kernel->buffer_count,
        .pBindings = bindings,
    };
    gpurun_status status =
        DEVICE_CALL(device, error, CreateDescriptorSetLayout, &set, NULL, &kernel->set_layout);
    if (status)
        return status;
    const VkPushConstantRange values = {VK_SHADER_STAGE_COMPUTE_BIT, 0, kernel->value_bytes};
    const VkPipelineLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                             .setLayoutCount = kernel->buffer_count > 0,
                                             .pSetLayouts = &kernel->set_layout,
                                             .pushConstantRangeCount = kernel->value_bytes > 0,
                                             .pPushConstantRanges = &values};
    return DEVICE_CALL(device, error, CreatePipelineLayout, &info, NULL, &kernel->layout);
}

/* The width to demand of subgroups, or 0. Cooperative matrices are spread over one, whose width
 * Intel and AMD would otherwise choose for each pipeline. */
static uint32_t subgroup_width(const gpurun_device *device, const gpurun_kernel_desc *desc,
                               const spirv_interface *shader)
{
    uint32_t width = GPURUN_HAS(desc, gpurun_kernel_desc, subgroup_size) ? desc->subgroup_size : 0;
    for (uint32_t i = 0; !width && i < shader->capability_count; i++)
        if (shader->capabilities[i] == SPIRV_MATRIX)
            width = device->gpu->subgroup.subgroupSize;
    const bool granted = width && desc->group[0] % width == 0 &&
                         features_control_subgroups(device->gpu, &device->features, width);
    return granted ? width : 0;
}

static gpurun_status create_pipeline(gpurun_device *device, VkShaderModule module,
                                     const spirv_interface *shader, uint32_t subgroup_size,
                                     gpurun_kernel *kernel, gpurun_error *error)
{
    VkSpecializationMapEntry entries[SPIRV_MAX_SETTINGS];
    uint64_t values[SPIRV_MAX_SETTINGS];
    for (uint32_t i = 0; i < shader->setting_count; i++) {
        const spirv_setting *setting = &shader->settings[i];
        entries[i] =
            (VkSpecializationMapEntry){setting->id, i * (uint32_t)sizeof values[0], setting->bytes};
        values[i] = setting->bits;
    }
    const VkSpecializationInfo constants = {shader->setting_count, entries,
                                            shader->setting_count * sizeof values[0], values};
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo width = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = subgroup_size};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = shader->entry,
                  .pSpecializationInfo = shader->setting_count ? &constants : NULL},
        .layout = kernel->layout,
    };
    /* The specification forbids this to change the code. */
    if (kernel->twin || features_keep_statistics(device->gpu, &device->features))
        info.flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
    if (subgroup_size) {
        info.stage.pNext = &width;
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    }
    gpurun_status status =
        DEVICE_CALL(device, error, CreateComputePipelines, VK_NULL_HANDLE, 1, &info, NULL,
                    kernel->twin ? &kernel->twin->pipeline : &kernel->pipeline);
    return status == GPURUN_FAILED ? GPURUN_COMPILE : status;
}

/* Takes over the module if it gives true. */
static bool plan_twin(const gpurun_device *device, VkShaderModule module,
                      const spirv_interface *shader, uint32_t subgroup_size, gpurun_kernel *kernel)
{
    const size_t entry_bytes = strlen(shader->entry) + 1;
    if (features_have_statistics(&device->features) &&
        !features_keep_statistics(device->gpu, &device->features))
        kernel->twin = malloc(sizeof *kernel->twin + entry_bytes);
    if (!kernel->twin)
        return false;
    *kernel->twin = (kernel_twin){module, *shader, subgroup_size, VK_NULL_HANDLE};
    kernel->twin->shader.entry = memcpy(kernel->twin->entry, shader->entry, entry_bytes);
    return true;
}

/* The pipeline whose statistics are the kernel's, if there is one. */
static VkPipeline described_pipeline(gpurun_device *device, gpurun_kernel *kernel, bool thorough)
{
    kernel_twin *twin = kernel->twin;
    if (features_keep_statistics(device->gpu, &device->features))
        return kernel->pipeline;
    if (twin && twin->module && thorough) {
        char text[1];
        create_pipeline(device, twin->module, &twin->shader, twin->subgroup_size, kernel,
                        &(gpurun_error){text, sizeof text});
        device->vk.DestroyShaderModule(device->handle, twin->module, NULL);
        twin->module = VK_NULL_HANDLE;
    }
    /* Else the trial, which ranks by spills, would depend on what had been asked before. */
    return twin && thorough ? twin->pipeline : VK_NULL_HANDLE;
}

static gpurun_status build_module(gpurun_device *device, const gpurun_kernel_desc *desc,
                                  gpurun_kernel *kernel, gpurun_error *error)
{
    spirv_interface shader;
    gpurun_status status = spirv_reflect(desc, &shader, error);
    if (!status)
        status = check_support(device, &shader, error);
    if (!status)
        status = match_arguments(device, desc, &shader, kernel, error);
    if (!status)
        status = create_layouts(device, kernel, error);
    const VkShaderModuleCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = desc->code_bytes,
                                           .pCode = desc->code};
    VkShaderModule module;
    if (!status)
        status = DEVICE_CALL(device, error, CreateShaderModule, &info, NULL, &module);
    if (status)
        return status;
    const uint32_t subgroup_size = subgroup_width(device, desc, &shader);
    status = create_pipeline(device, module, &shader, subgroup_size, kernel, error);
    if (status || !plan_twin(device, module, &shader, subgroup_size, kernel))
        device->vk.DestroyShaderModule(device->handle, module, NULL);
    return status;
}

static gpurun_status build_spirv(gpurun_device *device, const gpurun_kernel_desc *desc,
                                 gpurun_kernel *kernel, gpurun_error *error)
{
    uint32_t *joined = NULL;
    gpurun_status status = spirv_join_sets(desc, &joined, error);
    gpurun_kernel_desc own = *desc;
    own.code = joined ? joined : desc->code;
    if (!status)
        status = spirv_build(build_module, device, &own, kernel, error);
    free(joined);
    return status;
}

gpurun_status vulkan_kernel_create(gpurun_device *device, const gpurun_kernel_desc *desc,
                                   gpurun_kernel **created, gpurun_error *error)
{
    gpurun_status status = device
                               ? plugin_check_kernel_with(desc, GPURUN_KERNEL_COUNT_FINISHED, error)
                               : plugin_null_handle(error);
    if (status)
        return status;
    gpurun_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return plugin_no_host_memory(error);
    if (strcmp(desc->format, "spirv") == 0)
        status = build_spirv(device, desc, kernel, error);
    else if (strcmp(desc->format, "glsl") == 0)
        status = glsl_build(build_spirv, device, desc, NULL, kernel, error);
    else if (strcmp(desc->format, "portable") == 0)
        status = glsl_build(build_spirv, device, desc, vulkan_prelude, kernel, error);
    else
        status = plugin_fail(error, GPURUN_UNSUPPORTED,
                             "Vulkan takes spirv, portable and glsl, not '%s'", desc->format);
    if (status)
        vulkan_kernel_destroy(device, kernel);
    else
        *created = kernel;
    return status;
}

gpurun_status vulkan_kernel_info(gpurun_device *device, gpurun_kernel *kernel,
                                 gpurun_kernel_info *info, gpurun_error *error)
{
    if (!device || !kernel || !info)
        return plugin_null_handle(error);
    info->max_group_threads = device->gpu->properties.limits.maxComputeWorkGroupInvocations;
    info->shared_bytes = kernel->shared_bytes;
    VkPipeline described = described_pipeline(device, kernel,
                                              GPURUN_HAS(info, gpurun_kernel_info, flags) &&
                                                  info->flags & GPURUN_INFO_THOROUGH);
    if (described && GPURUN_HAS(info, gpurun_kernel_info, subgroup_size))
        statistics_read(&device->vk, device->handle, described, info);
    return GPURUN_OK;
}

void vulkan_kernel_destroy(gpurun_device *device, gpurun_kernel *kernel)
{
    if (!device || !kernel)
        return;
    device->uniform_kernels -= kernel->has_uniforms;
    device->vk.DestroyPipeline(device->handle, kernel->pipeline, NULL);
    if (kernel->twin) {
        device->vk.DestroyPipeline(device->handle, kernel->twin->pipeline, NULL);
        device->vk.DestroyShaderModule(device->handle, kernel->twin->module, NULL);
        free(kernel->twin);
    }
    device->vk.DestroyPipelineLayout(device->handle, kernel->layout, NULL);
    device->vk.DestroyDescriptorSetLayout(device->handle, kernel->set_layout, NULL);
    free(kernel);
}
