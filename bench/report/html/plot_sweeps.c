/* Plots of a figure against one param. Rows share a plot only if they agree in everything that
 * neither the axis nor the legend tells apart, their clock and their method included. */
#include "report/html/plot.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/crossing.h"
#include "report/figures.h"
#include "report/grid.h"
#include "report/naming.h"

#include <math.h>
#include <string.h>

/* A shape whose sides differ more is another problem, not a step along the same line. */
#define MOST_OBLONG 8

/* The rows of one plot. */
typedef struct panel {
    json_t *facets; /* what they agree in, as words */
    row_index rows;
    report_metric clock;
} panel;

typedef struct sweeper {
    const overview *of;
    const view_plot *sweep;
    panel *panels;
    size_t count;
    json_t *panel_places, *shades, *dashes;
} sweeper;

typedef struct position {
    double x;
    bool loose;
} position;

static position position_of(const view_plot *kind, const result_row *row)
{
    const char *shape = json_get_text(row->params, kind->along);
    if (!shape)
        return (position){json_get_real(row->params, kind->along), false};
    double product = 1, shortest = INFINITY, longest = 0;
    char *end;
    do {
        double side = (double)strtoull(shape, &end, 10);
        product *= side;
        shortest = fmin(shortest, side);
        longest = fmax(longest, side);
        shape = end + 1;
    } while (*end == 'x');
    if (kind->cube_root)
        return (position){cbrt(product), longest > shortest};
    return (position){product, longest > MOST_OBLONG * shortest};
}

static json_t *facets_of(const sweeper *work, const result_row *row, report_metric clock)
{
    const view_plot *kind = work->sweep;
    json_t *facets = json_object();
    if (kind->by_variant)
        json_set_text(facets, "on", overview_find_device(work->of, row->device)->name);
    const char *key;
    json_t *value;
    json_object_foreach (row->params, key, value) {
        if (!text_equal(key, kind->along) && !text_equal(key, kind->dashed) &&
            !(kind->by_variant && text_has_word(VARIANT_PARAMS, key)))
            plot_set_text(facets, key, setting_text(row, key));
    }
    plot_set_text(facets, "clock", text_format("%s clock", clock_name(clock)));
    plot_set_text(facets, "method", text_format("method %d", row->method));
    return facets;
}

static void place_row(sweeper *work, const result_row *row)
{
    report_metric clock = row_clock(row, work->of->options);
    json_t *facets = facets_of(work, row, clock);
    char *key = params_key(facets, NULL);
    size_t place = place_of(work->panel_places, key);
    if (place >= work->count)
        *ARRAY_PUSH(work->panels, work->count) = (panel){json_incref(facets), .clock = clock};
    row_index *rows = &work->panels[place].rows;
    const result_row *baseline = overview_baseline(work->of, row);
    row_index_add(rows, row_key(row->device, row->case_name), row);
    if (baseline && !work->sweep->by_variant)
        row_index_add(rows, row_key(baseline->device, baseline->case_name), baseline);
    free(key);
    json_decref(facets);
}

static json_t *series_of(sweeper *work, json_t *plot, const result_row *row)
{
    const overview_device *device = overview_find_device(work->of, row->device);
    if (work->sweep->by_variant) {
        char *name = variant_name(row, VARIANT_PARAMS);
        int shade = 1 + (int)place_of(work->shades, name);
        json_t *series = plot_series(plot, (series_look){name, .hue = device->hue, .shade = shade});
        free(name);
        return series;
    }
    const char *kind = json_get_text(row->params, work->sweep->dashed);
    int dash = kind ? (int)place_of(work->dashes, kind) : 0;
    json_t *series = plot_series(plot, (series_look){device->name, kind, device->hue, dash, 0});
    if (json_object_get(series, "aside"))
        return series;
    json_object_set_new(series, "aside", json_boolean(overview_is_aside(work->of, row)));
    if (work->sweep->add_marks && dash == 0)
        work->sweep->add_marks(series, results_device(work->of->record, row->device));
    return series;
}

static void add_point(const sweeper *work, json_t *series, const result_row *row,
                      report_metric clock)
{
    const view_plot *kind = work->sweep;
    plotted_time shown = {row_time(row, clock), work->of->options->stat,
                          quantity_amount(kind->what, row), quantity_rate_unit(kind->what)};
    position at = position_of(kind, row);
    json_t *point = series_add_time(series, work->of, at.x, setting_text(row, kind->along), shown);
    point_describe(point, row);
    if (point && at.loose)
        json_object_set_new(point, "loose", json_true());
}

/* Two shapes of one size would be two winners at one place, so the first stands for both. */
static void add_both_times(crossing_points *found, double x, const time_summary *baseline,
                           const time_summary *own)
{
    if (!baseline || !own || !(x >= 1 && x < 1e18))
        return;
    for (size_t i = 0; i < found->count; i++) {
        if (found->points[i].size == (uint64_t)x)
            return;
    }
    crossing_add(found, (uint64_t)x, baseline, own);
}

