/* The offload suite's keys, and the order of its work. */
#include "suites/offload/offload.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

static const key_spec keys[] = {
    {"op", KEY_CHOICE, .choices = CALL_OPS, .fallback = "add, matvec, gemm",
     .help = "c = a + b; y = W·x + b; or C = A·B, where B is the weights"},
    {"size", KEY_SHAPE, KEY_LABELLED | KEY_LOOSE_SHAPE | KEY_SEARCHABLE, .dimensions = 3,
     .fallback = "?",
     .help = "N, ROWSxCOLS or MxNxK, as op needs; ? marks what is searched: ?x4096x4096"},
    {"search", KEY_INTERVAL,
     .help = "the range of ?; by default 256..16Mi for add, 16..4096 for matvec, 8..2048 for "
             "gemm, and 1..4096 where other sides are given"},
    {"type", KEY_CHOICE, KEY_LATECOMER, .choices = MATVEC_TYPES, .fallback = "f32",
     .help = "of matvec's W, on both sides; a searched row length is a whole number of its blocks"},
    {"data", KEY_CHOICE, .choices = CALL_WAYS, .fallback = "resident, vectors, all, shared",
     .help = "nothing is copied; all but the weights; everything; or kernels use host-visible "
             "memory in place. add has no weights, so its vectors is all"},
    {"memory", KEY_CHOICE, .choices = "pageable pinned", .fallback = "pageable",
     .help = "the host's side of the copies"},
    {"cache", KEY_CHOICE, .choices = "cold warm", .fallback = "cold",
     .help = "of the weights, on both sides"},
    {"variant", KEY_CHOICE, .choices = "tuned library", .fallback = "tuned",
     .help = "whose kernel the device runs; the CPU always tries both"},
    {"model", KEY_CHOICE, KEY_SINGLE, .choices = "on off", .fallback = "on",
     .help = "whether to measure the extra rows that fit and test the cost model"},
    {0},
};

static bool is_searched(const json_t *params)
{
    const char *shape = json_get_text(params, "size");
    return shape && strchr(shape, '?');
}

static void settle_search(case_draft *draft, const uint64_t *sides, unsigned count)
{
    json_t *params = draft->params;
    const char *range = count == 1 ? "256..16777216" : count == 2 ? "16..4096" : "8..2048";
    bool all_searched = true;
    for (unsigned i = 0; i < count; i++)
        all_searched = all_searched && !sides[i];
    if (!is_searched(params))
        draft_overrule(draft, "search", NULL, "no size has a ? to search for");
    else if (!json_object_get(params, "search"))
        json_set_text(params, "search", all_searched ? range : "1..4096");
}

static draft_verdict refine(case_draft *draft)
{
    json_t *params = draft->params;
    /* It changes no measurement, so it stays out of the case's name. */
    if (json_text_is(params, "model", "off"))
        draft->attachment = json_pack("{sb}", "no_model", true);
    json_object_del(params, "model");

    uint64_t sides[3];
    unsigned given = shape_read(json_get_text(params, "size"), sides);
    unsigned needed = call_dimensions(json_get_text(params, "op"));
    if (given != 1 && given != needed)
        return draft_reject(draft, DRAFT_OMIT, "size",
                            "add takes N, matvec N or ROWSxCOLS, and gemm N or MxNxK");
    for (unsigned i = given; i < needed; i++)
        sides[i] = sides[0];
    char *size = call_size_text(sides, needed);
    call_set_size(params, size);
    free(size);
    settle_search(draft, sides, needed);

    if (json_text_is(params, "op", "add")) {
        if (json_text_is(params, "variant", "library"))
            return draft_reject(draft, DRAFT_OMIT, "variant", "no library has add");
        if (json_text_is(params, "data", "vectors"))
            draft_overrule(draft, "data", "all", "add has no weights, so it runs as all");
        draft_overrule(draft, "cache", "warm", "add has no weights");
    }
    operands_settle_type(draft, !json_text_is(params, "op", "matvec")
                                    ? "only op = matvec has other types than f32"
                                : json_text_is(params, "variant", "library")
                                    ? "only variant = tuned has other types than f32"
                                    : NULL);
    if (text_has_word("resident shared", json_get_text(params, "data")))
        draft_overrule(draft, "memory", "pageable", "resident and shared data are not copied");
    return DRAFT_KEEP;
}

static work_count work(const json_t *params)
{
    offload_call call = call_of(params);
    return is_searched(params) ? (work_count){0} : operands_work(&call.problem);
}

static bool fits(const device_traits *traits, const json_t *params, fault *why)
{
    offload_call call = call_of(params);
    return op_fits(traits, &call.problem, why);
}

