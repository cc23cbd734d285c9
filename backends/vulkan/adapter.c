#include "vulkan/adapter.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_ADAPTERS = 64, VENDOR_NVIDIA = 0x10de, LAVAPIPE_LOOP_LIMIT = 65535 };

bool adapter_has_extension(const adapter *gpu, const char *name)
{
    return api_lists(gpu->extensions, gpu->extension_count, name);
}

bool adapter_is_software(const adapter *gpu)
{
    return gpu->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
}

static bool is_integrated(const adapter *gpu)
{
    return gpu->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
}

bool adapter_is_unified(const adapter *gpu)
{
    return adapter_is_software(gpu) || is_integrated(gpu);
}

uint32_t adapter_best_family(const adapter *gpu)
{
    uint32_t best = NO_FAMILY;
    int best_rank = 0;
    for (uint32_t i = 0; i < gpu->family_count; i++) {
        const VkQueueFamilyProperties *family = &gpu->families[i];
        const int rank = 1 + 2 * (family->timestampValidBits > 0) +
                         !(family->queueFlags & VK_QUEUE_GRAPHICS_BIT);
        if ((family->queueFlags & VK_QUEUE_COMPUTE_BIT) && rank > best_rank) {
            best = i;
            best_rank = rank;
        }
    }
    return best;
}

/* ---- Asking the driver ---- */

/* Fills one zeroed struct of properties, if the device has it by version or by extension. */
#define QUERY(gpu, out, type, since, extension)                                                    \
    query(gpu, out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type, since, extension)

static bool query(const adapter *gpu, void *out, VkStructureType type, uint32_t since,
                  const char *extension)
{
    if (gpu->version < since && !adapter_has_extension(gpu, extension))
        return false;
    *(VkStructureType *)out = type;
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = out};
    gpu->instance->GetPhysicalDeviceProperties2(gpu->handle, &all);
    return true;
}

static void query_hardware(adapter *gpu)
{
    VkPhysicalDevicePCIBusInfoPropertiesEXT pci = {0};
    if (QUERY(gpu, &pci, PCI_BUS_INFO_PROPERTIES_EXT, UINT32_MAX, "VK_EXT_pci_bus_info"))
        snprintf(gpu->pci, sizeof gpu->pci, "%04x:%02x:%02x.%x", pci.pciDomain, pci.pciBus & 0xff,
                 pci.pciDevice & 0xff, pci.pciFunction & 0xf);
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = {0};
    if (QUERY(gpu, &nvidia, SHADER_SM_BUILTINS_PROPERTIES_NV, UINT32_MAX,
              "VK_NV_shader_sm_builtins"))
        gpu->compute_units = nvidia.shaderSMCount;
    VkPhysicalDeviceShaderCoreProperties2AMD amd = {0};
    if (QUERY(gpu, &amd, SHADER_CORE_PROPERTIES_2_AMD, UINT32_MAX,
              "VK_AMD_shader_core_properties2"))
        gpu->compute_units = amd.activeComputeUnitCount;
}

/* A buffer must fit three limits: its heap, one allocation and one buffer. */
static void query_memory(adapter *gpu)
{
    gpu->instance->GetPhysicalDeviceMemoryProperties(gpu->handle, &gpu->memory);
    for (uint32_t i = 0; i < gpu->memory.memoryHeapCount; i++) {
        const VkMemoryHeap *heap = &gpu->memory.memoryHeaps[i];
        if ((heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) && heap->size > gpu->memory_bytes)
            gpu->memory_bytes = heap->size;
    }
    VkPhysicalDeviceMaintenance3Properties allocation = {0};
    VkPhysicalDeviceMaintenance4Properties buffer = {0};
    QUERY(gpu, &allocation, MAINTENANCE_3_PROPERTIES, VK_API_VERSION_1_1, "");
    QUERY(gpu, &buffer, MAINTENANCE_4_PROPERTIES, VK_API_VERSION_1_3, "VK_KHR_maintenance4");
    const uint64_t limits[] = {allocation.maxMemoryAllocationSize, buffer.maxBufferSize};
    gpu->max_buffer_bytes = gpu->memory_bytes;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (limits[i] && limits[i] < gpu->max_buffer_bytes)
            gpu->max_buffer_bytes = limits[i];
}

