/* A user's kernel becomes a shared object, made by the system's C compiler. */
#include "cpu/cpu.h"

#include "common/compiler.h"
#include "common/parameter.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const char cpu_abi_header[], cpu_prelude[];

enum { MAX_PORTABLE_ARGS = 64, MAX_ISA_FLAGS = 2 };

static bool is_portable(const gpurun_kernel_desc *desc)
{
    return strcmp(desc->format, "portable") == 0;
}

static gpurun_status buffer_mask(const gpurun_kernel_desc *desc, uint64_t *mask,
                                 gpurun_error *error)
{
    if (desc->arg_count > MAX_PORTABLE_ARGS)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "needs %u arguments; the CPU's limit is %d",
                           desc->arg_count, MAX_PORTABLE_ARGS);
    for (uint32_t i = 0; i < desc->arg_count; i++) {
        const gpurun_parameter word = {.kind = GPURUN_PARAMETER_VALUE, .value_bytes = 4};
        if (desc->args[i].kind == GPURUN_ARG_BUFFER)
            *mask |= UINT64_C(1) << i;
        else if (parameter_check(desc, i, word, error))
            return GPURUN_INVALID;
        else if (desc->args[i].bytes != word.value_bytes)
            return plugin_fail(error, GPURUN_INVALID,
                               "argument %u has %u bytes, but a portable kernel's values have 4",
                               i + 1, desc->args[i].bytes);
    }
    return GPURUN_OK;
}

/* The prelude goes before the user's constants, which could have the names of its variables. */
static gpurun_status whole_source(const gpurun_kernel_desc *desc, char **source,
                                  gpurun_error *error)
{
    char *head = NULL;
    if (is_portable(desc)) {
        uint64_t mask = 0;
        gpurun_status status = buffer_mask(desc, &mask, error);
        if (status)
            return status;
        if (asprintf(&head,
                     "%s#define GPURUN_ARGS %u\n#define GPURUN_BUFFER_MASK %" PRIu64 "ULL\n%s",
                     cpu_abi_header, desc->arg_count, mask, cpu_prelude) < 0)
            return plugin_no_host_memory(error);
    }
    *source = compiler_join(head ? head : cpu_abi_header, NULL, desc, NULL);
    free(head);
    return *source ? GPURUN_OK : plugin_no_host_memory(error);
}

/* They end the command line, so an unused one is NULL. */
static const char *const *isa_flags(cpu_isa isa)
{
    static const char *const flags[][MAX_ISA_FLAGS] = {
        [ISA_AVX512] = {"-march=native", "-mprefer-vector-width=512"},
        [ISA_AVX2] = {"-mavx2", "-mfma"},
        [ISA_NEON] = {"-mcpu=native"},
        [ISA_SCALAR] = {"-fno-tree-vectorize", "-fno-tree-slp-vectorize"},
    };
    return flags[isa];
}

static gpurun_status run_compiler(cpu_isa isa, const gpurun_kernel_desc *desc, const char *source,
                                  compiler_output *output, gpurun_error *error)
{
    char folder[PATH_MAX];
    compiler_source_folder(desc, folder);
    /* Doing without errno and traps changes no result, and lets guarded code use vectors. */
    const char *const argv[] = {"cc",
                                "-O3",
                                "-fno-math-errno",
                                "-fno-trapping-math",
                                "-Werror=implicit-function-declaration",
                                "-fPIC",
                                "-shared",
                                "-iquote",
                                folder,
                                COMPILER_INPUT,
                                "-o",
                                COMPILER_OUTPUT,
                                "-lm",
                                isa_flags(isa)[0],
                                isa_flags(isa)[1],
                                NULL};
    const compiler_job job = {.argv = argv,
                              .package = "gcc",
                              .source = source,
                              .input_name = "kernel.c",
                              .output_name = "kernel.so"};
    return compiler_run(&job, output, error);
}

static gpurun_status explain_not_loaded(const char *cause, gpurun_error *error)
{
    if (strstr(cause, "gpurun_threads_cooperate"))
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "the CPU runs no kernel with shared memory or barriers");
    const char *undefined = strstr(cause, "undefined symbol");
    if (undefined)
        return plugin_fail(error, GPURUN_COMPILE, "%s", undefined);
    return plugin_fail(error, GPURUN_UNAVAILABLE,
                       "the compiled kernel can't be loaded (%s): set TMPDIR to a folder that is "
                       "not mounted noexec",
                       cause);
}

static gpurun_status load(const char *path, const gpurun_kernel_desc *desc, gpurun_kernel *kernel,
                          gpurun_error *error)
{
    kernel->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!kernel->library)
        return explain_not_loaded(dlerror(), error);
    char *name;
    if (asprintf(&name, "%s%s", is_portable(desc) ? "gpurun_entry_" : "", desc->entry) < 0)
        return plugin_no_host_memory(error);
    void *address = dlsym(kernel->library, name);
    free(name);
    /* dlsym also looks in the libraries that the kernel uses, so "exp" would find libm's. */
    Dl_info found;
    if (!address || !dladdr(address, &found) || strcmp(found.dli_fname, path) != 0)
        return plugin_fail(error, GPURUN_INVALID, "the source has no kernel named '%s'",
                           desc->entry);
    memcpy(&kernel->run, &address, sizeof address);
    return GPURUN_OK;
}

/* The prelude lists a portable kernel's types, and has checked which are buffers. */
static gpurun_status check_parameters(const gpurun_kernel_desc *desc, void *library,
                                      gpurun_error *error)
{
    const uint32_t *const *ends = (const uint32_t *const *)dlsym(library, "gpurun_section_ends");
    gpurun_status status = GPURUN_OK;
    for (const uint32_t *word = ends ? ends[0] : NULL; !status && word && word < ends[1]; word++) {
        const uint32_t index = *word >> 8;
        if (index >= desc->arg_count)
            continue;
        const bool is_buffer = desc->args[index].kind == GPURUN_ARG_BUFFER;
        gpurun_parameter declared = {.kind = is_buffer ? GPURUN_PARAMETER_BUFFER
                                                       : GPURUN_PARAMETER_VALUE};
        parameter_set_scalar(&declared, *word & 0xff);
        status = parameter_check(desc, index, declared, error);
    }
    return status;
}

gpurun_status cpu_compile(const gpurun_device *device, const gpurun_kernel_desc *desc,
                          gpurun_kernel *kernel, gpurun_error *error)
{
    char *source = NULL;
    gpurun_status status = whole_source(desc, &source, error);
    if (status)
        return status;
    compiler_output output;
    status = run_compiler(device->isa, desc, source, &output, error);
    free(source);
    if (status)
        return status;
    status = load(output.path, desc, kernel, error);
    compiler_release(&output);
    return status || !is_portable(desc) ? status : check_parameters(desc, kernel->library, error);
}
