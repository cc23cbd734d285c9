/* For each sweep, a plot of its candidates, and one of each parameter that is a number. */
#include "suites/kernel/outcome.h"

#include "base/memory.h"
#include "base/text.h"
#include "config/keys.h"
#include "report/figures.h"
#include "report/html/plot.h"
#include "report/naming.h"

#include <math.h>

#define MOST_PLOTS 48
#define MOST_POINTS 2000 /* of a device; past them, only each new best is drawn */

/* The devices share a sweep's plots. */
typedef struct painter {
    const overview *of;
    const sweep_outcomes *all;
    json_t *topics, *plots, *places;
} painter;

/* NULL once there are too many. */
static json_t *series_for(painter *in, const sweep_outcome *one, const char *subject, axis x)
{
    if (!in->plots)
        in->plots = topic_add(
            in->topics, "sweeps", "Sweeps",
            text_copy("Lower is better. In a plot of candidates, the line joins each that was the "
                      "fastest so far. In a parameter's, each value has the time of the fastest "
                      "candidate that was tried with it."));
    char *title = text_copy(one->section);
    list_append(&title, ", ", text_copy(one->label));
    text_append(&title, ": %s", subject);
    const size_t place = place_of(in->places, title);
    if (place == json_array_size(in->plots) && place < MOST_PLOTS)
        plot_add(in->plots, text_copy(title), x, (axis){"time", "time"});
    free(title);
    const overview_device *on = overview_find_device(in->of, one->device);
    json_t *plot = json_array_get(in->plots, place);
    return plot ? plot_series(plot, (series_look){on->name, .hue = on->hue}) : NULL;
}

static json_t *add_point(const painter *in, json_t *series, const outcome_entry *each, double x,
                         char *at)
{
    json_t *point =
        series_add_time(series, in->of, 1, at, (plotted_time){each->time, STAT_MEDIAN, 1, NULL});
    /* Set afterwards, since a series takes only what a logarithmic axis could show. */
    if (point)
        json_set_real(point, "x", x);
    return point;
}

static void plot_candidates(painter *in, const sweep_outcome *one)
{
    json_t *series = series_for(in, one, "candidates", (axis){"in the order tried", "linear"});
    double best = INFINITY;
    for (size_t i = 0; series && i < one->count; i++) {
        const outcome_entry *each = &one->entries[i];
        if (!each->time || (i >= MOST_POINTS && each->time->median >= best))
            continue;
        json_t *point =
            add_point(in, series, each, (double)(i + 1), outcome_describe(one, each->row));
        if (point && each->time->median >= best)
            json_object_set_new(point, "loose", json_true());
        best = fmin(best, each->time->median);
    }
}

/* A number above zero, or a shape's product; else 0. */
static double position_of(const char *value)
{
    uint64_t sides[3] = {1, 1, 1};
    return shape_read(value, sides) ? (double)sides[0] * (double)sides[1] * (double)sides[2] : 0;
}

/* A logarithmic axis has no place for it, and the devices share that axis. */
static bool is_ever_zero(const painter *in, const sweep_outcome *one, const char *key)
{
    for (const sweep_outcome *on = in->all->items; on < in->all->items + in->all->count; on++) {
        for (size_t i = 0; text_equal(on->section, one->section) && i < on->count; i++) {
            const json_t *value = json_object_get(on->entries[i].row->params, key);
            if (json_is_integer(value) && json_integer_value(value) == 0)
                return true;
        }
    }
    return false;
}

static void plot_parameter(painter *in, const sweep_outcome *one, const char *key)
{
    json_t *best = outcome_best_by_value(one, key);
    bool drawable = json_object_size(best) > 1 && json_object_size(best) <= MOST_POINTS;
    bool shapes = false;
    const char *value;
    json_t *place;
    json_object_foreach (best, value, place) {
        drawable &= position_of(value) > 0 || text_equal(value, "0");
        shapes |= shape_read(value, (uint64_t[3]){0}) > 1;
    }
    const axis x = {shapes ? "threads" : key, is_ever_zero(in, one, key) ? "linear" : "count"};
    json_t *series = drawable ? series_for(in, one, key, x) : NULL;
    json_object_foreach (series ? best : NULL, value, place) {
        const outcome_entry *each = &one->entries[json_integer_value(place)];
        json_t *point = add_point(in, series, each, position_of(value), text_copy(value));
        if (point)
            plot_set_text(point, "more", outcome_describe(one, each->row));
        if (point && shapes)
            json_object_set_new(point, "loose", json_true());
    }
    json_decref(best);
}

void sweeps_add_plots(json_t *topics, const overview *of)
{
    sweep_outcomes all = outcomes_of(of->record);
    painter in = {of, &all, topics, .places = json_object()};
    for (const sweep_outcome *one = all.items; one < all.items + all.count; one++) {
        size_t timed = 0;
        for (size_t i = 0; i < one->count; i++)
            timed += one->entries[i].time != NULL;
        if (timed < 2 || !overview_find_device(of, one->device))
            continue;
        plot_candidates(&in, one);
        const char *key;
        json_t *value;
        json_object_foreach (one->entries->row->params, key, value) {
            if (json_object_get(one->swept, key))
                plot_parameter(&in, one, key);
        }
    }
    json_decref(in.places);
    outcomes_clear(&all);
}
