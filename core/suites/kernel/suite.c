/* The keys of [kernel], and all that can be checked before a driver loads. */
#include "suites/kernel/kernel.h"

#include "base/memory.h"
#include "base/text.h"
#include "config/scan.h"
#include "runner/run.h"
#include "suites/kernel/expression.h"
#include "suites/kernel/identity.h"
#include "suites/kernel/signature.h"
#include "suites/kernel/source.h"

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

static const key_spec keys[] = {
    {"source", KEY_TEXT, KEY_SINGLE,
     .help = "a file in the portable dialect, relative to the config"},
    {"source.", KEY_TEXT, KEY_SINGLE | KEY_PREFIX | KEY_PER_BACKEND,
     .help = "that backend's own file: .cl, .cu, .ptx, .comp, .glsl or .spv"},
    {"entry", KEY_TEXT, KEY_SINGLE,
     .help = "the kernel's name; OpenCL C, CUDA C and PTX files need it"},
    {"size", KEY_COUNT, KEY_LABELLED,
     .help = "the value of size in expressions; else the elements of the first input file"},
    {"arg.", KEY_TEXT, KEY_PREFIX, .check = check_argument,
     .help = "the arguments in order: in f32[size] random, out f32[size], inout x.npy, "
             "local f32[group], u32 size"},
    {"threads", KEY_TEXT, .fallback = "size", .check = check_extents,
     .help = "in the launch, rounded up to whole groups: size, or (size, size / 2)"},
    {"group", KEY_SHAPE, KEY_LOOSE_SHAPE, .dimensions = 3, .max = 1 << 20, .fallback = "64",
     .help = "threads in a group"},
    {"shared", KEY_TEXT, .check = check_whole, .help = "bytes of dynamic shared memory, for CUDA"},
    {"define.", KEY_TEXT, KEY_PREFIX, .help = "a macro, or a SPIR-V specialization constant"},
    {"bytes", KEY_TEXT, KEY_SINGLE, .check = check_real, .help = "that one launch moves, for GB/s"},
    {"flops", KEY_TEXT, KEY_SINGLE, .check = check_real, .help = "of one launch, for GFLOP/s"},
    {"expect.", KEY_TEXT, KEY_SINGLE | KEY_PREFIX,
     .help = "an .npy file with that output's right answer, or any to leave it unchecked"},
    {"tolerance", KEY_FRACTION, KEY_SINGLE, .allow_zero = true,
     .help = "relative, for floats; else 4e-3 for f16, 1e-4 for f32 and 1e-10 for f64"},
    {0},
};

static bool object_to(case_draft *draft, const char *key, const char *cause)
{
    snprintf(draft->key, sizeof draft->key, "%s", key);
    snprintf(draft->message, sizeof draft->message, "%.60s: %.440s", key, cause);
    return false;
}

/* Adds its path and hash to `files`. */
static bool hash_source(case_draft *draft, const char *key, json_t *files, uint64_t *total)
{
    kernel_source source;
    value_error why;
    char *path = launch_path(draft->folder, json_get_text(draft->params, key));
    bool ok = kernel_source_read(draft->params, key, path, &source, &why) ||
              object_to(draft, key, why.text);
    if (ok) {
        uint64_t hash = kernel_source_hash(&source);
        /* JSON's integers have 63 bits. */
        json_object_set_new(
            files, key,
            json_pack("{sosI}", "path", json_text(path), "hash", (json_int_t)(hash >> 1)));
        *total += hash_bytes(hash, key, strlen(key));
    }
    if (ok && text_equal(key, "source") && text_equal(source.format, "portable"))
        json_object_set_new(draft->memo, "signature", signature_read(source.code));
    kernel_source_clear(&source);
    free(path);
    return ok;
}

static bool check_macro_name(case_draft *draft, const char *key)
{
    return !strchr(key, '-') || object_to(draft, key, "a macro's name can't have a '-'");
}

/* What all cases of the section share. The hash covers the sources, and the order of the
 * arguments, which a case's name does not show. */
