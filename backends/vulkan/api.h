/* The Vulkan loader, opened by dlopen, and the process's one instance. */
#ifndef GPURUN_VULKAN_API_H
#define GPURUN_VULKAN_API_H

#include "common/plugin.h"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#define INSTANCE_FUNCTIONS(X)                                                                      \
    X(CreateDevice)                                                                                \
    X(EnumerateDeviceExtensionProperties)                                                          \
    X(EnumeratePhysicalDevices)                                                                    \
    X(GetDeviceProcAddr)                                                                           \
    X(GetPhysicalDeviceFeatures2)                                                                  \
    X(GetPhysicalDeviceMemoryProperties)                                                           \
    X(GetPhysicalDeviceProperties)                                                                 \
    X(GetPhysicalDeviceProperties2)                                                                \
    X(GetPhysicalDeviceQueueFamilyProperties)

#define DEVICE_FUNCTIONS(X)                                                                        \
    X(AllocateCommandBuffers)                                                                      \
    X(AllocateDescriptorSets)                                                                      \
    X(AllocateMemory)                                                                              \
    X(BeginCommandBuffer)                                                                          \
    X(BindBufferMemory)                                                                            \
    X(CmdBindDescriptorSets)                                                                       \
    X(CmdBindPipeline)                                                                             \
    X(CmdCopyBuffer)                                                                               \
    X(CmdDispatch)                                                                                 \
    X(CmdFillBuffer)                                                                               \
    X(CmdPipelineBarrier)                                                                          \
    X(CmdPushConstants)                                                                            \
    X(CmdResetQueryPool)                                                                           \
    X(CmdWriteTimestamp)                                                                           \
    X(CreateBuffer)                                                                                \
    X(CreateCommandPool)                                                                           \
    X(CreateComputePipelines)                                                                      \
    X(CreateDescriptorPool)                                                                        \
    X(CreateDescriptorSetLayout)                                                                   \
    X(CreateFence)                                                                                 \
    X(CreatePipelineLayout)                                                                        \
    X(CreateQueryPool)                                                                             \
    X(CreateSemaphore)                                                                             \
    X(CreateShaderModule)                                                                          \
    X(DestroyBuffer)                                                                               \
    X(DestroyCommandPool)                                                                          \
    X(DestroyDescriptorPool)                                                                       \
    X(DestroyDescriptorSetLayout)                                                                  \
    X(DestroyDevice)                                                                               \
    X(DestroyFence)                                                                                \
    X(DestroyPipeline)                                                                             \
    X(DestroyPipelineLayout)                                                                       \
    X(DestroyQueryPool)                                                                            \
    X(DestroySemaphore)                                                                            \
    X(DestroyShaderModule)                                                                         \
    X(DeviceWaitIdle)                                                                              \
    X(EndCommandBuffer)                                                                            \
    X(FlushMappedMemoryRanges)                                                                     \
    X(FreeCommandBuffers)                                                                          \
    X(FreeMemory)                                                                                  \
    X(GetBufferMemoryRequirements)                                                                 \
    X(GetDeviceQueue)                                                                              \
    X(GetFenceStatus)                                                                              \
    X(GetPipelineExecutablePropertiesKHR)                                                          \
    X(GetPipelineExecutableStatisticsKHR)                                                          \
    X(GetQueryPoolResults)                                                                         \
    X(GetSemaphoreCounterValue)                                                                    \
    X(InvalidateMappedMemoryRanges)                                                                \
    X(MapMemory)                                                                                   \
    X(QueueSubmit)                                                                                 \
    X(ResetDescriptorPool)                                                                         \
    X(ResetFences)                                                                                 \
    X(UpdateDescriptorSets)                                                                        \
    X(WaitForFences)                                                                               \
    X(WaitSemaphores)

#define DECLARE_FUNCTION(name) PFN_vk##name name;

typedef struct instance_api {
    VkInstance handle;
    uint32_t version; /* the newest that both the loader and this plugin know */
    PFN_vkGetInstanceProcAddr GetInstanceProcAddr;
    INSTANCE_FUNCTIONS(DECLARE_FUNCTION)
} instance_api;

/* The driver's own entry points, which spare each call the loader's trampoline. The two that
 * wait for a semaphore are NULL before Vulkan 1.2, and an extension's without it. */
typedef struct device_api {
    DEVICE_FUNCTIONS(DECLARE_FUNCTION)
} device_api;

/* The instance is made on first use and never destroyed: that would unload the drivers. */
gpurun_status api_instance(const instance_api **instance, gpurun_error *error);
void api_load_device(const instance_api *instance, VkDevice device, device_api *api);

bool api_lists(const VkExtensionProperties *extensions, uint32_t count, const char *name);
gpurun_status api_no_device(gpurun_error *error);
/* Names the call and its result. Never GPURUN_OK. */
gpurun_status api_failure(VkResult result, const char *call, gpurun_error *error);

static inline gpurun_status api_check(VkResult result, const char *call, gpurun_error *error)
{
    return result == VK_SUCCESS ? GPURUN_OK : api_failure(result, call, error);
}

/* Calls vkNAME on a gpurun_device and yields a status. */
#define DEVICE_CALL(device, error, name, ...)                                                      \
    api_check((device)->vk.name((device)->handle, __VA_ARGS__), "vk" #name, error)

#endif
