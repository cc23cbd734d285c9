/* For each device whose roof was measured: that, and its kernels under it. */
#include "report/html/plot.h"

#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"
#include "report/roofline.h"

#include <math.h>
#include <stdlib.h>

/* How far each leg of the roof is drawn from the ridge, at least. */
#define SHORTEST_LEG 8
#define PLOTTED_PEAK "f32"

static bool stands_under_roof(const result_row *row, const char *device)
{
    roofline_role role = view_of(row->suite)->roofline;
    return text_equal(row->device, device) &&
           (role == ROOFLINE_RATED || role == ROOFLINE_BANDWIDTH) &&
           text_equal(row_peak_type(row), PLOTTED_PEAK) && row->work.flops > 0 &&
           row->work.bytes > 0;
}

static json_t *add_kernel(json_t *plot, const overview *of, const result_row *row, json_t *shades)
{
    char *group = text_copy(row->suite), *at = setting_text(row, "size");
    list_append(&at, ", ", setting_text(row, "op"));
    if (view_of(row->suite)->variants_side_by_side)
        list_append(&group, " ", setting_text(row, "variant"));
    else
        list_append(&at, ", ", setting_text(row, "variant"));
    list_append(&at, ", ", setting_text(row, "cache"));
    json_t *series =
        plot_series(plot, (series_look){group, .hue = overview_find_device(of, row->device)->hue,
                                        .shade = 1 + (int)place_of(shades, group)});
    free(group);

    const time_summary *time = row_time(row, METRIC_DEVICE);
    plotted_time shown = {time ? time : row_time(row, METRIC_HOST), STAT_MEDIAN, row->work.flops,
                          "GFLOP/s"};
    json_t *point = series_add_time(series, of, row->work.flops / row->work.bytes, at, shown);
    point_describe(point, row);
    if (point)
        json_object_set_new(point, "loose", json_true());
    return point;
}

/* Each measured cache has a slope of its own, from the plot's left edge up to the peak. */
static void add_cache_slopes(json_t *plot, const json_t *device, double least, double peak)
{
    const json_t *levels = json_object_get(device, "levels");
    for (size_t i = 0; json_get_real(json_array_get(levels, i), "bytes") > 0; i++) {
        double bandwidth = json_get_real(json_array_get(levels, i), "bandwidth_gbs");
        if (!(bandwidth > 0 && least * bandwidth < peak))
            continue;
        char *name = level_name(device, i);
        json_t *guide = plot_series(plot, (series_look){"roof", name, HUE_NEUTRAL, (int)i + 1, 0});
        json_object_set_new(guide, "guide", json_true());
        series_add_point(guide, least, least * bandwidth, text_format("%s's bandwidth", name),
                         amount_text(bandwidth, "GB/s"));
        series_add_point(guide, peak / bandwidth, peak, text_format("%s's ridge", name),
                         amount_text(peak / bandwidth, "FLOP a byte"));
        free(name);
    }
}

static void add_roofline(json_t *plots, const overview *of, const overview_device *device,
                         roofs roof, json_t *shades)
{
    double peak = roof.flops * 1e-3, bandwidth = roof.bytes * 1e-3;
    json_t *plot = plot_add(plots, text_copy(device->name), (axis){"FLOP a byte", "number"},
                            (axis){"GFLOP/s", "number"});
    json_t *guide = plot_series(plot, (series_look){"roof", .hue = HUE_NEUTRAL});
    json_object_set_new(guide, "guide", json_true());

    double ridge = peak / bandwidth, least = ridge / SHORTEST_LEG, most = ridge * SHORTEST_LEG;
    for (size_t i = 0; i < of->rows.count; i++) {
        const result_row *row = of->rows.rows[i];
        json_t *point =
            stands_under_roof(row, device->id) ? add_kernel(plot, of, row, shades) : NULL;
        least = point ? fmin(least, json_get_real(point, "x") / 1.5) : least;
        most = point ? fmax(most, json_get_real(point, "x") * 1.5) : most;
    }
    char *slope = text_format("%s's bandwidth%s", roof.bytes_suite,
                              roof.maybe_cached ? ", maybe of cache" : "");
    series_add_point(guide, least, least * bandwidth, slope, amount_text(bandwidth, "GB/s"));
    series_add_point(guide, ridge, peak, text_copy("ridge"), amount_text(ridge, "FLOP a byte"));
    series_add_point(guide, most, peak, text_copy(PLOTTED_PEAK " peak"),
                     amount_text(peak, "GFLOP/s"));
    add_cache_slopes(plot, device->about, least, peak);
}

void plot_rooflines(json_t *topics, const overview *of)
{
    json_t *plots = NULL, *shades = json_object();
    for (size_t i = 0; i < of->device_count; i++) {
        roofs roof;
        if (!roofs_find(of->record, of->devices[i].id, PLOTTED_PEAK, &roof))
            continue;
        if (!plots)
            plots = topic_add(
                topics, "roofline", "Roofline",
                text_format("Each " PLOTTED_PEAK
                            " kernel's median rate, on the device's clock where it has one, under "
                            "the limits that %s and %s measured. Data in cache can pass the slope.",
                            roof.bytes_suite, roof.flops_suite));
        add_roofline(plots, of, &of->devices[i], roof, shades);
    }
    json_decref(shades);
}
