/* Batches: commands made ready once, and queued at every dispatch. */
#include "opencl/opencl.h"

#include <stdlib.h>

typedef struct step {
    const gpurun_command *command;
    view **views; /* for each argument; NULL where it is no buffer */
    size_t threads[3], group[3];
} step;

struct gpurun_batch {
    uint32_t flags, repeat, step_count;
    unsigned queue;
    bool borrows; /* uses a shared buffer that is mapped between dispatches */
    stamps events;
    step steps[];
};

/* ---- Making ---- */

static bool is_shared(const gpurun_span *span)
{
    return span->buffer && span->buffer->kind == GPURUN_MEMORY_SHARED && !span->buffer->is_svm;
}

static gpurun_status find_views(gpurun_device *device, gpurun_batch *batch, step *next,
                                gpurun_error *error)
{
    const gpurun_command *command = next->command;
    if (command->arg_count == 0)
        return GPURUN_OK;
    next->views = (view **)calloc(command->arg_count, sizeof(view *));
    gpurun_status status = next->views ? GPURUN_OK : plugin_no_host_memory(error);
    for (uint32_t i = 0; !status && i < command->arg_count; i++)
        if (command->args[i].kind == GPURUN_ARG_BUFFER) {
            batch->borrows |= is_shared(&command->args[i].span);
            status = view_take(device, &command->args[i].span, &next->views[i], error);
        }
    return status;
}

static gpurun_status check_call(const gpurun_batch *batch, const gpurun_command *call,
                                gpurun_error *error)
{
    if (batch->queue & QUEUE_UNORDERED)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "CLBlast needs a queue that keeps order");
    bool fits = call->arg_count == 3;
    for (uint32_t i = 0; fits && i < call->arg_count; i++)
        fits = call->args[i].kind == GPURUN_ARG_BUFFER;
    return fits ? GPURUN_OK : plugin_fail(error, GPURUN_INVALID, "a BLAS call takes three buffers");
}

static gpurun_status prepare(gpurun_device *device, gpurun_batch *batch, step *next,
                             gpurun_error *error)
{
    const gpurun_command *command = next->command;
    gpurun_status status = GPURUN_OK;
    if (command->kind == GPURUN_COMMAND_LAUNCH) {
        status = kernel_check_launch(device, command, error);
        for (int axis = 0; axis < 3; axis++) {
            next->group[axis] = command->group[axis];
            next->threads[axis] = (size_t)command->groups[axis] * command->group[axis];
        }
    } else if (command->kind == GPURUN_COMMAND_CALL) {
        status = check_call(batch, command, error);
        /* A call may be several kernels, and CLBlast has an event only for the last. */
        batch->events.source = GPURUN_SOURCE_MARKER;
    }
    batch->borrows |= is_shared(&command->source) || is_shared(&command->target);
    return status ? status : find_views(device, batch, next, error);
}

gpurun_status opencl_batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                                  gpurun_batch **made, gpurun_error *error)
{
    gpurun_status status = device ? plugin_check_batch(desc, error) : plugin_null_handle(error);
    if (status)
        return status;
    if (desc->mode == GPURUN_MODE_REPLAY)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "this backend has no replay: it doesn't use cl_khr_command_buffer");
    gpurun_batch *batch = calloc(1, sizeof *batch + desc->command_count * sizeof(step));
    if (!batch)
        return plugin_no_host_memory(error);
    const bool unordered = desc->flags & GPURUN_BATCH_INDEPENDENT;
    batch->flags = desc->flags;
    batch->repeat = desc->repeat;
    batch->step_count = desc->command_count;
    batch->queue =
        (desc->flags & GPURUN_BATCH_TIMED ? QUEUE_TIMED : 0U) | (unordered ? QUEUE_UNORDERED : 0U);
    /* Without order, the first command queued need not be the first to start. */
    batch->events.source = unordered ? GPURUN_SOURCE_MARKER : GPURUN_SOURCE_COMMAND;

    status = queue_create(device, batch->queue, error);
    if (!status && (desc->flags & GPURUN_BATCH_GATED))
        status = gate_prepare(device, error);
    for (uint32_t i = 0; !status && i < desc->command_count; i++) {
        batch->steps[i].command = gpurun_command_at(desc->commands, i);
        status = prepare(device, batch, &batch->steps[i], error);
    }
    if (status)
        opencl_batch_destroy(device, batch);
    else
        *made = batch;
    return status;
}

