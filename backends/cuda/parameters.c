/* What a user's kernel declares: its PTX tells some of it, and the compiler the rest. */
#include "compile.h"

#include "common/parameter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const char cuda_probe[];

enum { PROBE_VALUE = 1, PROBE_POINTER = 2 };

static void apply_probe(gpurun_parameter *declared, unsigned long kind, unsigned long code)
{
    /* An integer that is cast to a pointer, and a struct that wraps one, rightly take a buffer. */
    if (kind == PROBE_POINTER)
        *declared = (gpurun_parameter){.kind = GPURUN_PARAMETER_BUFFER, .value_bytes = 8};
    else if (kind == PROBE_VALUE && code && declared->kind != GPURUN_PARAMETER_BUFFER &&
             declared->kind != GPURUN_PARAMETER_OPAQUE)
        declared->kind = GPURUN_PARAMETER_VALUE;
    else
        return;
    parameter_set_scalar(declared, (uint32_t)code);
}

/* A source that can't be built with the probe, as when its kernel is overloaded, tells no more. */
static void ask_compiler(const compile_options *options, const gpurun_kernel_desc *desc,
                         const char *symbol, gpurun_parameter *declared)
{
    char name[256];
    ptx_plain_name(symbol, name, sizeof name);
    char *tail = NULL;
    if (asprintf(&tail, "\n#define GPURUN_KERNEL %s\n%s",
                 strchr(desc->entry, '<') ? desc->entry : name, cuda_probe) < 0)
        return;
    char text[1];
    gpurun_error ignored = {text, sizeof text};
    compiled probe = {0};
    const bool built = compile_source(options, desc, tail, &probe, &ignored) == GPURUN_OK;
    /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a build that succeeds has PTX */
    char *at = built ? strstr(probe.ptx, " gpurun_parameters[") : NULL;
    at = at ? at + strcspn(at, "{;") : NULL;
    /* Zeros at the end may be left out. */
    for (uint32_t i = 0; at && i < desc->arg_count && (*at == '{' || *at == ','); i++) {
        const unsigned long kind = strtoul(at + 1, &at, 10);
        apply_probe(&declared[i], kind, *at == ',' ? strtoul(at + 1, &at, 10) : 0);
    }
    compiled_release(&probe);
    free(tail);
}

gpurun_status parameters_check(const compile_options *options, const gpurun_kernel_desc *desc,
                               const char *symbol, ptx_header header, gpurun_error *error)
{
    if (!parameter_wanted(desc) || !desc->arg_count || header.param_count != desc->arg_count)
        return GPURUN_OK;
    gpurun_parameter *declared = calloc(desc->arg_count, sizeof *declared);
    gpurun_status status = declared && ptx_read_parameters(header.text, desc->arg_count, declared)
                               ? GPURUN_OK
                               : plugin_no_host_memory(error);
    if (!status && strncmp(desc->format, "ptx", 3) != 0)
        ask_compiler(options, desc, symbol, declared);
    for (uint32_t i = 0; !status && i < desc->arg_count; i++)
        status = parameter_check(desc, i, declared[i], error);
    free(declared);
    return status;
}
