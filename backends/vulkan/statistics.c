#include "vulkan/statistics.h"

#include <string.h>

enum { MAX_STATISTICS = 48 };

/* Each driver has names of its own: these are Mesa's and NVIDIA's. */
static void take(const char *name, uint32_t value, gpurun_kernel_info *info)
{
    if (!strcmp(name, "VGPRs") || !strcmp(name, "Number of GPRs") ||
        !strcmp(name, "Register Count")) {
        info->registers = value;
    } else if (!strcmp(name, "Spilled VGPRs") || !strcmp(name, "Spill Count") ||
               !strcmp(name, "TMU Spills")) {
        info->spills = value;
        info->known |= GPURUN_KNOWS_SPILLS;
    } else if (!strcmp(name, "Scratch size") && info->subgroup_size) { /* of a whole subgroup */
        info->private_bytes = value / info->subgroup_size;
        info->known |= GPURUN_KNOWS_PRIVATE_BYTES;
    }
}

void statistics_read(const device_api *vk, VkDevice device, VkPipeline pipeline,
                     gpurun_kernel_info *info)
{
    const VkPipelineInfoKHR whole = {.sType = VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR,
                                     .pipeline = pipeline};
    VkPipelineExecutablePropertiesKHR first = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR};
    uint32_t count = 1;
    if (vk->GetPipelineExecutablePropertiesKHR(device, &whole, &count, &first) < 0 || !count)
        return;
    info->subgroup_size = first.subgroupSize;

    const VkPipelineExecutableInfoKHR executable = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, .pipeline = pipeline};
    VkPipelineExecutableStatisticKHR all[MAX_STATISTICS];
    for (count = 0; count < MAX_STATISTICS; count++)
        all[count] = (VkPipelineExecutableStatisticKHR){
            .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR};
    if (vk->GetPipelineExecutableStatisticsKHR(device, &executable, &count, all) < 0)
        return;
    for (uint32_t i = 0; i < count; i++)
        if (all[i].format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR)
            take(all[i].name, (uint32_t)all[i].value.u64, info);
}