void opencl_batch_destroy(__attribute__((unused)) gpurun_device *device, gpurun_batch *batch)
{
    if (!batch)
        return;
    timing_forget(&batch->events);
    for (step *each = batch->steps; each < batch->steps + batch->step_count; each++) {
        for (uint32_t i = 0; each->views && i < each->command->arg_count; i++)
            view_return(each->views[i]);
        free((void *)each->views);
    }
    free(batch);
}

/* ---- Queueing ---- */

static gpurun_status enqueue_write(cl_command_queue queue, const void *host, const gpurun_span *to,
                                   cl_event *event, gpurun_error *error)
{
    return CL_CALL(error, EnqueueWriteBuffer, queue, to->buffer->whole.memory, CL_FALSE, to->offset,
                   to->bytes, host, 0, NULL, event);
}

static gpurun_status enqueue_read(cl_command_queue queue, const gpurun_span *from, void *host,
                                  cl_event *event, gpurun_error *error)
{
    return CL_CALL(error, EnqueueReadBuffer, queue, from->buffer->whole.memory, CL_FALSE,
                   from->offset, from->bytes, host, 0, NULL, event);
}

/* A pinned buffer takes part by its mapped address: as a cl_mem it would move to the device. */
static gpurun_status enqueue_copy(cl_command_queue queue, const gpurun_span *from,
                                  const gpurun_span *to, cl_event *event, gpurun_error *error)
{
    if (from->buffer->kind == GPURUN_MEMORY_PINNED)
        return enqueue_write(queue, (char *)from->buffer->host + from->offset, to, event, error);
    if (to->buffer->kind == GPURUN_MEMORY_PINNED)
        return enqueue_read(queue, from, (char *)to->buffer->host + to->offset, event, error);
    return CL_CALL(error, EnqueueCopyBuffer, queue, from->buffer->whole.memory,
                   to->buffer->whole.memory, from->offset, to->offset, to->bytes, 0, NULL, event);
}

static gpurun_status enqueue(cl_command_queue queue, const step *next, cl_event *event,
                             gpurun_error *error)
{
    const gpurun_command *command = next->command;
    const gpurun_span *to = &command->target;
    switch (command->kind) {
    case GPURUN_COMMAND_LAUNCH: {
        const gpurun_status status = kernel_bind(command, next->views, error);
        return status ? status
                      : CL_CALL(error, EnqueueNDRangeKernel, queue, command->kernel->handle, 3,
                                NULL, next->threads, next->group, 0, NULL, event);
    }
    case GPURUN_COMMAND_COPY:
        return enqueue_copy(queue, &command->source, to, event, error);
    case GPURUN_COMMAND_UPLOAD:
        return enqueue_write(queue, command->host, to, event, error);
    case GPURUN_COMMAND_DOWNLOAD:
        return enqueue_read(queue, &command->source, command->host, event, error);
    case GPURUN_COMMAND_FILL:
        return CL_CALL(error, EnqueueFillBuffer, queue, to->buffer->whole.memory, &command->pattern,
                       sizeof command->pattern, to->offset, to->bytes, 0, NULL, event);
    default:
        return blas_enqueue(command->call, next->views, queue, error);
    }
}

/* `stamped` takes the events of the first and last commands. It and `held` may be NULL. */
static gpurun_status enqueue_steps(cl_command_queue queue, const gpurun_batch *batch,
                                   stamps *stamped, gate *held, gpurun_error *error)
{
    size_t done = 0;
    const size_t total = (size_t)batch->repeat * batch->step_count;
    for (uint32_t pass = 0; pass < batch->repeat; pass++) {
        /* Repeats write the same memory, so even independent ones follow each other. */
        if (pass > 0 && (batch->queue & QUEUE_UNORDERED)) {
            const gpurun_status status =
                CL_CALL(error, EnqueueBarrierWithWaitList, queue, 0, NULL, NULL);
            if (status)
                return status;
        }
        for (uint32_t i = 0; i < batch->step_count; i++) {
            cl_event *event = NULL;
            if (stamped && (done == 0 || done == total - 1))
                event = done == 0 ? &stamped->first : &stamped->last;
            const gpurun_status status = enqueue(queue, &batch->steps[i], event, error);
            if (status)
                return status;
            done++;
            if (held)
                atomic_store_explicit(held->progress, (unsigned)done, memory_order_relaxed);
        }
    }
    if (stamped && total == 1) {
        cl.RetainEvent(stamped->first);
        stamped->last = stamped->first;
    }
    return GPURUN_OK;
}

