/* Dispatches and copies on bare Vulkan 1.2, by the fastest calls known: a compute-only queue, the
 * driver's own entry points, and a timeline semaphore that is polled. */
#include "bare.h"

#include <vulkan/vulkan_core.h>

#include <sched.h>

#define CHECK(call) check(call, #call)
#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name

/* A compute shader of one thread that does nothing: words and opcode, then the operands. */
/* clang-format off */
static const uint32_t empty_shader[] = {
    0x07230203, 0x00010000, 0, 5, 0,
    2 << 16 | 17, 1,                   /* OpCapability Shader */
    3 << 16 | 14, 0, 1,                /* OpMemoryModel Logical GLSL450 */
    5 << 16 | 15, 5, 3, 0x6e69616d, 0, /* OpEntryPoint GLCompute %3 "main" */
    6 << 16 | 16, 3, 17, 1, 1, 1,      /* OpExecutionMode %3 LocalSize 1 1 1 */
    2 << 16 | 19, 1,                   /* %1 = OpTypeVoid */
    3 << 16 | 33, 2, 1,                /* %2 = OpTypeFunction %1 */
    5 << 16 | 54, 1, 3, 0, 2,          /* %3 = OpFunction %1 None %2 */
    2 << 16 | 248, 4,                  /* %4 = OpLabel */
    1 << 16 | 253,                     /* OpReturn */
    1 << 16 | 56,                      /* OpFunctionEnd */
};
/* clang-format on */

#define TIMED_FUNCTIONS(X)                                                                         \
    X(BeginCommandBuffer)                                                                          \
    X(CmdBindPipeline)                                                                             \
    X(CmdCopyBuffer)                                                                               \
    X(CmdDispatch)                                                                                 \
    X(CmdPipelineBarrier)                                                                          \
    X(EndCommandBuffer)                                                                            \
    X(GetSemaphoreCounterValue)                                                                    \
    X(QueueSubmit)                                                                                 \
    X(WaitSemaphores)

#define DECLARE(name) PFN_vk##name name;
#define LOAD(name) vk.name = (PFN_vk##name)vkGetDeviceProcAddr(device, "vk" #name);

static struct {
    TIMED_FUNCTIONS(DECLARE)
} vk;

typedef struct buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
} buffer;

static VkInstance instance;
static VkPhysicalDevice gpu;
static VkPhysicalDeviceProperties properties;
static VkDevice device;
static VkQueue queue;
static VkSemaphore timeline;
static uint64_t submissions;
static VkCommandPool pool;
static VkCommandBuffer commands;
static VkPipelineLayout layout;
static VkPipeline pipeline;
static buffer on_host, on_device;

static void check(VkResult result, const char *call)
{
    if (result < 0)
        bare_fail("%s: VkResult %d", call, (int)result);
}

static void choose_gpu(int index)
{
    VkPhysicalDevice all[64];
    uint32_t count = 64;
    CHECK(vkEnumeratePhysicalDevices(instance, &count, all));
    for (uint32_t i = 0; index < 0 && i < count; i++) {
        vkGetPhysicalDeviceProperties(all[i], &properties);
        if (properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU)
            index = (int)i;
    }
    const uint32_t chosen = index < 0 ? 0 : (uint32_t)index;
    if (chosen >= count)
        bare_fail("there is no Vulkan device %u", chosen);
    gpu = all[chosen];
    vkGetPhysicalDeviceProperties(gpu, &properties);
    if (properties.apiVersion < VK_API_VERSION_1_2)
        bare_fail("%s lacks Vulkan 1.2", properties.deviceName);
}

static uint32_t choose_family(void)
{
    VkQueueFamilyProperties families[16];
    uint32_t count = 16;
    vkGetPhysicalDeviceQueueFamilyProperties(gpu, &count, families);
    const VkQueueFlags masks[] = {VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT,
                                  VK_QUEUE_COMPUTE_BIT};
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t i = 0; i < count; i++)
            if ((families[i].queueFlags & masks[pass]) == VK_QUEUE_COMPUTE_BIT)
                return i;
    bare_fail("%s has no compute queue", properties.deviceName);
}

