/* Parts of buffers, which a kernel takes as sub-buffers.
 *
 * They are kept for the next batch, but not without limit: NVIDIA's driver spends time on each of a
 * buffer's sub-buffers when a new one is first used, 500 us after a sweep of cold weights. */
#include "opencl/opencl.h"

#include <stdlib.h>

enum {
    MAX_IDLE_PARTS = 256,
    SWEPT_PARTS = 4, /* a buffer with more holds copies of cold data */
};

/* All of them, or with `under` those that overlap it. */
static void release_idle(gpurun_buffer *buffer, const gpurun_span *under)
{
    for (view **link = &buffer->parts; *link;) {
        view *part = *link;
        const bool apart = under && (part->offset >= under->offset + under->bytes ||
                                     under->offset >= part->offset + part->bytes);
        if (part->users || apart) {
            link = &part->next;
            continue;
        }
        *link = part->next;
        cl.ReleaseMemObject(part->memory);
        free(part);
    }
}

void view_release_all(gpurun_buffer *buffer)
{
    release_idle(buffer, NULL);
}

/* In a sweep every launch has a new part, so its first use must not fall in the timed work. A
 * driver that refuses this can still launch. */
static void use_once(gpurun_device *device, const view *part)
{
    cl_command_queue queue = queue_current(device);
    if (cl.EnqueueMigrateMemObjects(queue, 1, &part->memory, 0, 0, NULL, NULL) == CL_SUCCESS)
        cl.Finish(queue);
}

static gpurun_status create_part(gpurun_device *device, const gpurun_span *span,
                                 gpurun_error *error)
{
    gpurun_buffer *buffer = span->buffer;
    const cl_buffer_region range = {span->offset, span->bytes};
    cl_int code = CL_SUCCESS;
    cl_mem memory = cl.CreateSubBuffer(buffer->whole.memory, CL_MEM_READ_WRITE,
                                       CL_BUFFER_CREATE_TYPE_REGION, &range, &code);
    if (code != CL_SUCCESS)
        return loader_check(code, "clCreateSubBuffer", error);
    view *part = malloc(sizeof *part);
    if (!part) {
        cl.ReleaseMemObject(memory);
        return plugin_no_host_memory(error);
    }
    *part = (view){span->offset, span->bytes, memory, ++device->views_made, 0, buffer->parts};
    buffer->parts = part;
    if (buffer->is_swept && buffer->kind == GPURUN_MEMORY_DEVICE)
        use_once(device, part);
    return GPURUN_OK;
}

gpurun_status view_take(gpurun_device *device, const gpurun_span *span, view **taken,
                        gpurun_error *error)
{
    gpurun_buffer *buffer = span->buffer;
    if (span->offset == 0) {
        *taken = &buffer->whole;
        buffer->whole.users++;
        return GPURUN_OK;
    }
    view *found = buffer->parts;
    size_t count = 0, idle = 0;
    for (; found && (found->offset != span->offset || found->bytes != span->bytes);
         found = found->next, count++)
        idle += !found->users;
    if (!found) {
        buffer->is_swept |= count >= SWEPT_PARTS;
        if (buffer->is_swept)
            release_idle(buffer, idle >= MAX_IDLE_PARTS ? NULL : span);
        const gpurun_status status = create_part(device, span, error);
        if (status)
            return status;
        found = buffer->parts;
    }
    found->users++;
    *taken = found;
    return GPURUN_OK;
}

void view_return(view *taken)
{
    if (taken)
        taken->users--;
}
