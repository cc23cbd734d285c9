/* The search for the sizes at which the winner changes, and its entry in `crossovers`. */
#include "suites/offload/offload.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

#define MAX_REFINEMENTS 24
#define MAX_COARSE_STEPS 12 /* a range that needs more doublings is crossed in longer strides */

/* While a row has only its first worker's figure, a search takes this for its interval. */
#define PROVISIONAL_REACH 1.025

typedef struct size_search {
    target *on;
    const plan_case *item;
    crossing_points found;
    char *cut_short; /* why the range was not covered, or NULL */
} size_search;

static double flops_at(const plan_case *item, uint64_t size)
{
    json_t *params = json_copy(item->params);
    char *text = call_size_at(json_get_text(params, "size"), size);
    call_set_size(params, text);
    double flops = item->suite->work(params).flops;
    free(text);
    json_decref(params);
    return flops;
}

static bool affords(const size_search *one, uint64_t size)
{
    if (one->found.count == 0)
        return true;
    const crossing_point *last = &one->found.points[one->found.count - 1];
    double growth = flops_at(one->item, size) / flops_at(one->item, last->size);
    return contest_affords(one->item, fmax(last->cpu.median, last->device.median) * growth);
}

static time_summary provisional(time_summary time)
{
    if (!time_has_interval(&time)) {
        time.ci_low = time.median / PROVISIONAL_REACH;
        time.ci_high = time.median * PROVISIONAL_REACH;
        time.workers = 2;
    }
    return time;
}

/* Tries that size for each size_search that is still going. False if any could not be decided. */
static bool try_size(run *session, target *on, size_search *items, size_t count, uint64_t size)
{
    challenger *field = memory_zeroed(count, sizeof *field);
    size_t entered = 0;
    for (size_t i = 0; i < count; i++)
        if (!items[i].cut_short)
            field[entered++] = (challenger){on, .item = items[i].item};
    char *text = call_size_at(json_get_text(items[0].item->params, "size"), size);
    if (entered)
        contest_run(session, field, entered, text, "search");
    bool decided = true;
    const challenger *entry = field;
    for (size_t i = 0; i < count; i++) {
        if (items[i].cut_short)
            continue;
        time_summary cpu = provisional(entry->cpu);
        time_summary challenging = provisional(entry->device);
        if (entry->decided)
            crossing_add(&items[i].found, size, &cpu, &challenging);
        else
            items[i].cut_short = text_format("at %s: %s", text, entry->reason);
        decided = decided && entry->decided;
        entry++;
    }
    free(text);
    free(field);
    return decided;
}

static void bracket(run *session, target *on, size_search *items, size_t count)
{
    char *dots = NULL;
    uint64_t first = strtoull(json_get_text(items[0].item->params, "search"), &dots, 10);
    uint64_t last = strtoull(dots + strlen(".."), NULL, 10);
    double doublings = log2((double)last / (double)first);
    uint64_t stride = UINT64_C(1) << (unsigned)fmax(1, ceil(doublings / MAX_COARSE_STEPS));
    for (uint64_t size = first; !run_stopped(session);
         size = size_min(size_mul(size, stride), last)) {
        for (size_t i = 0; i < count; i++)
            if (!items[i].cut_short && !affords(&items[i], size))
                items[i].cut_short =
                    text_copy("larger calls would take over a hundredth of timeout");
        try_size(session, on, items, count, size);
        if (size >= last)
            break;
    }
}

static void refine(run *session, size_search *one)
{
    size_search going = {one->on, one->item, one->found, NULL};
    for (int step = 0; step < MAX_REFINEMENTS && !run_stopped(session); step++) {
        uint64_t size = crossing_next(&going.found);
        if (!size || !try_size(session, one->on, &going, 1, size))
            break;
    }
    one->found = going.found;
    free(going.cut_short);
}

/* Takes each point's times again from its rows. One that has since gone wrong is left out. */
static void refresh(run *session, size_search *one)
{
    crossing_points before = one->found;
    one->found = (crossing_points){0};
    for (size_t i = 0; i < before.count; i++) {
        challenger entry = {one->on, .item = one->item};
        char *size = call_size_at(json_get_text(one->item->params, "size"), before.points[i].size);
        contest_run(session, &entry, 1, size, "search");
        if (entry.decided)
            crossing_add(&one->found, before.points[i].size, &entry.cpu, &entry.device);
        else if (!one->cut_short)
            one->cut_short = text_format("at %s: %s", size, entry.reason);
        free(size);
    }
    free(before.points);
}

