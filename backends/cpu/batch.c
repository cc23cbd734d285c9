/* Every command becomes a function and its arguments once, so a dispatch is a loop of calls. There
 * is nothing else to record: the two modes are the same, and no batch has gaps for a gate to close.
 */
#include "cpu/cpu.h"

#include "cpu/clock.h"

#include <stdlib.h>

typedef struct step {
    pool_job job;
    void **args;
    cpu_transfer transfer;
} step;

struct gpurun_batch {
    uint32_t step_count, repeat;
    bool timed, calls_library;
    size_t shared_stride; /* the device's, when the steps last learned of it */
    int64_t nanoseconds;
    step steps[];
};

static void set_job(step *made, cpu_function *run, uint32_t x, uint32_t y, uint32_t z)
{
    made->job.run = run;
    made->job.range = (gpurun_native_range){.size = sizeof(gpurun_native_range),
                                            .groups = {x, y, z},
                                            .count = (uint64_t)x * y * z,
                                            .args = made->args};
}

static void resolve_args(const gpurun_command *command, step *made)
{
    for (uint32_t i = 0; i < command->arg_count; i++) {
        const gpurun_arg *arg = &command->args[i];
        made->args[i] =
            arg->kind == GPURUN_ARG_BUFFER ? cpu_span_bytes(&arg->span) : (void *)arg->value;
    }
}

static gpurun_status prepare_launch(gpurun_device *device, const gpurun_command *command,
                                    step *made, gpurun_error *error)
{
    if (command->cluster[0] || command->cluster[1] || command->cluster[2])
        return plugin_fail(error, GPURUN_UNSUPPORTED, "the CPU has no clusters");
    resolve_args(command, made);
    set_job(made, command->kernel->run, command->groups[0], command->groups[1], command->groups[2]);
    return cpu_reserve_shared(device, command->shared_bytes, error);
}

static gpurun_status prepare_call(const gpurun_command *command, step *made, gpurun_error *error)
{
    if (command->arg_count != CPU_CALL_BUFFERS)
        return plugin_fail(error, GPURUN_INVALID, "a BLAS call takes %d buffers, not %u",
                           CPU_CALL_BUFFERS, command->arg_count);
    resolve_args(command, made);
    made->args[CPU_CALL_BUFFERS] = command->call;
    set_job(made, command->call->run, 1, 1, 1);
    return GPURUN_OK;
}

static cpu_transfer transfer_of(const gpurun_command *command)
{
    const gpurun_span *source = &command->source, *target = &command->target;
    switch (command->kind) {
    case GPURUN_COMMAND_COPY:
        return (cpu_transfer){cpu_span_bytes(target), cpu_span_bytes(source), source->bytes, 0};
    case GPURUN_COMMAND_UPLOAD:
        return (cpu_transfer){cpu_span_bytes(target), command->host, target->bytes, 0};
    case GPURUN_COMMAND_DOWNLOAD:
        return (cpu_transfer){command->host, cpu_span_bytes(source), source->bytes, 0};
    default:
        return (cpu_transfer){cpu_span_bytes(target), NULL, target->bytes, command->pattern};
    }
}

static gpurun_status prepare(gpurun_device *device, const gpurun_command *command, step *made,
                             gpurun_error *error)
{
    made->args = calloc((size_t)command->arg_count + 1, sizeof *made->args);
    if (!made->args)
        return plugin_no_host_memory(error);
    if (command->kind == GPURUN_COMMAND_LAUNCH)
        return prepare_launch(device, command, made, error);
    if (command->kind == GPURUN_COMMAND_CALL)
        return prepare_call(command, made, error);
    made->transfer = transfer_of(command);
    made->args[0] = &made->transfer;
    set_job(made, cpu_transfer_run, cpu_transfer_groups(&made->transfer, device->threads), 1, 1);
    return GPURUN_OK;
}

gpurun_status cpu_batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                               gpurun_batch **batch, gpurun_error *error)
{
    if (!device || !batch)
        return plugin_null_handle(error);
    gpurun_status status = plugin_check_batch(desc, error);
    if (status)
        return status;
    gpurun_batch *made = calloc(1, sizeof *made + desc->command_count * sizeof(step));
    if (!made)
        return plugin_no_host_memory(error);
    made->step_count = desc->command_count;
    made->repeat = desc->repeat;
    made->timed = desc->flags & GPURUN_BATCH_TIMED;
    for (uint32_t i = 0; i < desc->command_count && !status; i++) {
        const gpurun_command *command = gpurun_command_at(desc->commands, i);
        made->calls_library |= command->kind == GPURUN_COMMAND_CALL;
        status = prepare(device, command, &made->steps[i], error);
    }
    if (status)
        cpu_batch_destroy(device, made);
    else
        *batch = made;
    return status;
}

void cpu_batch_destroy(gpurun_device *device, gpurun_batch *batch)
{
    (void)device;
    for (uint32_t i = 0; batch && i < batch->step_count; i++)
        free(batch->steps[i].args);
    free(batch);
}

/* The shared bytes move when a later batch needs more of them. */
static void follow_shared(const gpurun_device *device, gpurun_batch *batch)
{
    batch->shared_stride = device->shared_stride;
    for (uint32_t i = 0; i < batch->step_count; i++) {
        batch->steps[i].job.range.shared = device->shared.bytes;
        batch->steps[i].job.shared_stride = device->shared_stride;
    }
}

static void run_steps(thread_pool *pool, const gpurun_batch *batch, uint32_t wait)
{
    for (uint32_t pass = 0; pass < batch->repeat; pass++) {
        for (uint32_t i = 0; i < batch->step_count; i++) {
            const pool_job *job = &batch->steps[i].job;
            if (job->range.count == 1)
                job->run(&job->range);
            else
                pool_run(pool, job, wait);
        }
    }
}

gpurun_status cpu_dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                           gpurun_error *error)
{
    if (!device || !batch)
        return plugin_null_handle(error);
    if (wait > GPURUN_WAIT_BLOCK)
        return plugin_check_wait(wait, error);
    if (batch->shared_stride != device->shared_stride)
        follow_shared(device, batch);
    if (batch->calls_library)
        pool_rest(device->pool);
    int64_t start = batch->timed ? cpu_clock_ns() : 0;
    run_steps(device->pool, batch, wait);
    if (batch->timed) {
        int64_t end = cpu_clock_ns();
        batch->nanoseconds = end - start;
        cpu_region_add(&device->region, start, end);
    }
    return GPURUN_OK;
}

gpurun_status cpu_sync(gpurun_device *device, uint32_t wait, gpurun_error *error)
{
    return device ? plugin_check_wait(wait, error) : plugin_null_handle(error);
}

gpurun_status cpu_timestamps(gpurun_device *device, gpurun_batch *batch, gpurun_interval *interval,
                             gpurun_error *error)
{
    if (!device || !batch || !interval)
        return plugin_null_handle(error);
    if (!batch->timed)
        return plugin_fail(error, GPURUN_INVALID, "the batch is not timed");
    interval->source = GPURUN_SOURCE_MARKER;
    interval->nanoseconds = (double)batch->nanoseconds;
    return GPURUN_OK;
}
