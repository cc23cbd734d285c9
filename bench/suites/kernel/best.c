/* Gathers a section's rows into sweeps, and notes how each came out. */
#include "suites/kernel/kernel.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/ascii.h"
#include "suites/kernel/sweep.h"

#include <string.h>

#define MOST_NAMED 8      /* of a tie, in its note */
#define LONGEST_NAMES 240 /* after which the rest are only counted */

bool sweep_is_tunable(const char *key)
{
    return text_has_word("group threads shared", key) || ascii_prefix(key, "define.") ||
           ascii_prefix(key, "group.") || ascii_prefix(key, "threads.") ||
           ascii_prefix(key, "shared.");
}

char *sweep_name(const json_t *params)
{
    json_t *fixed = json_object();
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)params, key, value) {
        /* Within a section, the hash differs only where a define chooses a header. */
        if (!sweep_is_tunable(key) && !text_has_word("hash budget where", key))
            json_object_set(fixed, key, value);
    }
    char *name = json_dumps(fixed, JSON_SORT_KEYS | JSON_COMPACT);
    json_decref(fixed);
    if (!name)
        memory_exhausted();
    return name;
}

static bool varies(const sweep *group, const char *key)
{
    for (size_t i = 1; i < group->count; i++)
        if (!json_equal(json_object_get(group->rows[0].item->params, key),
                        json_object_get(group->rows[i].item->params, key)))
            return true;
    return false;
}

char *sweep_describe(const sweep *group, const sweep_row *one)
{
    char *text = text_copy("");
    const char *key;
    json_t *value;
    json_object_foreach (one->item->params, key, value) {
        if (!json_object_get(group->swept, key))
            continue;
        char *shown = json_as_text(value);
        text_append(&text, "%s%s = %s", *text ? ", " : "", key, shown);
        free(shown);
    }
    return text;
}

plan_case sweep_row_again(const sweep_row *one, bool restored)
{
    plan_case again = *one->item;
    again.attachment = json_copy(again.attachment);
    json_object_set_new(again.attachment, "decided",
                        json_pack("{ss*}", "inputs", restored ? "restored" : NULL));
    return again;
}

/* The best first. */
static char *name_leaders(const sweep *group, const sweep_row *best)
{
    char *names = sweep_describe(group, best);
    size_t tied = 0, named = 0;
    for (const sweep_row *one = group->rows; one < group->rows + group->count; one++) {
        if (!one->leads || one == best || ++tied >= MOST_NAMED ||
            (named && strlen(names) > LONGEST_NAMES))
            continue;
        named++;
        char *setting = sweep_describe(group, one);
        text_append(&names, "%s%s", tied == 1 ? ", tied with " : "; ", setting);
        free(setting);
    }
    if (tied > named)
        text_append(&names, "; and %zu more", tied - named);
    return names;
}

static void note_best(result_row *row, const sweep *group, const sweep_row *best)
{
    char *names = name_leaders(group, best);
    row_note(row, "best", "best: %s (of %zu %s, by the %s's clock%s)", names, group->count,
             group->searched ? "in the search's final" : "that ran",
             group->on_device ? "device" : "host",
             group->compared ? ""
                             : "; outputs were not compared where they are exempt, or differ in "
                               "shape or in their inputs");
    free(names);
}

static void note_row(run *session, const sweep *group, const sweep_row *one, bool is_best)
{
    if (!one->difference && !one->leads && !row_note_text(one->row, "tied"))
        return;
    result_row row = row_copy(one->row);
    row_remove_note(&row, "tied"); /* left by a run that ended before it named the best */
    if (one->difference)
        row_note(&row, "disagrees", "can't be best, as the sweep's outputs differ: %s",
                 one->difference);
    else if (is_best)
        note_best(&row, group, one);
    else if (one->leads)
        row_note(&row, "tied", "tied with the best of its sweep");
    run_amend(session, &row);
    row_clear(&row);
}

/* The best is saved last, since it tells a resumed run that the sweep has been judged. */
static void note_outcome(run *session, const sweep *group)
{
    const sweep_row *best = sweep_best(group);
    for (const sweep_row *one = group->rows; one < group->rows + group->count; one++)
        if (one != best)
            note_row(session, group, one, false);
    if (best)
        note_row(session, group, best, true);
}

/* Keeps the candidates that ran, or none if there is nothing to judge. What is swept counts those
 * that did not run too. */
static void narrow(sweep *group)
{
    const json_t *searched = json_object_get(group->rows[0].item->attachment, "searched");
    group->searched = searched != NULL;
    group->swept = json_object();
    const char *key;
    json_t *value;
    json_object_foreach (group->rows[0].item->params, key, value) {
        if (json_object_get(searched, key) || (sweep_is_tunable(key) && varies(group, key)))
            json_object_set(group->swept, key, json_true());
    }
    bool open = json_object_size(group->swept) > 0;
    size_t ran = 0;
    group->on_device = true;
    for (size_t i = 0; i < group->count; i++) {
        const result_row *row = group->rows[i].row;
        if (row->status != OUTCOME_OK)
            continue;
        open &= !row_note_text(row, "best");
        group->on_device &= time_exists(&row->device_us);
        group->rows[ran++] = group->rows[i];
    }
    group->count = open ? ran : 0;
}

typedef struct sweep_list {
    sweep *items;
    size_t count;
} sweep_list;

static void gather(const run *session, const plan_section *section, target *on, sweep_list *sweeps)
{
    json_t *index_by_name = json_object();
    for (const plan_case *item = section->cases; item < section->cases + section->case_count;
         item++) {
        const result_row *row = run_find(session, on, item);
        if (!row)
            continue;
        char *name = sweep_name(item->params);
        sweep *group = NULL;
        if (sweeps->items && json_object_get(index_by_name, name)) {
            group = &sweeps->items[json_get_count(index_by_name, name)];
        } else {
            json_set_count(index_by_name, name, sweeps->count);
            group = ARRAY_PUSH(sweeps->items, sweeps->count);
            group->on = on;
        }
        *ARRAY_PUSH(group->rows, group->count) = (sweep_row){.item = item, .row = row};
        free(name);
    }
    json_decref(index_by_name);
}

void kernel_name_best(run *session, const plan_section *section)
{
    fault ignored;
    target *baseline =
        section->baseline ? run_baseline(session, section->baseline, &ignored) : NULL;
    sweep_list sweeps = {0};
    target *on;
    for (size_t i = 0; (on = run_target_at(session, i)); i++) {
        gather(session, section, on, &sweeps);
        baseline = on == baseline ? NULL : baseline;
    }
    if (baseline)
        gather(session, section, baseline, &sweeps);

    for (size_t i = 0; i < sweeps.count; i++) {
        sweep *group = &sweeps.items[i];
        narrow(group);
        group->compared = group->count < 2 || sweep_compare_outputs(session, group);
    }
    sweeps_find_leaders(session, sweeps.items, sweeps.count);
    for (size_t i = 0; i < sweeps.count; i++) {
        sweep *group = &sweeps.items[i];
        note_outcome(session, group);
        for (size_t k = 0; k < group->count; k++)
            free(group->rows[k].difference);
        free(group->rows);
        json_decref(group->swept);
    }
    free(sweeps.items);
}
