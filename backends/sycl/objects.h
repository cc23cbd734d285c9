/* SYCL through dpctl's C interface.
 *
 *   device.c   the table that gpurun loads; devices and memory
 *   kernel.c   building OpenCL C into SYCL kernels
 *   work.c     batches, queues and timestamps
 *   twin.c     the same device as the opencl backend has it, for what dpctl can't tell
 */
#ifndef GPURUN_SYCL_OBJECTS_H
#define GPURUN_SYCL_OBJECTS_H

#include "common/plugin.h"

#include <dpctl_sycl_context_interface.h>
#include <dpctl_sycl_device_interface.h>
#include <dpctl_sycl_event_interface.h>
#include <dpctl_sycl_queue_interface.h>

/* Bits of a queue's kind. One that profiles costs more, so untimed work stays off it. */
enum { QUEUE_PROFILES = 1, QUEUE_UNORDERED = 2, QUEUE_KINDS = 4 };

/* Work lasts from the first start among these to the last end. */
typedef struct event_list {
    DPCTLSyclEventRef *events;
    size_t count, capacity;
} event_list;

struct gpurun_device {
    DPCTLSyclDeviceRef handle;
    DPCTLSyclContextRef context;
    DPCTLSyclQueueRef queues[QUEUE_KINDS]; /* the plain one, and the others once they are used */
    DPCTLSyclQueueRef busy;                /* the one with work in flight, or NULL */
    uint64_t max_buffer_bytes;
    bool has_timer;
    bool in_region;
    DPCTLSyclEventRef region_start; /* a barrier; NULL in a region of commands */
    event_list region;
    uint32_t twin_index;
    gpurun_device *twin; /* opened at first use */
};

struct gpurun_buffer {
    char *address;
};

struct gpurun_kernel {
    DPCTLSyclKernelRef handle;
    uint32_t shared_bytes;
};

/* dpctl gives no cause, only NULL. */
#define sycl_fail(error, what)                                                                     \
    plugin_fail(error, GPURUN_FAILED, "SYCL could not %s; DPCTL_VERBOSITY=error shows why", what)

gpurun_status sycl_kernel_create(gpurun_device *device, const gpurun_kernel_desc *desc,
                                 gpurun_kernel **created, gpurun_error *error);
gpurun_status sycl_kernel_info(gpurun_device *device, gpurun_kernel *kernel,
                               gpurun_kernel_info *info, gpurun_error *error);
void sycl_kernel_destroy(gpurun_device *device, gpurun_kernel *kernel);

gpurun_status work_make_queue(gpurun_device *device, uint32_t kind, gpurun_error *error);
void work_close(gpurun_device *device);
gpurun_status sycl_batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                                gpurun_batch **created, gpurun_error *error);
void sycl_batch_destroy(gpurun_device *device, gpurun_batch *batch);
gpurun_status sycl_dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                            gpurun_error *error);
gpurun_status sycl_sync(gpurun_device *device, uint32_t wait, gpurun_error *error);
gpurun_status sycl_timestamps(gpurun_device *device, gpurun_batch *batch, gpurun_interval *interval,
                              gpurun_error *error);
extern const gpurun_regions sycl_regions;

/* Loads the opencl backend, and lists its devices. */
gpurun_status twin_load(const gpurun_host *services, gpurun_error *error);
/* The first with that name and driver that has not been claimed. */
bool twin_claim(const char *name, const char *driver, uint32_t *index);
/* Passes on what is true of the device under either API. */
void twin_describe(uint32_t index, const gpurun_properties *out);
/* Builds the kernel there and drops it, for the verdict and the kernel's facts. */
gpurun_status twin_try_kernel(gpurun_device *device, const gpurun_kernel_desc *desc,
                              gpurun_kernel_info *info, gpurun_error *error);
void twin_close(gpurun_device *device);

#endif
