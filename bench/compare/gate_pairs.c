/* What the gate holds against what. Each new file stands alone, so that none hides among others,
 * and baselines are pooled only where they repeat one measurement. */
#include "compare/gate.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"
#include "report/row_index.h"

#include <math.h>
#include <string.h>

/* A baseline that took so many times as long as half of them is no repeat of theirs. */
#define MOST_SLOWER 2.0

/* One device in all files. */
typedef struct device_history {
    size_t *devices; /* the baselines' first */
    size_t count, baseline_count;
} device_history;

/* Why rows of one baseline device were left out. */
typedef struct omissions {
    bool unlike, slow;
} omissions;

typedef struct pairing {
    const collection *all;
    report_metric metric;
    omissions *omitted;
    json_t *warnings;
    const result_row **rows; /* of one case, for each device of a pair; NULL if not to be used */
} pairing;

/* By model, and among a run's devices of one model by their order. */
static device_history *trace_devices(const collection *all, size_t *count)
{
    device_history *found = NULL;
    json_t *places = json_object(), *seen = json_object();
    for (size_t i = 0; i < all->device_count; i++) {
        const compared_device *who = &all->devices[i];
        if (who->row_count == 0)
            continue;
        const char *id = json_get_text(who->about, "id");
        char *model = device_model(who);
        char *in_run = text_format("%s\n%.*s", model, device_label_length(id), id);
        size_t ordinal = json_get_count(seen, in_run);
        json_set_count(seen, in_run, ordinal + 1);
        char *key = text_format("%s\n%zu", model, ordinal);
        size_t place = place_of(places, key);
        device_history *own = place < *count ? &found[place] : ARRAY_PUSH(found, *count);
        *ARRAY_PUSH(own->devices, own->count) = i;
        own->baseline_count += all->files[who->file].baseline;
        free(key);
        free(in_run);
        free(model);
    }
    json_decref(seen);
    json_decref(places);
    return found;
}

/* Mesa writes versions into names, and a backend's options may change all that it does. */
static bool same_driver(const compared_device *first, const compared_device *second)
{
    const json_t *options = json_object_get(first->about, "options");
    const json_t *others = json_object_get(second->about, "options");
    return (json_object_size(options) + json_object_size(others) == 0 ||
            json_equal(options, others)) &&
           text_equal(json_get_text(first->about, "name"), json_get_text(second->about, "name")) &&
           text_equal(json_get_text(first->about, "driver"),
                      json_get_text(second->about, "driver"));
}

static bool is_better_baseline(const collection *all, const compared_device *own,
                               const compared_device *other, const compared_device *now)
{
    if (same_driver(own, now) != same_driver(other, now))
        return same_driver(own, now);
    const char *first = all->files[own->file].started;
    const char *second = all->files[other->file].started;
    return !first || !second || strcmp(first, second) >= 0;
}

/* Leaves in `rows` the latest baseline, with the new file's driver if one has it, and those that
 * had its driver and source. Returns that one's row, or NULL if none is comparable. */
static const result_row *choose_baselines(pairing *work, const gate_pair *pair,
                                          const result_row *now)
{
    const compared_device *devices = work->all->devices, *leader = NULL;
    const result_row *led = NULL;
    for (size_t i = 0; i < pair->baseline_count; i++) {
        const compared_device *own = &devices[pair->devices[i]];
        if (work->rows[i] && rows_differ_in(work->rows[i], now))
            work->rows[i] = NULL;
        if (work->rows[i] &&
            (!leader || is_better_baseline(work->all, own, leader,
                                           &devices[pair->devices[pair->baseline_count]]))) {
            leader = own;
            led = work->rows[i];
        }
    }
    for (size_t i = 0; leader && i < pair->baseline_count; i++) {
        if (work->rows[i] && (!same_driver(&devices[pair->devices[i]], leader) ||
                              rows_differ_in_source(work->rows[i], led))) {
            work->rows[i] = NULL;
            work->omitted[pair->devices[i]].unlike = true;
        }
    }
    return led;
}

static void gather_times(pairing *work, const gate_pair *pair, gate_case *into, size_t clock)
{
    const time_summary **times = memory_zeroed(pair->device_count, sizeof(const time_summary *));
    for (size_t i = 0; i < pair->device_count; i++)
        times[i] = row_time(work->rows[i], GATE_CLOCK(clock));
    double usual = usual_time(times, pair->baseline_count);
    for (size_t i = 0; i < pair->baseline_count; i++) {
        if (times[i] && times[i]->median > MOST_SLOWER * usual) {
            times[i] = NULL;
            work->omitted[pair->devices[i]].slow = true;
        }
    }
    bool before = !isnan(usual), after = times[pair->baseline_count];
    into->clock_lost[clock] = before && !after;
    if (before && after)
        into->changes[clock].times = times;
    else
        free((void *)times);
}

static bool is_checked(const result_row *row)
{
    return row->check && !text_equal(row->check, "none");
}