static bool query_extensions(adapter *gpu)
{
    PFN_vkEnumerateDeviceExtensionProperties list =
        gpu->instance->EnumerateDeviceExtensionProperties;
    if (list(gpu->handle, NULL, &gpu->extension_count, NULL) != VK_SUCCESS)
        return false;
    gpu->extensions = calloc(gpu->extension_count + 1, sizeof *gpu->extensions);
    if (gpu->extensions && list(gpu->handle, NULL, &gpu->extension_count, gpu->extensions) >= 0)
        return true;
    free(gpu->extensions);
    return false;
}

/* False if the device is of no use to us. */
static bool query_adapter(const instance_api *instance, VkPhysicalDevice handle, adapter *gpu)
{
    *gpu = (adapter){.instance = instance, .handle = handle, .family_count = MAX_FAMILIES};
    instance->GetPhysicalDeviceProperties(handle, &gpu->properties);
    instance->GetPhysicalDeviceQueueFamilyProperties(handle, &gpu->family_count, gpu->families);
    const uint32_t version = gpu->properties.apiVersion;
    gpu->version = version < instance->version ? version : instance->version;
    if (version < VK_API_VERSION_1_1 || adapter_best_family(gpu) == NO_FAMILY ||
        !query_extensions(gpu))
        return false;
    QUERY(gpu, &gpu->id, ID_PROPERTIES, VK_API_VERSION_1_1, "");
    QUERY(gpu, &gpu->subgroup, SUBGROUP_PROPERTIES, VK_API_VERSION_1_1, "");
    QUERY(gpu, &gpu->driver, DRIVER_PROPERTIES, VK_API_VERSION_1_2, "VK_KHR_driver_properties");
    QUERY(gpu, &gpu->subgroup_control, SUBGROUP_SIZE_CONTROL_PROPERTIES, VK_API_VERSION_1_3,
          "VK_EXT_subgroup_size_control");
    query_hardware(gpu);
    query_memory(gpu);
    return true;
}

static gpurun_status find_adapters(adapter *found, uint32_t *count, gpurun_error *error)
{
    const instance_api *instance;
    gpurun_status status = api_instance(&instance, error);
    if (status)
        return status;
    VkPhysicalDevice handles[MAX_ADAPTERS];
    uint32_t offered = MAX_ADAPTERS;
    VkResult result = instance->EnumeratePhysicalDevices(instance->handle, &offered, handles);
    if (result == VK_ERROR_INITIALIZATION_FAILED || offered == 0)
        return api_no_device(error);
    if (result < 0)
        return api_failure(result, "vkEnumeratePhysicalDevices", error);
    for (uint32_t i = 0; i < offered; i++)
        *count += query_adapter(instance, handles[i], &found[*count]);
    if (*count == 0)
        return plugin_fail(error, GPURUN_UNAVAILABLE,
                           "no device has Vulkan 1.1 and a compute queue: update the driver");
    return GPURUN_OK;
}

gpurun_status adapter_list(const adapter **adapters, uint32_t *count, gpurun_error *error)
{
    static adapter found[MAX_ADAPTERS];
    static uint32_t found_count;
    gpurun_status status = found_count ? GPURUN_OK : find_adapters(found, &found_count, error);
    *adapters = found;
    *count = found_count;
    return status;
}

/* ---- Telling the host ---- */

