/* A level is a plateau of the latency. The shortest samples give the curve's shape, since a
 * disturbance only adds time, and the medians give the figures. */
#include "suites/hierarchy/levels.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/roofline.h"
#include "runner/statistics.h"
#include "suites/hierarchy/suite.h"

#include <math.h>

#define FIRST_BYTES (16 * KIB) /* a curve that starts later may have missed the nearest cache */
#define WIDEST_GAP 4.0         /* between sizes; a wider one may hide a level */
#define FLAT_NOISE 1.03
#define FLAT_POWER 0.25     /* of the size, by which a plateau may rise as TLB misses grow */
#define LEAST_SPAN 1.35     /* of a plateau's sizes */
#define LEAST_STEP 1.2      /* between two levels */
#define LEAST_CPU_STEP 1.6  /* whose TLB makes smaller ones within a cache */
#define LEAVING 1.5         /* a level ends where its latency has risen so much, or half way */
#define FINEST_GAP 1.25     /* that is worth another size */
#define CLEAR_OF_NEARER 8.0 /* times a cache's size, where few reads still hit it */

static int by_size_then_time(const void *left, const void *right)
{
    const curve_point *a = left, *b = right;
    if (a->bytes != b->bytes)
        return a->bytes < b->bytes ? -1 : 1;
    return (a->time > b->time) - (a->time < b->time);
}

static const time_summary *time_of(const result_row *row)
{
    if (!text_equal(row->suite, "hierarchy"))
        return NULL;
    const time_summary *time = row_time(row, METRIC_DEVICE);
    return time ? time : row_time(row, METRIC_HOST);
}

curve curve_of(const results *record, const char *device_id, const char *op, const char *space)
{
    curve all = {0};
    for (const result_row *row = record->rows; row < record->rows + record->row_count; row++) {
        const time_summary *time = time_of(row);
        double bytes = json_get_real(row->params, "size");
        if (time && time->min > 0 && bytes > 0 && text_equal(row->device, device_id) &&
            json_text_is(row->params, "op", op) && json_text_is(row->params, "space", space))
            *ARRAY_PUSH(all.points, all.count) = (curve_point){bytes, time->median, time->min};
    }
    if (!all.count)
        return all;
    qsort(all.points, all.count, sizeof *all.points, by_size_then_time);
    curve once = {all.points, 1};
    for (size_t i = 1; i < all.count; i++)
        if (all.points[i].bytes > once.points[once.count - 1].bytes)
            once.points[once.count++] = all.points[i];
    return once;
}

/* The part that levels can be read from, with no size faster than a smaller. Free its points. */
static curve shape_of(curve latency)
{
    curve shape = {0};
    for (size_t i = 0; i < latency.count; i++) {
        if (latency.points[i].bytes > (i ? WIDEST_GAP * latency.points[i - 1].bytes : FIRST_BYTES))
            break;
        *ARRAY_PUSH(shape.points, shape.count) = latency.points[i];
    }
    for (size_t i = shape.count; i-- > 1;)
        shape.points[i - 1].least = fmin(shape.points[i - 1].least, shape.points[i].least);
    return shape;
}

uint64_t levels_next_probe(curve latency)
{
    curve shape = shape_of(latency);
    uint64_t best = 0;
    double most = 0;
    for (size_t i = 1; i < shape.count; i++) {
        const curve_point *low = &shape.points[i - 1], *high = &shape.points[i];
        double gap = high->bytes / low->bytes, rise = high->least / low->least;
        double middle = PAGE_BYTES * round(sqrt(low->bytes * high->bytes) / PAGE_BYTES);
        /* Wide gaps go first, since one may hide a level. */
        double need = log(gap) + 0.01 * log(rise);
        if (gap > FINEST_GAP && rise > LEAST_STEP && middle > low->bytes && middle < high->bytes &&
            need > most) {
            most = need;
            best = (uint64_t)middle;
        }
    }
    free(shape.points);
    return best;
}

typedef struct plateau {
    const curve_point *first, *last;
} plateau;

static bool is_flat_after(const curve_point *at)
{
    return at[1].least / at->least <= FLAT_NOISE * pow(at[1].bytes / at->bytes, FLAT_POWER);
}

typedef struct level_rules {
    double least_step;
    double memory_bytes; /* from which on a working set is surely in no cache */
} level_rules;

/* Past the largest cache, a step is the TLB's. */
static bool is_one_level(plateau near, plateau far, level_rules rules)
{
    return far.first->least < rules.least_step * near.last->least ||
           near.last->bytes >= rules.memory_bytes;
}

static plateau *find_plateaus(curve shape, level_rules rules, size_t *count)
{
    plateau *found = NULL;
    *count = 0;
    for (size_t first = 0, last; first < shape.count; first = last + 1) {
        for (last = first; last + 1 < shape.count && is_flat_after(&shape.points[last]);)
            last++;
        plateau next = {&shape.points[first], &shape.points[last]};
        /* The first size is in the nearest cache, and the last may be all that shows of another. */
        if (next.last->bytes < LEAST_SPAN * next.first->bytes && first > 0 &&
            last + 1 < shape.count)
            continue;
        if (*count && is_one_level(found[*count - 1], next, rules))
            found[*count - 1].last = next.last;
        else
            *ARRAY_PUSH(found, *count) = next;
    }
    return found;
}

