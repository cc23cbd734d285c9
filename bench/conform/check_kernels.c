/* Making kernels, and launching them. */
#include "conform/fixture.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

static bool check_launch(fixture *r)
{
    static const uint32_t shapes[][3] = {{1, 1, 1}, {37, 1, 1}, {1, 5, 1}, {1, 1, 3}, {7, 3, 2}};
    mirror *from, *to;
    if (!fixture_memory(r, GPURUN_MEMORY_DEVICE, 4096, &from) ||
        !fixture_memory(r, GPURUN_MEMORY_DEVICE, 4096, &to))
        return false;
    for (uint32_t i = 0; i < COUNT_OF(shapes); i++) {
        const uint32_t *groups = shapes[i];
        const probe_launch launch = {
            from->span, to->span, 0x9e3779b9U + i, i + 2, {groups[0], groups[1], groups[2]}};
        command_list *commands = fixture_list(r);
        if (!probe_add(r, commands, launch) || !model_run(r, commands, (batch_options){0}) ||
            !model_verify(r, "a launch of %ux%ux%u groups", groups[0], groups[1], groups[2]))
            return false;
    }
    return true;
}

static bool check_guards(fixture *r)
{
    const uint64_t step = r->dev->traits.binding_alignment;
    const uint64_t bytes = 1004;
    const uint64_t apart = size_round_up(bytes, step);
    mirror *from, *to;
    if (!fixture_memory(r, GPURUN_MEMORY_DEVICE, 4 * apart + 4 * step, &from) ||
        !fixture_memory(r, GPURUN_MEMORY_DEVICE, 4 * apart + 4 * step, &to))
        return false;
    const probe_launch launches[] = {
        {span_part(from->span, step, bytes), span_part(to->span, 3 * step, bytes), .salt = 1},
        {span_part(from->span, 0, bytes), span_part(to->span, step, bytes), .salt = 2},
        {span_part(to->span, step, bytes), span_part(to->span, step + apart, bytes), .salt = 3},
    };
    for (size_t i = 0; i < COUNT_OF(launches); i++) {
        command_list *commands = fixture_list(r);
        if (!probe_add(r, commands, launches[i]) || !model_run(r, commands, (batch_options){0}) ||
            !model_verify(r, "a launch on %" PRIu64 " bytes at offsets %" PRIu64 " and %" PRIu64,
                          bytes, launches[i].from.offset, launches[i].to.offset))
            return false;
    }
    return true;
}

static bool check_kernel_info(fixture *r)
{
    gpurun_kernel *kernel;
    struct {
        gpurun_kernel_info known;
        uint32_t later;
    } info = {.known.size = sizeof info};
    if (!probe_kernel(r, &kernel) ||
        !fixture_gave(
            r, r->backend->kernel_info(r->dev->handle, kernel, &info.known, fixture_error(r)),
            GPURUN_OK, "kernel_info"))
        return false;
    if (info.known.size != sizeof info || info.later)
        return fixture_fail(r,
                            "kernel_info changed `size`, or wrote past the fields that it knows");
    return info.known.max_group_threads <= r->dev->traits.max_group_threads ||
           fixture_fail(r, "the kernel allows %u threads in a group, and the device only %" PRIu64,
                        info.known.max_group_threads, r->dev->traits.max_group_threads);
}

/* ---- Users' code ---- */

#define SOURCE_NAME "users_file.src"
#define WRONG_LINE "37"

/* Each sets y[i] = i FACTOR + y[i] for a group of 8; the second half is on a line of its own. */
static const struct language {
    const char *format, *entry, *head, *body;
    bool fixes_group;
} languages[] = {
    {"portable", "sample_kernel", "KERNEL(sample_kernel) BUFFER0(INOUT, uint, y) NO_VALUES BODY",
     "y[LOCAL_X] += LOCAL_X * TO_UINT(FACTOR * GROUP_X / 8); END", false},
    {"opencl-c", "sample_kernel",
     "__kernel __attribute__((reqd_work_group_size(8, 1, 1))) void sample_kernel(__global uint *y)"
     " {",
     "y[get_local_id(0)] += get_local_id(0) * FACTOR; }", true},
    {"cuda-c", "sample_kernel", "extern \"C\" __global__ void sample_kernel(unsigned *y) {",
     "y[threadIdx.x] += threadIdx.x * FACTOR; }", false},
    {"glsl", "main",
     "#version 310 es\nlayout(local_size_x = 8) in;"
     " layout(std430, binding = 0) buffer Y { uint y[]; }; void main() {",
     "y[gl_LocalInvocationID.x] += gl_LocalInvocationID.x * uint(FACTOR); }", true},
};

enum { SAMPLE_THREADS = 8, SAMPLE_FACTOR = 41 };

static void release_kernel(fixture *r, void *kernel)
{
    device_kernel_destroy(r->dev, kernel);
}

static gpurun_status create(fixture *r, const char *format, const char *entry, const char *code,
                            uint32_t threads, gpurun_kernel **kernel)
{
    static const gpurun_pair constant = {"FACTOR", "41"};
    static const gpurun_arg buffer = {.kind = GPURUN_ARG_BUFFER};
    const gpurun_kernel_desc desc = {.size = sizeof desc,
                                     .format = format,
                                     .code = code,
                                     .code_bytes = strlen(code),
                                     .entry = entry,
                                     .source_name = SOURCE_NAME,
                                     .constants = &constant,
                                     .constant_count = 1,
                                     .arg_count = 1,
                                     .args = &buffer,
                                     .group = {threads, 1, 1}};
    const gpurun_status status =
        r->backend->kernel_create(r->dev->handle, &desc, kernel, fixture_error(r));
    if (status == GPURUN_OK)
        fixture_own(r, *kernel, release_kernel);
    return status;
}

