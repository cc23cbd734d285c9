#include "report/overview.h"

#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"
#include "report/view.h"

bool overview_is_gpu(const overview_device *device)
{
    return json_text_is(device->about, "kind", "gpu");
}

static bool share_hardware(const overview_device *a, const overview_device *b)
{
    return a == b || (devices_are_of_one_file(a->id, b->id) &&
                      (devices_are_one_gpu(a->about, b->about) ||
                       (!overview_is_gpu(a) && !overview_is_gpu(b))));
}

static void add_devices(overview *into)
{
    const results *record = into->record;
    bool has_neutral = false;
    int next_hue = 0;
    for (size_t i = 0; i < json_array_size(record->devices) && i < OVERVIEW_DEVICES; i++) {
        const json_t *device = json_array_get(record->devices, i);
        const char *id = json_get_text(device, "id");
        bool neutral = !has_neutral && json_text_is(device, "kind", "cpu");
        /* In a comparison, the id begins with the file's label. */
        const char *name = json_object_get(device, "host") ? id : device_short_name(record, id);
        overview_device *added = &into->devices[into->device_count++];
        *added = (overview_device){id, name, neutral ? HUE_NEUTRAL : next_hue++, device, 0};
        while (!share_hardware(&into->devices[added->hardware], added))
            added->hardware++;
        added->hardware = into->devices[added->hardware].hardware;
        has_neutral |= neutral;
    }
}

overview overview_of(const results *record, const report_options *options)
{
    overview made = {.record = record, .options = options};
    add_devices(&made);
    for (size_t i = 0; i < record->row_count; i++) {
        const result_row *row = &record->rows[i];
        if (row->status == OUTCOME_OK && !row_is_probe(row) &&
            overview_find_device(&made, row->device))
            row_index_add(&made.rows, row_key(row->device, row->case_name), row);
    }
    return made;
}

void overview_clear(overview *old)
{
    row_index_clear(&old->rows);
}

const overview_device *overview_find_device(const overview *of, const char *id)
{
    for (size_t i = 0; i < of->device_count; i++) {
        if (text_equal(of->devices[i].id, id))
            return &of->devices[i];
    }
    return NULL;
}

static bool ran_on_cpu(const overview *of, const result_row *row)
{
    return json_text_is(results_device(of->record, row->device), "kind", "cpu");
}

bool overview_is_aside(const overview *of, const result_row *row)
{
    if (!view_of(row->suite)->on_cpu || !ran_on_cpu(of, row))
        return false;
    for (size_t i = 0; i < of->rows.count; i++) {
        if (text_equal(of->rows.rows[i]->suite, row->suite) && !ran_on_cpu(of, of->rows.rows[i]))
            return true;
    }
    return false;
}

const result_row *overview_baseline(const overview *of, const result_row *row)
{
    const result_row *found = row_index_baseline(&of->rows, row);
    return found && found != row && found->method == row->method ? found : NULL;
}

char *overview_time_text(const overview *of, double microseconds)
{
    time_range range = {0};
    time_range_add(&range, microseconds);
    const time_unit *unit = time_unit_for(of->record->unit, range);
    return amount_text(microseconds / unit->microseconds, unit->symbol);
}
