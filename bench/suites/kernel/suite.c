/* The keys of [kernel], and all that can be checked before a driver loads. */
#include "suites/kernel/kernel.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/ascii.h"
#include "report/view.h"
#include "runner/run.h"
#include "suites/kernel/defines.h"
#include "suites/kernel/expression.h"
#include "suites/kernel/identity.h"
#include "suites/kernel/outcome.h"
#include "suites/kernel/reference.h"
#include "suites/kernel/signature.h"
#include "suites/kernel/source.h"
#include "suites/kernel/steps.h"
#include "suites/kernel/sweep.h"
#include "suites/kernel/tuning.h"

#include <inttypes.h>
#include <string.h>

static bool check_argument(const char *text, value_error *why)
{
    argument arg;
    bool ok = argument_read(text, NULL, &arg, why);
    argument_clear(&arg);
    return ok;
}

static bool check_extents(const char *text, value_error *why)
{
    uint64_t extents[3];
    return expression_extents(text, NULL, extents, why);
}

static bool check_condition(const char *text, value_error *why)
{
    return expression_condition(text, NULL, why) != TRUTH_ERROR;
}

static bool check_whole(const char *text, value_error *why)
{
    int64_t value;
    return expression_whole(text, NULL, &value, why);
}

static bool check_real(const char *text, value_error *why)
{
    double value;
    return expression_real(text, NULL, &value, why);
}

#define BACKENDS "cpu cuda opencl sycl vulkan webgpu"

static const key_spec keys[] = {
    {"source", KEY_TEXT, KEY_SINGLE,
     .help = "a file in the portable dialect, relative to the config"},
    {"source.", KEY_TEXT, KEY_SINGLE | KEY_PREFIX | KEY_PER_BACKEND | KEY_PER_PART,
     .choices = BACKENDS,
     .help = "that backend's own file: .cl, .cu, .ptx, .comp, .glsl, .spv, .wgsl or .c; NAME may "
             "also be STEP, or STEP.BACKEND"},
    {"entry", KEY_TEXT, KEY_TEMPLATED,
     .help = "the kernel's name; OpenCL C, CUDA C and PTX files need it"},
    {"size", KEY_SHAPE, KEY_LABELLED | KEY_LOOSE_SHAPE, .dimensions = 3,
     .help = "1M, or 640x480 for size_x and size_y too; else the elements of the first input file"},
    {"arg.", KEY_TEXT, KEY_PREFIX, .check = check_argument,
     .help = "the arguments in order: in f32[size] random, out f32[size], inout x.npy, "
             "constant f32[9], local f32[group], u32 size, struct(f32 0.5, u32 size), f32x4(1, 0, "
             "0, 1)"},
    {"threads", KEY_TEXT, .fallback = "size", .check = check_extents,
     .help = "in the launch, rounded up to whole groups: size, or (size, size / 2)"},
    {"group", KEY_SHAPE, KEY_LOOSE_SHAPE, .dimensions = 3, .max = MOST_GROUP_SIDE, .fallback = "64",
     .check = check_extents,
     .help = "threads in a group: 16x4, (TILE, TILE / 4) or (8..64*2, 1..4*2)"},
    {"shared", KEY_TEXT, .check = check_whole, .help = "bytes of dynamic shared memory, for CUDA"},
    {"define.", KEY_TEXT, KEY_PREFIX,
     .help = "a macro, or a SPIR-V specialization constant; size / 2 is worked out unless quoted"},
    {"where", KEY_TEXT, KEY_SINGLE, .check = check_condition,
     .help = "the combinations to keep: TILE % ROWS == 0 && group <= 1024"},
    {"budget", KEY_TEXT, KEY_SINGLE, .check = budget_check, .opens = sweep_is_tunable,
     .help = "search, on each device and size: at most so many candidates, or for so long; else "
             "all run"},
    {"bytes", KEY_TEXT, KEY_SINGLE, .check = check_real, .help = "that one launch moves, for GB/s"},
    {"flops", KEY_TEXT, KEY_SINGLE, .check = check_real, .help = "of one launch, for GFLOP/s"},
    {"expect.", KEY_TEXT, KEY_SINGLE | KEY_PREFIX,
     .help = "an .npy file with that output's right answer, or any to leave it unchecked"},
    {"tolerance", KEY_FRACTION, KEY_SINGLE, .allow_zero = true,
     .help = "relative, for floats; else 4e-3 for f16, 1e-4 for f32 and 1e-10 for f64"},
    {"reference", KEY_TEXT, KEY_SINGLE | KEY_SECTION,
     .help = "another kernel section with the same buffers, whose outputs are the right answer"},
    {"cache", KEY_CHOICE, KEY_LATECOMER, .choices = "warm cold", .fallback = "warm",
     .help = "cold steps through at least 512 MiB of copies of the buffers"},
    {"step.", KEY_TEXT, KEY_SINGLE | KEY_PREFIX | KEY_PART, .choices = BACKENDS,
     .check = step_check, .help = "one launch of a pipeline, in the file's order: square(x, t)"},
    {"threads.", KEY_TEXT, KEY_PREFIX | KEY_PER_PART, .check = check_extents,
     .help = "that step's own threads"},
    {"group.", KEY_SHAPE, KEY_PREFIX | KEY_PER_PART | KEY_LOOSE_SHAPE, .dimensions = 3,
     .max = MOST_GROUP_SIDE, .check = check_extents, .help = "that step's own group"},
    {"shared.", KEY_TEXT, KEY_PREFIX | KEY_PER_PART, .check = check_whole,
     .help = "that step's own dynamic shared memory"},
    {0},
};

