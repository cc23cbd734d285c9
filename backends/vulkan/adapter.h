/* A physical device, and all that can be known of it before it is opened. */
#ifndef GPURUN_VULKAN_ADAPTER_H
#define GPURUN_VULKAN_ADAPTER_H

#include "vulkan/api.h"

enum { MAX_FAMILIES = 16, NO_FAMILY = MAX_FAMILIES };

typedef struct adapter {
    const instance_api *instance;
    VkPhysicalDevice handle;
    VkExtensionProperties *extensions;
    uint32_t extension_count;
    uint32_t version; /* that may be used: the lesser of the device's and the instance's */
    uint32_t compute_units;
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t family_count;
    VkPhysicalDeviceMemoryProperties memory;
    VkPhysicalDeviceProperties properties;
    /* Each stays zeroed if the device doesn't have it. */
    VkPhysicalDeviceIDProperties id;
    VkPhysicalDeviceDriverProperties driver;
    VkPhysicalDeviceSubgroupProperties subgroup;
    VkPhysicalDeviceSubgroupSizeControlProperties subgroup_control;
    char pci[24];
    uint64_t memory_bytes; /* of the largest device-local heap */
    uint64_t max_buffer_bytes;
} adapter;

/* The devices that have Vulkan 1.1 and a compute queue, kept until the process ends. */
gpurun_status adapter_list(const adapter **adapters, uint32_t *count, gpurun_error *error);

bool adapter_has_extension(const adapter *gpu, const char *name);
bool adapter_is_software(const adapter *gpu);
/* Whether device memory is the host's. */
bool adapter_is_unified(const adapter *gpu);
/* The compute family with timestamps, and then without graphics, whose queues answer sooner; or
 * NO_FAMILY. */
uint32_t adapter_best_family(const adapter *gpu);

/* Every property but the features and the calls that wait. */
void adapter_describe(const adapter *gpu, const gpurun_properties *properties);

#endif
