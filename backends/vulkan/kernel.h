/* Kernels: a compute pipeline, and how a launch's arguments reach it. */
#ifndef GPURUN_VULKAN_KERNEL_H
#define GPURUN_VULKAN_KERNEL_H

#include "vulkan/api.h"
#include "common/spirv.h"

/* Where the pipeline that runs keeps no statistics: all that makes a second one, which does. */
typedef struct kernel_twin {
    VkShaderModule module; /* until that has been made */
    spirv_interface shader;
    uint32_t subgroup_size;
    VkPipeline pipeline;
    char entry[];
} kernel_twin;

struct gpurun_kernel {
    VkPipeline pipeline;
    kernel_twin *twin; /* or NULL */
    VkPipelineLayout layout;
    VkDescriptorSetLayout set_layout;
    uint32_t buffer_count;
    uint32_t value_bytes; /* of its push constants: a multiple of 4 */
    uint32_t shared_bytes;
    uint32_t group[3];
    uint32_t bindings[SPIRV_MAX_BINDINGS]; /* of each buffer argument */
    VkDescriptorType types[SPIRV_MAX_BINDINGS];
    bool has_uniforms;
};

gpurun_status kernel_check_launch(const gpurun_command *launch, gpurun_error *error);

gpurun_status vulkan_kernel_create(gpurun_device *device, const gpurun_kernel_desc *desc,
                                   gpurun_kernel **created, gpurun_error *error);
gpurun_status vulkan_kernel_info(gpurun_device *device, gpurun_kernel *kernel,
                                 gpurun_kernel_info *info, gpurun_error *error);
void vulkan_kernel_destroy(gpurun_device *device, gpurun_kernel *kernel);

#endif