static json_t *winner_json(winner side)
{
    return side == WINNER_NONE ? json_null() : json_string(side == WINNER_CPU ? "cpu" : "device");
}

static json_t *time_json(const time_summary *time)
{
    return json_pack("{sfsfsfsI}", "median", time->median, "ci_low", time->ci_low, "ci_high",
                     time->ci_high, "workers", (json_int_t)time->workers);
}

static json_t *points_json(const crossing_points *found)
{
    json_t *points = json_array();
    for (size_t i = 0; i < found->count; i++) {
        const crossing_point *point = &found->points[i];
        json_array_append_new(points, json_pack("{sIsososo}", "size", (json_int_t)point->size,
                                                "cpu_us", time_json(&point->cpu), "device_us",
                                                time_json(&point->device), "winner",
                                                winner_json(point->winner)));
    }
    return points;
}

static void set_outcome(json_t *entry, const crossing_points *found)
{
    size_t count;
    band *bands = crossing_bands(found, &count);
    json_t *crossings = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(crossings,
                              json_pack("{sIsIsIso}", "low", (json_int_t)bands[i].low, "estimate",
                                        (json_int_t)bands[i].estimate, "high",
                                        (json_int_t)bands[i].high, "to", winner_json(bands[i].to)));
    free(bands);

    const crossing_point *first = NULL;
    const crossing_point *last = NULL;
    for (size_t i = 0; i < found->count; i++) {
        if (found->points[i].winner != WINNER_NONE) {
            last = &found->points[i];
            first = first ? first : last;
        }
    }
    json_set_text(entry, "outcome",
                  count                         ? "crosses"
                  : !found->count               ? "not_measured"
                  : !first                      ? "too_close"
                  : first->winner == WINNER_CPU ? "cpu"
                                                : "device");
    json_object_set_new(entry, "decided",
                        first ? json_pack("[II]", (json_int_t)first->size, (json_int_t)last->size)
                              : json_null());
    json_object_set_new(entry, "crossings", crossings);
}

static json_t *crossover_json(const size_search *one)
{
    const plan_case *item = one->item;
    char *name = plan_case_name(item);
    json_t *entry = json_object();
    json_set_text(entry, "device", one->on->id);
    json_set_text(entry, "baseline", item->baseline);
    json_set_text(entry, "section", item->section);
    json_set_text(entry, "label", item->label);
    json_set_text(entry, "case", name);
    json_object_set_new(entry, "params", json_copy(item->params));
    set_outcome(entry, &one->found);
    json_set_text(entry, "cut_short", one->cut_short);
    json_object_set_new(entry, "points", points_json(&one->found));
    free(name);
    return entry;
}

static bool was_searched(run *session, const target *on, const plan_case *item)
{
    const json_t *entries = run_results(session)->crossovers;
    char *name = plan_case_name(item);
    bool found = false;
    for (size_t i = 0; !found && i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        found = json_text_is(entry, "device", on->id) && json_text_is(entry, "case", name) &&
                json_text_is(entry, "section", item->section);
    }
    free(name);
    return found;
}

void offload_search(run *session, target *on, const plan_case *const *cases, size_t count,
                    size_searches *searches)
{
    size_t first = searches->count;
    for (size_t i = 0; i < count; i++)
        if (!was_searched(session, on, cases[i]))
            *ARRAY_PUSH(searches->items, searches->count) = (size_search){on, .item = cases[i]};
    if (searches->count > first)
        bracket(session, on, &searches->items[first], searches->count - first);
    for (size_t i = first; i < searches->count; i++)
        refine(session, &searches->items[i]);
}

void offload_conclude(run *session, size_searches *searches)
{
    /* Intervals undo some winners, and so move the bands' edges: those are narrowed once more. */
    run_complete(session);
    for (size_t i = 0; i < searches->count && !run_stopped(session); i++) {
        refresh(session, &searches->items[i]);
        refine(session, &searches->items[i]);
    }
    run_complete(session);
    for (size_t i = 0; i < searches->count; i++) {
        size_search *one = &searches->items[i];
        if (!run_stopped(session))
            refresh(session, one);
        if (!run_stopped(session))
            json_array_append_new(run_results(session)->crossovers, crossover_json(one));
        free(one->found.points);
        free(one->cut_short);
    }
    free(searches->items);
    *searches = (size_searches){0};
}