static void match_times(pairing *work, const gate_pair *pair, const result_row *was_ok,
                        gate_case *added)
{
    const result_row *now = added->row, *before = choose_baselines(work, pair, now);
    if (!before) {
        added->state = trend_name(TREND_INCONCLUSIVE);
        added->reason =
            text_format("the baseline differs in its %s, so there is no ratio: save a new baseline",
                        rows_differ_in(was_ok, now));
        added->failure = text_copy(added->reason);
        return;
    }
    added->source_changed = rows_differ_in_source(before, now);
    if (is_checked(before) && !is_checked(now))
        added->failure = text_format("was checked (%s), now unchecked", before->check);
    work->rows[pair->baseline_count] = now;
    for (size_t clock = 0; clock < GATE_CLOCKS; clock++) {
        if (work->metric == METRIC_AUTO || work->metric == GATE_CLOCK(clock))
            gather_times(work, pair, added, clock);
    }
}

/* New files may each hold a part of the cases. */
static bool in_a_new_file(const device_history *device, const compared_case *of)
{
    for (size_t i = device->baseline_count; i < device->count; i++) {
        if (case_row_on(of, device->devices[i]))
            return true;
    }
    return false;
}

static void add_case(pairing *work, gate_pair *pair, const compared_case *of, bool may_be_missing)
{
    bool has_new = pair->device_count > pair->baseline_count;
    const result_row *now = has_new ? case_row_on(of, pair->devices[pair->baseline_count]) : NULL;
    const result_row *was_ok = NULL;
    bool known_fault = false;
    for (size_t i = 0; i < pair->baseline_count; i++) {
        const result_row *row = case_row_on(of, pair->devices[i]);
        work->rows[i] = row && row->status == OUTCOME_OK ? row : NULL;
        was_ok = work->rows[i] ? row : was_ok;
        known_fault |= row && now && row->status == now->status;
    }
    if (was_ok && now && row_is_out_of_reach(now))
        gate_say(work->warnings, text_format("%s: %s: was ok, and is now not compared: %s",
                                             pair->title, now->case_name, row_reason(now)));
    if (now ? (!was_ok && now->status == OUTCOME_SKIPPED) || row_is_out_of_reach(now)
            : !was_ok || !may_be_missing)
        return;
    gate_case *added = ARRAY_PUSH(pair->cases, pair->case_count);
    added->row = now ? now : was_ok;
    if (now && now->status == OUTCOME_OK) {
        if (was_ok) {
            match_times(work, pair, was_ok, added);
        } else {
            added->state = "new";
            added->reason = text_copy("no baseline has a time for this case");
        }
        return;
    }
    added->state = now ? outcome_name(now->status) : "missing";
    added->reason = text_copy(now ? row_reason(now) : "the new results lack this case");
    added->source_changed = was_ok && now && rows_differ_in_source(was_ok, now);
    if (was_ok || !known_fault)
        added->failure =
            text_format("%s %s: %s", was_ok ? "was ok, now" : "newly", added->state, added->reason);
}

/* `place` is of the new device in its history, or its count if there is none. */
static void add_pair(pairing *work, gate *made, const device_history *device, size_t place)
{
    const collection *all = work->all;
    gate_pair *pair = ARRAY_PUSH(made->pairs, made->pair_count);
    pair->baseline_count = device->baseline_count;
    for (size_t i = 0; i < device->count; i++) {
        if (i < device->baseline_count || i == place)
            *ARRAY_PUSH(pair->devices, pair->device_count) = device->devices[i];
    }
    const compared_device *last = &all->devices[pair->devices[pair->device_count - 1]];
    bool several = place < device->count && !all->files[all->file_count - 2].baseline;
    pair->title = text_copy(several ? json_get_text(last->about, "id") : last->own_id);
    for (size_t i = 0; i < all->case_count; i++) {
        const compared_case *of = &all->cases[i];
        add_case(work, pair, of, place == device->baseline_count && !in_a_new_file(device, of));
    }
}

static void tell_omissions(const pairing *work, gate *made)
{
    for (size_t i = 0; i < work->all->device_count; i++) {
        const char *id = json_get_text(work->all->devices[i].about, "id");
        if (work->omitted[i].unlike)
            gate_say(made->warnings, text_format("%s is left out where its driver or source is not "
                                                 "that of the baseline that is used",
                                                 id));
        if (work->omitted[i].slow)
            gate_say(made->warnings,
                     text_format("%s is left out where it took over twice as long as the other "
                                 "baselines",
                                 id));
    }
}

void gate_pair_up(const collection *all, gate *made)
{
    pairing work = {all, made->rules.metric, memory_zeroed(all->device_count, sizeof(omissions)),
                    made->warnings, memory_zeroed(all->device_count, sizeof(const result_row *))};
    size_t count = 0;
    device_history *devices = trace_devices(all, &count);
    for (size_t i = 0; i < count; i++) {
        size_t place = devices[i].baseline_count;
        do
            add_pair(&work, made, &devices[i], place);
        while (++place < devices[i].count);
        free(devices[i].devices);
    }
    tell_omissions(&work, made);
    free(devices);
    free((void *)work.rows);
    free(work.omitted);
}