static void mark_crossovers(sweeper *work, json_t *plot, const panel *shown, json_t *series)
{
    crossing_points found = {0};
    const char *rival = NULL;
    for (size_t i = 0; i < shown->rows.count; i++) {
        const result_row *row = shown->rows.rows[i], *baseline = overview_baseline(work->of, row);
        position at = position_of(work->sweep, row);
        if (!baseline || at.loose || series_of(work, plot, row) != series)
            continue;
        rival = overview_find_device(work->of, baseline->device)->name;
        add_both_times(&found, at.x, row_time(baseline, shown->clock), row_time(row, shown->clock));
    }
    size_t count = 0;
    band *bands = crossing_bands(&found, &count);
    for (size_t i = 0; i < count; i++) {
        double low = (double)bands[i].low, high = (double)bands[i].high;
        series_add_mark(series, low, (double)bands[i].estimate, high, NULL,
                        text_format("%s %s between %.0f and %.0f %s",
                                    bands[i].to == WINNER_DEVICE ? "overtakes" : "falls behind",
                                    rival, low, high, work->sweep->crossings_in));
    }
    free(bands);
    free(found.points);
}

/* The words for the facets that differ between the plots, or else for those that don't. */
static char *facet_words(const sweeper *work, const panel *shown, bool differing)
{
    char *words = NULL;
    const char *key;
    json_t *value;
    json_object_foreach (shown->facets, key, value) {
        const char *text = json_string_value(value);
        bool differs = text_equal(key, "on") || text_has_word(work->sweep->titled, key);
        for (size_t i = 0; i < work->count; i++)
            differs |= !json_text_is(work->panels[i].facets, key, text);
        if (differs == differing && (differs || !text_equal(key, "method")))
            list_append(&words, ", ", text_copy(text));
    }
    return words;
}

static void draw_panel(sweeper *work, json_t *plots, const panel *shown)
{
    const view_plot *kind = work->sweep;
    const char *unit = quantity_rate_unit(kind->what);
    axis x = kind->x.title ? kind->x : (axis){kind->along, "count"};
    axis y = kind->y.title ? kind->y : unit ? (axis){unit, "number"} : (axis){"time", "time"};
    json_t *plot = plot_add(plots, facet_words(work, shown, true), x, y);
    for (size_t i = 0; i < shown->rows.count; i++)
        add_point(work, series_of(work, plot, shown->rows.rows[i]), shown->rows.rows[i],
                  shown->clock);
    json_t *series = json_object_get(plot, "series");
    for (size_t i = 0; kind->crossings_in && i < json_array_size(series); i++)
        mark_crossovers(work, plot, shown, json_array_get(series, i));
}

static void clear_panel(panel *old)
{
    json_decref(old->facets);
    row_index_clear(&old->rows);
}

/* Rows at one or two places make no curve, and the table has them. */
static void drop_unswept_panels(sweeper *work)
{
    size_t kept = 0;
    for (size_t i = 0; i < work->count; i++) {
        const row_index *rows = &work->panels[i].rows;
        double first = position_of(work->sweep, rows->rows[0]).x, second = first;
        bool swept = false;
        for (size_t n = 1; n < rows->count; n++) {
            double x = position_of(work->sweep, rows->rows[n]).x;
            second = second == first ? x : second;
            swept |= x != first && x != second;
        }
        if (swept)
            work->panels[kept++] = work->panels[i];
        else
            clear_panel(&work->panels[i]);
    }
    work->count = kept;
}

void plot_sweep(json_t *topics, const overview *of, const char *suite, const view_plot *kind)
{
    sweeper work = {of, kind, NULL, 0, json_object(), json_object(), json_object()};
    if (kind->solid)
        place_of(work.dashes, kind->solid);
    for (size_t i = 0; i < of->rows.count; i++) {
        if (text_equal(of->rows.rows[i]->suite, suite) &&
            (!kind->key || json_text_is(of->rows.rows[i]->params, kind->key, kind->value)))
            place_row(&work, of->rows.rows[i]);
    }
    drop_unswept_panels(&work);
    if (work.count > 0) {
        char *text = text_copy(kind->text), *common = facet_words(&work, work.panels, false);
        list_append(&text, " ", common ? text_format("Settings: %s.", common) : NULL);
        free(common);
        ptrdiff_t index = kind - view_of(suite)->plots;
        char *id = index ? text_format("%s-%td", suite, index + 1) : text_copy(suite);
        json_t *plots = topic_add(topics, id, kind->title, text);
        free(id);
        for (size_t i = 0; i < work.count; i++)
            draw_panel(&work, plots, &work.panels[i]);
    }
    for (size_t i = 0; i < work.count; i++)
        clear_panel(&work.panels[i]);
    free(work.panels);
    json_decref(work.panel_places);
    json_decref(work.shades);
    json_decref(work.dashes);
}
