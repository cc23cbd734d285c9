#include "sycl/objects.h"

#include <stdlib.h>

/* A launch's arguments, as dpctl takes them. */
typedef struct launch_args {
    void **values;
    DPCTLKernelArgType *types;
    MDLocalAccessor *locals;
} launch_args;

struct gpurun_batch {
    gpurun_batch_desc desc;
    uint32_t queue_kind;
    event_list timed; /* of the last dispatch */
    launch_args launches[];
};

/* ---- Events ---- */

static bool keep_event(event_list *list, DPCTLSyclEventRef event)
{
    if (list->count == list->capacity) {
        const size_t capacity = 2 * list->capacity + 2;
        void *grown = reallocarray((void *)list->events, capacity, sizeof(DPCTLSyclEventRef));
        if (!grown)
            return false;
        *list = (event_list){(DPCTLSyclEventRef *)grown, list->count, capacity};
    }
    return (list->events[list->count++] = DPCTLEvent_Copy(event)) != NULL;
}

static void drop_events(event_list *list)
{
    while (list->count)
        DPCTLEvent_Delete(list->events[--list->count]);
}

/* dpctl gives 0 for a time that it could not get. */
static gpurun_status set_interval(uint64_t start, uint64_t end, uint32_t source,
                                  gpurun_interval *interval, gpurun_error *error)
{
    interval->source = source;
    interval->nanoseconds = (double)(int64_t)(end - start);
    return start && end ? GPURUN_OK : sycl_fail(error, "read an event's times");
}

static gpurun_status measure(const event_list *list, gpurun_interval *interval, gpurun_error *error)
{
    uint64_t first = UINT64_MAX, last = list->count ? 0 : first;
    for (size_t i = 0; i < list->count; i++) {
        const uint64_t start = DPCTLEvent_GetProfilingInfoStart(list->events[i]);
        const uint64_t end = DPCTLEvent_GetProfilingInfoEnd(list->events[i]);
        first = !end ? 0 : start < first ? start : first;
        last = end > last ? end : last;
    }
    return set_interval(first, last, GPURUN_SOURCE_COMMAND, interval, error);
}

/* ---- Queues ---- */

gpurun_status work_make_queue(gpurun_device *device, uint32_t kind, gpurun_error *error)
{
    if ((kind & QUEUE_PROFILES) && !device->has_timer)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "the device can't profile events");
    if (!device->queues[kind])
        device->queues[kind] =
            DPCTLQueue_Create(device->context, device->handle, NULL,
                              (kind & QUEUE_PROFILES ? DPCTL_ENABLE_PROFILING : 0) |
                                  (kind & QUEUE_UNORDERED ? 0 : DPCTL_IN_ORDER));
    return device->queues[kind] ? GPURUN_OK : sycl_fail(error, "make a queue");
}

void work_close(gpurun_device *device)
{
    drop_events(&device->region);
    free((void *)device->region.events);
    DPCTLEvent_Delete(device->region_start);
    for (int kind = 0; kind < QUEUE_KINDS; kind++)
        DPCTLQueue_Delete(device->queues[kind]);
}

static bool submitted(DPCTLSyclEventRef event)
{
    const bool made = event != NULL;
    DPCTLEvent_Delete(event);
    return made;
}

/* Has the queue follow all that is in flight on another. */
static bool move_to(gpurun_device *device, DPCTLSyclQueueRef queue)
{
    if (device->busy && device->busy != queue) {
        DPCTLSyclEventRef end = DPCTLQueue_SubmitBarrier(device->busy);
        const bool follows = end && submitted(DPCTLQueue_SubmitBarrierForEvents(queue, &end, 1));
        DPCTLEvent_Delete(end);
        if (!follows)
            return false;
    }
    device->busy = queue;
    return true;
}

/* SYCL doesn't say whether its waits sleep. */
static gpurun_status check_wait(uint32_t wait, gpurun_error *error)
{
    return wait == GPURUN_WAIT_SPIN
               ? GPURUN_OK
               : plugin_fail(error, GPURUN_UNSUPPORTED, "SYCL has one way of waiting");
}

gpurun_status sycl_sync(gpurun_device *device, uint32_t wait, gpurun_error *error)
{
    const gpurun_status status = device ? check_wait(wait, error) : plugin_null_handle(error);
    if (status)
        return status;
    /* It has no result: a lost device is an exception, which ends the worker. */
    if (device->busy)
        DPCTLQueue_Wait(device->busy);
    device->busy = NULL;
    return GPURUN_OK;
}

/* ---- Batches ---- */

static char *address_of(const gpurun_span *span)
{
    return span->buffer->address + span->offset;
}

