#include "compare/gate.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"

/* Takes the sentence over. */
static void say(json_t *list, char *sentence)
{
    json_array_append_new(list, json_text(sentence));
    free(sentence);
}

/* By model, and among a file's devices of one model by their order. Returns each entrant's pair. */
static size_t *pair_devices(const collection *all, gate *made)
{
    size_t *pair_of = memory_zeroed(all->entrant_count, sizeof *pair_of);
    json_t *places = json_object(), *seen = json_object();
    for (size_t i = 0; i < all->entrant_count; i++) {
        const entrant *who = &all->entrants[i];
        if (i > 0 && who->source != who[-1].source)
            json_object_clear(seen);
        if (who->row_count == 0)
            continue;
        char *model = entrant_model(who);
        size_t ordinal = json_get_count(seen, model);
        json_set_count(seen, model, ordinal + 1);
        char *key = text_format("%s\n%zu", model, ordinal);
        if (!json_object_get(places, key))
            json_set_count(places, key, made->pair_count);
        pair_of[i] = json_get_count(places, key);
        gate_pair *pair = pair_of[i] < made->pair_count ? &made->pairs[pair_of[i]]
                                                        : ARRAY_PUSH(made->pairs, made->pair_count);
        *ARRAY_PUSH(pair->entrants, pair->entrant_count) = i;
        pair->baseline_count += all->sources[who->source].baseline;
        free(key);
        free(model);
    }
    json_decref(seen);
    json_decref(places);
    return pair_of;
}

typedef struct sighting {
    const result_row *was_ok, *is_ok, *is_not_ok;
} sighting;

static sighting sight(const gate_pair *pair, const contest *of)
{
    sighting seen = {0};
    for (size_t file = 0; file < pair->entrant_count; file++) {
        const result_row *row = contest_row(of, pair->entrants[file]);
        bool ok = row && row->status == OUTCOME_OK;
        if (file < pair->baseline_count)
            seen.was_ok = ok ? row : seen.was_ok;
        else if (row)
            *(ok ? &seen.is_ok : &seen.is_not_ok) = row;
    }
    return seen;
}

/* False if no baseline measured what the new row did. */
static bool gather_times(const gate_pair *pair, const contest *of, gate_case *into, size_t clock)
{
    const time_summary **times = memory_zeroed(pair->entrant_count, sizeof(const time_summary *));
    bool before = false, after = false, comparable = false;
    for (size_t file = 0; file < pair->entrant_count; file++) {
        const result_row *row = contest_row(of, pair->entrants[file]);
        if (!row || row->status != OUTCOME_OK || rows_differ_in(row, into->row))
            continue;
        times[file] = row_time(row, GATE_CLOCK(clock));
        comparable |= file < pair->baseline_count;
        *(file < pair->baseline_count ? &before : &after) |= times[file] != NULL;
    }
    into->clock_lost[clock] = before && !after;
    if (before && after)
        into->matchups[clock].times = times;
    else
        free(times);
    return comparable;
}

static void add_case(gate_pair *pair, const contest *of, report_metric metric)
{
    sighting seen = sight(pair, of);
    const result_row *now = seen.is_not_ok ? seen.is_not_ok : seen.is_ok;
    if (!seen.was_ok && (!now || now->status == OUTCOME_SKIPPED))
        return;
    gate_case *added = ARRAY_PUSH(pair->cases, pair->case_count);
    added->row = now ? now : seen.was_ok;
    added->lost = seen.was_ok && (!now || seen.is_not_ok);
    if (!now) {
        added->state = "missing";
        added->reason = text_copy("the new results lack this case");
    } else if (seen.is_not_ok) {
        added->state = outcome_name(now->status);
        added->reason = text_copy(now->reason ? now->reason : "no reason is recorded");
    } else if (!seen.was_ok) {
        added->state = "new";
        added->reason = text_copy("no baseline has a time for this case");
    } else {
        bool comparable = false;
        for (size_t clock = 0; clock < GATE_CLOCKS; clock++) {
            if (metric == METRIC_AUTO || metric == GATE_CLOCK(clock))
                comparable = gather_times(pair, of, added, clock);
        }
        if (!comparable) {
            added->state = trend_name(TREND_INCONCLUSIVE);
            added->reason = text_format("the baseline differs in its %s, so there is no ratio",
                                        rows_differ_in(seen.was_ok, now));
        }
    }
}

static void add_cases(const collection *all, gate *made, const size_t *pair_of)
{
    size_t *contests_seen = memory_zeroed(made->pair_count, sizeof *contests_seen);
    for (size_t i = 0; i < all->contest_count; i++) {
        const contest *of = &all->contests[i];
        for (size_t n = 0; n < of->count; n++) {
            size_t pair = pair_of[of->showings[n].entrant];
            if (contests_seen[pair] <= i)
                add_case(&made->pairs[pair], of, made->rules.metric);
            contests_seen[pair] = i + 1;
        }
    }
    free(contests_seen);
}

