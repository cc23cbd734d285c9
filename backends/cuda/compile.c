#include "compile.h"

#include "common/compiler.h"

#include <stdlib.h>
#include <string.h>

extern const char cuda_prelude[];

gpurun_status compile_choose(const char *name, compile_options *options, gpurun_error *error)
{
    static const char *const names[] = {
        [COMPILER_AUTO] = "auto", [COMPILER_NVRTC] = "nvrtc", [COMPILER_CLANG] = "clang"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(name, names[i]) == 0) {
            options->compiler = (compiler_choice)i;
            return GPURUN_OK;
        }
    }
    return plugin_fail(error, GPURUN_INVALID, "compiler is '%s', not auto, nvrtc or clang", name);
}

gpurun_status compile_source(const compile_options *options, const gpurun_kernel_desc *desc,
                             const char *tail, compiled *out, gpurun_error *error)
{
    compile_request request = {
        .desc = desc,
        .prelude = strcmp(desc->format, "portable") == 0 ? cuda_prelude : NULL,
        .tail = tail,
        .architecture = options->architecture,
        .options = &options->build_options,
    };
    compiler_source_folder(desc, request.folder);

    if (options->compiler == COMPILER_CLANG)
        return clang_compile(&request, out, error);
    gpurun_status status = nvrtc_compile(&request, out, error);
    if (status != GPURUN_UNAVAILABLE || options->compiler == COMPILER_NVRTC)
        return status;
    status = clang_compile(&request, out, error);
    if (status == GPURUN_UNAVAILABLE)
        plugin_explain(error, "no compiler for CUDA C: install the CUDA toolkit's NVRTC "
                              "(libnvrtc, on the library path or under CUDA_HOME), or clang");
    return status;
}

void compiled_release(compiled *code)
{
    free(code->ptx);
    free(code->cubin);
    free(code->entry);
}
