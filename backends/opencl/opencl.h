/* What the OpenCL plugin's files share. Functions named opencl_* are the ABI's slots. */
#ifndef GPURUN_OPENCL_OPENCL_H
#define GPURUN_OPENCL_OPENCL_H

#include "common/nvml.h"
#include "opencl/loader.h"

#include <pthread.h>
#include <stdatomic.h>

extern const gpurun_host *opencl_host;

/* ---- Devices: properties.c, device.c ---- */

/* How GPURUN_MEMORY_SHARED is made. */
typedef enum sharing {
    SHARING_NONE,
    SHARING_SVM,    /* fine-grained shared virtual memory */
    SHARING_MAPPED, /* where memory is unified: a buffer that is mapped between dispatches */
    SHARING_NVIDIA, /* the same with a buffer that NVIDIA's extension keeps on the host */
} sharing;

/* What the plugin itself needs to know about a device. */
typedef struct device_facts {
    cl_platform_id platform;
    cl_device_id id;
    uint64_t max_buffer_bytes, max_shared_bytes, max_group_threads;
    sharing sharing;
    bool recent; /* OpenCL 1.2 or later */
    bool nvidia, has_clock;
    bool has_dp4a; /* NVIDIA's dot product of bytes, which the prelude reaches through inline PTX */
    bool has_mma;  /* likewise its tensor cores, with Ampere's instructions */
    bool out_of_order;   /* kernels can really overlap */
    bool sleeps;         /* it can wait without burning a core */
    bool finishes_early; /* clFinish may wait only for what has not been flushed */
    bool gate_is_kernel;
    bool tells_spills;
    char pci[16]; /* or empty */
    bool has_uuid;
    uint8_t uuid[16];
} device_facts;

#define TOO_OLD "the driver is older than OpenCL 1.2"

device_facts properties_learn(cl_platform_id platform, cl_device_id id);
void properties_report(const device_facts *facts, const gpurun_properties *out);

/* The events whose stamps make an interval. */
typedef struct stamps {
    cl_event first, last;
    uint32_t source;
} stamps;

/* Bits of a queue's index. Profiling and reordering each slow a queue, so each has its own. */
enum { QUEUE_PLAIN = 0, QUEUE_TIMED = 1, QUEUE_UNORDERED = 2, QUEUE_KINDS = 4 };

struct gpurun_device {
    device_facts facts;
    cl_context context;
    char *build_options;
    cl_command_queue queues[QUEUE_KINDS];
    unsigned current; /* the queue whose work ends last */
    bool busy;
    gpurun_buffer *lent; /* mapped buffers that the device has until the next sync */
    uint64_t views_made;
    gpurun_kernel *gate_kernel;
    gpurun_buffer *gate_word;
    bool in_region;
    stamps region;
    bool used_blas;
    nvml_gpu *monitor;
};

gpurun_status opencl_enumerate(const gpurun_device_list *list, gpurun_error *error);
gpurun_status opencl_open(const gpurun_device_desc *desc, const gpurun_properties *changes,
                          gpurun_device **opened, gpurun_error *error);
void opencl_close(gpurun_device *device);

/* ---- Memory: memory.c, view.c ---- */

#define MAP_FLAGS (CL_MAP_READ | CL_MAP_WRITE)

/* A span as a kernel takes it. The driver reuses handles, but `serial` is never reused. */
typedef struct view {
    uint64_t offset, bytes;
    cl_mem memory;
    uint64_t serial;
    uint32_t users; /* arguments of live batches */
    struct view *next;
} view;

struct gpurun_buffer {
    view whole;
    view *parts;
    uint32_t kind;
    void *host;
    bool is_svm, is_mapped;
    bool is_swept; /* launches step through many parts of it */
    gpurun_buffer *next_lent;
};

gpurun_status opencl_alloc(gpurun_device *device, const gpurun_buffer_desc *desc,
                           gpurun_buffer **made, void **host, gpurun_error *error);
void opencl_free(gpurun_device *device, gpurun_buffer *buffer);
gpurun_status opencl_upload(gpurun_device *device, const gpurun_span *target, const void *host,
                            gpurun_error *error);
gpurun_status opencl_download(gpurun_device *device, const gpurun_span *source, void *host,
                              gpurun_error *error);
/* `*taken` lasts until view_return, which accepts NULL. */
gpurun_status view_take(gpurun_device *device, const gpurun_span *span, view **taken,
                        gpurun_error *error);
void view_return(view *taken);
void view_release_all(gpurun_buffer *buffer);

