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
        return plugin_fail(error, GPURUN_UNSUPPORTED, "the device has no out-of-order queues");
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

static void CL_CALLBACK wake(__attribute__((unused)) cl_event event,
                             __attribute__((unused)) cl_int outcome, void *done)
{
    sem_post(done);
}

/* clFinish and clWaitForEvents spin on some drivers, and a callback is the only sure sleep. */
static gpurun_status sleep_until_done(cl_command_queue queue, gpurun_error *error)
{
    cl_event end = NULL;
    gpurun_status status = CL_CALL(error, EnqueueMarkerWithWaitList, queue, 0, NULL, &end);
    if (status)
        return status;
    sem_t done;
    sem_init(&done, 0, 0);
    status = CL_CALL(error, Flush, queue);
    if (!status)
        status = CL_CALL(error, SetEventCallback, end, CL_COMPLETE, wake, &done);
    while (!status && sem_wait(&done) != 0 && errno == EINTR)
        continue;
    sem_destroy(&done);
    cl.ReleaseEvent(end);
    return status;
}

gpurun_status opencl_sync(gpurun_device *device, uint32_t wait, gpurun_error *error)
{
    gpurun_status status = device ? plugin_check_wait(wait, error) : plugin_null_handle(error);
    if (status)
        return status;
    if (device->lent)
        status = memory_reclaim(device, error);
    if (!status && wait == GPURUN_WAIT_BLOCK)
        status = sleep_until_done(queue_current(device), error);

    /* Even after a failure, since the host is about to free what is in flight. */
    const cl_int code = cl.Finish(queue_current(device));
    device->busy = false;
    if (code == CL_SUCCESS)
        return status;
    /* Memory is allocated at its first use; any other failure here is a kernel's. */
    status = loader_check(code, "clFinish", error);
    return status == GPURUN_OUT_OF_MEMORY ? status : GPURUN_DEVICE_LOST;
}