static bool object_to(case_draft *draft, const char *key, const char *cause)
{
    snprintf(draft->key, sizeof draft->key, "%s", key);
    snprintf(draft->message, sizeof draft->message, "%.60s: %.440s", key, cause);
    return false;
}

/* Those of each backend that may compile the source, as one command line. The caller frees it. */
static char *options_for(const case_draft *draft, const char *key)
{
    char *line = text_copy("");
    const char *backend, *name;
    json_t *options, *value;
    json_object_foreach ((json_t *)draft->backend_options, backend, options) {
        const bool compiles = steps_use_source(draft->params, key, backend);
        json_object_foreach (compiles ? options : NULL, name, value)
            text_append(&line, " %s", json_is_string(value) ? json_string_value(value) : "");
    }
    return line;
}

/* Adds what is known of the source at `key` to `sources`. */
static bool read_source(case_draft *draft, const char *key, json_t *sources, uint64_t *total)
{
    kernel_source source;
    value_error why;
    char *path = launch_path(draft->folder, json_get_text(draft->params, key));
    char *options = options_for(draft, key);
    bool ok = kernel_source_read(draft->params, key, path, options, &source, &why) ||
              object_to(draft, key, why.text);
    if (ok) {
        uint64_t hash = kernel_source_hash(&source);
        /* JSON's integers have 63 bits. */
        json_object_set_new(json_object_get(sources, "files"), key,
                            json_pack("{sosIsosb}", "path", json_text(path), "hash",
                                      (json_int_t)(hash >> 1), "options", json_text(options),
                                      "one_entry", kernel_source_has_one_entry(&source)));
        *total += hash_bytes(hash, key, strlen(key));
        json_object_set_nocheck(json_object_get(sources, "macros"), path, source.own_macros);
        if (source.computes_includes)
            json_object_set_new(draft->memo, "by_defines", json_true());
    }
    if (ok && text_equal(source.format, "portable")) {
        json_t *declared = signature_read(source.code);
        json_object_set_new(json_object_get(json_object_get(sources, "files"), key), "checked",
                            json_boolean(signature_is_whole(declared)));
        json_object_set_new(json_object_get(sources, "signatures"), key,
                            declared ? declared : json_null());
    }
    kernel_source_clear(&source);
    free(options);
    free(path);
    return ok;
}

/* The hash covers the sources, and the order of arguments and steps, which a case's name does not
 * show. */
static bool read_sources(case_draft *draft, json_t *sources)
{
    uint64_t total = 0;
    uint64_t order = HASH_START;
    const char *key;
    json_t *value;
    json_object_foreach (draft->params, key, value) {
        if (ascii_prefix(key, "source") && !read_source(draft, key, sources, &total))
            return false;
        if (ascii_prefix(key, "arg.") || ascii_prefix(key, "step."))
            order = hash_bytes(order, key, strlen(key));
    }
    json_object_set_new(sources, "hash", json_sprintf("%016" PRIx64, total + order));
    return json_object_size(json_object_get(sources, "files")) > 0 ||
           object_to(draft, "source", "the section needs source = FILE, or source.BACKEND = FILE");
}