static gpurun_status prepare_launch(const gpurun_command *launch, launch_args *out,
                                    gpurun_error *error)
{
    static const DPCTLKernelArgType by_bytes[] = {
        [1] = DPCTL_UINT8_T, [2] = DPCTL_UINT16_T, [4] = DPCTL_UINT32_T, [8] = DPCTL_UINT64_T};
    if (launch->shared_bytes || launch->cluster[0] || launch->cluster[1] || launch->cluster[2])
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "SYCL has no clusters, and takes local memory as an argument");
    const size_t room = launch->arg_count + (size_t)1;
    *out = (launch_args){(void **)calloc(room, sizeof(void *)), calloc(room, sizeof *out->types),
                         calloc(room, sizeof *out->locals)};
    if (!out->values || !out->types || !out->locals)
        return plugin_no_host_memory(error);
    for (uint32_t i = 0; i < launch->arg_count; i++) {
        const gpurun_arg *arg = &launch->args[i];
        if (arg->kind == GPURUN_ARG_BUFFER) {
            out->types[i] = DPCTL_VOID_PTR;
            out->values[i] = address_of(&arg->span);
        } else if (arg->kind == GPURUN_ARG_LOCAL) {
            out->types[i] = DPCTL_LOCAL_ACCESSOR;
            out->locals[i] = (MDLocalAccessor){1, DPCTL_UINT8_T, arg->bytes, 1, 1};
            out->values[i] = &out->locals[i];
        } else if (arg->bytes < COUNT_OF(by_bytes) && by_bytes[arg->bytes]) {
            out->types[i] = by_bytes[arg->bytes];
            out->values[i] = (void *)arg->value;
        } else {
            return plugin_fail(error, GPURUN_UNSUPPORTED, "a value has 1, 2, 4 or 8 bytes");
        }
    }
    return GPURUN_OK;
}

gpurun_status sycl_batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                                gpurun_batch **created, gpurun_error *error)
{
    gpurun_status status = device ? plugin_check_batch(desc, error) : plugin_null_handle(error);
    if (status)
        return status;
    if (desc->mode != GPURUN_MODE_DIRECT || (desc->flags & GPURUN_BATCH_GATED))
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "dpctl can neither record work nor hold it back");
    gpurun_batch *batch = calloc(1, sizeof *batch + desc->command_count * sizeof(launch_args));
    if (!batch)
        return plugin_no_host_memory(error);
    batch->desc = *desc;
    batch->queue_kind = (desc->flags & GPURUN_BATCH_TIMED ? QUEUE_PROFILES : 0U) |
                        (desc->flags & GPURUN_BATCH_INDEPENDENT ? QUEUE_UNORDERED : 0U);
    status = work_make_queue(device, batch->queue_kind, error);
    for (uint32_t i = 0; !status && i < desc->command_count; i++) {
        const gpurun_command *command = gpurun_command_at(desc->commands, i);
        if (command->kind == GPURUN_COMMAND_LAUNCH)
            status = prepare_launch(command, &batch->launches[i], error);
        else if (command->kind == GPURUN_COMMAND_CALL)
            status = plugin_fail(error, GPURUN_UNSUPPORTED, "sycl has no library calls");
    }
    if (status)
        sycl_batch_destroy(device, batch);
    else
        *created = batch;
    return status;
}

void sycl_batch_destroy(__attribute__((unused)) gpurun_device *device, gpurun_batch *batch)
{
    if (!batch)
        return;
    for (uint32_t i = 0; i < batch->desc.command_count; i++) {
        free((void *)batch->launches[i].values);
        free(batch->launches[i].types);
        free(batch->launches[i].locals);
    }
    drop_events(&batch->timed);
    free((void *)batch->timed.events);
    free(batch);
}

static DPCTLSyclEventRef launch(DPCTLSyclQueueRef queue, const gpurun_command *command,
                                const launch_args *args)
{
    /* SYCL's last axis is the one that OpenCL C calls 0. */
    size_t threads[3], group[3];
    for (int axis = 0; axis < 3; axis++) {
        group[2 - axis] = command->group[axis];
        threads[2 - axis] = (size_t)command->group[axis] * command->groups[axis];
    }
    return DPCTLQueue_SubmitNDRange(command->kernel->handle, queue, args->values, args->types,
                                    command->arg_count, threads, group, 3, NULL, 0);
}

static DPCTLSyclEventRef submit(DPCTLSyclQueueRef queue, const gpurun_batch *batch, uint32_t index)
{
    const gpurun_command *command = gpurun_command_at(batch->desc.commands, index);
    const gpurun_span *source = &command->source, *target = &command->target;
    switch (command->kind) {
    case GPURUN_COMMAND_LAUNCH:
        return launch(queue, command, &batch->launches[index]);
    case GPURUN_COMMAND_COPY:
        return DPCTLQueue_Memcpy(queue, address_of(target), address_of(source), target->bytes);
    case GPURUN_COMMAND_UPLOAD:
        return DPCTLQueue_Memcpy(queue, address_of(target), command->host, target->bytes);
    case GPURUN_COMMAND_DOWNLOAD:
        return DPCTLQueue_Memcpy(queue, command->host, address_of(source), source->bytes);
    default:
        return DPCTLQueue_Fill32(queue, address_of(target), command->pattern, target->bytes / 4);
    }
}

