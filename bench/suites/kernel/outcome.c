#include "suites/kernel/outcome.h"

#include "base/ascii.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"
#include "suites/kernel/sweep.h"

static sweep_outcome *outcome_for(sweep_outcomes *all, json_t *places, const result_row *row)
{
    char *name = sweep_name(row->params);
    char *key = text_format("%s\n%s", row->device, name);
    const size_t place = place_of(places, key);
    free(key);
    if (place == all->count)
        *ARRAY_PUSH(all->items, all->count) = (sweep_outcome){
            row->section, row->device, name, .places = json_object(), .swept = json_object()};
    else
        free(name);
    return &all->items[place];
}

static void add_row(sweep_outcome *in, const result_row *row)
{
    char *key = params_key(row->params, "budget");
    const size_t place = place_of(in->places, key);
    free(key);
    outcome_entry *one =
        place < in->count ? &in->entries[place] : ARRAY_PUSH(in->entries, in->count);
    const bool screened = json_object_get(row->params, "budget");
    if (screened)
        one->screened = row;
    if (!screened || !one->row)
        one->row = row;
}

static void conclude(sweep_outcome *in)
{
    json_t *first = in->entries[0].row->params;
    bool on_device = true;
    for (outcome_entry *one = in->entries; one < in->entries + in->count; one++) {
        const char *key;
        json_t *value;
        json_object_foreach (first, key, value) {
            if (sweep_is_tunable(key) && !json_equal(value, json_object_get(one->row->params, key)))
                json_object_set_new(in->swept, key, json_true());
        }
        /* One that was dropped early has only the host's time, which is then near enough. */
        on_device &= one->row->status != OUTCOME_OK || row_time(one->row, METRIC_DEVICE) ||
                     one->row == one->screened;
    }
    for (outcome_entry *one = in->entries; one < in->entries + in->count; one++) {
        const time_summary *time = on_device ? row_time(one->row, METRIC_DEVICE) : NULL;
        time = time ? time : row_time(one->row, METRIC_HOST);
        one->time =
            time && time_exists(time) && !row_note_text(one->row, "disagrees") ? time : NULL;
        if (one->time && row_note_text(one->row, "best"))
            in->winner = one;
        in->tied += one->time && row_note_text(one->row, "tied");
    }
}

static void outcome_clear(sweep_outcome *old)
{
    free(old->name);
    free(old->label);
    free(old->entries);
    json_decref(old->places);
    json_decref(old->swept);
}

static void add_labels(sweep_outcomes *section)
{
    json_t *varying = json_object();
    const char *key;
    json_t *value;
    for (size_t i = 1; i < section->count; i++) {
        json_object_foreach (section->items[i].entries->row->params, key, value) {
            if (!sweep_is_tunable(key) && !text_has_word("hash budget", key) &&
                !json_equal(value, json_object_get(section->items->entries->row->params, key)))
                json_object_set_new(varying, key, json_true());
        }
    }
    for (sweep_outcome *one = section->items; one < section->items + section->count; one++) {
        json_object_foreach (varying, key, value)
            list_append(&one->label, ", ", setting_text(one->entries->row, key));
    }
    json_decref(varying);
}

static void add_section(sweep_outcomes *all, const row_index *rows)
{
    sweep_outcomes section = {0};
    json_t *places = json_object();
    /* Another device's finalists may have run before this one's search began. */
    for (int screened = 1; screened >= 0; screened--)
        for (size_t i = 0; i < rows->count; i++)
            if (screened == (json_object_get(rows->rows[i]->params, "budget") != NULL))
                add_row(outcome_for(&section, places, rows->rows[i]), rows->rows[i]);
    json_decref(places);
    add_labels(&section);
    for (sweep_outcome *one = section.items; one < section.items + section.count; one++) {
        conclude(one);
        if (json_object_size(one->swept) || one->entries->screened)
            *ARRAY_PUSH(all->items, all->count) = *one;
        else
            outcome_clear(one);
    }
    free(section.items);
}

sweep_outcomes outcomes_of(const results *record)
{
    section_list sections = {0};
    for (const result_row *row = record->rows; row < record->rows + record->row_count; row++) {
        /* A row with a budget that is no candidate's says why a whole search failed. */
        if (text_equal(row->suite, "kernel") && json_is_object(row->params) &&
            (!json_object_get(row->params, "budget") || row_is_probe(row)))
            section_list_add(&sections, row_key(row->device, row->case_name), row);
    }
    sweep_outcomes all = {0};
    for (size_t i = 0; i < sections.firsts.count; i++)
        add_section(&all, &sections.sections[i]);
    section_list_clear(&sections);
    return all;
}

void outcomes_clear(sweep_outcomes *all)
{
    for (size_t i = 0; i < all->count; i++)
        outcome_clear(&all->items[i]);
    free(all->items);
}

const outcome_entry *outcome_find(const sweep_outcome *in, const result_row *row)
{
    char *key = params_key(row->params, "budget");
    const json_t *place = json_object_get(in->places, key);
    free(key);
    return place ? &in->entries[json_integer_value(place)] : NULL;
}

json_t *outcome_best_by_value(const sweep_outcome *in, const char *key)
{
    json_t *best = json_object();
    for (size_t i = 0; i < in->count; i++) {
        const time_summary *time = in->entries[i].time;
        char *value = time ? param_text(in->entries[i].row, key) : NULL;
        if (value && (!json_object_get(best, value) ||
                      time->median < in->entries[json_get_count(best, value)].time->median))
            json_set_count(best, value, i);
        free(value);
    }
    return best;
}

char *outcome_describe(const sweep_outcome *in, const result_row *row)
{
    char *text = NULL;
    const char *key;
    json_t *value;
    json_object_foreach (row->params, key, value) {
        char *shown = json_object_get(in->swept, key) ? json_as_text(value) : NULL;
        const char *name = ascii_prefix(key, "define.");
        if (shown)
            list_append(&text, ", ", text_format("%s = %s", name ? name : key, shown));
        free(shown);
    }
    return text ? text : text_copy("");
}
