/* Compiles CUDA C with NVRTC, the toolkit's compiler library. */
#include "compile.h"

#include "common/compiler.h"

#include <dlfcn.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct nvrtc_program nvrtc_program;

enum { NVRTC_ERROR_COMPILATION = 6, MAX_ARCHITECTURES = 128 };

static struct {
    const char *(*error_text)(int result);
    int (*architecture_count)(int *count);
    int (*architectures)(int *list);
    int (*create)(nvrtc_program **program, const char *source, const char *name, int header_count,
                  const char *const *headers, const char *const *header_names);
    int (*destroy)(nvrtc_program **program);
    int (*add_name)(nvrtc_program *program, const char *expression);
    int (*symbol_of)(nvrtc_program *program, const char *expression, const char **symbol);
    int (*compile)(nvrtc_program *program, int option_count, const char *const *options);
    int (*log_bytes)(nvrtc_program *program, size_t *bytes);
    int (*log)(nvrtc_program *program, char *log);
    int (*ptx_bytes)(nvrtc_program *program, size_t *bytes);
    int (*ptx)(nvrtc_program *program, char *ptx);
    int (*cubin_bytes)(nvrtc_program *program, size_t *bytes);
    int (*cubin)(nvrtc_program *program, char *cubin);
} nvrtc;

/* NVRTC can't read the host's headers. Kernels include these by habit, and all that they use of
 * them is built in or given here. */
static const char *const header_names[] = {
    "cuda.h",  "cuda_runtime.h", "device_launch_parameters.h",
    "stdio.h", "cstdio",         "stdlib.h",
    "cstdlib", "stddef.h",       "cstddef",
    "math.h",  "cmath",          "assert.h",
    "cassert", "stdint.h",       "cstdint",
    "float.h", "cfloat",         "limits.h",
    "climits",
};

static const char header_text[] =
    "#ifndef GPURUN_STANDARD_NAMES\n"
    "#define GPURUN_STANDARD_NAMES\n"
    "typedef signed char int8_t; typedef unsigned char uint8_t;\n"
    "typedef short int16_t; typedef unsigned short uint16_t;\n"
    "typedef int int32_t; typedef unsigned uint32_t;\n"
    "typedef long int64_t; typedef unsigned long uint64_t;\n"
    "typedef long intptr_t; typedef unsigned long uintptr_t;\n"
    "namespace std {\n"
    "using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::size_t;\n"
    "using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t;\n"
    "}\n"
    "#define INT_MAX 2147483647\n"
    "#define INT_MIN (-INT_MAX - 1)\n"
    "#define UINT_MAX 4294967295U\n"
    "#define INT32_MAX INT_MAX\n"
    "#define INT32_MIN INT_MIN\n"
    "#define UINT32_MAX UINT_MAX\n"
    "#define FLT_MAX 0x1.fffffep127F\n"
    "#define FLT_MIN 0x1p-126F\n"
    "#define FLT_EPSILON 0x1p-23F\n"
    "#define DBL_MAX 0x1.fffffffffffffp1023\n"
    "#define DBL_MIN 0x1p-1022\n"
    "#define DBL_EPSILON 0x1p-52\n"
    "#define INFINITY __int_as_float(0x7f800000)\n"
    "#define NAN __int_as_float(0x7fffffff)\n"
    "#define M_PI 3.14159265358979323846\n"
    "#endif\n";

/* nvcc has these with no #include. */
static const char implicit_text[] =
    "#include <stdint.h>\n"
    "typedef unsigned short ushort; typedef unsigned uint; typedef unsigned long ulong;";

static bool load(uint32_t architecture)
{
    static const plugin_symbol symbols[] = {
        {"nvrtcGetErrorString", &nvrtc.error_text},
        {"nvrtcGetNumSupportedArchs", &nvrtc.architecture_count},
        {"nvrtcGetSupportedArchs", &nvrtc.architectures},
        {"nvrtcCreateProgram", &nvrtc.create},
        {"nvrtcDestroyProgram", &nvrtc.destroy},
        {"nvrtcAddNameExpression", &nvrtc.add_name},
        {"nvrtcGetLoweredName", &nvrtc.symbol_of},
        {"nvrtcCompileProgram", &nvrtc.compile},
        {"nvrtcGetProgramLogSize", &nvrtc.log_bytes},
        {"nvrtcGetProgramLog", &nvrtc.log},
        {"nvrtcGetPTXSize", &nvrtc.ptx_bytes},
        {"nvrtcGetPTX", &nvrtc.ptx},
        {"nvrtcGetCUBINSize", &nvrtc.cubin_bytes},
        {"nvrtcGetCUBIN", &nvrtc.cubin},
    };
    static bool loaded;
    if (!loaded) {
        void *library = toolkit_open("nvrtc", architecture);
        loaded = library && !plugin_bind(library, symbols, COUNT_OF(symbols));
    }
    return loaded;
}

/* The newest that NVRTC knows and the device runs; 0 if there is none. */
static uint32_t best_architecture(uint32_t device)
{
    int list[MAX_ARCHITECTURES];
    int count = 0;
    uint32_t best = 0;
    if (nvrtc.architecture_count(&count) || count > MAX_ARCHITECTURES || nvrtc.architectures(list))
        return 0;
    for (int i = 0; i < count; i++)
        if ((uint32_t)list[i] <= device && (uint32_t)list[i] > best)
            best = (uint32_t)list[i];
    return best;
}