static json_t *defines_of(const json_t *params)
{
    json_t *defines = json_object();
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)params, key, value) {
        if (ascii_prefix(key, "define."))
            json_object_set(defines, key, value);
    }
    return defines;
}

/* The sources' `files`, `hash`, own `macros` and portable `signatures`; NULL after an error. They
 * are read once for the section, or whenever the defines change if those may choose a header. */
static const json_t *sources_of(case_draft *draft, json_t *defines)
{
    json_t *sources = json_object_get(draft->memo, "sources");
    if (sources && (!json_object_get(draft->memo, "by_defines") ||
                    json_equal(defines, json_object_get(sources, "defines"))))
        return sources;
    sources = json_pack("{s{}s{}s{}sO}", "files", "macros", "signatures", "defines", defines);
    json_object_set_new(draft->memo, "sources", sources);
    return read_sources(draft, sources) ? sources : NULL;
}

static bool is_same_value(const char *a, const char *b)
{
    json_t *none = json_object();
    int64_t first, second;
    value_error ignored;
    const bool same =
        text_equal(a, b) || (expression_whole(a, none, &first, &ignored) &&
                             expression_whole(b, none, &second, &ignored) && first == second);
    json_decref(none);
    return same;
}

/* A compiler would only warn, and the row would carry a value that its kernel never saw. */
static bool check_define(case_draft *draft, const char *key, const json_t *sources)
{
    const char *name = ascii_prefix(key, "define.");
    if (strchr(name, '-'))
        return object_to(draft, key, "a macro's name can't have a '-'");
    if (json_object_size(json_object_get(sources, "signatures")) &&
        text_has_word("GROUP_X GROUP_Y GROUP_Z", name))
        return object_to(draft, key, "the key 'group' sets this macro");
    char *given = json_as_text(json_object_get(draft->params, key));
    value_error why;
    bool ok = true;
    const char *path;
    json_t *macros;
    json_object_foreach (json_object_get(sources, "macros"), path, macros) {
        const char *own = json_get_text(macros, name);
        if (ok && own && !is_same_value(own, given))
            ok = value_refuse(&why,
                              "%.200s or its header defines %.60s as " QUOTED ", which would "
                              "replace this value: put that #define under #ifndef",
                              path, name, own);
    }
    free(given);
    return ok || object_to(draft, key, why.text);
}

static bool attach_sources(case_draft *draft)
{
    json_t *defines = defines_of(draft->params);
    const json_t *sources = sources_of(draft, defines);
    bool ok = sources != NULL;
    for (void *at = json_object_iter(defines); ok && at; at = json_object_iter_next(defines, at))
        ok = check_define(draft, json_object_iter_key(at), sources);
    json_decref(defines);
    if (!ok)
        return false;
    json_object_set(draft->params, "hash", json_object_get(sources, "hash"));
    draft->attachment = json_pack("{sosO}", "folder", json_text(draft->folder), "files",
                                  json_object_get(sources, "files"));
    return true;
}

/* The hash says which kernel it is, so a case is the same wherever its files lie. */
static void drop_folders(json_t *params)
{
    for (void *at = json_object_iter(params); at; at = json_object_iter_next(params, at)) {
        const char *path = json_string_value(json_object_iter_value(at));
        const char *slash = path ? strrchr(path, '/') : NULL;
        if (slash && ascii_prefix(json_object_iter_key(at), "source"))
            json_object_iter_set_new(params, at, json_text(slash + 1));
    }
}

/* Two rows or steps would run one kernel under two names. */
static bool check_entry(case_draft *draft, const launch_step *step, const json_t *file,
                        value_error *why)
{
    json_t *named = json_ensure(draft->memo, "entries", JSON_OBJECT);
    const char *path = json_get_text(file, "path");
    if (!step->entry || !json_is_true(json_object_get(file, "one_entry")))
        return true;
    if (!json_object_get(named, path))
        json_set_text(named, path, step->entry);
    return json_text_is(named, path, step->entry) ||
           value_refuse(why,
                        "%.200s has one entry point, which can't be both " QUOTED " and " QUOTED,
                        path, json_get_text(named, path), step->entry);
}

