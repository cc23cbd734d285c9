#include "gles.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

struct gpurun_batch {
    gpurun_batch_desc desc; /* gpurun keeps the commands alive, so they need no copy */
    GLuint stamps[2];       /* 0 unless it is timed */
};

static gpurun_status check_command(const gpurun_command *command, gpurun_error *error)
{
    if (command->flags || command->kind > GPURUN_COMMAND_FILL || command->cluster[0])
        return FAIL_UNSUPPORTED(error, "command, command flags or cluster");
    bool launch = command->kind == GPURUN_COMMAND_LAUNCH;
    bool reads = command->kind == GPURUN_COMMAND_COPY || command->kind == GPURUN_COMMAND_DOWNLOAD;
    bool writes = !launch && command->kind != GPURUN_COMMAND_DOWNLOAD;
    bool whole = (!launch || command->kernel) && (!reads || command->source.buffer) &&
                 (!writes || command->target.buffer);
    for (uint32_t i = 0; i < command->arg_count; i++)
        whole =
            whole && (command->args[i].kind != GPURUN_ARG_BUFFER || command->args[i].span.buffer);
    return whole ? GPURUN_OK : FAIL_NULL(error);
}

gpurun_status gles_batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                                gpurun_batch **batch, gpurun_error *error)
{
    if (!device || !desc || !desc->commands)
        return FAIL_NULL(error);
    /* OpenGL can't hold work back, so GPURUN_BATCH_GATED is refused. gpurun then asks again without
     * it, and says on the row if the host's pace decided the time. */
    uint32_t known = GPURUN_BATCH_INDEPENDENT | (device->query_counter ? GPURUN_BATCH_TIMED : 0);
    if ((desc->flags & ~known) || desc->mode != GPURUN_MODE_DIRECT)
        return FAIL_UNSUPPORTED(error, "batch flags or mode");
    for (uint32_t i = 0; i < desc->command_count; i++) {
        gpurun_status status = check_command(gpurun_command_at(desc->commands, i), error);
        if (status != GPURUN_OK)
            return status;
    }
    gpurun_batch *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_MEMORY(error);
    made->desc = *desc;
    if (desc->flags & GPURUN_BATCH_TIMED)
        glGenQueries(2, made->stamps);
    *batch = made;
    return GPURUN_OK;
}

void gles_batch_destroy(gpurun_device *device, gpurun_batch *batch)
{
    (void)device;
    if (batch && batch->stamps[0])
        glDeleteQueries(2, batch->stamps);
    free(batch);
}

static void launch(const gpurun_command *command)
{
    unsigned char values[MAX_VALUE_BYTES];
    size_t value_bytes = 0;
    GLuint binding = 0;
    for (const gpurun_arg *arg = command->args; arg < command->args + command->arg_count; arg++) {
        if (arg->kind == GPURUN_ARG_BUFFER) {
            glBindBufferRange(GL_SHADER_STORAGE_BUFFER, binding++, arg->span.buffer->name,
                              (GLintptr)arg->span.offset, (GLsizeiptr)arg->span.bytes);
        } else {
            memcpy(values + value_bytes, arg->value, arg->bytes);
            value_bytes += arg->bytes;
        }
    }
    if (value_bytes)
        glBufferSubData(GL_UNIFORM_BUFFER, 0, (GLsizeiptr)value_bytes, values);
    glUseProgram(command->kernel->program);
    glDispatchCompute(command->groups[0], command->groups[1], command->groups[2]);
}

static void copy(const gpurun_span *source, const gpurun_span *target)
{
    glBindBuffer(GL_COPY_READ_BUFFER, source->buffer->name);
    glBindBuffer(GL_COPY_WRITE_BUFFER, target->buffer->name);
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, (GLintptr)source->offset,
                        (GLintptr)target->offset, (GLsizeiptr)source->bytes);
}

/* OpenGL ES has no fill, so the device doubles one word until the span is full. */
static void fill(const gpurun_span *target, uint32_t pattern)
{
    write_span(&(gpurun_span){target->buffer, target->offset, sizeof pattern}, &pattern);
    for (uint64_t done = sizeof pattern; done < target->bytes; done *= 2) {
        uint64_t bytes = done < target->bytes - done ? done : target->bytes - done;
        copy(&(gpurun_span){target->buffer, target->offset, bytes},
             &(gpurun_span){target->buffer, target->offset + done, bytes});
    }
}

