/* Threads that share out a launch's groups. The caller is one of them. Between launches the others
 * poll for a moment, then sleep. */
#ifndef GPURUN_CPU_POOL_H
#define GPURUN_CPU_POOL_H

#include "common/plugin.h"

typedef struct thread_pool thread_pool;

typedef struct pool_job {
    void (*run)(const gpurun_native_range *range);
    gpurun_native_range range; /* all the groups; `shared` is the calling thread's */
    size_t shared_stride;      /* from one thread's shared bytes to the next one's */
} pool_job;

gpurun_status pool_create(uint32_t threads, thread_pool **made, gpurun_error *error);
void pool_destroy(thread_pool *pool);
/* Returns when every group has run. `wait` is how to wait for the other threads. */
void pool_run(thread_pool *pool, const pool_job *job, uint32_t wait);
/* Sends the threads to sleep now, for a library that needs their cores. */
void pool_rest(thread_pool *pool);

#endif
