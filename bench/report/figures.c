#include "report/figures.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

/* Of equally short ones, the first is taken. */
static const time_unit time_units[] = {
    {"us", "µs", 1},
    {"ms", "ms", 1e3},
    {"s", "s", 1e6},
    {"ns", "ns", 1e-3},
};

void time_range_add(time_range *range, double microseconds)
{
    if (!isfinite(microseconds) || microseconds <= 0)
        return;
    range->least = range->most > 0 ? fmin(range->least, microseconds) : microseconds;
    range->most = fmax(range->most, microseconds);
}

static int decimals_of(double value)
{
    /* From 9.995 on, three digits round up to 10.0. */
    return value == 0 ? 0 : (int)fmax(0, 2 - floor(log10(fabs(value) * (1 / 0.9995))));
}

static int digits_of(double value)
{
    return (int)fmax(1, floor(log10(value)) + 1) + decimals_of(value) + (decimals_of(value) > 0);
}

const time_unit *time_unit_for(const char *name, time_range range)
{
    const time_unit *best = &time_units[0];
    double fewest = INFINITY;
    for (const time_unit *unit = time_units; unit < time_units + COUNT_OF(time_units); unit++) {
        if (text_equal(name, unit->name))
            return unit;
        if (range.most == 0 || (unit->microseconds < 1 && range.most >= 1))
            continue;
        double digits = fmax(digits_of(range.least / unit->microseconds),
                             digits_of(range.most / unit->microseconds));
        /* Five characters are short enough: 0.125 µs reads better than 125 ns beside 9500. */
        if (fmax(digits, 5) < fewest) {
            fewest = fmax(digits, 5);
            best = unit;
        }
    }
    return best;
}

const time_summary *row_time(const result_row *row, report_metric clock)
{
    if (!row || row->status != OUTCOME_OK)
        return NULL;
    const time_summary *time = clock == METRIC_DEVICE ? &row->device_us : &row->host_us;
    return time_exists(time) ? time : NULL;
}

double time_figure(const time_summary *time, report_stat stat)
{
    if (!time)
        return NAN;
    double value = stat == STAT_MEAN ? time->mean : stat == STAT_MIN ? time->min : time->median;
    return value > 0 ? value : NAN;
}

double rate_figure(double amount, double microseconds)
{
    double rate = amount / microseconds * 1e-3;
    return isfinite(rate) && rate > 0 ? rate : NAN;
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

char *figure_text(double value)
{
    if (!isfinite(value))
        return NULL;
    if (fabs(value) >= 1e12 || decimals_of(value) > 9)
        return text_format("%.2e", value);
    return text_format("%.*f", decimals_of(value), value);
}

char *amount_text(double value, const char *unit)
{
    char *text = figure_text(value);
    if (text)
        text_append(&text, " %s", unit);
    return text;
}

rate_unit rate_unit_for(const char *giga, double highest)
{
    rate_unit unit = {.billions = highest >= 9999.5 ? 1000 : 1};
    snprintf(unit.symbol, sizeof unit.symbol, "%c%s", unit.billions > 1 ? 'T' : 'G', giga + 1);
    return unit;
}

char *rate_text(double billions, const char *giga)
{
    rate_unit unit = rate_unit_for(giga, billions);
    return amount_text(billions / unit.billions, unit.symbol);
}

char *ratio_text(double ratio)
{
    if (!isfinite(ratio) || ratio <= 0)
        return NULL;
    bool plain = ratio >= 0.0995 && ratio < 9.995;
    char *text = plain ? text_format("%.2f", ratio) : figure_text(ratio);
    text_append(&text, "×");
    return text;
}

char *change_text(double ratio)
{
    double percent = fabs(ratio - 1) < 0.0005 ? 0 : 100 * (ratio - 1); /* never -0.0 */
    return isfinite(percent) ? text_format("%+.1f%%", percent) : NULL;
}

char *spread_text(const time_summary *time)
{
    if (!time || !time_has_interval(time))
        return NULL;
    double side = fmax(time->ci_high - time->median, time->median - time->ci_low);
    double percent = fmax(0, 100 * side / time->median);
    return percent < 99.5 ? text_format("±%.*f%%", percent < 9.95, percent) : text_copy("±99+%");
}

void list_append(char **list, const char *separator, char *part)
{
    if (part)
        text_append(list, "%s%s", *list ? separator : "", part);
    free(part);
}

const char *stat_name(report_stat stat)
{
    return stat == STAT_MEAN ? "mean" : stat == STAT_MIN ? "min" : "median";
}

const char *clock_name(report_metric clock)
{
    return clock == METRIC_DEVICE ? "device" : "host";
}

report_metric other_clock(report_metric clock)
{
    return clock == METRIC_DEVICE ? METRIC_HOST : METRIC_DEVICE;
}
