/* A plot for each search. */
#include "suites/offload/findings.h"

#include "base/text.h"
#include "report/html/plot.h"
#include "suites/offload/call.h"

#include <stdlib.h>
#include <string.h>

static const char *pattern_of(const json_t *crossover)
{
    const char *pattern = json_get_text(json_object_get(crossover, "params"), "size");
    return pattern ? pattern : "?";
}

static bool has_point(const json_t *series, double x, double y)
{
    const json_t *points = json_object_get(series, "points");
    for (size_t i = 0; i < json_array_size(points); i++) {
        const json_t *point = json_array_get(points, i);
        if (json_get_real(point, "x") == x && json_get_real(point, "y") == y)
            return true;
    }
    return false;
}

/* `side` is "cpu_us" or "device_us". Searches that ran together share the CPU's times. */
static void add_side(json_t *series, const overview *of, const json_t *crossover, const char *side)
{
    const json_t *points = json_object_get(crossover, "points");
    for (size_t i = 0; i < json_array_size(points); i++) {
        const json_t *figures = json_object_get(json_array_get(points, i), side);
        uint64_t size = json_get_count(json_array_get(points, i), "size");
        time_summary time = {
            .median = json_get_real(figures, "median"),
            .ci_low = json_get_real(figures, "ci_low"),
            .ci_high = json_get_real(figures, "ci_high"),
            .workers = json_get_count(figures, "workers"),
        };
        if (!has_point(series, (double)size, time.median))
            series_add_time(series, of, (double)size, call_size_at(pattern_of(crossover), size),
                            (plotted_time){&time, STAT_MEDIAN, 1, NULL});
    }
}

static void add_marks(json_t *series, const json_t *crossover)
{
    const json_t *crossings = json_object_get(crossover, "crossings");
    for (size_t i = 0; i < json_array_size(crossings); i++) {
        const json_t *crossing = json_array_get(crossings, i);
        double estimate = json_get_real(crossing, "estimate");
        series_add_mark(series, json_get_real(crossing, "low"), estimate,
                        json_get_real(crossing, "high"), text_format("%.0f", estimate),
                        i == 0 ? crossover_outcome(crossover) : NULL);
    }
}

/* It names all that the CPU's curve depends on, so searches of one title share a plot. */
static char *title_of(const json_t *crossover, const overview_device *on)
{
    const json_t *params = json_object_get(crossover, "params");
    char *title = crossover_subject(crossover);
    text_append(&title, " on %s", on->name);
    if (json_text_is(params, "cache", "warm") && !json_text_is(params, "op", "add"))
        text_append(&title, ", warm cache");
    if (json_get_real(params, "idle") > 0)
        text_append(&title, ", idle %s", text_seconds(json_get_real(params, "idle")).text);
    return title;
}

static axis axis_of(const json_t *crossover)
{
    const char *pattern = pattern_of(crossover);
    if (pattern[strspn(pattern, "?x")])
        return (axis){"the side marked ?", "count"};
    bool flat = json_text_is(json_object_get(crossover, "params"), "op", "add");
    return (axis){flat ? "elements" : "side of the matrix", "count"};
}

static void add_search(json_t *plot, const overview *of, const json_t *crossover, json_t *shades)
{
    add_side(plot_series(plot, (series_look){"CPU", .hue = HUE_NEUTRAL}), of, crossover, "cpu_us");
    char *way = crossover_way(crossover);
    int hue = overview_find_device(of, json_get_text(crossover, "device"))->hue;
    json_t *series =
        plot_series(plot, (series_look){way, .hue = hue, .shade = 1 + (int)place_of(shades, way)});
    add_side(series, of, crossover, "device_us");
    add_marks(series, crossover);
    free(way);
}

void offload_add_plots(json_t *topics, const overview *of)
{
    json_t *plots = NULL, *places = json_object(), *shades = json_object();
    for (size_t i = 0; i < json_array_size(of->record->crossovers); i++) {
        const json_t *crossover = json_array_get(of->record->crossovers, i);
        const overview_device *on = overview_find_device(of, json_get_text(crossover, "device"));
        if (!on || json_array_size(json_object_get(crossover, "points")) == 0)
            continue;
        if (!plots)
            plots = topic_add(
                topics, "offload", "Offload",
                text_copy("The median time of a whole call, on the host's clock. Lower is better; "
                          "an upright line marks a crossover. With resident data nothing is "
                          "copied; with vectors, all but the weights; with all, everything; shared "
                          "memory is used in place."));
        char *title = title_of(crossover, on);
        size_t place = place_of(places, title);
        if (place == json_array_size(plots))
            plot_add(plots, text_copy(title), axis_of(crossover), (axis){"time", "time"});
        add_search(json_array_get(plots, place), of, crossover, shades);
        free(title);
    }
    json_decref(places);
    json_decref(shades);
}
