/* The host's side of pageable transfers: a few slots of mapped memory that segments take in turn,
 * so that the host copies through one while the device works on another. */
#ifndef GPURUN_VULKAN_STAGING_H
#define GPURUN_VULKAN_STAGING_H

#include "vulkan/schedule.h"

enum { STAGING_SLOTS = 4 };

typedef struct staging_slot {
    uint64_t ticket;        /* of the last submission that uses it */
    const segment *pending; /* whose downloads are still to be copied out; or NULL */
} staging_slot;

typedef struct staging_ring {
    gpurun_buffer *buffer; /* made on first use */
    uint64_t slot_bytes;
    uint32_t next_slot;
    staging_slot slots[STAGING_SLOTS];
} staging_ring;

/* Gives the segment a slot, for every time that it runs. */
gpurun_status staging_assign(gpurun_device *device, segment *work, gpurun_error *error);
void staging_destroy(gpurun_device *device);

/* Before the segment is submitted: waits for its slot, and copies its uploads in. */
gpurun_status staging_load(gpurun_device *device, const segment *work, uint32_t wait,
                           gpurun_error *error);
/* Right after. */
void staging_mark_submitted(gpurun_device *device, const segment *work);
/* Waits for every download, and copies them out in order. */
gpurun_status staging_drain(gpurun_device *device, uint32_t wait, gpurun_error *error);
/* After a failure: drops the downloads that are pending. */
void staging_abandon(gpurun_device *device);

#endif
