#include "report/html/plot.h"

#include "base/text.h"
#include "report/figures.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_drawable(double value)
{
    return value >= 1e-12 && value <= 1e18;
}

static json_t *append_object(json_t *array)
{
    json_t *added = json_object();
    json_array_append_new(array, added);
    return added;
}

void plot_set_text(json_t *object, const char *key, char *text)
{
    if (!text)
        return;
    char *printable = text_printable(text, false);
    json_set_text(object, key, printable);
    free(printable);
    free(text);
}

json_t *topic_add(json_t *topics, const char *id, const char *title, char *text)
{
    json_t *topic = append_object(topics);
    json_set_text(topic, "id", id);
    json_set_text(topic, "title", title);
    plot_set_text(topic, "text", text);
    return json_ensure(topic, "plots", JSON_ARRAY);
}

json_t *plot_add(json_t *plots, char *title, axis x, axis y)
{
    json_t *plot = append_object(plots);
    plot_set_text(plot, "title", title);
    json_object_set_new(plot, "x", json_pack("{ssss}", "title", x.title, "scale", x.scale));
    json_object_set_new(plot, "y", json_pack("{ssss}", "title", y.title, "scale", y.scale));
    json_ensure(plot, "series", JSON_ARRAY);
    return plot;
}

json_t *plot_series(json_t *plot, series_look look)
{
    json_t *all = json_ensure(plot, "series", JSON_ARRAY);
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *each = json_array_get(all, i);
        if (json_get_real(each, "hue") == look.hue && json_get_real(each, "dash") == look.dash &&
            json_get_real(each, "shade") == look.shade)
            return each;
    }
    json_t *series = append_object(all);
    plot_set_text(series, "group", text_copy(look.group));
    plot_set_text(series, "kind", text_copy(look.kind));
    json_object_set_new(series, "hue", json_integer(look.hue));
    json_object_set_new(series, "dash", json_integer(look.dash));
    json_object_set_new(series, "shade", json_integer(look.shade));
    json_ensure(series, "points", JSON_ARRAY);
    json_ensure(series, "marks", JSON_ARRAY);
    return series;
}

json_t *series_add_point(json_t *series, double x, double y, char *at, char *value)
{
    if (!is_drawable(x) || !is_drawable(y)) {
        free(at);
        free(value);
        return NULL;
    }
    json_t *point = append_object(json_ensure(series, "points", JSON_ARRAY));
    json_set_real(point, "x", x);
    json_set_real(point, "y", y);
    plot_set_text(point, "at", at);
    plot_set_text(point, "value", value);
    return point;
}

static double height_of(const plotted_time *shown, double microseconds)
{
    return shown->unit ? rate_figure(shown->amount, microseconds) : microseconds / shown->amount;
}

json_t *series_add_time(json_t *series, const overview *of, double x, char *at, plotted_time shown)
{
    double y = height_of(&shown, time_figure(shown.time, shown.stat));
    char *value = shown.unit ? rate_text(y, shown.unit) : overview_time_text(of, y);
    json_t *point = series_add_point(series, x, y, at, value);
    if (!point)
        return NULL;
    plot_set_text(point, "spread", spread_text(shown.time));
    double one = height_of(&shown, shown.time->ci_low);
    double other = height_of(&shown, shown.time->ci_high);
    if (time_has_interval(shown.time) && is_drawable(one) && is_drawable(other)) {
        json_set_real(point, "low", fmin(one, other));
        json_set_real(point, "high", fmax(one, other));
    }
    return point;
}

void point_describe(json_t *point, const result_row *row)
{
    if (!point)
        return;
    char *notes = NULL;
    for (size_t i = 0; i < json_array_size(row->notes); i++) {
        const char *code = json_get_text(json_array_get(row->notes, i), "code");
        if (code && (text_has_word("in_cache submit_bound clocks_dropped", code) ||
                     text_has_word(view_of(row->suite)->plotted_notes, code)))
            list_append(&notes, ", ", text_copy(code));
    }
    for (char *at = notes; at && (at = strchr(at, '_'));)
        *at = ' ';
    char *more = text_copy(row->label);
    list_append(&more, "; ", notes);
    plot_set_text(point, "more", more);
}

void series_add_mark(json_t *series, double low, double x, double high, char *label, char *text)
{
    json_t *mark = json_object();
    json_set_real(mark, "low", low);
    json_set_real(mark, "x", x);
    json_set_real(mark, "high", high);
    plot_set_text(mark, "label", label);
    plot_set_text(mark, "text", text);
    if (is_drawable(low) && low <= x && x <= high && is_drawable(high))
        json_array_append(json_ensure(series, "marks", JSON_ARRAY), mark);
    json_decref(mark);
}
