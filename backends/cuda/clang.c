/* Compiles CUDA C with clang, which needs no CUDA toolkit. */
#include "compile.h"

#include "common/compiler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const char cuda_clang_builtins[];

/* The toolkit's headers are not there, and the host's are not for a GPU. */
static bool is_built_in(const char *line)
{
    static const char *const headers[] = {
        "cuda.h",  "cuda_runtime.h", "device_launch_parameters.h",
        "stdio.h", "cstdio",         "stdlib.h",
        "cstdlib", "math.h",         "cmath",
    };
    char name[32];
    if (sscanf(line, "#%*[ \t]include %*[<\"]%31[^>\"\n]", name) != 1 &&
        sscanf(line, "#include %*[<\"]%31[^>\"\n]", name) != 1)
        return false;
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (strcmp(name, headers[i]) == 0)
            return true;
    return false;
}

static void comment_out_built_in_headers(char *source)
{
    for (char *line = source; *line; line += strcspn(line, "\n")) {
        line += strspn(line, " \t\r\n");
        if (*line == '#' && is_built_in(line))
            line[0] = line[1] = '/';
    }
}

gpurun_status clang_compile(const compile_request *request, compiled *out, gpurun_error *error)
{
    /* The newest target that every supported clang knows; the driver compiles it for the card. */
    const uint32_t architecture = request->architecture < 80 ? request->architecture : 80;
    char target[32];
    snprintf(target, sizeof target, "--cuda-gpu-arch=sm_%u", architecture);
    const char *prelude = request->prelude ? request->prelude : cuda_clang_builtins;
    char *source = compiler_join(NULL, prelude, request->desc, request->tail);
    if (!source)
        return plugin_no_host_memory(error);
    comment_out_built_in_headers(source);

    /* clang-format off */
    const char *argv[32 + COMPILER_MOST_OPTIONS] = {
        "clang", "-x", "cuda", "-std=c++17", "-O3", "-S", "--cuda-device-only", target,
        "-nocudainc", "-nocudalib", "--cuda-path=/nonexistent", "-ffreestanding",
        "-Xclang", "-target-feature", "-Xclang", "+ptx70", "-fno-color-diagnostics",
        "-I", request->folder, COMPILER_INPUT, "-o", COMPILER_OUTPUT,
    };
    /* clang-format on */
    compiler_add_options(argv, request->options);
    const compiler_job job = {argv, "clang", source, "kernel.cu", "kernel.ptx"};
    compiler_output output;
    const gpurun_status status = compiler_run(&job, &output, error);
    free(source);
    if (status != GPURUN_OK)
        return status;
    out->ptx = strdup(output.data);
    compiler_release(&output);
    return out->ptx ? GPURUN_OK : plugin_no_host_memory(error);
}
