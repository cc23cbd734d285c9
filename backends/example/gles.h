/* An example gpurun backend: OpenGL ES 3.1 compute shaders through headless EGL.
 *
 *   plugin.c   the table that gpurun loads, and errors
 *   device.c   finding and opening devices; memory
 *   kernel.c   compiling the portable dialect, with prelude.glsl
 *   work.c     batches, waiting and timestamps
 */
#ifndef GLES_H
#define GLES_H

#include <gpurun/backend.h>

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl31.h>

#include <GLES2/gl2ext.h>

#include <stdbool.h>

#define MAX_VALUE_BYTES 256

/* The header leaves these types to the plugin. */
struct gpurun_device {
    EGLDisplay display;
    EGLContext context;
    bool software;
    GLuint values;    /* the uniform buffer that holds a launch's plain arguments */
    GLuint region[2]; /* timestamps */
    /* Extensions; NULL where the driver lacks them. */
    PFNGLBUFFERSTORAGEEXTPROC buffer_storage;
    PFNGLQUERYCOUNTEREXTPROC query_counter;
    PFNGLGETQUERYOBJECTUI64VEXTPROC query_result;
};

struct gpurun_buffer {
    GLuint name;
    void *host; /* where it stays mapped, if it is pinned or shared */
};

struct gpurun_kernel {
    GLuint program;
};

/* Every failure is a status and a message. */
__attribute__((format(printf, 2, 3))) void explain(gpurun_error *error, const char *format, ...);
#define FAIL(error, status, ...) (explain(error, __VA_ARGS__), (gpurun_status)(status))
#define FAIL_NULL(error) FAIL(error, GPURUN_INVALID, "a handle is NULL")
#define FAIL_MEMORY(error) FAIL(error, GPURUN_OUT_OF_MEMORY, "out of memory")
#define FAIL_UNSUPPORTED(error, what) FAIL(error, GPURUN_UNSUPPORTED, "unsupported %s", what)
/* What glGetError says of the calls since it was last asked. */
gpurun_status gl_status(const char *doing, gpurun_error *error);

gpurun_status gles_enumerate(const gpurun_device_list *list, gpurun_error *error);
gpurun_status gles_open(const gpurun_device_desc *desc, const gpurun_properties *changes,
                        gpurun_device **device, gpurun_error *error);
void gles_close(gpurun_device *device);
gpurun_status gles_alloc(gpurun_device *device, const gpurun_buffer_desc *desc,
                         gpurun_buffer **buffer, void **host, gpurun_error *error);
void gles_free(gpurun_device *device, gpurun_buffer *buffer);
gpurun_status gles_upload(gpurun_device *device, const gpurun_span *target, const void *host,
                          gpurun_error *error);
gpurun_status gles_download(gpurun_device *device, const gpurun_span *source, void *host,
                            gpurun_error *error);
/* These two only issue the calls. */
void write_span(const gpurun_span *target, const void *host);
void read_span(const gpurun_span *source, void *host);

gpurun_status gles_kernel_create(gpurun_device *device, const gpurun_kernel_desc *desc,
                                 gpurun_kernel **kernel, gpurun_error *error);
gpurun_status gles_kernel_info(gpurun_device *device, gpurun_kernel *kernel,
                               gpurun_kernel_info *info, gpurun_error *error);
void gles_kernel_destroy(gpurun_device *device, gpurun_kernel *kernel);

gpurun_status gles_batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                                gpurun_batch **batch, gpurun_error *error);
void gles_batch_destroy(gpurun_device *device, gpurun_batch *batch);
gpurun_status gles_dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                            gpurun_error *error);
gpurun_status gles_sync(gpurun_device *device, uint32_t wait, gpurun_error *error);
gpurun_status gles_timestamps(gpurun_device *device, gpurun_batch *batch, gpurun_interval *interval,
                              gpurun_error *error);
extern const gpurun_regions gles_regions;

#endif