/* Headers such as cuda_fp16.h lie beside the library's folder. */
static void toolkit_include_option(char *option, size_t capacity, const char *below)
{
    Dl_info info;
    char *path = dladdr((const void *)nvrtc.create, &info) ? realpath(info.dli_fname, NULL) : NULL;
    snprintf(option, capacity, "-I%s/../include%s", path ? dirname(path) : "/usr/lib", below);
    free(path);
}

/* NULL if there is nothing to fetch. */
static char *fetch(nvrtc_program *program, int (*measure)(nvrtc_program *, size_t *),
                   int (*copy)(nvrtc_program *, char *))
{
    size_t bytes = 0;
    char *data = measure(program, &bytes) == 0 && bytes > 1 ? malloc(bytes) : NULL;
    if (data && copy(program, data) != 0) {
        free(data);
        return NULL;
    }
    return data;
}

static gpurun_status refusal(nvrtc_program *program, int result, gpurun_error *error)
{
    char *log = fetch(program, nvrtc.log_bytes, nvrtc.log);
    for (size_t length = log ? strlen(log) : 0; length && log[length - 1] == '\n'; length--)
        log[length - 1] = '\0';
    if (result == NVRTC_ERROR_COMPILATION && log)
        plugin_explain(error, "%s", log);
    else
        plugin_explain(error, "NVRTC failed with %s. %s", nvrtc.error_text(result), log ? log : "");
    free(log);
    return result == NVRTC_ERROR_COMPILATION ? GPURUN_COMPILE : GPURUN_FAILED;
}

static gpurun_status build(const compile_request *request, uint32_t architecture,
                           nvrtc_program *program, compiled *out, gpurun_error *error)
{
    /* Machine code where possible: a driver refuses the PTX of an NVRTC that is newer than it. */
    const bool exact = architecture == request->architecture && !request->tail;
    char target[48], own[PATH_MAX + 2], toolkit[PATH_MAX + 32], library[PATH_MAX + 32];
    snprintf(target, sizeof target, "--gpu-architecture=%s_%u%s", exact ? "sm" : "compute",
             architecture, exact && architecture == 90 ? "a" : "");
    snprintf(own, sizeof own, "-I%s", request->folder);
    toolkit_include_option(toolkit, sizeof toolkit, "");
    toolkit_include_option(library, sizeof library, "/cccl");
    const char *options[8 + COMPILER_MOST_OPTIONS] = {target, "--std=c++17", "-default-device",
                                                      own,    toolkit,       library};
    const size_t option_count = compiler_add_options(options, request->options);

    /* Naming an instance of a template makes it. */
    const char *entry = request->desc->entry;
    const bool is_template = strchr(entry, '<');
    int result = is_template ? nvrtc.add_name(program, entry) : 0;
    if (!result)
        result = nvrtc.compile(program, (int)option_count, options);
    const char *symbol = NULL;
    if (!result && is_template)
        result = nvrtc.symbol_of(program, entry, &symbol);
    if (result)
        return refusal(program, result, error);
    out->entry = symbol ? strdup(symbol) : NULL;
    out->ptx = fetch(program, nvrtc.ptx_bytes, nvrtc.ptx);
    out->cubin = exact ? fetch(program, nvrtc.cubin_bytes, nvrtc.cubin) : NULL;
    return out->ptx ? GPURUN_OK : plugin_fail(error, GPURUN_FAILED, "NVRTC gave no PTX");
}

static gpurun_status compile_after(const char *head, const compile_request *request,
                                   uint32_t architecture, compiled *out, gpurun_error *error)
{
    const gpurun_kernel_desc *desc = request->desc;
    char *source = compiler_join(head, request->prelude, desc, request->tail);
    if (!source)
        return plugin_no_host_memory(error);
    const char *headers[COUNT_OF(header_names)];
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        headers[i] = header_text;

    nvrtc_program *program = NULL;
    const int result =
        nvrtc.create(&program, source, desc->source_name ? desc->source_name : desc->entry,
                     (int)COUNT_OF(headers), headers, header_names);
    free(source);
    if (result)
        return plugin_fail(error, GPURUN_FAILED, "NVRTC failed with %s", nvrtc.error_text(result));
    const gpurun_status status = build(request, architecture, program, out, error);
    nvrtc.destroy(&program);
    return status;
}

gpurun_status nvrtc_compile(const compile_request *request, compiled *out, gpurun_error *error)
{
    if (!load(request->architecture))
        return plugin_fail(error, GPURUN_UNAVAILABLE,
                           "NVRTC (libnvrtc) is not on the library path or under CUDA_HOME: "
                           "install a CUDA toolkit no newer than %d",
                           toolkit_newest_major(request->architecture));
    const uint32_t architecture = best_architecture(request->architecture);
    if (!architecture)
        return plugin_fail(error, GPURUN_UNAVAILABLE,
                           "this NVRTC can't compile for sm_%u: install an older CUDA toolkit",
                           request->architecture);
    const gpurun_status status = compile_after(NULL, request, architecture, out, error);
    /* Only then, since a source may have its own meanings for those names. */
    char text[1];
    gpurun_error ignored = {text, sizeof text};
    if (status == GPURUN_COMPILE && (request->tail || strstr(error->text, "is undefined")) &&
        compile_after(implicit_text, request, architecture, out, &ignored) == GPURUN_OK)
        return GPURUN_OK;
    return status;
}
