/* Batches: made ready once, then recorded (once, or at each dispatch) and submitted. */
#ifndef GPURUN_VULKAN_BATCH_H
#define GPURUN_VULKAN_BATCH_H

#include "vulkan/descriptors.h"
#include "vulkan/schedule.h"

/* What a launch binds. Neighbours with the same arguments share them, and bind them once. */
typedef struct bound_arguments {
    VkDescriptorSet set;
    const char *values; /* packed as push constants */
} bound_arguments;

struct gpurun_batch {
    gpurun_batch_desc desc;
    bool recorded;               /* in advance */
    bool writes_host;            /* may write pinned or shared memory */
    VkPipelineStageFlags stages; /* that its commands use */
    bound_arguments *arguments;  /* for each command */
    char *values;
    descriptor_pool *pools;
    schedule plan;
    VkQueryPool stamps; /* if it is timed */
    uint64_t ticket;    /* of its last submission */
};

gpurun_status vulkan_batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                                  gpurun_batch **created, gpurun_error *error);
void vulkan_batch_destroy(gpurun_device *device, gpurun_batch *batch);
gpurun_status vulkan_dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                              gpurun_error *error);
gpurun_status vulkan_sync(gpurun_device *device, uint32_t wait, gpurun_error *error);
gpurun_status vulkan_timestamps(gpurun_device *device, gpurun_batch *batch,
                                gpurun_interval *interval, gpurun_error *error);

gpurun_status vulkan_upload(gpurun_device *device, const gpurun_span *target, const void *host,
                            gpurun_error *error);
gpurun_status vulkan_download(gpurun_device *device, const gpurun_span *source, void *host,
                              gpurun_error *error);

#endif
