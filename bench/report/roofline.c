#include "report/roofline.h"

#include "base/text.h"
#include "program/element.h"
#include "report/view.h"

#include <math.h>

/* A kernel may match the roof within noise. Further above it, the roof was not the limit. */
#define HIGHEST_SHARE 105.0

static double microseconds_of(const result_row *row)
{
    return row->device_us.samples ? row->device_us.median : row->host_us.median;
}

static roofline_role role_on(const result_row *row, const char *device)
{
    bool timed =
        row->status == OUTCOME_OK && text_equal(row->device, device) && microseconds_of(row) > 0;
    return timed ? view_of(row->suite)->roofline : ROOFLINE_NONE;
}

const char *row_peak_type(const result_row *row)
{
    const suite_view *view = view_of(row->suite);
    const char *own = view->peak_of ? view->peak_of(row) : NULL;
    if (own)
        return own;
    const char *name = json_get_text(row->params, "type");
    const element_type *type = name ? element_named(name) : ELEMENT_F32;
    return type ? type->peak : NULL;
}

/* Memory's rate counts before any of a cache, however high. */
static void raise_memory_roof(roofs *roof, const result_row *row)
{
    double rate = row->work.bytes / microseconds_of(row);
    bool cached = row_note_text(row, "in_cache");
    if (rate > 0 && (cached == roof->maybe_cached ? rate > roof->bytes : !cached)) {
        roof->bytes = rate;
        roof->bytes_suite = row->suite;
        roof->maybe_cached = cached;
    }
}

bool roofs_find(const results *record, const char *device, const char *peak, roofs *found)
{
    *found = (roofs){.maybe_cached = true};
    for (size_t i = 0; i < record->row_count; i++) {
        const result_row *row = &record->rows[i];
        roofline_role role = role_on(row, device);
        if (role == ROOFLINE_BANDWIDTH)
            raise_memory_roof(found, row);
        if (role == ROOFLINE_COMPUTE && json_text_is(row->params, "type", peak) &&
            row->work.flops / microseconds_of(row) > found->flops) {
            found->flops = row->work.flops / microseconds_of(row);
            found->flops_suite = row->suite;
        }
    }
    return found->flops > 0 && found->bytes > 0;
}

static void annotate(result_row *row, const roofs *roof)
{
    double compute_us = row->work.flops / roof->flops;
    double memory_us = row->work.bytes / roof->bytes;
    bool memory_binds = memory_us > compute_us;
    double share = 100 * fmax(compute_us, memory_us) / microseconds_of(row);
    row_set_metric(row, "roofline", share, "%", row->device_us.samples ? "device" : "host");
    if (!row->chosen)
        row->chosen = json_object();
    json_set_text(row->chosen, "roof", memory_binds ? "memory" : "compute");

    if (memory_binds && roof->maybe_cached)
        row_note(row, "roofline",
                 "the roofline's bandwidth is from %s arrays that may fit in cache",
                 roof->bytes_suite);
    else if (memory_binds && row_note_text(row, "in_cache"))
        row_note(row, "roofline",
                 "the roofline is the memory's bandwidth, which data in cache can pass");
    else if (share > HIGHEST_SHARE)
        row_note(row, "roofline", "faster than the roofline: %s did not find this device's limit",
                 memory_binds ? roof->bytes_suite : roof->flops_suite);
}

static void annotate_device(results *record, const char *device)
{
    const char *last_peak = NULL;
    roofs roof = {0};
    bool measured = false;
    for (size_t i = 0; i < record->row_count; i++) {
        result_row *row = &record->rows[i];
        const char *peak = role_on(row, device) == ROOFLINE_RATED ? row_peak_type(row) : NULL;
        if (!peak)
            continue;
        if (!text_equal(peak, last_peak))
            measured = roofs_find(record, device, peak, &roof);
        last_peak = peak;
        if (measured)
            annotate(row, &roof);
    }
}

void roofline_annotate(results *record)
{
    for (size_t i = 0; i < json_array_size(record->devices); i++)
        annotate_device(record, json_get_text(json_array_get(record->devices, i), "id"));
}
