/* Names the winner of each sweep. */
#include "suites/kernel/kernel.h"

#include "base/memory.h"
#include "base/text.h"
#include "config/scan.h"
#include "suites/kernel/launch.h"

/* Rows of one device that differ only in how the work is done. */
typedef struct sweep {
    result_row **rows;
    size_t count;
} sweep;

static bool is_tunable(const char *key)
{
    return text_has_word("group threads shared", key) || scan_prefix(key, "define.");
}

static char *sweep_name(const result_row *row)
{
    json_t *fixed = json_object();
    const char *key;
    json_t *value;
    json_object_foreach (row->params, key, value) {
        if (!is_tunable(key))
            json_object_set(fixed, key, value);
    }
    json_set_text(fixed, "device", row->device);
    char *name = json_dumps(fixed, JSON_SORT_KEYS | JSON_COMPACT);
    json_decref(fixed);
    if (!name)
        memory_exhausted();
    return name;
}

static bool varies(const sweep *group, const char *key)
{
    for (size_t i = 1; i < group->count; i++)
        if (!json_equal(json_object_get(group->rows[0]->params, key),
                        json_object_get(group->rows[i]->params, key)))
            return true;
    return false;
}

/* "group = 256, define.UNROLL = 4". */
static char *describe(const sweep *group, const result_row *row)
{
    char *text = text_copy("");
    const char *key;
    json_t *value;
    json_object_foreach (row->params, key, value) {
        if (!varies(group, key))
            continue;
        char *shown = json_as_text(value);
        char *longer = text_format("%s%s%s = %s", text, *text ? ", " : "", key, shown);
        free(shown);
        free(text);
        text = longer;
    }
    return text;
}

static const time_summary *time_of(const result_row *row, bool on_device)
{
    return on_device ? &row->device_us : &row->host_us;
}

static void name_winner(const sweep *group)
{
    bool on_device = true;
    for (size_t i = 0; i < group->count; i++)
        on_device &= group->rows[i]->status != OUTCOME_OK || group->rows[i]->device_us.samples > 0;
    result_row *best = NULL;
    for (size_t i = 0; i < group->count; i++) {
        result_row *row = group->rows[i];
        if (row->status == OUTCOME_OK &&
            (!best || time_of(row, on_device)->median < time_of(best, on_device)->median))
            best = row;
    }
    if (!best || group->count < 2)
        return;

    size_t ran = 0;
    size_t close = 0;
    for (size_t i = 0; i < group->count; i++) {
        const result_row *row = group->rows[i];
        ran += row->status == OUTCOME_OK;
        close += row->status == OUTCOME_OK && row != best &&
                 time_of(row, on_device)->ci_low <= time_of(best, on_device)->ci_high;
    }
    char doubt[64] = "";
    if (close)
        snprintf(doubt, sizeof doubt, "; %zu more within its noise", close);
    char *setting = describe(group, best);
    row_note(best, "best", "best: %s (of %zu that ran, by the %s's clock%s)", setting, ran,
             on_device ? "device" : "host", doubt);
    free(setting);
}

void kernel_name_best(results *record, const char *section)
{
    sweep *sweeps = NULL;
    size_t count = 0;
    json_t *index_by_name = json_object();
    for (size_t i = 0; i < record->row_count; i++) {
        result_row *row = &record->rows[i];
        if (!text_equal(row->section, section))
            continue;
        char *name = sweep_name(row);
        sweep *group = NULL;
        if (sweeps && json_object_get(index_by_name, name)) {
            group = &sweeps[json_get_count(index_by_name, name)];
        } else {
            json_set_count(index_by_name, name, count);
            group = ARRAY_PUSH(sweeps, count);
        }
        *ARRAY_PUSH(group->rows, group->count) = row;
        free(name);
    }
    for (size_t i = 0; i < count; i++) {
        name_winner(&sweeps[i]);
        free((void *)sweeps[i].rows);
    }
    free(sweeps);
    json_decref(index_by_name);
}