static bool shrink(json_t *params)
{
    return json_text_is(params, "op", "add") ? operands_shrink_count(params)
                                             : operands_shrink(params);
}

static bool is_baseline(const target *on, const plan_case *item)
{
    return item->baseline && strcasecmp(item->baseline, on->backend) == 0;
}

/* The cases from `first` on that share a contest with it. The caller frees them. */
static const plan_case **group_from(const plan_section *section, size_t first, size_t *count)
{
    const plan_case **group = NULL;
    *count = 0;
    for (const plan_case *item = &section->cases[first];
         item < section->cases + section->case_count &&
         contest_admits(&section->cases[first], item);
         item++)
        *ARRAY_PUSH(group, *count) = item;
    return group;
}

/* All devices in one contest, so that they share the CPU's rows. */
static void decide_shape(run *session, const plan_case *const *group, size_t count)
{
    challenger *field = NULL;
    size_t entered = 0;
    target *on;
    for (size_t i = 0; (on = run_target_at(session, i)); i++)
        for (size_t j = 0; j < count && !is_baseline(on, group[j]); j++)
            *ARRAY_PUSH(field, entered) = (challenger){on, .item = group[j]};
    char *size = json_as_text(json_object_get(group[0]->params, "size"));
    if (entered)
        contest_run(session, field, entered, size, NULL);
    free(size);
    for (size_t j = 0; !entered && j < count; j++)
        run_case(session, run_target_at(session, 0), group[j]);
    free(field);
}

static void search_group(run *session, const plan_case *const *group, size_t count,
                         size_searches *searches)
{
    target *on;
    for (size_t i = 0; (on = run_target_at(session, i)); i++) {
        bool alone = is_baseline(on, group[0]) && !run_target_at(session, 1);
        if (group[0]->baseline && !is_baseline(on, group[0]))
            offload_search(session, on, group, count, searches);
        for (size_t j = 0; (alone || !group[0]->baseline) && j < count; j++) {
            fault why;
            fault_set(&why, OUTCOME_SKIPPED, "unsupported",
                      "a search needs a device and a baseline that is another backend");
            result_row row = run_blank_row(on, group[j]);
            row_set_fault(&row, &why);
            run_add(session, &row);
        }
    }
}

void offload_run_section(run *session, const plan_section *section)
{
    size_searches searches = {0};
    /* Full shapes go first, so that a search that tries the same size finds the user's row. */
    for (int searching = 0; searching < 2; searching++) {
        size_t count;
        for (size_t i = 0; i < section->case_count && !run_stopped(session); i += count) {
            const plan_case **group = group_from(section, i, &count);
            if (searching && is_searched(section->cases[i].params))
                search_group(session, group, count, &searches);
            else if (!searching && !is_searched(section->cases[i].params))
                decide_shape(session, group, count);
            free((void *)group);
        }
    }
    target *on;
    bool modelled =
        section->case_count && !json_object_get(section->cases[0].attachment, "no_model");
    for (size_t i = 0; modelled && (on = run_target_at(session, i)); i++)
        if (!is_baseline(on, &section->cases[0]))
            offload_calibrate(session, on, section);
    offload_conclude(session, &searches);
    contest_settle(session, section);
}

const suite suite_offload = {
    .name = "offload",
    .summary = "from what size the device beats the CPU, copies and all",
    .details =
        "One unit of work is one call as an application would make it, on the host's clock: the "
        "copies that `data` names, the launch and the wait. It takes turns with the faster of our "
        "CPU kernel and OpenBLAS. A side wins when its interval, widened by 5%, lies wholly below "
        "the other's.\n"
        "\n"
        "A size with ? is searched: sizes across the range, then more wherever the winner changes. "
        "The band is the last size at which one side surely wins to the first at which the other "
        "does. A search goes no further than calls of a hundredth of `timeout`. Each device also "
        "gets a cost model, tested on 20 shapes that it was not fitted on. Rows of sizes that "
        "gpurun chose are in the JSON, marked `chosen.probe`, and not in tables.\n"
        "\n"
        "Check: the result that reached the host, as in gemm, matvec and stream.\n"
        "\n"
        "Columns: both times, the speed-up, the winner, the number of calls that repay uploading "
        "the weights once, and the model's largest term: launch, transfer, memory or arithmetic.",
    .method = 1,
    .keys = keys,
    .view = &offload_view,
    .baseline = "cpu",
    .refine = refine,
    .work = work,
    .fits = fits,
    .shrink = shrink,
    .run_section = offload_run_section,
    .prepare = offload_prepare,
    .forget = pools_forget,
};
