#include "suites/batching.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/row_index.h"

#include <math.h>

#define NEAR_FLOOR 1.1

static double per_dispatch(const result_row *row)
{
    return row->host_us.median / row->work.ops;
}

static result_row *row_at(results *record, const json_t *sweep, size_t index)
{
    return &record->rows[json_integer_value(json_array_get(sweep, index))];
}

static void annotate_sweep(results *record, const json_t *sweep)
{
    double floor_us = INFINITY;
    double largest = 0;
    for (size_t i = 0; i < json_array_size(sweep); i++) {
        floor_us = fmin(floor_us, per_dispatch(row_at(record, sweep, i)));
        largest = fmax(largest, row_at(record, sweep, i)->work.ops);
    }
    double last_dear = 0;
    /* Only what is surely dearer counts against it: one noisy batch must not hide the answer. */
    for (size_t i = 0; i < json_array_size(sweep); i++) {
        const result_row *row = row_at(record, sweep, i);
        if (row->host_us.ci_low / row->work.ops > NEAR_FLOOR * floor_us)
            last_dear = fmax(last_dear, row->work.ops);
    }
    result_row *first = NULL;
    for (size_t i = 0; i < json_array_size(sweep); i++) {
        result_row *row = row_at(record, sweep, i);
        if (row->work.ops > last_dear && per_dispatch(row) <= NEAR_FLOOR * floor_us &&
            (!first || row->work.ops < first->work.ops))
            first = row;
    }
    if (first && first->work.ops < largest)
        row_note(first, BATCHING_NOTE,
                 "from this batch on, a dispatch is within 10%% of its floor");
}

void batching_annotate(results *record)
{
    json_t *sweeps = json_object();
    for (size_t i = 0; i < record->row_count; i++) {
        const result_row *row = &record->rows[i];
        if (!text_equal(row->suite, "dispatch") || !time_exists(&row->host_us) ||
            !(row->work.ops > 0) || row_is_probe(row))
            continue;
        char *key = params_key(row->params, "batch");
        text_append(&key, "\n%s\n%s", row->device, row->section);
        json_array_append_new(json_ensure(sweeps, key, JSON_ARRAY), json_integer((json_int_t)i));
        free(key);
    }
    const char *key;
    json_t *sweep;
    json_object_foreach (sweeps, key, sweep)
        annotate_sweep(record, sweep);
    json_decref(sweeps);
}
