#include "report/readings.h"

#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"

#include <math.h>
#include <string.h>

reader reader_of(const grid *in, const report_options *options)
{
    /* Against a baseline, the launch and the wait are part of the price. */
    report_metric natural = in->has_baselines ? METRIC_HOST : in->layout->clock;
    report_metric clock = options->metric == METRIC_AUTO ? natural : options->metric;
    bool has_it = false, has_other = false;
    for (size_t i = 0; i < in->rows.count; i++) {
        has_it |= row_time(in->rows.rows[i], clock) != NULL;
        has_other |= row_time(in->rows.rows[i], other_clock(clock)) != NULL;
    }
    return (reader){in, options->stat, has_other && !has_it ? other_clock(clock) : clock};
}

report_metric reader_clock(const reader *from, const result_row *row)
{
    report_metric other = other_clock(from->clock);
    return !row_time(row, from->clock) && row_time(row, other) ? other : from->clock;
}

/* Both on the row's own clock: there is no ratio across clocks or methods. */
static double speed_over(const reader *from, const result_row *row, const result_row *rival)
{
    if (!rival || rival == row || rival->method != row->method)
        return NAN;
    report_metric clock = reader_clock(from, row);
    if (reader_clock(from, rival) != clock)
        return NAN;
    return time_figure(row_time(rival, clock), from->stat) /
           time_figure(row_time(row, clock), from->stat);
}

const result_row *reader_library(const reader *from, const result_row *row)
{
    const grid *in = from->grid;
    if (!in->has_libraries)
        return NULL;
    const result_row *own = grid_variant(in, row, row->device, "library"), *best = NULL;
    const json_t *device = results_device(in->record, row->device);
    for (size_t slot = 0; !own && !in->by_variant && slot < in->slots.count; slot++) {
        const char *id = in->slots.rows[slot]->device;
        const result_row *rival = grid_variant(in, row, id, "library");
        if (rival && devices_are_one_gpu(device, results_device(in->record, id)) &&
            (!best || speed_over(from, rival, best) > 1))
            best = rival;
    }
    return own ? own : best;
}

double metric_beside(const result_row *row, const char *name, double shown)
{
    const json_t *metric = json_object_get(row->metrics, name);
    const json_t *value = json_object_get(metric, "value");
    const char *unit = json_get_text(metric, "unit"), *clock = json_get_text(metric, "clock");
    if (!json_is_number(value))
        return NAN;
    double figure = json_number_value(value);
    if (strcmp(name, "roofline") != 0 && !(unit && strstr(unit, "/s")))
        return figure;
    if (clock) {
        report_metric own = strcmp(clock, "device") == 0 ? METRIC_DEVICE : METRIC_HOST;
        figure *= time_figure(row_time(row, own), STAT_MEDIAN) / shown;
    }
    return figure > 0 ? figure : NAN;
}

static reading time_reading(const reader *from, const measure *wanted, const result_row *row,
                            const time_summary *time)
{
    double count = wanted->per == PER_OPERATION ? row->work.ops
                   : wanted->per == PER_CHAIN   ? json_get_real(row->params, "chains")
                                                : 1;
    return (reading){count > 0 ? time_figure(time, from->stat) / count : NAN, time};
}

reading reader_take(const reader *from, const measure *wanted, const result_row *row)
{
    if (!row || row->status != OUTCOME_OK)
        return (reading){NAN, NULL};
    const time_summary *time = row_time(row, reader_clock(from, row));
    double shown = time_figure(time, from->stat);
    switch (wanted->what) {
    case SHOW_TIME:
        return time_reading(from, wanted, row, time);
    case SHOW_SUBMIT_TIME:
        return time_reading(from, wanted, row,
                            time_exists(&row->submit_us) ? &row->submit_us : NULL);
    case SHOW_HOST_TIME:
        return time_reading(from, wanted, row, row_time(row, METRIC_HOST));
    case SHOW_DEVICE_TIME:
        return time_reading(from, wanted, row, row_time(row, METRIC_DEVICE));
    case SHOW_COMPUTE:
        return (reading){rate_figure(row->work.flops, shown), time};
    case SHOW_BANDWIDTH:
        return (reading){rate_figure(row->work.bytes, shown), time};
    case SHOW_OVER_NAIVE:
        return (reading){speed_over(from, row, grid_variant(from->grid, row, row->device, "naive")),
                         NULL};
    case SHOW_OVER_LIBRARY:
        return (reading){speed_over(from, row, reader_library(from, row)), NULL};
    case SHOW_OVER_BASELINE:
        return (reading){speed_over(from, row, grid_baseline(from->grid, row)), NULL};
    case SHOW_METRIC:
        return (reading){metric_beside(row, wanted->title, shown), NULL};
    default:
        return (reading){NAN, NULL};
    }
}