/* Whether the command may be the first to start or the last to end. */
static bool is_outermost(const gpurun_batch *batch, uint32_t repeat, uint32_t index)
{
    const bool any = batch->queue_kind & QUEUE_UNORDERED;
    return (repeat == 0 && (any || index == 0)) ||
           (repeat + 1 == batch->desc.repeat && (any || index + 1 == batch->desc.command_count));
}

gpurun_status sycl_dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                            gpurun_error *error)
{
    gpurun_status status = device && batch ? check_wait(wait, error) : plugin_null_handle(error);
    if (status)
        return status;
    /* A region's work goes on the queue that has its barriers. */
    const uint32_t kind = batch->queue_kind | (device->region_start ? QUEUE_PROFILES : 0U);
    status = work_make_queue(device, kind, error);
    if (status)
        return status;
    DPCTLSyclQueueRef queue = device->queues[kind];
    const bool timed = batch->queue_kind & QUEUE_PROFILES;
    const bool in_command_region = device->in_region && !device->region_start;
    bool follows = device->busy == queue;
    bool ok = move_to(device, queue);
    drop_events(&batch->timed);
    for (uint32_t repeat = 0; ok && repeat < batch->desc.repeat; repeat++, follows = true) {
        if (follows && (kind & QUEUE_UNORDERED))
            ok = submitted(DPCTLQueue_SubmitBarrier(queue));
        for (uint32_t i = 0; ok && i < batch->desc.command_count; i++) {
            DPCTLSyclEventRef event = submit(queue, batch, i);
            if (event && timed && is_outermost(batch, repeat, i))
                ok = keep_event(&batch->timed, event) &&
                     (!in_command_region || keep_event(&device->region, event));
            ok = submitted(event) && ok;
        }
    }
    return ok ? GPURUN_OK : sycl_fail(error, "submit a command");
}

gpurun_status sycl_timestamps(gpurun_device *device, gpurun_batch *batch, gpurun_interval *interval,
                              gpurun_error *error)
{
    if (!device || !batch || !interval)
        return plugin_null_handle(error);
    if (!(batch->queue_kind & QUEUE_PROFILES))
        return plugin_fail(error, GPURUN_INVALID, "the batch is not timed");
    return measure(&batch->timed, interval, error);
}

/* ---- Regions ---- */

static DPCTLSyclEventRef submit_marker(gpurun_device *device)
{
    DPCTLSyclQueueRef queue = device->queues[QUEUE_PROFILES];
    return move_to(device, queue) ? DPCTLQueue_SubmitBarrier(queue) : NULL;
}

static gpurun_status begin_region(gpurun_device *device, uint32_t source, gpurun_error *error)
{
    if (!device)
        return plugin_null_handle(error);
    if (source > GPURUN_SOURCE_COMMAND)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "unknown timer source %u", source);
    if (device->in_region)
        return plugin_fail(error, GPURUN_INVALID, "a region is already open");
    gpurun_status status = work_make_queue(device, QUEUE_PROFILES, error);
    if (!status && source == GPURUN_SOURCE_MARKER) {
        device->region_start = submit_marker(device);
        status = device->region_start ? GPURUN_OK : sycl_fail(error, "submit a barrier");
    }
    device->in_region = !status;
    return status;
}

static gpurun_status end_region(gpurun_device *device, uint32_t wait, gpurun_interval *interval,
                                gpurun_error *error)
{
    if (!device || !interval)
        return plugin_null_handle(error);
    if (!device->in_region)
        return plugin_fail(error, GPURUN_INVALID, "no region is open");
    DPCTLSyclEventRef start = device->region_start;
    DPCTLSyclEventRef end = start ? submit_marker(device) : NULL;
    gpurun_status status = sycl_sync(device, wait, error);
    if (!status)
        status = start ? set_interval(DPCTLEvent_GetProfilingInfoEnd(start),
                                      end ? DPCTLEvent_GetProfilingInfoEnd(end) : 0,
                                      GPURUN_SOURCE_MARKER, interval, error)
                       : measure(&device->region, interval, error);
    DPCTLEvent_Delete(start);
    DPCTLEvent_Delete(end);
    drop_events(&device->region);
    device->region_start = NULL;
    device->in_region = false;
    return status;
}

const gpurun_regions sycl_regions = {sizeof sycl_regions, begin_region, end_region};
