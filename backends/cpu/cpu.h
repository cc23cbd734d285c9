/* The CPU backend. Work runs inside `dispatch`, on the calling thread and the pool's. */
#ifndef GPURUN_CPU_CPU_H
#define GPURUN_CPU_CPU_H

#include "cpu/pool.h"
#include "cpu/processor.h"

/* Pages from the system, not touched. */
typedef struct cpu_mapping {
    void *base;
    size_t length;
    char *bytes; /* inside the pages */
} cpu_mapping;

typedef struct cpu_region {
    bool open;
    uint32_t source;
    int64_t start, end; /* 0 until something is stamped */
} cpu_region;

struct gpurun_device {
    thread_pool *pool;
    uint32_t threads;
    cpu_isa isa;
    bool isa_forced;
    uint64_t free_bytes;
    cpu_mapping shared; /* every thread's dynamic shared bytes, `shared_stride` apart */
    size_t shared_stride;
    cpu_region region;
    struct openblas *openblas; /* NULL until first used */
};

struct gpurun_buffer {
    cpu_mapping mapping;
    uint64_t bytes;
};

typedef void cpu_function(const gpurun_native_range *range);

struct gpurun_kernel {
    cpu_function *run;
    void *library; /* that holds `run`, if it was compiled here */
};

/* `run` takes one group whose arguments are three buffers and then the call itself. */
struct gpurun_call {
    cpu_function *run;
    const struct openblas *openblas;
    int m, n, k;
};

enum { CPU_CALL_BUFFERS = 3, CPU_MAX_GROUP_THREADS = 1024, CPU_MAX_SHARED_BYTES = 16 << 20 };

static inline char *cpu_span_bytes(const gpurun_span *span)
{
    return span->buffer->mapping.bytes + span->offset;
}

/* memory.c */
gpurun_status cpu_alloc(gpurun_device *device, const gpurun_buffer_desc *desc,
                        gpurun_buffer **buffer, void **host, gpurun_error *error);
void cpu_free(gpurun_device *device, gpurun_buffer *buffer);
gpurun_status cpu_upload(gpurun_device *device, const gpurun_span *target, const void *host,
                         gpurun_error *error);
gpurun_status cpu_download(gpurun_device *device, const gpurun_span *source, void *host,
                           gpurun_error *error);
/* Gives each thread at least this many shared bytes. They may move. */
gpurun_status cpu_reserve_shared(gpurun_device *device, size_t bytes, gpurun_error *error);
void cpu_unmap(cpu_mapping *mapping);

/* transfer.c: copies and fills, as kernels whose one argument is a cpu_transfer. */
typedef struct cpu_transfer {
    char *target;
    const char *source; /* NULL: fill with `pattern` */
    uint64_t bytes;
    uint32_t pattern;
} cpu_transfer;

void cpu_transfer_run(const gpurun_native_range *range);
uint32_t cpu_transfer_groups(const cpu_transfer *transfer, uint32_t threads);

/* kernel.c */
gpurun_status cpu_kernel_create(gpurun_device *device, const gpurun_kernel_desc *desc,
                                gpurun_kernel **kernel, gpurun_error *error);
gpurun_status cpu_kernel_info(gpurun_device *device, gpurun_kernel *kernel,
                              gpurun_kernel_info *info, gpurun_error *error);
void cpu_kernel_destroy(gpurun_device *device, gpurun_kernel *kernel);

/* compile.c: the formats `portable` and `c`. It may leave `kernel->library` to close on failure. */
gpurun_status cpu_compile(const gpurun_device *device, const gpurun_kernel_desc *desc,
                          gpurun_kernel *kernel, gpurun_error *error);

/* batch.c */
gpurun_status cpu_batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                               gpurun_batch **batch, gpurun_error *error);
void cpu_batch_destroy(gpurun_device *device, gpurun_batch *batch);
gpurun_status cpu_dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                           gpurun_error *error);
gpurun_status cpu_sync(gpurun_device *device, uint32_t wait, gpurun_error *error);
gpurun_status cpu_timestamps(gpurun_device *device, gpurun_batch *batch, gpurun_interval *interval,
                             gpurun_error *error);

/* regions.c */
extern const gpurun_regions cpu_regions;
/* Tells an open region that a timed batch ran. */
void cpu_region_add(cpu_region *region, int64_t start, int64_t end);

/* blas.c */
extern const gpurun_blas cpu_blas;
void cpu_blas_close(gpurun_device *device);

#endif
