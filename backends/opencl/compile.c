/* From source to a program. */
#include "common/compiler.h"
#include "opencl/opencl.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern const char opencl_prelude[];

/* The number of the line before the user's first. */
static long lines_before_source(const char *source)
{
    const char *directive = strstr(source, "#line 1 \"");
    long lines = 1;
    for (const char *c = source; c < directive; c++)
        lines += *c == '\n';
    return lines;
}

/* NVIDIA and Oclgrind ignore #line: each has a name of its own for the source, and counts lines
 * from the top of the prelude. */
static void write_log(FILE *out, const char *log, const char *name, long lines_before)
{
    const bool oclgrind = strstr(log, "input.cl:") && !strstr(name, "input.cl");
    const char *anonymous = oclgrind ? "input.cl:" : "<kernel>:";
    for (const char *place; (place = strstr(log, anonymous));) {
        char *rest = NULL;
        const long line = strtol(place + strlen(anonymous), &rest, 10);
        fwrite(log, 1, (size_t)((line > lines_before ? place : rest) - log), out);
        if (line > lines_before)
            fprintf(out, "%s:%ld", name, line - lines_before);
        log = rest;
    }
    fputs(log, out);
}

static void explain_build(const gpurun_device *device, cl_program program, const char *name,
                          const char *source, gpurun_error *error)
{
    size_t bytes = 0;
    cl.GetProgramBuildInfo(program, device->facts.id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = calloc(bytes + 1, 1);
    if (!log)
        return;
    cl.GetProgramBuildInfo(program, device->facts.id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    for (size_t end = strlen(log); end && log[end - 1] == '\n'; end--)
        log[end - 1] = '\0';
    char *message = NULL;
    FILE *out = *log ? open_memstream(&message, &bytes) : NULL;
    if (out) {
        write_log(out, log, name, lines_before_source(source));
        if (fclose(out) == 0)
            plugin_explain(error, "%s", message);
    }
    free(message);
    free(log);
}

/* Empty unless the source may ask for headers. Drivers can't be given a name with a space or a
 * quote, so such a folder is opened; close the result unless it is -1. */
static int include_option(const gpurun_kernel_desc *desc, char *option, size_t capacity)
{
    char folder[PATH_MAX];
    compiler_source_folder(desc, folder);
    *option = '\0';
    if (!memmem(desc->code, desc->code_bytes, "include", strlen("include")))
        return -1;
    if (!strpbrk(folder, " \t\"'\\")) {
        snprintf(option, capacity, "-I %s ", folder);
        return -1;
    }
    const int opened = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (opened >= 0)
        snprintf(option, capacity, "-I /proc/%d/fd/%d ", (int)getpid(), opened);
    return opened;
}

static gpurun_status compile(const gpurun_device *device, const gpurun_kernel_desc *desc,
                             const char *source, bool described, cl_program *program,
                             gpurun_error *error)
{
    cl_int code = CL_SUCCESS;
    *program = cl.CreateProgramWithSource(device->context, 1, &source, NULL, &code);
    if (code != CL_SUCCESS)
        return loader_check(code, "clCreateProgramWithSource", error);
    char include[PATH_MAX + 8];
    const int folder = include_option(desc, include, sizeof include);
    const char *info = described ? "-cl-kernel-arg-info" : "";
    char *options = NULL;
    if (asprintf(&options, "%s%s %s", include, info, device->build_options) < 0)
        options = NULL;
    const gpurun_status status =
        options ? CL_CALL(error, BuildProgram, *program, 1, &device->facts.id, options, NULL, NULL)
                : plugin_no_host_memory(error);
    if (folder >= 0)
        close(folder);
    free(options);
    if (status == GPURUN_COMPILE || status == GPURUN_INVALID)
        explain_build(device, *program, desc->source_name ? desc->source_name : desc->entry, source,
                      error);
    return status;
}

gpurun_status compile_source(const gpurun_device *device, const gpurun_kernel_desc *desc,
                             const char *tail, bool described, cl_program *program,
                             gpurun_error *error)
{
    const bool portable = strcmp(desc->format, "portable") == 0;
    if (!portable && strcmp(desc->format, "opencl-c") != 0)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "OpenCL takes opencl-c and portable kernels, not %s", desc->format);
    const char *head = portable && device->facts.has_dp4a ? "#define GPURUN_INT_DOT" : NULL;
    char *source = compiler_join(head, portable ? opencl_prelude : NULL, desc, tail);
    if (!source)
        return plugin_no_host_memory(error);
    const gpurun_status status = compile(device, desc, source, described, program, error);
    free(source);
    return status;
}
