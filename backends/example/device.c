#include "gles.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DEVICES 32
#define MAX_BUFFER_BYTES INT32_MAX /* OpenGL can't be asked, and drivers count in 32 bits */

/* The displays that gave a context, in the order in which they were listed. */
static EGLDisplay displays[MAX_DEVICES];
static uint32_t display_count;

static bool has_extension(const char *name)
{
    return strstr((const char *)glGetString(GL_EXTENSIONS), name);
}

static bool start_context(EGLDisplay display, gpurun_device *device)
{
    static const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 1,
                                     EGL_NONE};
    *device = (gpurun_device){.display = display};
    if (!eglInitialize(display, NULL, NULL) || !eglBindAPI(EGL_OPENGL_ES_API))
        return false;
    device->context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
    if (!device->context || !eglMakeCurrent(display, NULL, NULL, device->context))
        return false;
    device->software = strstr((const char *)glGetString(GL_RENDERER), "llvmpipe");
    if (has_extension("GL_EXT_buffer_storage"))
        device->buffer_storage = (PFNGLBUFFERSTORAGEEXTPROC)eglGetProcAddress("glBufferStorageEXT");
    if (has_extension("GL_EXT_disjoint_timer_query")) {
        device->query_counter = (PFNGLQUERYCOUNTEREXTPROC)eglGetProcAddress("glQueryCounterEXT");
        device->query_result =
            (PFNGLGETQUERYOBJECTUI64VEXTPROC)eglGetProcAddress("glGetQueryObjectui64vEXT");
    }
    return true;
}

static void end_context(const gpurun_device *device)
{
    eglMakeCurrent(device->display, NULL, NULL, EGL_NO_CONTEXT);
    eglDestroyContext(device->display, device->context);
}

static void set_number(const gpurun_properties *out, const char *key, long long value)
{
    char text[24];
    snprintf(text, sizeof text, "%lld", value);
    out->set(out->context, key, text);
}

/* gpurun plans within these limits and skips what passes them, so no call below checks one. */
static void describe_limits(const gpurun_properties *out)
{
    static const struct {
        const char *key;
        GLenum name;
        int axis; /* -1: it has none */
    } limits[] = {
        {"max_binding_bytes", GL_MAX_SHADER_STORAGE_BLOCK_SIZE, -1},
        {"binding_alignment", GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT, -1},
        {"max_shared_bytes", GL_MAX_COMPUTE_SHARED_MEMORY_SIZE, -1},
        {"max_group_threads", GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS, -1},
        {"max_group_x", GL_MAX_COMPUTE_WORK_GROUP_SIZE, 0},
        {"max_group_y", GL_MAX_COMPUTE_WORK_GROUP_SIZE, 1},
        {"max_group_z", GL_MAX_COMPUTE_WORK_GROUP_SIZE, 2},
        {"max_groups_x", GL_MAX_COMPUTE_WORK_GROUP_COUNT, 0},
        {"max_groups_y", GL_MAX_COMPUTE_WORK_GROUP_COUNT, 1},
        {"max_groups_z", GL_MAX_COMPUTE_WORK_GROUP_COUNT, 2},
    };
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        GLint64 value = 0;
        if (limits[i].axis < 0)
            glGetInteger64v(limits[i].name, &value);
        else
            glGetInteger64i_v(limits[i].name, (GLuint)limits[i].axis, &value);
        set_number(out, limits[i].key, value);
    }
    set_number(out, "max_buffer_bytes", MAX_BUFFER_BYTES);
    set_number(out, "max_value_bytes", MAX_VALUE_BYTES);
    set_number(out, "max_dynamic_shared_bytes", 0);
}

static void describe(const gpurun_device *device, const gpurun_properties *out)
{
    out->set(out->context, "name", (const char *)glGetString(GL_RENDERER));
    out->set(out->context, "driver", (const char *)glGetString(GL_VERSION));
    out->set(out->context, "kind", device->software ? "software" : "gpu");
    /* Taking the portable source is what brings every suite. */
    out->set(out->context, "formats", "portable portable:2");
    /* OpenGL records nothing, and an unlisted mode is a skipped row. */
    out->set(out->context, "modes", "direct");
    out->set(out->context, "memories", device->buffer_storage ? "device pinned shared" : "device");
    out->set(out->context, "wait.spin", "glClientWaitSync, polled");
    out->set(out->context, "cache_variables", "MESA_SHADER_CACHE_DIR __GL_SHADER_DISK_CACHE_PATH");
    if (device->query_counter)
        out->set(out->context, "timer_sources", "marker");
    /* llvmpipe ends longer loops and reports success. */
    if (device->software)
        set_number(out, "max_loop_iterations", 65535);
    describe_limits(out);
}

gpurun_status gles_enumerate(const gpurun_device_list *list, gpurun_error *error)
{
    if (!list)
        return FAIL_NULL(error);
    PFNEGLQUERYDEVICESEXTPROC query =
        (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    EGLDeviceEXT found[MAX_DEVICES];
    EGLint count = 0;
    if (query)
        query(MAX_DEVICES, found, &count);
    display_count = 0;
    for (EGLint i = 0; i < count; i++) {
        EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, found[i], NULL);
        gpurun_device probe;
        if (start_context(display, &probe)) {
            describe(&probe, list->add(list->context));
            displays[display_count++] = display;
        }
        end_context(&probe);
    }
    return display_count ? GPURUN_OK
                         : FAIL(error, GPURUN_UNAVAILABLE,
                                "no EGL device has OpenGL ES 3.1; Debian's libegl-mesa0 and "
                                "libgl1-mesa-dri give a software one");
}

