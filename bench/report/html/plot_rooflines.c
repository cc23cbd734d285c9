/* For each device with `peak` and `stream` rows: its roof, and its kernels under it. */
#include "report/html/plot.h"

#include "analysis/roofline.h"
#include "base/text.h"
#include "report/figures.h"

#include <math.h>
#include <stdlib.h>

/* How far each leg of the roof is drawn from the ridge, at least. */
#define SHORTEST_LEG 8

/* Half-precision products run on units whose peak was not measured. */
static bool stands_under_roof(const result_row *row, const char *device)
{
    return text_equal(row->device, device) && text_has_word("stream matvec gemm", row->suite) &&
           !json_text_is(row->params, "type", "f16") && row->work.flops > 0 && row->work.bytes > 0;
}

static json_t *add_kernel(json_t *plot, const survey *of, const result_row *row, json_t *hues)
{
    bool streams = text_equal(row->suite, "stream");
    char *group = text_copy(row->suite), *at = setting_text(row, "size");
    if (text_equal(row->suite, "gemm"))
        list_append(&group, " ", text_copy(json_get_text(row->params, "variant")));
    else
        list_append(&at, ", ", setting_text(row, streams ? "op" : "variant"));
    list_append(&at, ", ", setting_text(row, "cache"));
    json_t *series = plot_series(plot, (series_look){group, .hue = (int)place_of(hues, group)});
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

static void add_roofline(json_t *plots, const survey *of, const surveyed_device *device, roofs roof,
                         json_t *hues)
{
    double peak = roof.flops * 1e-3;
    double bandwidth = (roof.bytes > 0 ? roof.bytes : roof.cached_bytes) * 1e-3;
    json_t *plot = plot_add(plots, text_copy(device->name), (axis){"FLOP a byte", "number"},
                            (axis){"GFLOP/s", "number"});
    json_t *guide = plot_series(plot, (series_look){"roof", .hue = HUE_NEUTRAL});
    json_object_set_new(guide, "guide", json_true());

    double ridge = peak / bandwidth, least = ridge / SHORTEST_LEG, most = ridge * SHORTEST_LEG;
    for (size_t i = 0; i < of->rows.count; i++) {
        const result_row *row = of->rows.rows[i];
        json_t *point = stands_under_roof(row, device->id) ? add_kernel(plot, of, row, hues) : NULL;
        least = point ? fmin(least, json_get_real(point, "x") / 1.5) : least;
        most = point ? fmax(most, json_get_real(point, "x") * 1.5) : most;
    }
    const char *slope =
        roof.bytes > 0 ? "stream's bandwidth" : "stream's bandwidth, maybe of cache";
    series_add_point(guide, least, least * bandwidth, text_copy(slope),
                     amount_text(bandwidth, "GB/s"));
    series_add_point(guide, ridge, peak, text_copy("ridge"), amount_text(ridge, "FLOP a byte"));
    series_add_point(guide, most, peak, text_copy("f32 peak"), amount_text(peak, "GFLOP/s"));
}

void plot_rooflines(json_t *topics, const survey *of)
{
    json_t *plots = NULL, *hues = json_object();
    for (size_t i = 0; i < of->device_count; i++) {
        roofs roof = roofs_of(of->record, of->devices[i].id);
        if (!(roof.flops > 0 && roof.bytes + roof.cached_bytes > 0))
            continue;
        if (!plots)
            plots = topic_add(
                topics, "roofline", "Roofline",
                text_copy("Each f32 kernel's median rate, on the device's clock where it has one, "
                          "under the limits that stream and peak measured. Data in cache can pass "
                          "the slope."));
        add_roofline(plots, of, &of->devices[i], roof, hues);
    }
    json_decref(hues);
}
