#include "compare/gate.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"

void gate_say(json_t *list, char *sentence)
{
    json_array_append_new(list, json_text(sentence));
    free(sentence);
}

static change_set change_set_of(const gate_pair *pair, size_t clock)
{
    change_set made = {.baseline_files = pair->baseline_count, .files = pair->device_count};
    for (size_t i = 0; i < pair->case_count; i++) {
        if (pair->cases[i].changes[clock].times)
            *ARRAY_PUSH(made.changes, made.count) = &pair->cases[i].changes[clock];
    }
    return made;
}

/* Returns how many times were compared. */
static size_t judge_times(gate *made)
{
    size_t count = made->pair_count * GATE_CLOCKS, total = 0, single = 0;
    change_set *sets = memory_zeroed(count, sizeof *sets);
    for (size_t i = 0; i < count; i++) {
        sets[i] = change_set_of(&made->pairs[i / GATE_CLOCKS], i % GATE_CLOCKS);
        total += sets[i].count;
    }
    for (size_t i = 0; i < count; i++) {
        judge_changes(&sets[i], made->rules.threshold, total);
        for (size_t n = 0; n < sets[i].count; n++)
            single += sets[i].changes[n]->single;
        free(sets[i].changes);
    }
    free(sets);
    if (single)
        gate_say(made->warnings,
                 text_format(
                     "%zu of %zu comparisons have a side of one process, whose intervals are too "
                     "narrow: measure it again, or give several baseline files",
                     single, total));
    return total;
}

static const char *name_of(const compared_device *who)
{
    const char *name = json_get_text(who->about, "name");
    return name ? name : who->own_id;
}

/* What was learnt of one device, or of one file. */
typedef struct verdict_count {
    size_t judged, decided;
    bool refused; /* a failure already says that it is too little */
} verdict_count;

static void count_case(gate *made, const char *device, const gate_case *one, verdict_count *sum)
{
    const char *name = one->row->case_name;
    if (one->failure)
        gate_say(made->failures, text_format("%s: %s: %s", device, name, one->failure));
    made->verdicts[TREND_INCONCLUSIVE] += text_equal(one->state, trend_name(TREND_INCONCLUSIVE));
    for (size_t clock = 0; clock < GATE_CLOCKS; clock++) {
        const time_change *judged = &one->changes[clock];
        if (!judged->times && !one->clock_lost[clock])
            continue;
        made->verdicts[judged->verdict]++;
        sum->judged++;
        sum->decided += judged->verdict != TREND_INCONCLUSIVE;
        if (judged->verdict == TREND_SLOWER)
            gate_say(made->failures,
                     text_format("%s: %s: %.1f%% slower on the %s clock%s", device, name,
                                 100 * (judged->after / judged->before - 1),
                                 clock_name(GATE_CLOCK(clock)),
                                 one->source_changed ? "; its source changed" : ""));
    }
}

static void fail_undecided(gate *made, const char *what, size_t judged)
{
    gate_say(made->failures,
             text_format("%s: nothing was decided: all %zu comparisons are inconclusive; raise "
                         "--repeat or --threshold, or use a quieter machine",
                         what, judged));
}

/* `files` has a count for each file. */
static void count_pair(const collection *all, gate *made, const gate_pair *pair,
                       verdict_count *files)
{
    const compared_device *who = &all->devices[pair->devices[pair->device_count - 1]];
    if (pair->baseline_count == pair->device_count) {
        if (pair->case_count > 0)
            gate_say(made->failures,
                     text_format("%s: %zu cases are missing: the new results have none on %s",
                                 pair->title, pair->case_count, name_of(who)));
        return;
    }
    const compared_device *gpu = pair->baseline_count ? NULL : device_stands_in_for(all, who);
    if (gpu && all->files[gpu->file].baseline)
        gate_say(made->failures, text_format("%s: the GPU %s was replaced by a software device, %s",
                                             pair->title, name_of(gpu), name_of(who)));
    verdict_count own = {0};
    for (size_t i = 0; i < pair->case_count; i++)
        count_case(made, pair->title, &pair->cases[i], &own);
    /* What is known of the CPU beside it says nothing of a GPU. */
    if (own.judged && !own.decided && json_text_is(who->about, "kind", "gpu")) {
        fail_undecided(made, pair->title, own.judged);
        files[who->file].refused = true;
    }
    files[who->file].judged += own.judged;
    files[who->file].decided += own.decided;
}

static void count_file(gate *made, const compared_file *file, verdict_count own, size_t compared)
{
    if (!file->complete)
        gate_say(made->failures,
                 text_format("%s is incomplete: its run ended before the last case", file->label));
    if (file->baseline || compared == 0 || own.decided || own.refused)
        return;
    if (own.judged)
        fail_undecided(made, file->label, own.judged);
    else
        gate_say(made->failures,
                 text_format("%s: nothing to compare: no baseline has its cases on its devices",
                             file->label));
}

gate gate_judge(const collection *all, gate_rules rules)
{
    gate made = {.rules = rules, .failures = json_array(), .warnings = json_array()};
    gate_pair_up(all, &made);
    size_t compared = judge_times(&made);
    verdict_count *files = memory_zeroed(all->file_count, sizeof *files);
    for (size_t i = 0; i < made.pair_count; i++)
        count_pair(all, &made, &made.pairs[i], files);
    for (size_t i = 0; i < all->file_count; i++)
        count_file(&made, &all->files[i], files[i], compared);
    free(files);
    if (compared == 0)
        gate_say(made.failures,
                 text_copy("nothing to compare: no case has times, by one method, on the same "
                           "backend and model on both sides"));
    if (rules.strict && made.verdicts[TREND_INCONCLUSIVE])
        gate_say(made.failures, text_format("%zu inconclusive, which --strict refuses",
                                            made.verdicts[TREND_INCONCLUSIVE]));
    return made;
}

void gate_clear(gate *old)
{
    for (size_t i = 0; i < old->pair_count; i++) {
        gate_pair *pair = &old->pairs[i];
        for (size_t n = 0; n < pair->case_count; n++) {
            free(pair->cases[n].reason);
            free(pair->cases[n].failure);
            for (size_t clock = 0; clock < GATE_CLOCKS; clock++)
                free(pair->cases[n].changes[clock].times);
        }
        free(pair->cases);
        free(pair->devices);
        free(pair->title);
    }
    free(old->pairs);
    json_decref(old->failures);
    json_decref(old->warnings);
}
