#include "runner/remarks.h"

#include "base/text.h"
#include "runner/statistics.h"

#include <stdlib.h>

static void replace_json(json_t **place, const json_t *value)
{
    json_decref(*place);
    *place = json_deep_copy(value);
}

static void add_new_notes(result_row *row, const result_row *pass)
{
    size_t index;
    const json_t *note;
    json_array_foreach (pass->notes, index, note) {
        if (!row->notes)
            row->notes = json_array();
        if (!row_note_text(row, json_get_text(note, "code")))
            json_array_append_new(row->notes, json_deep_copy(note));
    }
}

static void set_median(result_row *row, const char *name, const json_t *like,
                       const result_row *passes, unsigned count)
{
    series values = {0};
    for (unsigned i = 0; i < count; i++)
        if (json_object_get(passes[i].metrics, name))
            series_add(&values, json_get_real(json_object_get(passes[i].metrics, name), "value"));
    row_set_metric(row, name, series_median(&values), json_get_text(like, "unit"),
                   json_get_text(like, "clock"));
    free(values.values);
}

static void add_new_metrics(result_row *row, const result_row *pass, const result_row *passes,
                            unsigned count)
{
    const char *name;
    json_t *metric;
    json_object_foreach (pass->metrics, name, metric) {
        if (!json_object_get(row->metrics, name))
            set_median(row, name, metric, passes, count);
    }
}

void remarks_merge(result_row *row, const result_row *passes, unsigned count)
{
    const result_row *lead = &passes[count - 1];
    for (unsigned i = 0; i < count; i++)
        if (row_distrusts_timer(&passes[i]))
            lead = &passes[i];
    replace_json(&row->notes, lead->notes);
    replace_json(&row->chosen, lead->chosen);
    replace_json(&row->metrics, row_distrusts_timer(lead) ? lead->metrics : NULL);
    if (lead->check) {
        free(row->check);
        row->check = text_copy(lead->check);
    }
    if (lead->work.ops > 0)
        row->work = lead->work;
    for (unsigned i = 0; i < count; i++) {
        add_new_notes(row, &passes[i]);
        add_new_metrics(row, &passes[i], passes, count);
    }
}
