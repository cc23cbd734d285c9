#include "gles.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void explain(gpurun_error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(error->text, error->capacity, format, args);
    va_end(args);
}

gpurun_status gl_status(const char *doing, gpurun_error *error)
{
    GLenum code = glGetError();
    if (code == GL_NO_ERROR)
        return GPURUN_OK;
    /* The status decides the row: out of memory is a skip, and the others are failures. */
    gpurun_status status = code == GL_OUT_OF_MEMORY      ? GPURUN_OUT_OF_MEMORY
                           : code == GL_CONTEXT_LOST_KHR ? GPURUN_DEVICE_LOST
                                                         : GPURUN_FAILED;
    return FAIL(error, status, "OpenGL error 0x%x while %s", code, doing);
}

/* Regions are all that the `timer` suite needs. The other extensions are left out. */
static const void *gles_extension(gpurun_device *device, const char *name)
{
    bool regions = device && device->query_counter && name && strcmp(name, GPURUN_EXT_REGIONS) == 0;
    return regions ? &gles_regions : NULL;
}

const gpurun_backend *gpurun_backend_v1(const gpurun_host *host)
{
    (void)host;
    static const gpurun_backend backend = {
        .size = sizeof backend,
        .abi_version = GPURUN_ABI_VERSION,
        .name = "gles",
        .version = "1.0",
        .enumerate = gles_enumerate,
        .open = gles_open,
        .close = gles_close,
        .alloc = gles_alloc,
        .free = gles_free,
        .upload = gles_upload,
        .download = gles_download,
        .kernel_create = gles_kernel_create,
        .kernel_info = gles_kernel_info,
        .kernel_destroy = gles_kernel_destroy,
        .batch_create = gles_batch_create,
        .batch_destroy = gles_batch_destroy,
        .dispatch = gles_dispatch,
        .sync = gles_sync,
        .timestamps = gles_timestamps,
        .extension = gles_extension,
    };
    return &backend;
}
