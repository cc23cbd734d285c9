/* What a user's kernel declares. The program that runs is built just as it is without this: all
 * that it can't tell is asked of other builds of the same source. */
#include "common/parameter.h"
#include "opencl/opencl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct declaration {
    gpurun_parameter facts;
    char type[256];  /* as the driver spells it: float4*, struct pair, real */
    bool is_derived; /* a typedef or a struct, which only the compiler can resolve */
} declaration;

/* False unless the type, less any '*', is a scalar or a vector of OpenCL's own. */
static bool read_builtin(declaration *one)
{
    const size_t length = strspn(one->type, "abcdefghijklmnopqrstuvwxyz");
    char *end;
    const uint32_t lanes = (uint32_t)strtoul(one->type + length, &end, 10);
    if (*end && strcmp(end, "*") != 0)
        return false;
    for (uint32_t i = 0; i < PARAMETER_SCALARS; i++) {
        const parameter_scalar *scalar = &parameter_scalars[i];
        if (strlen(scalar->name) != length || strncmp(scalar->name, one->type, length) != 0 ||
            lanes == 1 || lanes > 16 || (lanes != 3 && (lanes & (lanes - 1))))
            continue;
        parameter_set_scalar(&one->facts, i + 1);
        if (one->facts.kind == GPURUN_PARAMETER_VALUE)
            one->facts.value_bytes = scalar->bytes * (lanes == 3 ? 4 : lanes ? lanes : 1);
        return true;
    }
    return strcmp(one->type, "void*") == 0;
}

/* Leaves it unknown if the build has no argument info. */
static void read_declaration(cl_kernel handle, uint32_t index, declaration *one)
{
    cl_kernel_arg_address_qualifier space = 0;
    cl_kernel_arg_access_qualifier access = CL_KERNEL_ARG_ACCESS_NONE;
    if (cl.GetKernelArgInfo(handle, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space,
                            NULL) != CL_SUCCESS)
        return;
    cl.GetKernelArgInfo(handle, index, CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof access, &access,
                        NULL);
    cl.GetKernelArgInfo(handle, index, CL_KERNEL_ARG_TYPE_NAME, sizeof one->type - 1, one->type,
                        NULL);
    one->facts.type = *one->type ? one->type : NULL;
    /* Only images and pipes have an access, whatever their type is called. */
    const bool has_access = access == CL_KERNEL_ARG_ACCESS_READ_ONLY ||
                            access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY ||
                            access == CL_KERNEL_ARG_ACCESS_READ_WRITE;
    if ((has_access && !strchr(one->type, '*')) || strcmp(one->type, "sampler_t") == 0) {
        one->facts.kind = GPURUN_PARAMETER_OPAQUE;
        return;
    }
    one->facts.kind = space == CL_KERNEL_ARG_ADDRESS_PRIVATE ? GPURUN_PARAMETER_VALUE
                      : space == CL_KERNEL_ARG_ADDRESS_LOCAL ? GPURUN_PARAMETER_LOCAL
                                                             : GPURUN_PARAMETER_BUFFER;
    one->is_derived = *one->type && !read_builtin(one);
}

/* NULL if it can't be built: the kernel is then not checked that far. */
static cl_kernel build_probe(const gpurun_device *device, const gpurun_kernel_desc *desc,
                             const char *tail)
{
    char text[1];
    gpurun_error ignored = {text, sizeof text};
    cl_program program = NULL;
    cl_kernel handle = NULL;
    if (compile_source(device, desc, tail, false, &program, &ignored) == GPURUN_OK)
        handle = cl.CreateKernel(program, "gpurun_probe", NULL);
    if (program)
        cl.ReleaseProgram(program);
    return handle;
}