static void issue(const gpurun_command *command)
{
    if (command->kind == GPURUN_COMMAND_LAUNCH)
        launch(command);
    else if (command->kind == GPURUN_COMMAND_COPY)
        copy(&command->source, &command->target);
    else if (command->kind == GPURUN_COMMAND_UPLOAD)
        write_span(&command->target, command->host);
    else if (command->kind == GPURUN_COMMAND_DOWNLOAD)
        read_span(&command->source, command->host);
    else
        fill(&command->target, command->pattern);
}

gpurun_status gles_dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                            gpurun_error *error)
{
    if (!device || !batch)
        return FAIL_NULL(error);
    if (wait != GPURUN_WAIT_SPIN)
        return FAIL_UNSUPPORTED(error, "way of waiting");
    const gpurun_batch_desc *desc = &batch->desc;
    if (batch->stamps[0])
        device->query_counter(batch->stamps[0], GL_TIMESTAMP_EXT);
    for (uint32_t pass = 0; pass < desc->repeat; pass++) {
        for (uint32_t i = 0; i < desc->command_count; i++) {
            issue(gpurun_command_at(desc->commands, i));
            /* What a kernel wrote is not visible to the next command without this. */
            if (!(desc->flags & GPURUN_BATCH_INDEPENDENT) || i + 1 == desc->command_count)
                glMemoryBarrier(GL_ALL_BARRIER_BITS);
        }
    }
    if (batch->stamps[0])
        device->query_counter(batch->stamps[1], GL_TIMESTAMP_EXT);
    return gl_status("dispatching", error);
}

gpurun_status gles_sync(gpurun_device *device, uint32_t wait, gpurun_error *error)
{
    if (!device)
        return FAIL_NULL(error);
    /* Nothing says whether OpenGL's waits sleep, so none is offered as GPURUN_WAIT_BLOCK. */
    if (wait != GPURUN_WAIT_SPIN)
        return FAIL_UNSUPPORTED(error, "way of waiting");
    GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    while (glClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, 0) == GL_TIMEOUT_EXPIRED)
        if (device->software)
            sched_yield();
    glDeleteSync(fence);
    return gl_status("waiting", error);
}

/* Two timestamps, since GL_TIME_ELAPSED reads 0 for compute on llvmpipe. */
static gpurun_status read_stamps(const gpurun_device *device, const GLuint stamps[2],
                                 gpurun_interval *interval, gpurun_error *error)
{
    GLuint64 ns[2] = {0, 0};
    for (int i = 0; i < 2; i++)
        device->query_result(stamps[i], GL_QUERY_RESULT, &ns[i]);
    interval->source = GPURUN_SOURCE_MARKER;
    interval->nanoseconds = (double)(int64_t)(ns[1] - ns[0]);
    return gl_status("reading timestamps", error);
}

gpurun_status gles_timestamps(gpurun_device *device, gpurun_batch *batch, gpurun_interval *interval,
                              gpurun_error *error)
{
    if (!device || !batch || !interval)
        return FAIL_NULL(error);
    if (!batch->stamps[0])
        return FAIL(error, GPURUN_INVALID, "the batch is not timed");
    return read_stamps(device, batch->stamps, interval, error);
}

static gpurun_status begin_region(gpurun_device *device, uint32_t source, gpurun_error *error)
{
    if (!device)
        return FAIL_NULL(error);
    if (source != GPURUN_SOURCE_MARKER)
        return FAIL_UNSUPPORTED(error, "timer source");
    device->query_counter(device->region[0], GL_TIMESTAMP_EXT);
    glFlush();
    return gl_status("beginning a region", error);
}

static gpurun_status end_region(gpurun_device *device, uint32_t wait, gpurun_interval *interval,
                                gpurun_error *error)
{
    if (!device || !interval)
        return FAIL_NULL(error);
    device->query_counter(device->region[1], GL_TIMESTAMP_EXT);
    const gpurun_status status = gles_sync(device, wait, error);
    return status ? status : read_stamps(device, device->region, interval, error);
}

const gpurun_regions gles_regions = {sizeof gles_regions, begin_region, end_region};
