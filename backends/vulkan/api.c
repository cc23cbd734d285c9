#include "vulkan/api.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define RESULT(name, status)                                                                       \
    {                                                                                              \
#name, name, status                                                                        \
    }

static const struct {
    const char *name;
    VkResult result;
    gpurun_status status;
} results[] = {
    RESULT(VK_NOT_READY, GPURUN_FAILED),
    RESULT(VK_TIMEOUT, GPURUN_TIMEOUT),
    RESULT(VK_ERROR_OUT_OF_HOST_MEMORY, GPURUN_OUT_OF_MEMORY),
    RESULT(VK_ERROR_OUT_OF_DEVICE_MEMORY, GPURUN_OUT_OF_MEMORY),
    RESULT(VK_ERROR_OUT_OF_POOL_MEMORY, GPURUN_OUT_OF_MEMORY),
    RESULT(VK_ERROR_TOO_MANY_OBJECTS, GPURUN_OUT_OF_MEMORY),
    RESULT(VK_ERROR_MEMORY_MAP_FAILED, GPURUN_OUT_OF_MEMORY),
    RESULT(VK_ERROR_DEVICE_LOST, GPURUN_DEVICE_LOST),
    RESULT(VK_ERROR_INITIALIZATION_FAILED, GPURUN_FAILED),
    RESULT(VK_ERROR_LAYER_NOT_PRESENT, GPURUN_UNAVAILABLE),
    RESULT(VK_ERROR_INCOMPATIBLE_DRIVER, GPURUN_UNAVAILABLE),
    RESULT(VK_ERROR_EXTENSION_NOT_PRESENT, GPURUN_UNSUPPORTED),
    RESULT(VK_ERROR_FEATURE_NOT_PRESENT, GPURUN_UNSUPPORTED),
    RESULT(VK_ERROR_UNKNOWN, GPURUN_FAILED),
};

gpurun_status api_failure(VkResult result, const char *call, gpurun_error *error)
{
    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (results[i].result == result)
            return plugin_fail(error, results[i].status, "%s: %s", call, results[i].name);
    return plugin_fail(error, GPURUN_FAILED, "%s: VkResult %d", call, (int)result);
}

gpurun_status api_no_device(gpurun_error *error)
{
    return plugin_fail(error, GPURUN_UNAVAILABLE,
                       "no Vulkan driver offers a device: install your GPU's driver, or "
                       "mesa-vulkan-drivers (AMD, Intel, and lavapipe on the CPU)");
}

bool api_lists(const VkExtensionProperties *extensions, uint32_t count, const char *name)
{
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(extensions[i].extensionName, name) == 0)
            return true;
    return false;
}

#define FIND(api, name) ((PFN_vk##name)(api)->GetInstanceProcAddr((api)->handle, "vk" #name))

static bool loader_offers(const instance_api *api, const char *name)
{
    PFN_vkEnumerateInstanceExtensionProperties list =
        FIND(api, EnumerateInstanceExtensionProperties);
    uint32_t count = 0;
    if (list(NULL, &count, NULL) != VK_SUCCESS)
        return false;
    VkExtensionProperties *extensions = calloc(count + 1, sizeof *extensions);
    bool found =
        extensions && list(NULL, &count, extensions) >= 0 && api_lists(extensions, count, name);
    free(extensions);
    return found;
}

static gpurun_status open_loader(instance_api *api, gpurun_error *error)
{
    void *library = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return plugin_fail(error, GPURUN_UNAVAILABLE,
                           "the Vulkan loader is missing: install libvulkan1 (%s)", dlerror());
    PFN_vkEnumerateInstanceVersion get_version = NULL;
    const plugin_symbol symbols[] = {{"vkGetInstanceProcAddr", &api->GetInstanceProcAddr},
                                     {"vkEnumerateInstanceVersion", &get_version}};
    if (plugin_bind(library, symbols, COUNT_OF(symbols)) ||
        get_version(&api->version) != VK_SUCCESS || api->version < VK_API_VERSION_1_1)
        return plugin_fail(error, GPURUN_UNAVAILABLE,
                           "libvulkan.so.1 is not a Vulkan 1.1 loader: install a newer libvulkan1");
    if (api->version > VK_API_VERSION_1_3)
        api->version = VK_API_VERSION_1_3;
    return GPURUN_OK;
}

static gpurun_status create_instance(instance_api *api, gpurun_error *error)
{
    /* Devices that are layered on another API are hidden unless asked for. */
    const char *portability = "VK_KHR_portability_enumeration";
    const bool portable = loader_offers(api, portability);
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .pApplicationName = "gpurun",
                                           .apiVersion = api->version};
    const VkInstanceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .flags = portable ? VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR : 0,
        .pApplicationInfo = &application,
        .enabledExtensionCount = portable,
        .ppEnabledExtensionNames = &portability};
    VkInstance handle;
    VkResult result = FIND(api, CreateInstance)(&info, NULL, &handle);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER || result == VK_ERROR_INITIALIZATION_FAILED)
        return api_no_device(error);
    if (result != VK_SUCCESS)
        return api_failure(result, "vkCreateInstance", error);
    api->handle = handle;
#define LOAD(name) api->name = FIND(api, name);
    INSTANCE_FUNCTIONS(LOAD)
#undef LOAD
    return GPURUN_OK;
}

gpurun_status api_instance(const instance_api **instance, gpurun_error *error)
{
    static instance_api api;
    *instance = &api;
    if (api.handle)
        return GPURUN_OK;
    gpurun_status status = open_loader(&api, error);
    return status ? status : create_instance(&api, error);
}

void api_load_device(const instance_api *instance, VkDevice device, device_api *api)
{
#define LOAD(name) api->name = (PFN_vk##name)instance->GetDeviceProcAddr(device, "vk" #name);
    DEVICE_FUNCTIONS(LOAD)
#undef LOAD
}