static bool check_step(case_draft *draft, const kernel_launch *launch, const launch_step *step)
{
    const json_t *sources = json_object_get(draft->memo, "sources");
    char key[sizeof draft->key], own[sizeof draft->key];
    snprintf(own, sizeof own, "%s%s", step->name ? "step." : "entry", step->name ? step->name : "");
    bool has_source = false;
    value_error why;
    const char *source;
    json_t *file;
    json_object_foreach (json_object_get(sources, "files"), source, file) {
        const char *backend = source_key_backend(draft->params, source);
        if (!text_equal(source, step_source_key(draft->params, step->name, backend)))
            continue;
        has_source = true;
        const json_t *declared = json_object_get(json_object_get(sources, "signatures"), source);
        snprintf(key, sizeof key, "%s", source);
        if (!check_entry(draft, step, file, &why))
            return object_to(draft, own, why.text);
        if (json_is_array(declared) &&
            !signature_admits(declared, launch, step, key, sizeof key, &why))
            return object_to(draft, key, why.text);
    }
    return has_source || object_to(draft, own, "neither the step nor the section has a source");
}

static bool check_steps(case_draft *draft, const kernel_launch *launch)
{
    for (size_t i = 0; i < launch->step_count; i++)
        if (!check_step(draft, launch, &launch->steps[i]))
            return false;
    return true;
}

static draft_verdict check_case(case_draft *draft)
{
    json_t *params = draft->params;
    launch_error error;
    const draft_verdict verdict = defines_settle(draft);
    if (verdict != DRAFT_KEEP)
        return verdict;
    if (!attach_sources(draft))
        return DRAFT_ERROR;
    drop_folders(params);
    if (!json_object_get(draft->memo, "input_hashes"))
        json_object_set_new(draft->memo, "input_hashes", json_object());

    kernel_launch launch = {0};
    work_count amounts = {0};
    bool ok = (launch_read(params, draft->folder, &launch, &error) &&
               launch_work(params, &amounts, &error)) ||
              object_to(draft, error.key, error.cause.text);
    ok = ok && check_steps(draft, &launch) && reference_attach(draft, &launch);
    if (ok)
        json_object_set_new(
            draft->attachment, "identity",
            identity_of(params, &launch, amounts, json_object_get(draft->memo, "input_hashes")));
    launch_clear(&launch);
    return ok ? DRAFT_KEEP : DRAFT_ERROR;
}

draft_verdict kernel_refine_case(case_draft *draft)
{
    const draft_verdict verdict = check_case(draft);
    reference_leave_name(draft->params);
    return verdict;
}

static draft_verdict refine(case_draft *draft)
{
    if (json_text_is(draft->params, "cache", "warm"))
        json_object_del(draft->params, "cache");
    const draft_verdict verdict = draft->open ? tuning_refine(draft) : check_case(draft);
    reference_leave_name(draft->params);
    return verdict;
}

static work_count work(const json_t *params)
{
    work_count amounts;
    launch_error error;
    return launch_work(params, &amounts, &error) ? amounts : (work_count){.ops = 1};
}

static void run_section(run *session, const plan_section *section)
{
    if (section->searched) {
        tuning_run(session, section);
        return;
    }
    for (size_t i = 0; i < section->case_count && !run_stopped(session); i++)
        kernel_run_case(session, &section->cases[i]);
    run_complete(session);
    if (!run_stopped(session))
        kernel_name_best(session, section);
}

static const suite_view view = {
    .clock = METRIC_DEVICE,
    .unstated = "source entry arg expect threads bytes flops tolerance hash step",
    .source_param = "hash",
    .implied_cache = "warm",
    .annotate = reference_rate_rows,
    .exact_notes = "best",
    .shows_resources = true,
    .add_findings = sweeps_add_findings,
    .add_tables = sweeps_add_tables,
    .add_plots = sweeps_add_plots,
};

const suite suite_kernel = {
    .name = "kernel",
    .summary = "your own kernel, checked, with sweeps over group shapes and defines",
    .details =
        "One unit of work is one launch, or all of a section's steps, with all data already on\n"
        "the device. A config with this suite runs the code that it names.\n"
        "docs/user-kernels.md is the manual.\n"
        "\n"
        "Check: each output against its expect file or the reference, else against the other\n"
        "backends; with none, the row says unchecked. Inputs and the margins of every buffer must\n"
        "be unchanged.\n"
        "\n"
        "Columns: the time of a launch and, where bytes and flops are given, GB/s and GFLOP/s. A\n"
        "note names the best of each sweep, for each device and size, among rows that agree.",
    .method = 1,
    .keys = keys,
    .view = &view,
    .refine = refine,
    .work = work,
    .run_section = run_section,
    .prepare = kernel_prepare,
};
