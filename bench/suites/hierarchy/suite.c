/* Latency and bandwidth against the size of the working set. */
#include "suites/hierarchy/suite.h"

#include "base/sizes.h"
#include "base/text.h"
#include "runner/run.h"
#include "suites/hierarchy/levels.h"

#define MOST_PROBES 10 /* of a device */

static const key_spec keys[] = {
    {"op", KEY_CHOICE, .choices = "latency bandwidth", .fallback = "latency, bandwidth",
     .help = "one thread's dependent loads, or the whole device's reads"},
    {"space", KEY_CHOICE, .choices = "global shared", .fallback = "global, shared",
     .help = "the device's memory through its caches, or a group's shared memory"},
    {"size", KEY_BYTES, KEY_LABELLED, .fallback = "4Ki..1Gi*2",
     .help = "the working set, a multiple of 4Ki; in shared memory at most, and by default, 16Ki"},
    {0},
};

static draft_verdict refine(case_draft *draft)
{
    uint64_t bytes = json_get_count(draft->params, "size");
    if (bytes % PAGE_BYTES)
        return draft_reject(draft, DRAFT_ERROR, "size",
                            "a working set must be a multiple of 4Ki, such as 48Ki or 3Mi");
    if (!json_text_is(draft->params, "space", "shared"))
        return DRAFT_KEEP;
    if (!json_object_get(draft->given, "size"))
        json_set_count(draft->params, "size", WALK_MOST_SHARED_BYTES);
    else if (bytes > WALK_MOST_SHARED_BYTES)
        return draft_reject(draft, DRAFT_OMIT, "size", "space = shared takes at most 16Ki");
    return DRAFT_KEEP;
}

static work_count work(const json_t *params)
{
    return (work_count){1, .bytes = json_text_is(params, "op", "latency") ? 0 : SWEEP_UNIT_BYTES};
}

static bool fits(const device_traits *traits, const json_t *params, fault *why)
{
    walk ignored;
    return hierarchy_plan(traits, params, 0, &ignored, why);
}

/* False if the curve has no step left to place, or the size could not be measured. */
static bool probe_a_step(run *session, target *on, const plan_case *like)
{
    curve latency = curve_of(run_results(session), on->id, "latency", "global");
    uint64_t bytes = levels_next_probe(latency);
    free(latency.points);
    plan_case item = *like;
    item.label = NULL;
    item.params = json_copy(like->params);
    json_set_count(item.params, "size", bytes);
    bool measured = bytes && !run_stopped(session) && !run_find(session, on, &item);
    if (measured) {
        lane one = {.target = on, .item = &item};
        run_measure(session, &one, 1);
        measured = one.row.status == OUTCOME_OK;
        if (!one.row.chosen)
            one.row.chosen = json_object();
        json_set_text(one.row.chosen, "probe", "step");
        run_add(session, &one.row);
    }
    json_decref(item.params);
    return measured;
}

static size_t probes_of(const results *record, const target *on)
{
    size_t count = 0;
    for (const result_row *row = record->rows; row < record->rows + record->row_count; row++)
        count += row_is_probe(row) && text_equal(row->suite, "hierarchy") &&
                 text_equal(row->device, on->id);
    return count;
}

static void run_section(run *session, const plan_section *section)
{
    const plan_case *end = section->cases + section->case_count, *chase = NULL;
    for (const plan_case *item = section->cases; !chase && item < end; item++)
        if (json_text_is(item->params, "op", "latency") &&
            json_text_is(item->params, "space", "global"))
            chase = item;
    target *on;
    for (size_t i = 0; (on = run_target_at(session, i)); i++) {
        run_stop_workers(session);
        for (const plan_case *item = section->cases; item < end; item++)
            run_case(session, on, item);
        while (chase && probes_of(run_results(session), on) < MOST_PROBES &&
               probe_a_step(session, on, chase)) {
        }
    }
}

const suite suite_hierarchy = {
    .name = "hierarchy",
    .summary = "latency and bandwidth of each cache, of memory and of shared memory",
    .details =
        "latency has one thread follow links, one to a cache line, round the working set in a "
        "random order; a unit of work is one load, with its address arithmetic. bandwidth has the "
        "whole device sum the set's words, every compute unit going round all of it; a unit of "
        "work is 10^9 bytes read. A launch lasts about 1.5 ms and goes on where the last one "
        "ended.\n"
        "\n"
        "The chase's end point and a sum of its way must match the host's exactly, and so must "
        "every group's sum.\n"
        "\n"
        "Where the latency steps up, a few more sizes are measured. A curve that starts at 16Ki "
        "or less, in steps of at most 4 times, gives the device its levels: each cache's size, "
        "latency and bandwidth, and memory's. Other rows of the run are then rated against the "
        "level that holds their data.",
    .method = 1,
    .keys = keys,
    .view = &hierarchy_view,
    .refine = refine,
    .work = work,
    .fits = fits,
    .run_section = run_section,
    .prepare = hierarchy_prepare,
};
