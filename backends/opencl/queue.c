/* The device's queues, the order between them, and waiting. */
#include "opencl/opencl.h"

#include <errno.h>
#include <semaphore.h>

gpurun_status queue_create(gpurun_device *device, unsigned kind, gpurun_error *error)
{
    if (device->queues[kind])
        return GPURUN_OK;
    if ((kind & QUEUE_TIMED) && !device->facts.has_clock)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "the device has no profiling clock");
    if ((kind & QUEUE_UNORDERED) && !device->facts.out_of_order)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "the driver has no queue that lets kernels overlap");
    const cl_command_queue_properties properties =
        (kind & QUEUE_TIMED ? CL_QUEUE_PROFILING_ENABLE : 0U) |
        (kind & QUEUE_UNORDERED ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0U);
    cl_int code = CL_SUCCESS;
    device->queues[kind] =
        cl.CreateCommandQueue(device->context, device->facts.id, properties, &code);
    return loader_check(code, "clCreateCommandQueue", error);
}

static gpurun_status follow(cl_command_queue earlier, cl_command_queue later, gpurun_error *error)
{
    cl_event end = NULL;
    gpurun_status status = CL_CALL(error, EnqueueMarkerWithWaitList, earlier, 0, NULL, &end);
    if (status)
        return status;
    status = CL_CALL(error, Flush, earlier);
    if (!status)
        status = CL_CALL(error, EnqueueBarrierWithWaitList, later, 1, &end, NULL);
    cl.ReleaseEvent(end);
    return status;
}

gpurun_status queue_use(gpurun_device *device, unsigned kind, gpurun_error *error)
{
    gpurun_status status = queue_create(device, kind, error);
    if (!status && device->busy && kind != device->current)
        status = follow(queue_current(device), device->queues[kind], error);
    else if (!status && device->busy && (kind & QUEUE_UNORDERED))
        status = CL_CALL(error, EnqueueBarrierWithWaitList, device->queues[kind], 0, NULL, NULL);
    if (status)
        return status;
    device->current = kind;
    device->busy = true;
    return GPURUN_OK;
}

gpurun_status queue_lend(gpurun_device *device, gpurun_buffer *buffer, gpurun_error *error)
{
    if (buffer->kind != GPURUN_MEMORY_SHARED || !buffer->is_mapped)
        return GPURUN_OK;
    gpurun_status status = CL_CALL(error, EnqueueUnmapMemObject, queue_current(device),
                                   buffer->whole.memory, buffer->host, 0, NULL, NULL);
    if (status)
        return status;
    buffer->is_mapped = false;
    buffer->next_lent = device->lent;
    device->lent = buffer;
    return queue_use(device, device->current, error);
}

/* Queues the mapping of all that were lent. */
static gpurun_status reclaim(gpurun_device *device, gpurun_error *error)
{
    gpurun_status status = queue_use(device, device->current, error);
    while (!status && device->lent) {
        gpurun_buffer *buffer = device->lent;
        device->lent = buffer->next_lent;
        cl_int code = CL_SUCCESS;
        void *host = cl.EnqueueMapBuffer(queue_current(device), buffer->whole.memory, CL_FALSE,
                                         MAP_FLAGS, 0, buffer->whole.bytes, 0, NULL, NULL, &code);
        status = loader_check(code, "clEnqueueMapBuffer", error);
        buffer->is_mapped = !status && host == buffer->host;
        if (!status && !buffer->is_mapped)
            status = plugin_fail(error, GPURUN_UNSUPPORTED,
                                 "the driver maps a shared buffer at a new address each time");
    }
    return status;
}

typedef struct sleeper {
    sem_t done;
    cl_int outcome;
} sleeper;

static void CL_CALLBACK wake(__attribute__((unused)) cl_event event, cl_int outcome, void *context)
{
    sleeper *waiter = context;
    waiter->outcome = outcome;
    sem_post(&waiter->done);
}

/* clFinish and clWaitForEvents spin on some drivers, so a callback ends the sleep. */
static gpurun_status sleep_until_done(cl_command_queue queue, gpurun_error *error)
{
    cl_event end = NULL;
    gpurun_status status = CL_CALL(error, EnqueueMarkerWithWaitList, queue, 0, NULL, &end);
    if (status)
        return status;
    sleeper waiter = {.outcome = CL_COMPLETE};
    sem_init(&waiter.done, 0, 0);
    status = CL_CALL(error, Flush, queue);
    if (!status)
        status = CL_CALL(error, SetEventCallback, end, CL_COMPLETE, wake, &waiter);
    while (!status && sem_wait(&waiter.done) != 0 && errno == EINTR)
        continue;
    sem_destroy(&waiter.done);
    cl.ReleaseEvent(end);
    return status ? status : loader_check(waiter.outcome, "a queued command", error);
}

gpurun_status queue_finish(gpurun_device *device, gpurun_error *error)
{
    cl_command_queue queue = queue_current(device);
    const gpurun_status status =
        device->facts.finishes_early
            ? CL_CALL(error, EnqueueMarkerWithWaitList, queue, 0, NULL, NULL)
            : GPURUN_OK;
    return status ? status : CL_CALL(error, Finish, queue);
}

gpurun_status queue_check_wait(const gpurun_device *device, uint32_t wait, gpurun_error *error)
{
    if (!device)
        return plugin_null_handle(error);
    if (wait == GPURUN_WAIT_BLOCK && !device->facts.sleeps)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "the driver can't wait without spinning");
    return plugin_check_wait(wait, error);
}

gpurun_status opencl_sync(gpurun_device *device, uint32_t wait, gpurun_error *error)
{
    gpurun_status status = queue_check_wait(device, wait, error);
    if (status)
        return status;
    const gpurun_status reclaimed = device->lent ? reclaim(device, error) : GPURUN_OK;
    status = wait == GPURUN_WAIT_BLOCK ? sleep_until_done(queue_current(device), error)
                                       : queue_finish(device, error);
    device->busy = false;
    /* Memory is allocated at its first use; any other failure of the wait is a kernel's. */
    if (status && status != GPURUN_OUT_OF_MEMORY)
        return GPURUN_DEVICE_LOST;
    return status ? status : reclaimed;
}
