#include "vulkan/device.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_STAGING_KIB = 1024, MIN_STAGING_KIB = 4, MAX_STAGING_KIB = 16384 };

typedef struct options {
    uint32_t family;
    uint32_t staging_kib;
    bool timeline;
    const char *build_options; /* or NULL */
} options;

/* NVIDIA signals a timeline semaphore a microsecond sooner than a fence. A software device gains
 * nothing by one, and older validation layers follow only fences. */
static options default_options(const adapter *gpu)
{
    return (options){.family = adapter_best_family(gpu),
                     .staging_kib = DEFAULT_STAGING_KIB,
                     .timeline = gpu->version >= VK_API_VERSION_1_2 && !adapter_is_software(gpu)};
}

static void describe_options(options chosen, const gpurun_properties *out)
{
    plugin_set(out, "wait.spin", "%s",
               chosen.timeline ? "vkGetSemaphoreCounterValue" : "vkGetFenceStatus");
    plugin_set(out, "wait.block", "%s", chosen.timeline ? "vkWaitSemaphores" : "vkWaitForFences");
    plugin_set_number(out, "queue_family", chosen.family);
    plugin_set_number(out, "staging_kib", chosen.staging_kib);
    if (chosen.build_options)
        plugin_set(out, "build_options", "%s", chosen.build_options);
}

gpurun_status vulkan_enumerate(const gpurun_device_list *list, gpurun_error *error)
{
    if (!list)
        return plugin_null_handle(error);
    const adapter *adapters;
    uint32_t count;
    gpurun_status status = adapter_list(&adapters, &count, error);
    for (uint32_t i = 0; i < count; i++) {
        const gpurun_properties *properties = list->add(list->context);
        feature_set features;
        features_query(&adapters[i], &features);
        adapter_describe(&adapters[i], properties);
        features_describe(&adapters[i], &features, properties);
        describe_options(default_options(&adapters[i]), properties);
    }
    return status;
}

static bool parse_number(const char *text, uint32_t least, uint32_t most, uint32_t *value)
{
    char *end;
    unsigned long long number = strtoull(text, &end, 10);
    *value = (uint32_t)number;
    return *text >= '0' && *text <= '9' && !*end && number >= least && number <= most;
}

static gpurun_status parse_option(const adapter *gpu, const gpurun_pair *option, options *chosen,
                                  gpurun_error *error)
{
    if (strcmp(option->name, "queue_family") == 0) {
        if (parse_number(option->value, 0, gpu->family_count - 1, &chosen->family) &&
            (gpu->families[chosen->family].queueFlags & VK_QUEUE_COMPUTE_BIT))
            return GPURUN_OK;
        return plugin_fail(error, GPURUN_INVALID,
                           "queue_family = %s: the device has no compute family of that number",
                           option->value);
    }
    if (strcmp(option->name, "staging_kib") == 0) {
        if (parse_number(option->value, MIN_STAGING_KIB, MAX_STAGING_KIB, &chosen->staging_kib))
            return GPURUN_OK;
        return plugin_fail(error, GPURUN_INVALID,
                           "staging_kib = %s: expected a whole number from %d to %d", option->value,
                           MIN_STAGING_KIB, MAX_STAGING_KIB);
    }
    if (strcmp(option->name, "build_options") == 0) {
        chosen->build_options = option->value;
        return GPURUN_OK;
    }
    if (strcmp(option->name, "signal") == 0) {
        chosen->timeline = strcasecmp(option->value, "semaphore") == 0;
        if (chosen->timeline ? gpu->version >= VK_API_VERSION_1_2
                             : strcasecmp(option->value, "fence") == 0)
            return GPURUN_OK;
        return plugin_fail(error, GPURUN_INVALID,
                           "signal = %s: expected fence or, with Vulkan 1.2, semaphore",
                           option->value);
    }
    return plugin_fail(
        error, GPURUN_INVALID,
        "unknown option '%s': vulkan has build_options, queue_family, signal and staging_kib",
        option->name);
}

static gpurun_status create_device(gpurun_device *device, options chosen, gpurun_error *error)
{
    const adapter *gpu = device->gpu;
    features_query(gpu, &device->features);
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = chosen.family,
                                           .queueCount = 1,
                                           .pQueuePriorities = &priority};
    const VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                     .pNext = &device->features.chain,
                                     .queueCreateInfoCount = 1,
                                     .pQueueCreateInfos = &queue,
                                     .enabledExtensionCount = device->features.extension_count,
                                     .ppEnabledExtensionNames = device->features.extensions};
    VkDevice handle;
    VkResult result = gpu->instance->CreateDevice(gpu->handle, &info, NULL, &handle);
    if (result != VK_SUCCESS)
        return api_failure(result, "vkCreateDevice", error);
    device->handle = handle;
    api_load_device(gpu->instance, handle, &device->vk);
    return queue_create(device, chosen.family, chosen.timeline, error);
}

gpurun_status vulkan_open(const gpurun_device_desc *desc, const gpurun_properties *changes,
                          gpurun_device **opened, gpurun_error *error)
{
    const adapter *adapters;
    uint32_t count;
    gpurun_status status = plugin_check_device(desc, error);
    if (!status)
        status = adapter_list(&adapters, &count, error);
    if (status)
        return status;
    if (desc->index >= count)
        return plugin_fail(error, GPURUN_INVALID, "there is no device %u, only %u in all",
                           desc->index, count);
    const adapter *gpu = &adapters[desc->index];
    options chosen = default_options(gpu);
    for (uint32_t i = 0; i < desc->option_count && !status; i++)
        status = parse_option(gpu, &desc->options[i], &chosen, error);
    if (status)
        return status;

    gpurun_device *device = calloc(1, sizeof *device);
    if (!device)
        return plugin_no_host_memory(error);
    device->gpu = gpu;
    device->staging.slot_bytes = (uint64_t)chosen.staging_kib * 1024;
    if (chosen.build_options)
        status = compiler_read_options(chosen.build_options, &device->build_options, error);
    if (!status)
        status = create_device(device, chosen, error);
    if (status) {
        vulkan_close(device);
        return status;
    }
    if (changes)
        describe_options(chosen, changes);
    *opened = device;
    return GPURUN_OK;
}

void vulkan_close(gpurun_device *device)
{
    if (device && device->handle) {
        device->vk.DeviceWaitIdle(device->handle);
        region_destroy(device);
        staging_destroy(device);
        descriptors_destroy_spares(device);
        queue_destroy(device);
        device->vk.DestroyDevice(device->handle, NULL);
    }
    free(device);
}