static void describe_identity(const adapter *gpu, const gpurun_properties *out)
{
    const VkPhysicalDeviceProperties *device = &gpu->properties;
    plugin_set(out, "name", "%s", device->deviceName);
    plugin_set(out, "kind", "%s", adapter_is_software(gpu) ? "software" : "gpu");
    if (gpu->driver.driverName[0])
        plugin_set(out, "driver", "%s %s", gpu->driver.driverName, gpu->driver.driverInfo);
    else
        plugin_set(out, "driver", "0x%x", device->driverVersion);
    plugin_set(out, "api_version", "%u.%u.%u", VK_API_VERSION_MAJOR(device->apiVersion),
               VK_API_VERSION_MINOR(device->apiVersion), VK_API_VERSION_PATCH(device->apiVersion));
    plugin_set_number(out, "integrated", is_integrated(gpu));
    plugin_set(out, "vendor_id", "0x%04x", device->vendorID);
    plugin_set(out, "device_id", "0x%04x", device->deviceID);
    if (gpu->pci[0])
        plugin_set(out, "pci", "%s", gpu->pci);
    /* lavapipe's is its version string, the same on every machine. */
    if (!adapter_is_software(gpu))
        plugin_set_uuid(out, gpu->id.deviceUUID);
    plugin_set(out, "cache_variables", "%s",
               device->vendorID == VENDOR_NVIDIA
                   ? "__GL_SHADER_DISK_CACHE_PATH MESA_SHADER_CACHE_DIR"
                   : "MESA_SHADER_CACHE_DIR AMD_VK_PIPELINE_CACHE_PATH");
    plugin_set_number(out, "caches_kernels", 1);
}

static void describe_limits(const adapter *gpu, const gpurun_properties *out)
{
    const VkPhysicalDeviceLimits *limits = &gpu->properties.limits;
    const struct {
        const char *key;
        uint64_t value;
    } numbers[] = {
        {"memory_bytes", gpu->memory_bytes},
        {"subgroup_size", gpu->subgroup.subgroupSize},
        {"max_buffer_bytes", gpu->max_buffer_bytes},
        {"max_binding_bytes", limits->maxStorageBufferRange},
        {"binding_alignment", limits->minStorageBufferOffsetAlignment},
        {"max_group_threads", limits->maxComputeWorkGroupInvocations},
        {"max_group_x", limits->maxComputeWorkGroupSize[0]},
        {"max_group_y", limits->maxComputeWorkGroupSize[1]},
        {"max_group_z", limits->maxComputeWorkGroupSize[2]},
        {"max_groups_x", limits->maxComputeWorkGroupCount[0]},
        {"max_groups_y", limits->maxComputeWorkGroupCount[1]},
        {"max_groups_z", limits->maxComputeWorkGroupCount[2]},
        {"max_shared_bytes", limits->maxComputeSharedMemorySize},
        {"max_dynamic_shared_bytes", 0},
        {"max_value_bytes", limits->maxPushConstantsSize},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        plugin_set_number(out, numbers[i].key, numbers[i].value);
    if (gpu->compute_units)
        plugin_set_number(out, "compute_units", gpu->compute_units);
    if (gpu->driver.driverID == VK_DRIVER_ID_MESA_LLVMPIPE)
        plugin_set_number(out, "max_loop_iterations", LAVAPIPE_LOOP_LIMIT);
}

void adapter_describe(const adapter *gpu, const gpurun_properties *properties)
{
    describe_identity(gpu, properties);
    describe_limits(gpu, properties);
    plugin_set(properties, "formats", "spirv portable glsl");
    plugin_set(properties, "modes", "direct replay");
    plugin_set(properties, "memories", "device pinned shared");
    plugin_set_number(properties, "unified_memory", adapter_is_unified(gpu));
    plugin_set_number(properties, "stages_pageable", 1);
    /* A copy is a shader's work, whose reads of host memory stay cached until the next submission.
     */
    plugin_set_number(properties, "caches_uploads", !adapter_is_unified(gpu));
    if (gpu->families[adapter_best_family(gpu)].timestampValidBits) {
        plugin_set(properties, "timer_sources", "marker");
        plugin_set(properties, "timer_resolution_ns", "%g",
                   (double)gpu->properties.limits.timestampPeriod);
    }
}