/* ---- Kernels: kernel.c, compile.c, parameters.c ---- */

/* What the driver holds for one argument. */
typedef struct binding {
    uint32_t kind, bytes;
    bool is_set;
    uint64_t identity; /* a view's serial, or a size of local memory */
    void *value;
} binding;

struct gpurun_kernel {
    cl_kernel handle;
    gpurun_kernel_info info;
    uint32_t arg_count;
    binding bindings[];
};

gpurun_status opencl_kernel_create(gpurun_device *device, const gpurun_kernel_desc *desc,
                                   gpurun_kernel **made, gpurun_error *error);
gpurun_status opencl_kernel_info(gpurun_device *device, gpurun_kernel *kernel,
                                 gpurun_kernel_info *info, gpurun_error *error);
void opencl_kernel_destroy(gpurun_device *device, gpurun_kernel *kernel);
/* `tail` follows the source, and may be NULL. `described` asks for argument info.
 * `*program` may be set even if this fails. */
gpurun_status compile_source(const gpurun_device *device, const gpurun_kernel_desc *desc,
                             const char *tail, bool described, cl_program *program,
                             gpurun_error *error);
/* The kernel has as many arguments as `desc`. */
gpurun_status parameters_check(const gpurun_device *device, const gpurun_kernel_desc *desc,
                               cl_kernel handle, gpurun_error *error);
gpurun_status kernel_check_launch(const gpurun_device *device, const gpurun_command *launch,
                                  gpurun_error *error);
/* Sets the arguments that differ from the kernel's last launch. `views` has a place for each. */
gpurun_status kernel_bind(const gpurun_command *launch, view *const *views, gpurun_error *error);

/* ---- Work: queue.c, gate.c, batch.c ---- */

gpurun_status queue_create(gpurun_device *device, unsigned kind, gpurun_error *error);
/* Makes `kind` the current queue. What is queued next follows all that is in flight. */
gpurun_status queue_use(gpurun_device *device, unsigned kind, gpurun_error *error);
/* OpenCL forbids the device a buffer that is mapped. This queues the unmapping of such a shared
 * buffer, which the next sync maps again. */
gpurun_status queue_lend(gpurun_device *device, gpurun_buffer *buffer, gpurun_error *error);
gpurun_status queue_finish(gpurun_device *device, gpurun_error *error);
gpurun_status queue_check_wait(const gpurun_device *device, uint32_t wait, gpurun_error *error);
gpurun_status opencl_sync(gpurun_device *device, uint32_t wait, gpurun_error *error);

static inline cl_command_queue queue_current(const gpurun_device *device)
{
    return device->queues[device->current];
}

/* Holds the current queue still while a batch is put in it. */
typedef struct gate {
    atomic_uint *progress; /* commands queued so far, for whatever keeps the gate to watch */
    /* Of a gate that is an event. */
    cl_event event;
    atomic_uint count;
    pthread_t keeper;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool all_queued, opened;
} gate;

/* Makes what gates need, once, and keeps it until gate_forget. */
gpurun_status gate_prepare(gpurun_device *device, gpurun_error *error);
void gate_forget(gpurun_device *device);
gpurun_status gate_close(gate *held, gpurun_device *device, gpurun_error *error);
void gate_open(gate *held);

gpurun_status opencl_batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                                  gpurun_batch **made, gpurun_error *error);
void opencl_batch_destroy(gpurun_device *device, gpurun_batch *batch);
gpurun_status opencl_dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                              gpurun_error *error);
gpurun_status opencl_timestamps(gpurun_device *device, gpurun_batch *batch,
                                gpurun_interval *interval, gpurun_error *error);

/* ---- The device's clock: timing.c ---- */

extern const gpurun_regions timing_regions;

void timing_forget(stamps *events);
gpurun_status timing_read(const stamps *events, gpurun_interval *interval, gpurun_error *error);
/* Whether so many commands, which have run, reached the device no faster than it did them. */
bool timing_is_starved(const stamps *events, size_t commands);
/* Stretches the open region, if it goes by commands, to the end of a timed batch. */
void timing_extend_region(gpurun_device *device, const stamps *batch);

/* ---- CLBlast: blas.c ---- */

extern const gpurun_blas blas_table;

gpurun_status blas_enqueue(const gpurun_call *call, view *const *operands, cl_command_queue queue,
                           gpurun_error *error);
/* CLBlast keeps its programs, and through them the context. */
void blas_forget_programs(void);

#endif