static gpurun_status enqueue_batch(cl_command_queue queue, gpurun_batch *batch, gate *held,
                                   gpurun_error *error)
{
    stamps *events = &batch->events;
    if (!(batch->flags & GPURUN_BATCH_TIMED))
        return enqueue_steps(queue, batch, NULL, held, error);
    timing_forget(events);
    if (events->source == GPURUN_SOURCE_COMMAND)
        return enqueue_steps(queue, batch, events, held, error);
    /* Not a barrier's own event, whose stamps are 0 on NVIDIA. */
    gpurun_status status =
        CL_CALL(error, EnqueueMarkerWithWaitList, queue, 0, NULL, &events->first);
    if (!status && (batch->queue & QUEUE_UNORDERED))
        status = CL_CALL(error, EnqueueBarrierWithWaitList, queue, 0, NULL, NULL);
    if (!status)
        status = enqueue_steps(queue, batch, NULL, held, error);
    return status ? status
                  : CL_CALL(error, EnqueueMarkerWithWaitList, queue, 0, NULL, &events->last);
}

static gpurun_status borrow_buffers(gpurun_device *device, const gpurun_batch *batch,
                                    gpurun_error *error)
{
    gpurun_status status = GPURUN_OK;
    for (uint32_t i = 0; !status && i < batch->step_count; i++) {
        const gpurun_command *command = batch->steps[i].command;
        if (command->source.buffer)
            status = queue_lend(device, command->source.buffer, error);
        if (!status && command->target.buffer)
            status = queue_lend(device, command->target.buffer, error);
        for (uint32_t n = 0; !status && n < command->arg_count; n++)
            if (command->args[n].kind == GPURUN_ARG_BUFFER)
                status = queue_lend(device, command->args[n].span.buffer, error);
    }
    return status;
}

static gpurun_status submit(gpurun_device *device, gpurun_batch *batch, gpurun_error *error)
{
    gate closed;
    gate *held = batch->flags & GPURUN_BATCH_GATED ? &closed : NULL;
    gpurun_status status = held ? gate_close(held, device, error) : GPURUN_OK;
    if (status)
        return status;
    status = enqueue_batch(queue_current(device), batch, held, error);
    if (!status && !device->facts.nvidia) /* which submits each command as it is queued */
        status = CL_CALL(error, Flush, queue_current(device));
    if (held)
        gate_open(held);
    return status;
}

gpurun_status opencl_dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                              gpurun_error *error)
{
    gpurun_status status =
        batch ? queue_check_wait(device, wait, error) : plugin_null_handle(error);
    if (status)
        return status;
    status = queue_use(device, batch->queue | (device->in_region ? QUEUE_TIMED : 0U), error);
    if (!status && batch->borrows)
        status = borrow_buffers(device, batch, error);
    if (!status)
        status = submit(device, batch, error);
    if (status) {
        /* What was queued before the failure must not outlive the host's memory. */
        char text[1];
        opencl_sync(device, GPURUN_WAIT_SPIN, &(gpurun_error){text, sizeof text});
        timing_forget(&batch->events);
    } else if (device->in_region && (batch->flags & GPURUN_BATCH_TIMED)) {
        timing_extend_region(device, &batch->events);
    }
    return status;
}

gpurun_status opencl_timestamps(gpurun_device *device, gpurun_batch *batch,
                                gpurun_interval *interval, gpurun_error *error)
{
    if (!device || !batch || !interval)
        return plugin_null_handle(error);
    if (!batch->events.last)
        return plugin_fail(error, GPURUN_INVALID, "the batch is not timed, or has not run");
    if (GPURUN_HAS(interval, gpurun_interval, flags) && (batch->flags & GPURUN_BATCH_GATED) &&
        !device->facts.gate_is_kernel &&
        timing_is_starved(&batch->events, (size_t)batch->repeat * batch->step_count))
        interval->flags |= GPURUN_INTERVAL_STARVED;
    return timing_read(&batch->events, interval, error);
}
