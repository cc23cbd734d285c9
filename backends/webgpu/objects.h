/* WebGPU on wgpu-native.
 *
 *   device.c        the table that gpurun loads; finding and opening devices
 *   queue.c         encoding, submitting, waiting and timestamps
 *   memory.c        buffers, and moving any byte with an API that moves words
 *   batch.c         commands
 *   kernel.c        modules and pipelines
 *   spirv.c         SPIR-V and the portable dialect
 *   wgsl_kernel.c   users' WGSL, which wgsl.c reads
 */
#ifndef GPURUN_WEBGPU_OBJECTS_H
#define GPURUN_WEBGPU_OBJECTS_H

#include "common/plugin.h"

#include <wgpu.h>

enum { MAX_GROUPS = 4, MAX_BINDINGS = 64, MAX_ARGS = 256 };

/* wgpu has WebGPU's subgroups under a name of its own. */
#define FEATURE_SUBGROUPS ((WGPUFeatureName)WGPUNativeFeature_Subgroup)

#define TEXT(text) ((WGPUStringView){text, WGPU_STRLEN})
#define RELEASE(type, object) ((object) ? wgpu##type##Release(object) : (void)0)

/* A download on its way: the device copies whole words to `staging`, and the host takes its part.
 */
typedef struct readback {
    WGPUBuffer staging;
    gpurun_span source;
    void *host;
    struct readback *next;
} readback;

struct gpurun_device {
    WGPUDevice handle;
    WGPUQueue queue;
    WGPULimits limits;
    bool software, has_timer;
    /* WebGPU reports errors through a callback. This is the first since they were last taken. */
    gpurun_status status;
    char message[4096];
    /* What is being encoded, or NULL. */
    WGPUCommandEncoder encoder;
    WGPUComputePassEncoder pass;
    WGPUComputePipeline pipeline;
    readback *readbacks; /* in order */
    /* Made at first use. */
    gpurun_kernel *bytes_kernel;
    WGPUBuffer scratch, ticks;
    WGPUQuerySet region;
};

struct gpurun_buffer {
    WGPUBuffer handle;
};

typedef struct kernel_binding {
    uint32_t group, number;
    WGPUBufferBindingType type;
    uint32_t arg;           /* the buffer argument, if `bytes` is 0 */
    uint32_t offset, bytes; /* else its part of the launch's values */
} kernel_binding;

struct gpurun_kernel {
    WGPUComputePipeline pipeline;
    WGPUBindGroupLayout layouts[MAX_GROUPS];
    uint32_t group_count;
    kernel_binding bindings[MAX_BINDINGS];
    uint32_t binding_count;
    /* A launch's values are one block, of which uniform bindings and immediates take parts. */
    uint32_t value_offsets[MAX_ARGS];
    uint32_t value_bytes, immediate_offset, immediate_bytes;
    uint32_t shared_bytes;
    /* SPIR-V keeps its code, to make `writable` if a launch needs it. */
    uint32_t *code;
    size_t code_bytes;
    char *entry;
    gpurun_kernel *writable;
};

static inline uint64_t round_up(uint64_t bytes, uint64_t step)
{
    return (bytes + step - 1) / step * step;
}

/* ---- device.c ---- */

/* The first error since the last call, if any. */
gpurun_status webgpu_take_error(gpurun_device *device, gpurun_error *error);

/* ---- queue.c ---- */

/* For copies: it ends any pass. */
WGPUCommandEncoder queue_encoder(gpurun_device *device);
/* Begins a pass that writes timestamps 0, 1 or both to `stamps`, which may be NULL. */
void queue_begin_pass(gpurun_device *device, WGPUQuerySet stamps, bool start, bool end);
void queue_launch(gpurun_device *device, const gpurun_kernel *kernel, const WGPUBindGroup *groups,
                  const void *immediates, const uint32_t counts[3]);
/* Submits what was encoded, unless there has been an error. */
void queue_submit(gpurun_device *device);
/* Submits, waits, and completes the downloads. */
void queue_finish(gpurun_device *device, uint32_t wait);
gpurun_status webgpu_sync(gpurun_device *device, uint32_t wait, gpurun_error *error);
WGPUQuerySet queue_create_stamps(gpurun_device *device);
gpurun_status queue_read_stamps(gpurun_device *device, WGPUQuerySet stamps,
                                gpurun_interval *interval, gpurun_error *error);
extern const gpurun_regions webgpu_regions;

/* ---- memory.c ---- */

WGPUBuffer memory_create(gpurun_device *device, WGPUBufferUsage usage, uint64_t bytes);
/* Makes what the command will need, so that no dispatch compiles. */
gpurun_status memory_prepare(gpurun_device *device, const gpurun_command *command, readback *back,
                             gpurun_error *error);
/* Encodes a prepared command that is not a launch. */
void memory_encode(gpurun_device *device, const gpurun_command *command, readback *back,
                   uint32_t wait);
gpurun_status webgpu_alloc(gpurun_device *device, const gpurun_buffer_desc *desc,
                           gpurun_buffer **buffer, void **host, gpurun_error *error);
void webgpu_free(gpurun_device *device, gpurun_buffer *buffer);
gpurun_status webgpu_upload(gpurun_device *device, const gpurun_span *target, const void *host,
                            gpurun_error *error);
gpurun_status webgpu_download(gpurun_device *device, const gpurun_span *source, void *host,
                              gpurun_error *error);

/* ---- batch.c ---- */

gpurun_status webgpu_batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                                  gpurun_batch **created, gpurun_error *error);
void webgpu_batch_destroy(gpurun_device *device, gpurun_batch *batch);
gpurun_status webgpu_dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                              gpurun_error *error);
gpurun_status webgpu_timestamps(gpurun_device *device, gpurun_batch *batch,
                                gpurun_interval *interval, gpurun_error *error);

/* ---- kernel.c, spirv.c and wgsl_kernel.c ---- */

gpurun_status kernel_create_module(gpurun_device *device, WGPUChainedStruct *source,
                                   const char *name, WGPUShaderModule *module, gpurun_error *error);
/* For the bindings and immediates that `kernel` lists. */
gpurun_status kernel_create_pipeline(gpurun_device *device, WGPUComputeState stage,
                                     gpurun_kernel *kernel, gpurun_error *error);
gpurun_status kernel_from_spirv(gpurun_device *device, const gpurun_kernel_desc *desc,
                                gpurun_kernel *kernel, gpurun_error *error);
gpurun_status kernel_from_portable(gpurun_device *device, const gpurun_kernel_desc *desc,
                                   gpurun_kernel *kernel, gpurun_error *error);
gpurun_status kernel_from_wgsl(gpurun_device *device, const gpurun_kernel_desc *desc,
                               gpurun_kernel *kernel, gpurun_error *error);
/* Sets `kernel->writable`: the same kernel with no read-only binding. */
gpurun_status kernel_make_writable(gpurun_device *device, gpurun_kernel *kernel,
                                   gpurun_error *error);
gpurun_status webgpu_kernel_create(gpurun_device *device, const gpurun_kernel_desc *desc,
                                   gpurun_kernel **created, gpurun_error *error);
gpurun_status webgpu_kernel_info(gpurun_device *device, gpurun_kernel *kernel,
                                 gpurun_kernel_info *info, gpurun_error *error);
void webgpu_kernel_destroy(gpurun_device *device, gpurun_kernel *kernel);

#endif