static void create_device(uint32_t family)
{
    const VkPhysicalDeviceVulkan12Features features = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES),
                                                       .timelineSemaphore = VK_TRUE};
    const VkDeviceQueueCreateInfo queues = {TYPE(DEVICE_QUEUE_CREATE_INFO),
                                            .queueFamilyIndex = family, .queueCount = 1,
                                            .pQueuePriorities = &(float){1}};
    const VkDeviceCreateInfo info = {TYPE(DEVICE_CREATE_INFO), .pNext = &features,
                                     .queueCreateInfoCount = 1, .pQueueCreateInfos = &queues};
    CHECK(vkCreateDevice(gpu, &info, NULL, &device));
    TIMED_FUNCTIONS(LOAD)
    vkGetDeviceQueue(device, family, 0, &queue);

    const VkSemaphoreTypeCreateInfo type = {TYPE(SEMAPHORE_TYPE_CREATE_INFO),
                                            .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo semaphore = {TYPE(SEMAPHORE_CREATE_INFO), .pNext = &type};
    CHECK(vkCreateSemaphore(device, &semaphore, NULL, &timeline));
    const VkCommandPoolCreateInfo pool_info = {
        TYPE(COMMAND_POOL_CREATE_INFO), .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
        .queueFamilyIndex = family};
    CHECK(vkCreateCommandPool(device, &pool_info, NULL, &pool));
    const VkCommandBufferAllocateInfo one = {TYPE(COMMAND_BUFFER_ALLOCATE_INFO),
                                             .commandPool = pool, .commandBufferCount = 1};
    CHECK(vkAllocateCommandBuffers(device, &one, &commands));
}

static void create_pipeline(void)
{
    const VkShaderModuleCreateInfo code = {TYPE(SHADER_MODULE_CREATE_INFO),
                                           .codeSize = sizeof empty_shader, .pCode = empty_shader};
    VkShaderModule module;
    CHECK(vkCreateShaderModule(device, &code, NULL, &module));
    const VkPipelineLayoutCreateInfo nothing = {TYPE(PIPELINE_LAYOUT_CREATE_INFO)};
    CHECK(vkCreatePipelineLayout(device, &nothing, NULL, &layout));
    const VkComputePipelineCreateInfo info = {TYPE(COMPUTE_PIPELINE_CREATE_INFO), .layout = layout,
                                              .stage = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO),
                                                        .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                        .module = module, .pName = "main"}};
    CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkDestroyShaderModule(device, module, NULL);
}

