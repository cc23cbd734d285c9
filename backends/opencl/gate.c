/* Two ways to keep a queue from starting. An enqueue may wait for the device (when the driver's
 * queue is full, or for a pageable copy), and behind a closed gate it would wait for ever. So both
 * give way when queueing stalls. */
#include "opencl/opencl.h"

#include <limits.h>
#include <string.h>
#include <time.h>

/* ---- A kernel that watches a word of the host's memory ---- */

/* NVIDIA keeps what follows a user event on the host, and then feeds the device at the host's
 * pace: 5 us a kernel on an H200, against 1.8 us behind this. A poll takes about a microsecond. */
static const char kernel_source[] =
    "__kernel void gate(volatile __global uint *progress) {\n"
    "    uint seen = 0;\n"
    "    for (uint idle = 0; idle < 8192 && seen != OPEN; idle++) {\n"
    "        uint now = *progress;\n"
    "        idle = now == seen ? idle : 0;\n"
    "        seen = now;\n"
    "    }\n"
    "}\n";

gpurun_status gate_prepare(gpurun_device *device, gpurun_error *error)
{
    if (!device->facts.gate_is_kernel || device->gate_word)
        return GPURUN_OK;
    const gpurun_kernel_desc kernel = {
        .size = sizeof kernel,
        .format = "opencl-c",
        .code = kernel_source,
        .code_bytes = sizeof kernel_source - 1,
        .entry = "gate",
        .constants = &(gpurun_pair){"OPEN", "UINT_MAX"},
        .constant_count = 1,
        .args = &(gpurun_arg){.kind = GPURUN_ARG_BUFFER},
        .arg_count = 1,
        .group = {1, 1, 1},
    };
    const gpurun_buffer_desc word = {
        .size = sizeof word, .bytes = sizeof(atomic_uint), .memory = GPURUN_MEMORY_SHARED};
    gpurun_status status = opencl_kernel_create(device, &kernel, &device->gate_kernel, error);
    if (!status)
        status = opencl_alloc(device, &word, &device->gate_word, NULL, error);
    if (!status)
        status = CL_CALL(error, SetKernelArg, device->gate_kernel->handle, 0, sizeof(cl_mem),
                         (const void *)&device->gate_word->whole.memory);
    if (status)
        gate_forget(device);
    return status;
}

void gate_forget(gpurun_device *device)
{
    opencl_kernel_destroy(device, device->gate_kernel);
    opencl_free(device, device->gate_word);
    device->gate_kernel = NULL;
    device->gate_word = NULL;
}

static gpurun_status close_with_kernel(gate *held, gpurun_device *device, gpurun_error *error)
{
    const size_t one = 1;
    *held = (gate){.progress = device->gate_word->host};
    atomic_store(held->progress, 0);
    return CL_CALL(error, EnqueueNDRangeKernel, queue_current(device), device->gate_kernel->handle,
                   1, NULL, &one, &one, 0, NULL, NULL);
}

/* ---- A user event, with a thread that watches the progress ---- */

enum { STALL_NS = 100 * 1000 * 1000, SECOND_NS = 1000 * 1000 * 1000 };

static void await_end_of_queueing(gate *held)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += (until.tv_nsec + STALL_NS) / SECOND_NS;
    until.tv_nsec = (until.tv_nsec + STALL_NS) % SECOND_NS;
    while (!held->all_queued &&
           pthread_cond_clockwait(&held->wake, &held->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
}

static void *keep(void *argument)
{
    gate *held = argument;
    pthread_mutex_lock(&held->lock);
    while (!held->all_queued && !held->opened) {
        const unsigned before = atomic_load(held->progress);
        await_end_of_queueing(held);
        held->opened = !held->all_queued && atomic_load(held->progress) == before;
    }
    pthread_mutex_unlock(&held->lock);
    if (held->opened)
        cl.SetUserEventStatus(held->event, CL_COMPLETE);
    return NULL;
}

static gpurun_status close_with_event(gate *held, gpurun_device *device, gpurun_error *error)
{
    cl_int code = CL_SUCCESS;
    *held = (gate){
        .progress = &held->count,
        .event = cl.CreateUserEvent(device->context, &code),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
    };
    if (code != CL_SUCCESS)
        return loader_check(code, "clCreateUserEvent", error);
    const int failure = pthread_create(&held->keeper, NULL, keep, held);
    if (failure) {
        cl.ReleaseEvent(held->event);
        return plugin_fail(error, GPURUN_FAILED, "can't start a thread: %s", strerror(failure));
    }
    gpurun_status status =
        CL_CALL(error, EnqueueBarrierWithWaitList, queue_current(device), 1, &held->event, NULL);
    if (status)
        gate_open(held);
    return status;
}

gpurun_status gate_close(gate *held, gpurun_device *device, gpurun_error *error)
{
    return device->gate_word ? close_with_kernel(held, device, error)
                             : close_with_event(held, device, error);
}

void gate_open(gate *held)
{
    if (!held->event) {
        atomic_store(held->progress, UINT_MAX);
        return;
    }
    pthread_mutex_lock(&held->lock);
    held->all_queued = true;
    pthread_cond_signal(&held->wake);
    pthread_mutex_unlock(&held->lock);
    pthread_join(held->keeper, NULL);
    if (!held->opened)
        cl.SetUserEventStatus(held->event, CL_COMPLETE);
    cl.ReleaseEvent(held->event);
}