/* A kernel that writes two words for each argument: its scalar's code, and a value's size. */
static char *probe_source(const declaration *all, uint32_t count)
{
    char *text = NULL;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);
    if (!out)
        return NULL;
    fputs("\n#define GPURUN_SAME __builtin_types_compatible_p\n"
          "#define GPURUN_OF(T, S) (GPURUN_SAME(T, S) || GPURUN_SAME(T, S##2) || "
          "GPURUN_SAME(T, S##3) || GPURUN_SAME(T, S##4) || GPURUN_SAME(T, S##8) || "
          "GPURUN_SAME(T, S##16))\n"
          "#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
          "#define GPURUN_OF_double GPURUN_OF\n#else\n#define GPURUN_OF_double(T, S) 0\n#endif\n"
          "#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
          "#define GPURUN_OF_half GPURUN_OF\n#else\n#define GPURUN_OF_half GPURUN_SAME\n#endif\n"
          "__kernel void gpurun_probe(__global uint *gpurun_out) {\n",
          out);
    for (uint32_t i = 0; i < count; i++) {
        const char *type = all[i].type;
        const int length = (int)strcspn(type, "*");
        if (!all[i].is_derived)
            continue;
        fprintf(out, "gpurun_out[%u] = ", 2 * i);
        for (uint32_t code = 1; code <= PARAMETER_SCALARS; code++) {
            const char *name = parameter_scalars[code - 1].name;
            const bool optional = strcmp(name, "double") == 0 || strcmp(name, "half") == 0;
            fprintf(out, "GPURUN_OF%s%s(%.*s, %s) ? %u : ", optional ? "_" : "",
                    optional ? name : "", length, type, name, code);
        }
        fputs("0;\n", out);
        if (all[i].facts.kind == GPURUN_PARAMETER_VALUE)
            fprintf(out, "gpurun_out[%u] = sizeof(%s);\n", 2 * i + 1, type);
    }
    fputs("}\n", out);
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}

static bool run_probe(const gpurun_device *device, cl_kernel probe, uint32_t *words, size_t bytes)
{
    const size_t one = 1;
    cl_command_queue queue = device->queues[QUEUE_PLAIN];
    cl_mem memory = cl.CreateBuffer(device->context, CL_MEM_COPY_HOST_PTR, bytes, words, NULL);
    const bool ran = memory && !cl.SetKernelArg(probe, 0, sizeof(cl_mem), (const void *)&memory) &&
                     !cl.EnqueueNDRangeKernel(queue, probe, 1, NULL, &one, &one, 0, NULL, NULL) &&
                     !cl.EnqueueReadBuffer(queue, memory, CL_TRUE, 0, bytes, words, 0, NULL, NULL);
    if (memory)
        cl.ReleaseMemObject(memory);
    return ran;
}

static void resolve_derived(const gpurun_device *device, const gpurun_kernel_desc *desc,
                            declaration *all)
{
    bool needed = false;
    for (uint32_t i = 0; i < desc->arg_count; i++)
        needed |= all[i].is_derived;
    char *source = needed ? probe_source(all, desc->arg_count) : NULL;
    cl_kernel probe = source ? build_probe(device, desc, source) : NULL;
    free(source);
    if (!probe)
        return;
    uint32_t(*words)[2] = calloc(desc->arg_count, sizeof *words);
    const bool ran = words && run_probe(device, probe, *words, desc->arg_count * sizeof *words);
    for (uint32_t i = 0; ran && i < desc->arg_count; i++) {
        if (!all[i].is_derived)
            continue;
        parameter_set_scalar(&all[i].facts, words[i][0]);
        all[i].facts.value_bytes = words[i][1];
    }
    free(words);
    cl.ReleaseKernel(probe);
}

gpurun_status parameters_check(const gpurun_device *device, const gpurun_kernel_desc *desc,
                               cl_kernel handle, gpurun_error *error)
{
    if (!parameter_wanted(desc) || !desc->arg_count)
        return GPURUN_OK;
    declaration *all = calloc(desc->arg_count, sizeof *all);
    if (!all)
        return plugin_no_host_memory(error);
    for (uint32_t i = 0; i < desc->arg_count; i++)
        read_declaration(handle, i, &all[i]);
    resolve_derived(device, desc, all);
    gpurun_status status = GPURUN_OK;
    for (uint32_t i = 0; !status && i < desc->arg_count; i++) {
        /* C lets a char * stand for memory of any type. */
        if (strcmp(all[i].type, "char*") == 0)
            all[i].facts.number = GPURUN_NUMBER_UNKNOWN;
        status = parameter_check(desc, i, all[i].facts, error);
    }
    free(all);
    return status;
}
