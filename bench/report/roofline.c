#include "report/roofline.h"

#include "base/text.h"
#include "program/element.h"
#include "report/view.h"

#include <math.h>
#include <stdlib.h>

/* A kernel may match the roof within noise. Further above it, the roof was not the limit. */
#define HIGHEST_SHARE 105.0
#define FAR_HALF 2.5 /* times the nearer level's size, at most */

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

size_t level_holding(const json_t *device, double bytes)
{
    const json_t *levels = json_object_get(device, "levels");
    /* A GPU empties its nearest cache between launches. */
    const json_t *next = json_array_get(levels, 1);
    size_t place =
        json_text_is(device, "kind", "gpu") && (!next || json_get_real(next, "bytes") > 0);
    for (double size; (size = json_get_real(json_array_get(levels, place), "bytes")) > 0; place++)
        if (bytes <= size)
            break;
    return place;
}

char *level_name(const json_t *device, size_t place)
{
    const json_t *levels = json_object_get(device, "levels");
    size_t number = 0;
    double bytes = 0;
    bool is_far = false;
    for (size_t i = 0; i <= place; i++) {
        double nearer = bytes;
        bytes = json_get_real(json_array_get(levels, i), "bytes");
        /* A GPU's caches lie far apart in size, but one in two partitions shows as two levels. */
        is_far = json_text_is(device, "kind", "gpu") && i > 1 && bytes < FAR_HALF * nearer;
        number += !is_far;
    }
    return bytes > 0 ? text_format("%sL%zu", is_far ? "far " : "", number) : text_copy("memory");
}

/* For each microsecond; 0 if it is not known. */
static double level_rate(const json_t *device, size_t place)
{
    const json_t *level = json_array_get(json_object_get(device, "levels"), place);
    return 1e3 * json_get_real(level, "bandwidth_gbs");
}

/* Only where no other row measured memory, since these rates are of reading alone. */
static void take_last_level(roofs *roof, const json_t *device)
{
    double rate = level_rate(device, level_holding(device, INFINITY));
    if (roof->maybe_cached && roof->levels_suite && rate > 0) {
        roof->bytes = rate;
        roof->bytes_suite = roof->levels_suite;
        roof->maybe_cached = false;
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
        if (role == ROOFLINE_LEVELS)
            found->levels_suite = row->suite;
        if (role == ROOFLINE_COMPUTE && json_text_is(row->params, "type", peak) &&
            row->work.flops / microseconds_of(row) > found->flops) {
            found->flops = row->work.flops / microseconds_of(row);
            found->flops_suite = row->suite;
        }
    }
    take_last_level(found, results_device(record, device));
    return found->flops > 0 && found->bytes > 0;
}

/* Puts the rate of the cache that holds the row's data in place of memory's, and gives its
 * number, or 0 if none does. */
static size_t take_cache_roof(const result_row *row, const json_t *device, roofs *roof)
{
    const json_t *levels = json_object_get(device, "levels");
    double bytes = json_get_real(row->chosen, "working_set");
    size_t place = level_holding(device, bytes);
    /* A size is what one unit can use. A CPU's cores may share the data out among their own. */
    const char *units = json_get_text(json_object_get(device, "properties"), "compute_units");
    double each = bytes / fmax(units ? strtod(units, NULL) : 1, 1);
    double rate = row->work.bytes / microseconds_of(row);
    while (place > level_holding(device, each) &&
           100 * rate > HIGHEST_SHARE * level_rate(device, place) &&
           !json_text_is(device, "kind", "gpu"))
        place--;
    if (!(bytes > 0 && json_get_real(json_array_get(levels, place), "bytes") > 0 &&
          level_rate(device, place) > 0 && roof->levels_suite))
        return 0;
    roof->bytes = level_rate(device, place);
    roof->bytes_suite = roof->levels_suite;
    roof->maybe_cached = false;
    return place + 1;
}

static void annotate(result_row *row, const json_t *device, roofs limits)
{
    const roofs *roof = &limits;
    size_t level = take_cache_roof(row, device, &limits);
    double compute_us = row->work.flops / roof->flops;
    double memory_us = row->work.bytes / roof->bytes;
    bool memory_binds = memory_us > compute_us;
    double share = 100 * fmax(compute_us, memory_us) / microseconds_of(row);
    row_set_metric(row, "roofline", share, "%", row->device_us.samples ? "device" : "host");
    if (!row->chosen)
        row->chosen = json_object();
    json_set_text(row->chosen, "roof", memory_binds ? "memory" : "compute");
    json_object_del(row->chosen, "roof_level");
    char *name = memory_binds && level ? level_name(device, level - 1) : NULL;
    if (name)
        json_set_text(row->chosen, "roof_level", name);
    free(name);

    if (memory_binds && roof->maybe_cached)
        row_note(row, "roofline",
                 "the roofline's bandwidth is from %s arrays that may fit in cache",
                 roof->bytes_suite);
    else if (memory_binds && !level && row_note_text(row, "in_cache"))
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
    const json_t *described = results_device(record, device);
    for (size_t i = 0; i < record->row_count; i++) {
        result_row *row = &record->rows[i];
        roofline_role role = role_on(row, device);
        bool rated = role == ROOFLINE_RATED ||
                     (role == ROOFLINE_RATED_BY_LEVELS && json_object_get(described, "levels"));
        const char *peak = rated ? row_peak_type(row) : NULL;
        if (!peak)
            continue;
        if (!text_equal(peak, last_peak))
            measured = roofs_find(record, device, peak, &roof);
        last_peak = peak;
        if (measured)
            annotate(row, described, roof);
    }
}

void roofline_annotate(results *record)
{
    for (size_t i = 0; i < json_array_size(record->devices); i++)
        annotate_device(record, json_get_text(json_array_get(record->devices, i), "id"));
}
