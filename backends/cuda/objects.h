/* The plugin's handles, and the slots that each file fills. */
#ifndef GPURUN_CUDA_OBJECTS_H
#define GPURUN_CUDA_OBJECTS_H

#include "compile.h"
#include "driver.h"

#include "common/nvml.h"

enum { MAX_STREAMS = 32 };

typedef struct cuda_lane {
    cu_stream *stream;
    cu_event *reached; /* lets other lanes wait for this one */
} cuda_lane;

struct gpurun_device {
    int ordinal;
    cu_context *context;
    compile_options compile;
    uint32_t max_shared_bytes; /* declared and dynamic together */

    /* All work goes to lane 0, except that of independent batches. */
    cuda_lane lanes[MAX_STREAMS];
    uint32_t lane_limit;
    uint32_t lanes_unjoined; /* lanes 1 to this have work that lane 0 does not wait for yet */
    uint32_t last_lane;      /* that was given work */
    bool busy;               /* something was queued since the last sync */
    cu_event *sleeper;

    cu_event *region_start, *region_end;
    bool in_region;

    struct blas_state *blas;
    nvml_gpu *monitored;
};

struct gpurun_buffer {
    cu_address address;
    void *host; /* pinned and shared memory */
};

struct gpurun_kernel {
    cu_module *module;
    cu_function *function;
    gpurun_kernel_info info;
    uint32_t dynamic_shared_bytes; /* that launches may ask for so far */
    uint32_t arg_count;
    uint32_t arg_bytes[];
};

/* A command, worked out beforehand so that issuing it is one call of the driver. */
typedef struct cuda_step {
    const gpurun_command *command;
    cu_address source, target;
    cu_address *addresses; /* of the buffer arguments, by position */
    void **params;
} cuda_step;

struct gpurun_batch {
    uint32_t repeat;
    uint32_t lane_count;
    cu_graph_exec *graph; /* NULL: direct */
    cu_event *start, *end;
    bool dispatched;
    uint32_t step_count;
    cuda_step steps[];
};

static inline cu_address span_address(const gpurun_span *span)
{
    return span->buffer->address + span->offset;
}

static inline uint32_t arg_bytes(const gpurun_arg *arg)
{
    return arg->kind == GPURUN_ARG_BUFFER ? sizeof(cu_address) : arg->bytes;
}

/* device.c */
gpurun_status cuda_enumerate(const gpurun_device_list *list, gpurun_error *error);
gpurun_status cuda_open(const gpurun_device_desc *desc, const gpurun_properties *changes,
                        gpurun_device **device, gpurun_error *error);
void cuda_close(gpurun_device *device);
/* Makes the device's context current. False for NULL. */
bool cuda_enter(gpurun_device *device);
/* Creates the first `count` lanes, if they aren't there. */
cu_result cuda_make_lanes(gpurun_device *device, uint32_t count);
bool cuda_has_clusters(int ordinal);
bool cuda_has_tensor_maps(int ordinal);
const gpurun_monitor *cuda_monitor(gpurun_device *device);

/* memory.c */
gpurun_status cuda_alloc(gpurun_device *device, const gpurun_buffer_desc *desc,
                         gpurun_buffer **buffer, void **host, gpurun_error *error);
void cuda_free(gpurun_device *device, gpurun_buffer *buffer);
gpurun_status cuda_upload(gpurun_device *device, const gpurun_span *target, const void *host,
                          gpurun_error *error);
gpurun_status cuda_download(gpurun_device *device, const gpurun_span *source, void *host,
                            gpurun_error *error);
extern const gpurun_tensor_maps cuda_tensor_maps;

/* kernel.c */
gpurun_status cuda_kernel_create(gpurun_device *device, const gpurun_kernel_desc *desc,
                                 gpurun_kernel **kernel, gpurun_error *error);
gpurun_status cuda_kernel_info(gpurun_device *device, gpurun_kernel *kernel,
                               gpurun_kernel_info *info, gpurun_error *error);
void cuda_kernel_destroy(gpurun_device *device, gpurun_kernel *kernel);

/* command.c. A step is released even if preparing it failed. */
gpurun_status step_prepare(gpurun_device *device, const gpurun_command *command, cuda_step *step,
                           gpurun_error *error);
gpurun_status step_issue(gpurun_device *device, const cuda_step *step, cu_stream *stream,
                         gpurun_error *error);
void step_release(cuda_step *step);
gpurun_status kernel_allow_shared(const gpurun_device *device, gpurun_kernel *kernel,
                                  uint32_t bytes, gpurun_error *error);

/* queue.c. Work follows all that was queued before it. */
gpurun_status queue_batch(gpurun_device *device, const gpurun_batch *batch, gpurun_error *error);
gpurun_status queue_event(gpurun_device *device, cu_event *event, gpurun_error *error);
gpurun_status queue_wait(gpurun_device *device, uint32_t wait, gpurun_error *error);
/* Sets batch->graph to what queue_batch would have queued. */
gpurun_status queue_record(gpurun_device *device, gpurun_batch *batch, gpurun_error *error);

/* batch.c */
gpurun_status cuda_batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                                gpurun_batch **batch, gpurun_error *error);
void cuda_batch_destroy(gpurun_device *device, gpurun_batch *batch);
gpurun_status cuda_dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                            gpurun_error *error);
gpurun_status cuda_sync(gpurun_device *device, uint32_t wait, gpurun_error *error);
gpurun_status cuda_timestamps(gpurun_device *device, gpurun_batch *batch, gpurun_interval *interval,
                              gpurun_error *error);
extern const gpurun_regions cuda_regions;

/* blas.c. Calls go to lane 0. */
extern const gpurun_blas cuda_blas;
gpurun_status blas_issue(gpurun_device *device, const gpurun_call *call, const cu_address *operands,
                         gpurun_error *error);
void blas_close(gpurun_device *device);
/* What cuBLAS recommends for its fastest kernels. Without one of its own, a captured call would
 * allocate on every replay. */
#define BLAS_WORKSPACE_BYTES ((size_t)32 << 20)

/* blas_lt.c. It takes cuBLAS's handle, and yields cuBLAS's statuses. */
typedef struct lt_product lt_product;
bool lt_load(uint32_t architecture);
int lt_create(void *handle, const gpurun_blas_desc *desc, lt_product **product);
void lt_destroy(lt_product *product);
int lt_issue(void *handle, const lt_product *product, const cu_address *operands,
             cu_address workspace, cu_stream *stream);

#endif