static double bytes_of(plateau level, plateau next)
{
    double limit = fmin(LEAVING * level.last->least, sqrt(level.last->least * next.first->least));
    const curve_point *at = level.last;
    while (at + 1 < next.first && at[1].least < limit)
        at++;
    double part = log(limit / at->least) / log(at[1].least / at->least);
    return KIB * round(at->bytes * pow(at[1].bytes / at->bytes, part) / KIB);
}

/* Of those sizes; if there is none from `from` on, the time of the largest from `at_least` on. */
static double typical_time(curve of, double at_least, double from, double to)
{
    series times = {0};
    double largest = NAN;
    for (size_t i = 0; i < of.count; i++) {
        const curve_point *at = &of.points[i];
        if (at->bytes < at_least || at->bytes > to)
            continue;
        largest = at->time;
        if (at->bytes >= from)
            series_add(&times, at->time);
    }
    double typical = times.count ? series_median(&times) : largest;
    free(times.values);
    return typical;
}

static json_t *figures_of(double load_us, double sweep_us)
{
    json_t *figures = json_object();
    json_set_real(figures, "latency_ns", round(1e6 * load_us) / 1e3);
    json_set_real(figures, "bandwidth_gbs",
                  round(1e3 * rate_figure(SWEEP_UNIT_BYTES, sweep_us)) / 1e3);
    return figures;
}

/* NULL if the curve shows none. */
static json_t *find_levels(curve latency, curve bandwidth, level_rules rules)
{
    curve shape = shape_of(latency);
    size_t count;
    plateau *found = find_plateaus(shape, rules, &count);
    json_t *levels = json_array();
    double nearer = 0;
    for (size_t i = 0; i < count; i++) {
        double from = found[i].first->bytes, to = found[i].last->bytes;
        bool is_last = i + 1 == count;
        if (is_last && to < rules.memory_bytes)
            break;
        double bytes = is_last ? NAN : bytes_of(found[i], found[i + 1]);
        json_t *level =
            json_pack("{so}", "bytes", is_last ? json_null() : json_integer((json_int_t)bytes));
        json_object_update_new(
            level, figures_of(typical_time(latency, from, from, to),
                              typical_time(bandwidth, from, CLEAR_OF_NEARER * nearer, to)));
        json_array_append_new(levels, level);
        nearer = bytes;
    }
    free(found);
    free(shape.points);
    if (json_array_size(levels))
        return levels;
    json_decref(levels);
    return NULL;
}

/* ---- The record ---- */

static level_rules rules_of(const json_t *described)
{
    json_t *properties = json_deep_copy(json_object_get(described, "properties"));
    json_set_text(properties, "kind", json_get_text(described, "kind"));
    device_traits traits = device_traits_of(properties);
    level_rules rules = {traits.is_gpu ? LEAST_STEP : LEAST_CPU_STEP,
                         2 * (double)device_largest_cache(&traits)};
    json_decref(properties);
    return rules;
}

static void describe_memory(const results *record, json_t *described)
{
    const char *id = json_get_text(described, "id");
    curve latency = curve_of(record, id, "latency", "global");
    curve bandwidth = curve_of(record, id, "bandwidth", "global");
    json_t *levels = latency.count ? find_levels(latency, bandwidth, rules_of(described)) : NULL;
    if (levels)
        json_object_set_new(described, "levels", levels);
    free(latency.points);
    free(bandwidth.points);

    latency = curve_of(record, id, "latency", "shared");
    bandwidth = curve_of(record, id, "bandwidth", "shared");
    if (latency.count || bandwidth.count)
        json_object_set_new(described, "shared_memory",
                            figures_of(typical_time(latency, 0, 0, INFINITY),
                                       typical_time(bandwidth, 0, 0, INFINITY)));
    free(latency.points);
    free(bandwidth.points);
}

/* Data a little larger than a cache may still be served from it in part, so there a note stays. */
static void settle_cache_note(const json_t *described, result_row *row)
{
    const json_t *levels = json_object_get(described, "levels");
    double bytes = json_get_real(row->chosen, "working_set");
    size_t level = level_holding(described, bytes);
    const json_t *holder = json_array_get(levels, level);
    if (json_get_real(holder, "bytes") > 0)
        row_note(row, "in_cache",
                 "the data fits in a measured cache, so this is not memory's speed");
    else if (holder && level_holding(described, bytes / 2) == level)
        row_remove_note(row, "in_cache");
}

void levels_annotate(results *record)
{
    for (size_t i = 0; i < json_array_size(record->devices); i++)
        describe_memory(record, json_array_get(record->devices, i));
    for (result_row *row = record->rows; row < record->rows + record->row_count; row++) {
        const time_summary *time = time_of(row);
        if (time && json_text_is(row->params, "op", "latency"))
            row_set_metric(row, "latency", 1e3 * time->median, "ns",
                           time == &row->device_us ? "device" : "host");
        if (row->status == OUTCOME_OK && json_get_real(row->chosen, "working_set") > 0)
            settle_cache_note(results_device(record, row->device), row);
    }
}