gpurun_status gles_open(const gpurun_device_desc *desc, const gpurun_properties *changes,
                        gpurun_device **device, gpurun_error *error)
{
    (void)changes;
    if (!desc)
        return FAIL_NULL(error);
    if (desc->flags)
        return FAIL_UNSUPPORTED(error, "device flags");
    if (desc->option_count)
        return FAIL(error, GPURUN_INVALID, "unknown option '%s'", desc->options[0].name);
    if (desc->index >= display_count)
        return FAIL(error, GPURUN_INVALID, "there is no device %u", desc->index);
    gpurun_device *made = malloc(sizeof *made);
    if (!made)
        return FAIL_MEMORY(error);
    if (!start_context(displays[desc->index], made)) {
        gpurun_status status = FAIL(error, GPURUN_FAILED, "EGL error 0x%x", eglGetError());
        gles_close(made);
        return status;
    }
    glGenBuffers(1, &made->values);
    glBindBufferBase(GL_UNIFORM_BUFFER, 0, made->values);
    glBufferData(GL_UNIFORM_BUFFER, MAX_VALUE_BYTES, NULL, GL_DYNAMIC_DRAW);
    glGenQueries(2, made->region);
    *device = made;
    return GPURUN_OK;
}

/* The context takes its objects with it. */
void gles_close(gpurun_device *device)
{
    if (device)
        end_context(device);
    free(device);
}

gpurun_status gles_alloc(gpurun_device *device, const gpurun_buffer_desc *desc,
                         gpurun_buffer **buffer, void **host, gpurun_error *error)
{
    if (!device || !desc)
        return FAIL_NULL(error);
    bool mapped = desc->memory != GPURUN_MEMORY_DEVICE;
    if (desc->flags || desc->memory > GPURUN_MEMORY_SHARED || (mapped && !device->buffer_storage))
        return FAIL_UNSUPPORTED(error, "buffer flags or kind of memory");
    gpurun_buffer *made = desc->bytes <= MAX_BUFFER_BYTES ? malloc(sizeof *made) : NULL;
    if (!made)
        return FAIL_MEMORY(error);
    glGenBuffers(1, &made->name);
    glBindBuffer(GL_COPY_WRITE_BUFFER, made->name);
    GLsizeiptr bytes = (GLsizeiptr)desc->bytes;
    *host = NULL;
    if (mapped) {
        GLbitfield access = GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT_EXT |
                            GL_MAP_COHERENT_BIT_EXT;
        device->buffer_storage(GL_COPY_WRITE_BUFFER, bytes, NULL,
                               access | GL_CLIENT_STORAGE_BIT_EXT | GL_DYNAMIC_STORAGE_BIT_EXT);
        *host = made->host = glMapBufferRange(GL_COPY_WRITE_BUFFER, 0, bytes, access);
    } else {
        made->host = NULL;
        glBufferData(GL_COPY_WRITE_BUFFER, bytes, NULL, GL_DYNAMIC_COPY);
    }
    gpurun_status status = gl_status("allocating", error);
    if (status == GPURUN_OK)
        *buffer = made;
    else
        gles_free(device, made);
    return status;
}

void gles_free(gpurun_device *device, gpurun_buffer *buffer)
{
    (void)device;
    if (buffer)
        glDeleteBuffers(1, &buffer->name);
    free(buffer);
}

void write_span(const gpurun_span *target, const void *host)
{
    glBindBuffer(GL_COPY_WRITE_BUFFER, target->buffer->name);
    glBufferSubData(GL_COPY_WRITE_BUFFER, (GLintptr)target->offset, (GLsizeiptr)target->bytes,
                    host);
}

void read_span(const gpurun_span *source, void *host)
{
    /* A buffer can't be mapped twice. */
    if (source->buffer->host) {
        glFinish();
        memcpy(host, (const char *)source->buffer->host + source->offset, source->bytes);
        return;
    }
    glBindBuffer(GL_COPY_READ_BUFFER, source->buffer->name);
    const void *mapped = glMapBufferRange(GL_COPY_READ_BUFFER, (GLintptr)source->offset,
                                          (GLsizeiptr)source->bytes, GL_MAP_READ_BIT);
    if (mapped) {
        memcpy(host, mapped, source->bytes);
        glUnmapBuffer(GL_COPY_READ_BUFFER);
    }
}

gpurun_status gles_upload(gpurun_device *device, const gpurun_span *target, const void *host,
                          gpurun_error *error)
{
    if (!device || !target || !target->buffer || !host)
        return FAIL_NULL(error);
    write_span(target, host);
    glFinish();
    return gl_status("uploading", error);
}

gpurun_status gles_download(gpurun_device *device, const gpurun_span *source, void *host,
                            gpurun_error *error)
{
    if (!device || !source || !source->buffer || !host)
        return FAIL_NULL(error);
    read_span(source, host);
    return gl_status("downloading", error);
}
