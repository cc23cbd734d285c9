#include "vulkan/glsl.h"

#include "common/compiler.h"
#include "vulkan/device.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_HEADERS = 256 };

/* The descriptor's constants: first those that are macros, then the specialization constants. */
typedef struct defines {
    gpurun_pair *pairs;
    uint32_t count, macro_count;
    unsigned headers; /* read so far */
} defines;

static void make_constant(defines *all, uint32_t index)
{
    const gpurun_pair pair = all->pairs[index];
    all->pairs[index] = all->pairs[--all->macro_count];
    all->pairs[all->macro_count] = pair;
}

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* Whether the code has `const TYPE name =`. */
static bool declares_constant(const char *code, const char *name)
{
    for (const char *at = code; (at = strstr(at, "const")); at++) {
        if ((at > code && is_word(at[-1])) || is_word(at[strlen("const")]))
            continue;
        const char *equals = at + strcspn(at, "=;,(){#");
        const char *end = equals;
        while (isspace((unsigned char)end[-1]))
            end--;
        const char *start = end;
        while (start > at && is_word(start[-1]))
            start--;
        if (*equals == '=' && (size_t)(end - start) == strlen(name) &&
            strncmp(start, name, strlen(name)) == 0)
            return true;
    }
    return false;
}

/* Beside the file at `path`, or else in a folder of the options. The caller frees it. */
static char *read_header(const compiler_options *options, const char *path, const char *name,
                         char header[PATH_MAX])
{
    const char *slash = *name == '/' ? NULL : strrchr(path, '/');
    snprintf(header, PATH_MAX, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
    size_t bytes;
    char *text = compiler_read_file(header, &bytes);
    const char *words[COMPILER_MOST_OPTIONS + 1] = {0};
    compiler_add_options(words, options);
    for (const char **word = words; !text && *word; word++) {
        if (strncmp(*word, "-I", 2) != 0)
            continue;
        snprintf(header, PATH_MAX, "%s/%s", *word + 2, name);
        text = compiler_read_file(header, &bytes);
    }
    return text;
}

static void find_constants(defines *all, const compiler_options *options, const char *path,
                           const char *code)
{
    for (uint32_t i = all->macro_count; i-- > 0;)
        if (declares_constant(code, all->pairs[i].name))
            make_constant(all, i);
    for (const char *at = code; all->headers < MOST_HEADERS && (at = strchr(at, '#')); at++) {
        char name[256];
        char header[PATH_MAX];
        if (sscanf(at, "# include %*1[<\"]%255[^>\"\n]", name) != 1)
            continue;
        char *text = read_header(options, path, name, header);
        all->headers++;
        if (text)
            find_constants(all, options, header, text);
        free(text);
    }
}

/* glslc looks for <name> in the -I folders, and glslangValidator only for "name". */
static void quote_includes(char *source)
{
    for (char *at = source; (at = strchr(at, '#')); at++) {
        int start = 0, end = 0;
        if (sscanf(at, "# include <%n%*[^>\n]>%n", &start, &end) == 0 && end)
            at[start - 1] = at[end - 1] = '"';
    }
}

static gpurun_status compile(const gpurun_device *device, gpurun_kernel_desc desc,
                             const char *prelude, const defines *all, bool renames_entry,
                             compiler_output *output, gpurun_error *error)
{
    /* glslc needs no word of the first extension. The prelude has a plain path for each feature
     * that it is not told of. */
    char head[512];
    snprintf(head, sizeof head,
             "#extension GL_GOOGLE_include_directive : enable\n"
             "#extension GL_GOOGLE_cpp_style_line_directive : require%s%s",
             prelude && !features_missing(&device->features, SPIRV_DOT_PRODUCT)
                 ? "\n#define GPURUN_INT_DOT"
                 : "",
             prelude && features_sum_subgroups(device->gpu) ? "\n#define GPURUN_SUBGROUP_SUM" : "");
    if (renames_entry)
        snprintf(head + strlen(head), sizeof head - strlen(head), "\n#define %.200s main",
                 desc.entry);
    desc.constants = all->pairs;
    desc.constant_count = all->macro_count;
    char *source = compiler_join(head, prelude, &desc, NULL);
    if (!source)
        return plugin_no_host_memory(error);
    quote_includes(source);
    /* Not 1.3: its SPIR-V lets the subgroup's width differ from the one that is reported. */
    const char *target = device->gpu->version >= VK_API_VERSION_1_2 ? "vulkan1.2" : "vulkan1.1";
    const gpurun_status status =
        compiler_run_glsl(&desc, source, target, &device->build_options, output, error);
    free(source);
    return status;
}

/* A name is a macro unless the source then fails, since one under `#ifndef NAME` may be either. */
static gpurun_status compile_as_meant(const gpurun_device *device, const gpurun_kernel_desc *desc,
                                      const char *prelude, defines *all, compiler_output *output,
                                      gpurun_error *error)
{
    for (uint32_t i = all->macro_count; i-- > 0;)
        if (isdigit((unsigned char)*all->pairs[i].name))
            make_constant(all, i);
    gpurun_status status = compile(device, *desc, prelude, all, false, output, error);
    if (status != GPURUN_COMPILE || prelude)
        return status;
    const uint32_t macros = all->macro_count;
    find_constants(all, &device->build_options, desc->source_name ? desc->source_name : "",
                   desc->code);
    if (all->macro_count < macros)
        status = compile(device, *desc, prelude, all, false, output, error);
    if (status == GPURUN_COMPILE && strstr(error->text, "Missing entry point") &&
        strcmp(desc->entry, "main") != 0)
        status = compile(device, *desc, prelude, all, true, output, error);
    return status;
}

gpurun_status glsl_build(spirv_builder *build, gpurun_device *device,
                         const gpurun_kernel_desc *desc, const char *prelude, gpurun_kernel *kernel,
                         gpurun_error *error)
{
    const uint32_t count = desc->constant_count;
    defines all = {calloc(count + 1, sizeof *all.pairs), count, .macro_count = count};
    if (!all.pairs)
        return plugin_no_host_memory(error);
    for (uint32_t i = 0; i < count; i++)
        all.pairs[i] = desc->constants[i];
    compiler_output output;
    gpurun_status status = compile_as_meant(device, desc, prelude, &all, &output, error);
    if (!status) {
        gpurun_kernel_desc compiled = *desc;
        compiled.code = output.data;
        compiled.code_bytes = output.bytes;
        compiled.constants = all.pairs + all.macro_count;
        compiled.constant_count = all.count - all.macro_count;
        status = build(device, &compiled, kernel, error);
        compiler_release(&output);
    }
    free(all.pairs);
    return status;
}
