#include "vulkan/staging.h"

#include "vulkan/device.h"
#include "vulkan/memory.h"

#include <string.h>

gpurun_status staging_assign(gpurun_device *device, segment *work, gpurun_error *error)
{
    staging_ring *ring = &device->staging;
    work->slot = ring->next_slot++ % STAGING_SLOTS;
    if (ring->buffer)
        return GPURUN_OK;
    return memory_create(device, STAGING_SLOTS * ring->slot_bytes, MEMORY_STAGING, &ring->buffer,
                         error);
}

void staging_destroy(gpurun_device *device)
{
    vulkan_free(device, device->staging.buffer);
}

static VkMappedMemoryRange range_of(const staging_ring *ring, const segment *work)
{
    return (VkMappedMemoryRange){.sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
                                 .memory = ring->buffer->memory,
                                 .offset = work->slot * ring->slot_bytes,
                                 .size = work->staged_bytes};
}

static gpurun_status unload(gpurun_device *device, staging_slot *slot, uint32_t wait,
                            gpurun_error *error)
{
    const gpurun_buffer *buffer = device->staging.buffer;
    const segment *work = slot->pending;
    const VkMappedMemoryRange range = range_of(&device->staging, work);
    slot->pending = NULL;
    gpurun_status status = queue_wait(device, slot->ticket, wait, error);
    if (!status && !buffer->coherent)
        status = DEVICE_CALL(device, error, InvalidateMappedMemoryRanges, 1, &range);
    for (uint32_t i = 0; i < work->part_count && !status; i++) {
        const staged_part *part = &work->parts[i];
        if (part->is_download)
            memcpy(part->host, buffer->host + range.offset + part->slot_offset, part->bytes);
    }
    return status;
}

/* Oldest first, since two downloads may have one target. */
static gpurun_status unload_through(gpurun_device *device, uint64_t ticket, uint32_t wait,
                                    gpurun_error *error)
{
    for (;;) {
        staging_slot *oldest = NULL;
        for (size_t i = 0; i < STAGING_SLOTS; i++) {
            staging_slot *slot = &device->staging.slots[i];
            if (slot->pending && (!oldest || slot->ticket < oldest->ticket))
                oldest = slot;
        }
        if (!oldest || oldest->ticket > ticket)
            return GPURUN_OK;
        gpurun_status status = unload(device, oldest, wait, error);
        if (status)
            return status;
    }
}

/* The last submission that must end first: its slot's, or a download that an upload reads. */
static uint64_t prerequisite(const staging_ring *ring, const segment *work)
{
    uint64_t ticket = ring->slots[work->slot].ticket;
    for (const staging_slot *slot = ring->slots; slot < ring->slots + STAGING_SLOTS; slot++) {
        for (uint32_t i = 0; slot->pending && slot->ticket > ticket && i < work->part_count; i++) {
            const staged_part *part = &work->parts[i];
            if (!part->is_download && segment_writes(slot->pending, part->host, part->bytes))
                ticket = slot->ticket;
        }
    }
    return ticket;
}

gpurun_status staging_load(gpurun_device *device, const segment *work, uint32_t wait,
                           gpurun_error *error)
{
    const staging_ring *ring = &device->staging;
    const uint64_t ticket = prerequisite(ring, work);
    gpurun_status status = unload_through(device, ticket, wait, error);
    if (!status)
        status = queue_wait(device, ticket, wait, error);
    if (status)
        return status;
    const VkMappedMemoryRange range = range_of(ring, work);
    for (uint32_t i = 0; i < work->part_count; i++) {
        const staged_part *part = &work->parts[i];
        if (!part->is_download)
            memcpy(ring->buffer->host + range.offset + part->slot_offset, part->host, part->bytes);
    }
    if (ring->buffer->coherent)
        return GPURUN_OK;
    return DEVICE_CALL(device, error, FlushMappedMemoryRanges, 1, &range);
}

void staging_mark_submitted(gpurun_device *device, const segment *work)
{
    device->staging.slots[work->slot] =
        (staging_slot){device->queue.submitted, work->downloads ? work : NULL};
}

gpurun_status staging_drain(gpurun_device *device, uint32_t wait, gpurun_error *error)
{
    return unload_through(device, UINT64_MAX, wait, error);
}

void staging_abandon(gpurun_device *device)
{
    for (size_t i = 0; i < STAGING_SLOTS; i++)
        device->staging.slots[i].pending = NULL;
}
