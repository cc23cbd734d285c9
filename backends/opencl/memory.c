/* Buffers, and the copies that complete at once. */
#include "opencl/opencl.h"

#include <inttypes.h>
#include <stdlib.h>

/* ---- Allocation ---- */

static gpurun_status create(gpurun_device *device, gpurun_buffer *buffer, cl_mem_flags flags,
                            gpurun_error *error)
{
    cl_int code = CL_SUCCESS;
    buffer->whole.memory = cl.CreateBuffer(device->context, CL_MEM_READ_WRITE | flags,
                                           buffer->whole.bytes, buffer->host, &code);
    return loader_check(code, "clCreateBuffer", error);
}

/* On NVIDIA, a kernel that is given a CL_MEM_ALLOC_HOST_PTR buffer gets a copy of it. */
static gpurun_status create_on_nvidia_host(gpurun_device *device, gpurun_buffer *buffer,
                                           gpurun_error *error)
{
    enum { LOCATION_HOST_NV = 1 };
    typedef cl_mem (*creator)(cl_context, cl_mem_flags, cl_bitfield, size_t, void *, cl_int *);
    creator create_buffer = (creator)cl.GetExtensionFunctionAddressForPlatform(
        device->facts.platform, "clCreateBufferNV");
    if (!create_buffer)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "the driver has no clCreateBufferNV");
    cl_int code = CL_SUCCESS;
    buffer->whole.memory = create_buffer(device->context, CL_MEM_READ_WRITE, LOCATION_HOST_NV,
                                         buffer->whole.bytes, NULL, &code);
    return loader_check(code, "clCreateBufferNV", error);
}

static gpurun_status create_svm(gpurun_device *device, gpurun_buffer *buffer, gpurun_error *error)
{
    buffer->host = cl.SVMAlloc(device->context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER,
                               buffer->whole.bytes, 0);
    if (!buffer->host)
        return plugin_fail(error, GPURUN_OUT_OF_MEMORY, "clSVMAlloc refused %" PRIu64 " bytes",
                           buffer->whole.bytes);
    buffer->is_svm = true;
    return create(device, buffer, CL_MEM_USE_HOST_PTR, error);
}

static gpurun_status create_host_visible(gpurun_device *device, gpurun_buffer *buffer,
                                         gpurun_error *error)
{
    const sharing way =
        buffer->kind == GPURUN_MEMORY_SHARED ? device->facts.sharing : SHARING_MAPPED;
    if (way == SHARING_NONE)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "the device's kernels can't use the host's memory in place");
    if (way == SHARING_SVM)
        return create_svm(device, buffer, error);
    gpurun_status status = way == SHARING_NVIDIA
                               ? create_on_nvidia_host(device, buffer, error)
                               : create(device, buffer, CL_MEM_ALLOC_HOST_PTR, error);
    if (status)
        return status;
    cl_int code = CL_SUCCESS;
    buffer->host = cl.EnqueueMapBuffer(queue_current(device), buffer->whole.memory, CL_TRUE,
                                       MAP_FLAGS, 0, buffer->whole.bytes, 0, NULL, NULL, &code);
    buffer->is_mapped = code == CL_SUCCESS;
    return loader_check(code, "clEnqueueMapBuffer", error);
}

gpurun_status opencl_alloc(gpurun_device *device, const gpurun_buffer_desc *desc,
                           gpurun_buffer **made, void **host, gpurun_error *error)
{
    gpurun_status status = device ? plugin_check_buffer(desc, error) : plugin_null_handle(error);
    if (status)
        return status;
    /* Some drivers accept any size here, and fail at the first use. */
    if (desc->bytes > device->facts.max_buffer_bytes)
        return plugin_fail(error, GPURUN_OUT_OF_MEMORY,
                           "a buffer of %" PRIu64 " bytes is over the device's limit of %" PRIu64,
                           desc->bytes, device->facts.max_buffer_bytes);
    gpurun_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return plugin_no_host_memory(error);
    buffer->kind = desc->memory;
    buffer->whole = (view){.bytes = desc->bytes, .serial = ++device->views_made};
    status = desc->memory == GPURUN_MEMORY_DEVICE ? create(device, buffer, 0, error)
                                                  : create_host_visible(device, buffer, error);
    if (status) {
        opencl_free(device, buffer);
        return status;
    }
    *made = buffer;
    if (host)
        *host = buffer->host;
    return GPURUN_OK;
}

void opencl_free(gpurun_device *device, gpurun_buffer *buffer)
{
    if (!device || !buffer)
        return;
    if (buffer->is_mapped) {
        cl.EnqueueUnmapMemObject(queue_current(device), buffer->whole.memory, buffer->host, 0, NULL,
                                 NULL);
        cl.Finish(queue_current(device));
    }
    for (gpurun_buffer **link = &device->lent; *link; link = &(*link)->next_lent)
        if (*link == buffer) { /* only after a failed dispatch or sync */
            *link = buffer->next_lent;
            break;
        }
    view_release_all(buffer);
    if (buffer->whole.memory)
        cl.ReleaseMemObject(buffer->whole.memory);
    if (buffer->is_svm)
        cl.SVMFree(device->context, buffer->host);
    free(buffer);
}

/* ---- Copies ---- */

static gpurun_status begin_copy(gpurun_device *device, const gpurun_span *span, const void *host,
                                gpurun_error *error)
{
    if (!device || !span || !span->buffer || !host)
        return plugin_null_handle(error);
    gpurun_status status = queue_use(device, device->in_region ? QUEUE_TIMED : QUEUE_PLAIN, error);
    return status ? status : queue_lend(device, span->buffer, error);
}

/* A blocking write may return before the device has the bytes, so both copies end with a sync. */
gpurun_status opencl_upload(gpurun_device *device, const gpurun_span *target, const void *host,
                            gpurun_error *error)
{
    gpurun_status status = begin_copy(device, target, host, error);
    if (!status)
        status =
            CL_CALL(error, EnqueueWriteBuffer, queue_current(device), target->buffer->whole.memory,
                    CL_FALSE, target->offset, target->bytes, host, 0, NULL, NULL);
    return status ? status : opencl_sync(device, GPURUN_WAIT_SPIN, error);
}

gpurun_status opencl_download(gpurun_device *device, const gpurun_span *source, void *host,
                              gpurun_error *error)
{
    gpurun_status status = begin_copy(device, source, host, error);
    if (!status)
        status =
            CL_CALL(error, EnqueueReadBuffer, queue_current(device), source->buffer->whole.memory,
                    CL_FALSE, source->offset, source->bytes, host, 0, NULL, NULL);
    return status ? status : opencl_sync(device, GPURUN_WAIT_SPIN, error);
}
