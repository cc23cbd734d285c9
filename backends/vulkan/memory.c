#include "vulkan/memory.h"

#include "vulkan/device.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
    COHERENT = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
};

/* Higher is better; 0 won't do. */
static int rank_type(const adapter *gpu, VkMemoryPropertyFlags flags, uint32_t kind)
{
    if (flags & ~(VkMemoryPropertyFlags)(LOCAL | VISIBLE | COHERENT | CACHED))
        return 0; /* protected, lazy, or uncached on the device */
    if (kind == GPURUN_MEMORY_DEVICE)
        return flags & LOCAL ? 1 + !(flags & VISIBLE) : 0;
    if (!(flags & VISIBLE) || (kind != MEMORY_STAGING && !(flags & COHERENT)))
        return 0;
    /* The host reads uncached memory a hundred times slower. On a discrete GPU, mapped memory
     * that is device-local lies across the bus. */
    const bool on_the_host = adapter_is_unified(gpu) == !!(flags & LOCAL);
    return 1 + 4 * !!(flags & CACHED) + 2 * on_the_host + !!(flags & COHERENT);
}

int memory_choose_type(const adapter *gpu, uint32_t allowed, uint32_t kind)
{
    int best = -1;
    int best_rank = 0;
    uint64_t best_heap = 0;
    for (uint32_t i = 0; i < gpu->memory.memoryTypeCount; i++) {
        const VkMemoryType *type = &gpu->memory.memoryTypes[i];
        const int rank = allowed >> i & 1 ? rank_type(gpu, type->propertyFlags, kind) : 0;
        const uint64_t heap = gpu->memory.memoryHeaps[type->heapIndex].size;
        if (rank > best_rank || (rank && rank == best_rank && heap > best_heap)) {
            best = (int)i;
            best_rank = rank;
            best_heap = heap;
        }
    }
    return best;
}

static gpurun_status too_large(uint64_t bytes, const char *what, uint64_t limit,
                               gpurun_error *error)
{
    return plugin_fail(error, GPURUN_OUT_OF_MEMORY,
                       "%" PRIu64 " bytes were asked for, and %s holds at most %" PRIu64, bytes,
                       what, limit);
}

static gpurun_status back_buffer(gpurun_device *device, gpurun_buffer *buffer, uint32_t kind,
                                 gpurun_error *error)
{
    VkMemoryRequirements needs;
    device->vk.GetBufferMemoryRequirements(device->handle, buffer->handle, &needs);
    const int index = memory_choose_type(device->gpu, needs.memoryTypeBits, kind);
    if (index < 0)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "the device has no such type of memory");
    const VkMemoryType *type = &device->gpu->memory.memoryTypes[index];
    const uint64_t heap_bytes = device->gpu->memory.memoryHeaps[type->heapIndex].size;
    if (needs.size > heap_bytes)
        return too_large(needs.size, "the heap", heap_bytes, error);
    buffer->coherent = type->propertyFlags & COHERENT;

    const VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                       .allocationSize = needs.size,
                                       .memoryTypeIndex = (uint32_t)index};
    VkDeviceMemory memory;
    gpurun_status status = DEVICE_CALL(device, error, AllocateMemory, &info, NULL, &memory);
    if (status)
        return status;
    buffer->memory = memory;
    status = DEVICE_CALL(device, error, BindBufferMemory, buffer->handle, memory, 0);
    if (status || kind == GPURUN_MEMORY_DEVICE)
        return status;
    void *host = NULL;
    status = DEVICE_CALL(device, error, MapMemory, memory, 0, VK_WHOLE_SIZE, 0, &host);
    buffer->host = host;
    return status;
}

gpurun_status memory_create(gpurun_device *device, uint64_t bytes, uint32_t kind,
                            gpurun_buffer **created, gpurun_error *error)
{
    /* Drivers need not enforce their limits, and lavapipe doesn't. */
    const uint32_t max_allocations = device->gpu->properties.limits.maxMemoryAllocationCount;
    if (bytes > device->gpu->max_buffer_bytes)
        return too_large(bytes, "a buffer", device->gpu->max_buffer_bytes, error);
    if (device->allocation_count >= max_allocations)
        return plugin_fail(error, GPURUN_OUT_OF_MEMORY,
                           "the device allows at most %u allocations at once", max_allocations);
    gpurun_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return plugin_no_host_memory(error);
    device->allocation_count++;

    const bool for_kernels = kind == GPURUN_MEMORY_DEVICE || kind == GPURUN_MEMORY_SHARED;
    const VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = bytes,
        .usage =
            VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
            (for_kernels ? VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
                         : 0),
    };
    VkBuffer handle;
    gpurun_status status = DEVICE_CALL(device, error, CreateBuffer, &info, NULL, &handle);
    if (!status) {
        buffer->handle = handle;
        status = back_buffer(device, buffer, kind, error);
    }
    if (status)
        vulkan_free(device, buffer);
    else
        *created = buffer;
    return status;
}

gpurun_status vulkan_alloc(gpurun_device *device, const gpurun_buffer_desc *desc,
                           gpurun_buffer **buffer, void **host, gpurun_error *error)
{
    gpurun_status status = device ? plugin_check_buffer(desc, error) : plugin_null_handle(error);
    if (status)
        return status;
    if (desc->bytes == 0)
        return plugin_fail(error, GPURUN_INVALID, "a buffer can't be empty");
    status = memory_create(device, desc->bytes, desc->memory, buffer, error);
    if (!status && host)
        *host = (*buffer)->host;
    return status;
}

void vulkan_free(gpurun_device *device, gpurun_buffer *buffer)
{
    if (!device || !buffer)
        return;
    device->vk.DestroyBuffer(device->handle, buffer->handle, NULL);
    device->vk.FreeMemory(device->handle, buffer->memory, NULL);
    device->allocation_count--;
    free(buffer);
}
