/* Parts of buffers, which a kernel takes as sub-buffers.
 *
 * They are kept for the next batch, but not without limit: NVIDIA's driver spends time on each of a
 * buffer's sub-buffers when a new one is first used, 500 us after a sweep of cold weights. */
#include "opencl/opencl.h"

#include <stdlib.h>

enum { MAX_IDLE_PARTS = 256 };

void view_release_idle(gpurun_buffer *buffer)
{
    for (view **link = &buffer->parts; *link;) {
        view *part = *link;
        if (part->users) {
            link = &part->next;
            continue;
        }
        *link = part->next;
        cl.ReleaseMemObject(part->memory);
        free(part);
    }
}

/* In a sweep every launch has a new part, so its first use must not fall in the timed work. */
static gpurun_status use_once(gpurun_device *device, const view *part, gpurun_error *error)
{
    cl_command_queue queue = queue_current(device);
    const gpurun_status status =
        CL_CALL(error, EnqueueMigrateMemObjects, queue, 1, &part->memory, 0, 0, NULL, NULL);
    return status ? status : CL_CALL(error, Finish, queue);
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
    return buffer->is_swept && buffer->kind == GPURUN_MEMORY_DEVICE ? use_once(device, part, error)
                                                                    : GPURUN_OK;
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
    size_t idle = 0;
    for (; found && (found->offset != span->offset || found->bytes != span->bytes);
         found = found->next)
        idle += !found->users;
    if (!found) {
        if (idle >= MAX_IDLE_PARTS) {
            view_release_idle(buffer);
            buffer->is_swept = true;
        }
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