static bool fill_memo(case_draft *draft)
{
    json_t *files = json_object();
    json_object_set_new(draft->memo, "input_hashes", json_object());
    json_object_set_new(
        draft->memo, "attachment",
        json_pack("{s:o, s:o}", "folder", json_text(draft->folder), "files", files));
    uint64_t sources = 0;
    uint64_t order = HASH_START;
    const char *key;
    json_t *value;
    json_object_foreach (draft->params, key, value) {
        if (scan_prefix(key, "source") && !hash_source(draft, key, files, &sources))
            return false;
        if (scan_prefix(key, "define.") && !check_macro_name(draft, key))
            return false;
        if (scan_prefix(key, "arg."))
            order = hash_bytes(order, key, strlen(key));
    }
    json_object_set_new(draft->memo, "hash", json_sprintf("%016" PRIx64, sources + order));
    return json_object_size(files) > 0 ||
           object_to(draft, "source", "the section needs source = FILE, or source.BACKEND = FILE");
}

/* As other counts are. */
static void make_defines_numbers(json_t *params)
{
    for (void *at = json_object_iter(params); at; at = json_object_iter_next(params, at)) {
        const char *text = json_string_value(json_object_iter_value(at));
        uint64_t count;
        value_error ignored;
        if (scan_prefix(json_object_iter_key(at), "define.") && text && !strpbrk(text, ".eE+") &&
            value_count(text, &count, &ignored))
            json_object_iter_set_new(params, at, json_integer((json_int_t)count));
    }
}

/* The hash says which kernel it is, so a case is the same wherever its files lie. */
static void drop_folders(json_t *params)
{
    for (void *at = json_object_iter(params); at; at = json_object_iter_next(params, at)) {
        const char *path = json_string_value(json_object_iter_value(at));
        const char *slash = path ? strrchr(path, '/') : NULL;
        if (slash && scan_prefix(json_object_iter_key(at), "source"))
            json_object_iter_set_new(params, at, json_text(slash + 1));
    }
}

static bool check_signature(case_draft *draft, const kernel_launch *launch)
{
    const json_t *declared = json_object_get(draft->memo, "signature");
    char key[sizeof draft->key];
    value_error why;
    return !declared || signature_admits(declared, launch, key, sizeof key, &why) ||
           object_to(draft, key, why.text);
}

static draft_verdict refine(case_draft *draft)
{
    json_t *params = draft->params;
    if (!json_object_get(draft->memo, "hash") && !fill_memo(draft))
        return DRAFT_ERROR;
    json_object_set(params, "hash", json_object_get(draft->memo, "hash"));
    draft->attachment = json_copy(json_object_get(draft->memo, "attachment"));
    make_defines_numbers(params);
    drop_folders(params);

    kernel_launch launch = {0};
    launch_error error;
    work_count amounts = {0};
    bool ok = (launch_imply_size(params, draft->folder, &error) &&
               launch_read(params, draft->folder, &launch, &error) &&
               launch_work(params, &amounts, &error)) ||
              object_to(draft, error.key, error.cause.text);
    ok = ok && check_signature(draft, &launch);
    if (ok)
        json_object_set_new(
            draft->attachment, "identity",
            identity_of(params, &launch, amounts, json_object_get(draft->memo, "input_hashes")));
    launch_clear(&launch);
    return ok ? DRAFT_KEEP : DRAFT_ERROR;
}

static work_count work(const json_t *params)
{
    work_count amounts;
    launch_error error;
    return launch_work(params, &amounts, &error) ? amounts : (work_count){.ops = 1};
}

static void conduct(run *session, const plan_section *section)
{
    for (size_t i = 0; i < section->case_count && !run_stopped(session); i++)
        kernel_run_case(session, &section->cases[i]);
    run_complete(session);
    if (!run_stopped(session))
        kernel_name_best(session, section);
}

const suite suite_kernel = {
    .name = "kernel",
    .summary = "your own kernel, checked, with sweeps over group shapes and defines",
    .details =
        "One unit of work is one launch, with all data already on the device. A config with this\n"
        "suite runs the code that it names. docs/user-kernels.md is the manual.\n"
        "\n"
        "Check: each output against its expect file, else against the other backends; with\n"
        "neither, the row says unchecked. Inputs and the margins of every buffer must be "
        "unchanged.\n"
        "\n"
        "Columns: the time of a launch and, where bytes and flops are given, GB/s and GFLOP/s. A\n"
        "note names the best of each sweep, for each device and size, among rows that agree.",
    .method = 1,
    .keys = keys,
    .refine = refine,
    .work = work,
    .conduct = conduct,
    .prepare = kernel_prepare,
};
