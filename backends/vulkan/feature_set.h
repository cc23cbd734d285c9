/* The optional features that kernels can use. All that the device has are enabled, since users'
 * kernels may want any of them; robust buffer access, which costs speed, is not. */
#ifndef GPURUN_VULKAN_FEATURE_SET_H
#define GPURUN_VULKAN_FEATURE_SET_H

#include "vulkan/adapter.h"

enum { MAX_FEATURE_BLOCKS = 20 };

/* The layout of every VkPhysicalDevice...Features struct, so that one table covers them all, and
 * those that the headers are too old for. */
typedef struct feature_block {
    VkStructureType type;
    void *next;
    VkBool32 flags[12];
} feature_block;

/* Points into itself, so it can't be copied. */
typedef struct feature_set {
    VkPhysicalDeviceFeatures2 chain; /* for VkDeviceCreateInfo, like `extensions` */
    feature_block blocks[MAX_FEATURE_BLOCKS];
    const char *extensions[MAX_FEATURE_BLOCKS + 1];
    uint32_t extension_count;
} feature_set;

void features_query(const adapter *gpu, feature_set *features);
/* Sets the `features` property. */
void features_describe(const adapter *gpu, const feature_set *features,
                       const gpurun_properties *properties);
/* The Vulkan feature that a SPIR-V capability needs, if the device lacks it; else NULL. */
const char *features_missing(const feature_set *features, uint32_t capability);
/* Whether a pipeline can demand full subgroups of that width. */
bool features_control_subgroups(const adapter *gpu, const feature_set *features, uint32_t width);
bool features_have_statistics(const feature_set *features);
/* Whether the pipelines that run are made to keep them. */
bool features_keep_statistics(const adapter *gpu, const feature_set *features);
bool features_sum_subgroups(const adapter *gpu);

#endif
