#include "report/html/survey.h"

#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"

#include <stdlib.h>
#include <string.h>

static void add_devices(survey *into)
{
    const results *record = into->record;
    bool has_neutral = false;
    int next_hue = 0;
    for (size_t i = 0; i < json_array_size(record->devices) && i < SURVEY_DEVICES; i++) {
        const json_t *device = json_array_get(record->devices, i);
        const char *id = json_get_text(device, "id");
        bool neutral = !has_neutral && json_text_is(device, "kind", "cpu");
        /* In a comparison, the id begins with the file's label. */
        const char *name = json_object_get(device, "host") ? id : device_short_name(record, id);
        into->devices[into->device_count++] =
            (surveyed_device){id, name, neutral ? HUE_NEUTRAL : next_hue++};
        has_neutral |= neutral;
    }
}

survey survey_of(const results *record, const report_options *options)
{
    survey made = {.record = record, .options = options};
    add_devices(&made);
    for (size_t i = 0; i < record->row_count; i++) {
        const result_row *row = &record->rows[i];
        if (row->status == OUTCOME_OK && !row_is_probe(row) && survey_device(&made, row->device))
            row_index_add(&made.rows, row_key(row->device, row->case_name), row);
    }
    return made;
}

void survey_clear(survey *old)
{
    row_index_clear(&old->rows);
}

const surveyed_device *survey_device(const survey *of, const char *id)
{
    for (size_t i = 0; i < of->device_count; i++) {
        if (text_equal(of->devices[i].id, id))
            return &of->devices[i];
    }
    return NULL;
}

static bool ran_on_cpu(const survey *of, const result_row *row)
{
    return json_text_is(results_device(of->record, row->device), "kind", "cpu");
}

bool survey_is_aside(const survey *of, const result_row *row)
{
    if (!text_has_word("dispatch transfer", row->suite) || !ran_on_cpu(of, row))
        return false;
    for (size_t i = 0; i < of->rows.count; i++) {
        if (text_equal(of->rows.rows[i]->suite, row->suite) && !ran_on_cpu(of, of->rows.rows[i]))
            return true;
    }
    return false;
}

const result_row *survey_baseline(const survey *of, const result_row *row)
{
    const result_row *found = row_index_baseline(&of->rows, row);
    return found && found != row && found->method == row->method ? found : NULL;
}

char *amount_text(double value, const char *unit)
{
    char *text = figure_text(value);
    if (text)
        text_append(&text, " %s", unit);
    return text;
}

char *survey_time_text(const survey *of, double microseconds)
{
    time_range range = {0};
    time_range_add(&range, microseconds);
    const time_unit *unit = time_unit_for(of->record->unit, range);
    return amount_text(microseconds / unit->microseconds, unit->symbol);
}

char *setting_text(const result_row *row, const char *key)
{
    char *value = param_text(row, key);
    if (!value || text_has_word("size mode direction memory variant op type order", key))
        return value;
    char *text = text_has_word("wait cache", key) ? text_format("%s %s", value, key)
                                                  : text_format("%s %s", key, value);
    free(value);
    return text;
}
