#include "gles.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char prelude[] = {
#include "prelude.inc"
    0};

/* The group's shape and the constants as macros, then the prelude, then the kernel. */
static char *whole_source(const gpurun_kernel_desc *desc)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    fprintf(out, "#version 310 es\n#define GROUP_X %u\n#define GROUP_Y %u\n#define GROUP_Z %u\n",
            desc->group[0], desc->group[1], desc->group[2]);
    for (uint32_t i = 0; i < desc->constant_count; i++)
        fprintf(out, "#define %s %s\n", desc->constants[i].name, desc->constants[i].value);
    fprintf(out, "%s#line 1\n%s", prelude, (const char *)desc->code);
    fclose(out);
    return text;
}

/* Drivers call the file "0", as in "0:12(3): error". */
static gpurun_status compile_error(GLuint program, const char *file, gpurun_error *error)
{
    char log[2048] = "";
    glGetProgramInfoLog(program, sizeof log, NULL, log);
    return FAIL(error, GPURUN_COMPILE, "%s%s%s", file ? file : "kernel", log[0] == '0' ? "" : ": ",
                log + (log[0] == '0'));
}

gpurun_status gles_kernel_create(gpurun_device *device, const gpurun_kernel_desc *desc,
                                 gpurun_kernel **kernel, gpurun_error *error)
{
    if (!device || !desc || !desc->format || !desc->code)
        return FAIL_NULL(error);
    if (desc->flags ||
        (strcmp(desc->format, "portable") != 0 && strcmp(desc->format, "portable:2") != 0))
        return FAIL_UNSUPPORTED(error, "kernel flags or format");
    for (uint32_t i = 0; i < desc->arg_count; i++)
        if (desc->args[i].kind != GPURUN_ARG_BUFFER &&
            (desc->args[i].kind != GPURUN_ARG_VALUE || desc->args[i].bytes != 4))
            return FAIL_UNSUPPORTED(error, "argument: the dialect has buffers and 4-byte values");

    gpurun_kernel *made = calloc(1, sizeof *made);
    char *source = whole_source(desc);
    gpurun_status status = made && source ? GPURUN_OK : FAIL_MEMORY(error);
    if (status == GPURUN_OK) {
        made->program = glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, (const char *[]){source});
        GLint linked = GL_FALSE;
        glGetProgramiv(made->program, GL_LINK_STATUS, &linked);
        status = linked ? gl_status("compiling", error)
                        : compile_error(made->program, desc->source_name, error);
    }
    free(source);
    if (status == GPURUN_OK)
        *kernel = made;
    else
        gles_kernel_destroy(device, made);
    return status;
}

/* OpenGL has no limits of a kernel's own, and what is not known stays 0. */
gpurun_status gles_kernel_info(gpurun_device *device, gpurun_kernel *kernel,
                               gpurun_kernel_info *info, gpurun_error *error)
{
    return device && kernel && info ? GPURUN_OK : FAIL_NULL(error);
}

void gles_kernel_destroy(gpurun_device *device, gpurun_kernel *kernel)
{
    (void)device;
    if (kernel)
        glDeleteProgram(kernel->program);
    free(kernel);
}