static const char *open_device(int index)
{
    const VkApplicationInfo application = {TYPE(APPLICATION_INFO),
                                           .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo info = {TYPE(INSTANCE_CREATE_INFO),
                                       .pApplicationInfo = &application};
    CHECK(vkCreateInstance(&info, NULL, &instance));
    choose_gpu(index);
    create_device(choose_family());
    create_pipeline();
    return properties.deviceName;
}

static buffer create_buffer(size_t bytes, VkMemoryPropertyFlags flags)
{
    buffer made;
    const VkBufferCreateInfo info = {TYPE(BUFFER_CREATE_INFO), .size = bytes,
                                     .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                              VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    CHECK(vkCreateBuffer(device, &info, NULL, &made.handle));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, made.handle, &needs);
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(gpu, &memory);
    for (uint32_t i = 0; i < memory.memoryTypeCount; i++) {
        if (!(needs.memoryTypeBits >> i & 1) ||
            (memory.memoryTypes[i].propertyFlags & flags) != flags)
            continue;
        const VkMemoryAllocateInfo allocation = {
            TYPE(MEMORY_ALLOCATE_INFO), .allocationSize = needs.size, .memoryTypeIndex = i};
        CHECK(vkAllocateMemory(device, &allocation, NULL, &made.memory));
        CHECK(vkBindBufferMemory(device, made.handle, made.memory, 0));
        return made;
    }
    bare_fail("no memory type has the flags 0x%x", flags);
}

static void record_dispatches(const bare_case *c)
{
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    const VkMemoryBarrier barrier = {
        TYPE(MEMORY_BARRIER), .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    for (size_t i = 0; i < c->batch; i++) {
        if (i > 0 && !c->independent)
            vk.CmdPipelineBarrier(commands, stage, stage, 0, 1, &barrier, 0, NULL, 0, NULL);
        vk.CmdDispatch(commands, 1, 1, 1);
    }
}

static void record(const bare_case *c)
{
    const VkCommandBufferBeginInfo begin = {
        TYPE(COMMAND_BUFFER_BEGIN_INFO),
        .flags = c->replay ? 0 : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    const VkBufferCopy all = {.size = c->bytes};
    const VkMemoryBarrier to_host = {TYPE(MEMORY_BARRIER),
                                     .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                     .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    CHECK(vk.BeginCommandBuffer(commands, &begin));
    if (c->work == BARE_DISPATCH) {
        record_dispatches(c);
    } else if (c->work == BARE_UPLOAD) {
        vk.CmdCopyBuffer(commands, on_host.handle, on_device.handle, 1, &all);
    } else {
        vk.CmdCopyBuffer(commands, on_device.handle, on_host.handle, 1, &all);
        vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                              0, 1, &to_host, 0, NULL, 0, NULL);
    }
    CHECK(vk.EndCommandBuffer(commands));
}

static void run(const bare_case *c)
{
    if (!c->replay)
        record(c);
    submissions++;
    const VkTimelineSemaphoreSubmitInfo value = {TYPE(TIMELINE_SEMAPHORE_SUBMIT_INFO),
                                                 .signalSemaphoreValueCount = 1,
                                                 .pSignalSemaphoreValues = &submissions};
    const VkSubmitInfo submit = {TYPE(SUBMIT_INFO),         .pNext = &value,
                                 .commandBufferCount = 1,   .pCommandBuffers = &commands,
                                 .signalSemaphoreCount = 1, .pSignalSemaphores = &timeline};
    CHECK(vk.QueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
    if (c->block) {
        const VkSemaphoreWaitInfo wait = {TYPE(SEMAPHORE_WAIT_INFO), .semaphoreCount = 1,
                                          .pSemaphores = &timeline, .pValues = &submissions};
        CHECK(vk.WaitSemaphores(device, &wait, UINT64_MAX));
        return;
    }
    for (uint64_t reached = 0; reached < submissions;) {
        if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU)
            sched_yield(); /* it needs the cores */
        CHECK(vk.GetSemaphoreCounterValue(device, timeline, &reached));
    }
}

static bool prepare(const bare_case *c)
{
    if (c->work == BARE_ARITHMETIC)
        return false;
    if (c->work != BARE_DISPATCH) {
        on_device = create_buffer(c->bytes, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
        on_host = create_buffer(c->bytes, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT |
                                              VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
        void *mapped;
        CHECK(vkMapMemory(device, on_host.memory, 0, VK_WHOLE_SIZE, 0, &mapped));
        bare_fill(mapped, c->bytes);
        run(&(bare_case){.work = BARE_UPLOAD, .bytes = c->bytes});
    }
    if (c->replay)
        record(c);
    return true;
}

static void release(const bare_case *c)
{
    const buffer both[] = {on_host, on_device};
    for (int i = 0; i < 2 && c->work != BARE_DISPATCH; i++) {
        vkDestroyBuffer(device, both[i].handle, NULL);
        vkFreeMemory(device, both[i].memory, NULL);
    }
}

/* The instance stays, and with it the driver, whose own memory would else look leaked. */
static void close_device(void)
{
    CHECK(vkDeviceWaitIdle(device));
    vkDestroyPipeline(device, pipeline, NULL);
    vkDestroyPipelineLayout(device, layout, NULL);
    vkDestroyCommandPool(device, pool, NULL);
    vkDestroySemaphore(device, timeline, NULL);
    vkDestroyDevice(device, NULL);
}

int main(int argc, char **argv)
{
    const bare_api api = {"vulkan", open_device, prepare, run, release, close_device};
    return bare_main(&api, argc, argv);
}