/* Puts `extra` on line WRONG_LINE. */
static gpurun_status compile(fixture *r, const struct language *language, const char *extra,
                             uint32_t threads, gpurun_kernel **kernel)
{
    char gap[64] = "";
    const long head_lines = strchr(language->head, '\n') ? 2 : 1;
    memset(gap, '\n', (size_t)(strtol(WRONG_LINE, NULL, 10) - head_lines));
    char *source = text_format("%s%s%s\n%s\n", language->head, gap, extra, language->body);
    const gpurun_status status =
        create(r, language->format, language->entry, source, threads, kernel);
    free(source);
    return status;
}

/* Judges the status of one language's compilation. */
typedef bool (*language_judge)(fixture *r, const char *format, gpurun_status status,
                               gpurun_kernel *kernel);

static bool for_each_language(fixture *r, const char *extra, uint32_t threads, language_judge judge)
{
    fault_set(r->why, OUTCOME_SKIPPED, CONFORM_NOT_OFFERED, "the device takes no such source");
    bool tried = false;
    for (size_t i = 0; i < COUNT_OF(languages); i++) {
        const struct language *language = &languages[i];
        if (!fixture_offers(r, "formats", language->format) ||
            (threads != SAMPLE_THREADS && !language->fixes_group))
            continue;
        gpurun_kernel *kernel = NULL;
        const gpurun_status status = compile(r, language, extra, threads, &kernel);
        if (status == GPURUN_UNAVAILABLE) {
            fault_set(r->why, OUTCOME_SKIPPED, CONFORM_NOT_OFFERED, "%s", r->message);
            continue;
        }
        if (!judge(r, language->format, status, kernel))
            return false;
        tried = true;
    }
    return tried;
}

static bool runs_rightly(fixture *r, const char *format, gpurun_status status,
                         gpurun_kernel *kernel)
{
    mirror *y;
    if (!fixture_gave(r, status, GPURUN_OK, format) ||
        !fixture_memory(r, GPURUN_MEMORY_DEVICE, 256, &y))
        return false;
    command_list *commands = fixture_list(r);
    const gpurun_arg arg = {.kind = GPURUN_ARG_BUFFER, .span = y->span};
    commands_add(commands, (gpurun_command){.kind = GPURUN_COMMAND_LAUNCH,
                                            .kernel = kernel,
                                            .arg_count = 1,
                                            .args = &arg,
                                            .groups = {1, 1, 1},
                                            .group = {SAMPLE_THREADS, 1, 1}});
    for (uint32_t i = 0; i < SAMPLE_THREADS; i++)
        ((uint32_t *)y->expected)[i] += i * SAMPLE_FACTOR;
    return device_run(r->dev, commands, r->why) && model_verify(r, "a kernel in %s", format);
}

static bool check_source(fixture *r)
{
    return for_each_language(r, "", SAMPLE_THREADS, runs_rightly);
}

static bool names_the_place(fixture *r, const char *format, gpurun_status status,
                            __attribute__((unused)) gpurun_kernel *kernel)
{
    if (!fixture_gave(r, status, GPURUN_COMPILE, format))
        return false;
    const char *name = strstr(r->message, SOURCE_NAME);
    return (name && strstr(name, WRONG_LINE)) ||
           fixture_fail(r, "for %s, the message lacks " SOURCE_NAME " or line " WRONG_LINE ": %s",
                        format, r->message);
}

static bool check_bad_source(fixture *r)
{
    return for_each_language(r, "y[0] = not_declared;", SAMPLE_THREADS, names_the_place);
}

static bool is_invalid(fixture *r, const char *format, gpurun_status status,
                       __attribute__((unused)) gpurun_kernel *kernel)
{
    return fixture_gave(r, status, GPURUN_INVALID, format);
}

static bool check_fixed_group(fixture *r)
{
    return for_each_language(r, "", SAMPLE_THREADS / 2, is_invalid);
}

static bool check_bad_code(fixture *r)
{
    static const _Alignas(16) char nonsense[] = "These forty-four bytes are no code at all...";
    char format[64];
    for (const char *rest = r->dev->traits.formats; text_next_word(&rest, format, sizeof format);) {
        gpurun_kernel *kernel;
        const gpurun_status status = create(r, format, "main", nonsense, 1, &kernel);
        if (status != GPURUN_INVALID && status != GPURUN_UNAVAILABLE &&
            !fixture_gave(r, status, GPURUN_COMPILE, format))
            return false;
    }
    return fixture_needs(r, "formats", NULL);
}

const check kernel_checks[] = {
    {"launch", "A launch runs just its groups, on three axes, with its arguments in order.",
     check_launch, false},
    {"guard-regions", "A buffer argument starts at its span's offset, and nothing else is written.",
     check_guards, false},
    {"kernel-info", "kernel_info gives the kernel's own limits, and leaves the rest as it was.",
     check_kernel_info, false},
    {"source", "Each listed source format compiles, with the constants defined as macros.",
     check_source, false},
    {"bad-source", "Wrong source is GPURUN_COMPILE, and the message names its file and line.",
     check_bad_source, false},
    {"bad-code", "Bytes that are not code are GPURUN_COMPILE or GPURUN_INVALID.", check_bad_code,
     false},
    {"fixed-group", "A group shape other than the one that the code fixes is GPURUN_INVALID.",
     check_fixed_group, false},
    {0},
};
