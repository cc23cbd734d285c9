/* A user event that keeps a queue from starting. An enqueue may wait for the device (when the
 * driver's queue is full, or for a pageable copy), and behind a closed gate it would wait for
 * ever. So a second thread opens the gate early if queueing stalls. */
#include "opencl/opencl.h"

#include <string.h>
#include <time.h>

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
        const size_t before = atomic_load(&held->progress);
        await_end_of_queueing(held);
        held->opened = !held->all_queued && atomic_load(&held->progress) == before;
    }
    pthread_mutex_unlock(&held->lock);
    if (held->opened)
        cl.SetUserEventStatus(held->event, CL_COMPLETE);
    return NULL;
}

gpurun_status gate_close(gate *held, gpurun_device *device, gpurun_error *error)
{
    cl_int code = CL_SUCCESS;
    *held = (gate){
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

void gate_open(gate *held)
{
    pthread_mutex_lock(&held->lock);
    held->all_queued = true;
    pthread_cond_signal(&held->wake);
    pthread_mutex_unlock(&held->lock);
    pthread_join(held->keeper, NULL);
    if (!held->opened)
        cl.SetUserEventStatus(held->event, CL_COMPLETE);
    cl.ReleaseEvent(held->event);
}