static family family_of(const gate_pair *pair, size_t clock)
{
    family made = {.baseline_files = pair->baseline_count, .files = pair->entrant_count};
    for (size_t i = 0; i < pair->case_count; i++) {
        if (pair->cases[i].matchups[clock].times)
            *ARRAY_PUSH(made.matchups, made.count) = &pair->cases[i].matchups[clock];
    }
    return made;
}

/* Returns how many times were compared. */
static size_t judge_times(gate *made)
{
    size_t count = made->pair_count * GATE_CLOCKS, total = 0, single = 0;
    family *families = memory_zeroed(count, sizeof *families);
    for (size_t i = 0; i < count; i++) {
        families[i] = family_of(&made->pairs[i / GATE_CLOCKS], i % GATE_CLOCKS);
        total += families[i].count;
    }
    for (size_t i = 0; i < count; i++) {
        judge_family(&families[i], made->rules.threshold, total);
        for (size_t n = 0; n < families[i].count; n++)
            single += families[i].matchups[n]->single;
        free(families[i].matchups);
    }
    free(families);
    if (single)
        say(made->warnings,
            text_format("%zu of %zu comparisons rest on single runs, whose intervals are too "
                        "narrow: use --repeat=5, or several baseline files",
                        single, total));
    return total;
}

static const char *name_of(const entrant *who)
{
    const char *name = json_get_text(who->device, "name");
    return name ? name : who->own_id;
}

static const entrant *software_stand_in(const collection *all, const entrant *gone)
{
    for (size_t i = 0; json_text_is(gone->device, "kind", "gpu") && i < all->entrant_count; i++) {
        const entrant *who = &all->entrants[i];
        if (!all->sources[who->source].baseline && device_is_software(who->device) &&
            json_text_is(who->device, "backend", json_get_text(gone->device, "backend")))
            return who;
    }
    return NULL;
}

static void fail_lost_device(const collection *all, gate *made, const gate_pair *pair)
{
    const entrant *gone = &all->entrants[pair->entrants[0]];
    const entrant *software = software_stand_in(all, gone);
    if (software)
        say(made->failures, text_format("%s: the GPU %s was replaced by a software device, %s",
                                        gone->own_id, name_of(gone), name_of(software)));
    else if (pair->case_count > 0)
        say(made->failures,
            text_format("%s: %zu cases are missing: the new results have none on %s", gone->own_id,
                        pair->case_count, name_of(gone)));
}

static void tally_case(gate *made, const char *device, const gate_case *one)
{
    const char *name = one->row->case_name;
    if (one->lost)
        say(made->failures,
            text_format("%s: %s: was ok, now %s: %s", device, name, one->state, one->reason));
    made->verdicts[TREND_INCONCLUSIVE] += text_equal(one->state, trend_name(TREND_INCONCLUSIVE));
    for (size_t clock = 0; clock < GATE_CLOCKS; clock++) {
        const matchup *judged = &one->matchups[clock];
        if (judged->times || one->clock_lost[clock])
            made->verdicts[judged->verdict]++;
        if (judged->verdict == TREND_SLOWER)
            say(made->failures, text_format("%s: %s: %.1f%% slower on the %s clock", device, name,
                                            100 * (judged->after / judged->before - 1),
                                            clock_name(GATE_CLOCK(clock))));
    }
}

gate gate_judge(const collection *all, gate_rules rules)
{
    gate made = {.rules = rules, .failures = json_array(), .warnings = json_array()};
    for (size_t i = 0; i < all->source_count; i++) {
        if (!all->sources[i].complete)
            say(made.failures, text_format("%s is incomplete: its run ended before the last case",
                                           all->sources[i].label));
    }
    size_t *pair_of = pair_devices(all, &made);
    add_cases(all, &made, pair_of);
    free(pair_of);
    size_t compared = judge_times(&made);
    for (size_t i = 0; i < made.pair_count; i++) {
        const gate_pair *pair = &made.pairs[i];
        const char *device = all->entrants[pair->entrants[pair->entrant_count - 1]].own_id;
        bool gone = pair->baseline_count == pair->entrant_count;
        if (gone)
            fail_lost_device(all, &made, pair);
        for (size_t n = 0; !gone && n < pair->case_count; n++)
            tally_case(&made, device, &pair->cases[n]);
    }
    if (compared == 0)
        say(made.failures, text_copy("nothing to compare: no case has times, by one method, on the "
                                     "same backend and model on both sides"));
    if (rules.strict && made.verdicts[TREND_INCONCLUSIVE])
        say(made.failures, text_format("%zu inconclusive, which --strict refuses",
                                       made.verdicts[TREND_INCONCLUSIVE]));
    return made;
}

void gate_clear(gate *old)
{
    for (size_t i = 0; i < old->pair_count; i++) {
        gate_pair *pair = &old->pairs[i];
        for (size_t n = 0; n < pair->case_count; n++) {
            free(pair->cases[n].reason);
            for (size_t clock = 0; clock < GATE_CLOCKS; clock++)
                free(pair->cases[n].matchups[clock].times);
        }
        free(pair->cases);
        free(pair->entrants);
    }
    free(old->pairs);
    json_decref(old->failures);
    json_decref(old->warnings);
}
