/* A row's figures, and how they are spelt. The caller frees every `char *`. */
#ifndef GPURUN_REPORT_FIGURES_H
#define GPURUN_REPORT_FIGURES_H

#include "report/report.h"

typedef struct time_unit {
    const char *name, *symbol; /* "us", "µs" */
    double microseconds;
} time_unit;

/* Of microseconds. A zeroed one is empty. */
typedef struct time_range {
    double least, most;
} time_range;

void time_range_add(time_range *range, double microseconds);
/* The unit of that name; for "auto" or NULL, the one that spells the range in fewest digits. */
const time_unit *time_unit_for(const char *name, time_range range);

/* NULL unless the row is ok and has that clock, which is METRIC_HOST or METRIC_DEVICE. */
const time_summary *row_time(const result_row *row, report_metric clock);
/* Microseconds; NAN for NULL or a time of zero, so that what is derived from it is NAN too. */
double time_figure(const time_summary *time, report_stat stat);
/* Billions a second; NAN if there is no such rate. */
double rate_figure(double amount, double microseconds);
/* A stored rate or share is of one clock's median, and here follows the time `shown`. NAN: none. */
double metric_beside(const result_row *row, const char *name, double shown);

typedef struct rate_unit {
    char symbol[16];
    double billions;
} rate_unit;

/* For rates of up to `highest` in `giga`, such as "GB/s": that, or from five digits on "TB/s". */
rate_unit rate_unit_for(const char *giga, double highest);

/* Three significant digits, or all the whole ones. These give NULL for what isn't finite. */
char *figure_text(double value);
char *amount_text(double value, const char *unit);  /* "12.3 GB/s" */
char *rate_text(double billions, const char *giga); /* "729 TFLOP/s" */
char *ratio_text(double ratio);                     /* "1.25×" */
char *change_text(double ratio);                    /* "+25.0%" */
/* "±0.4%": the longer side of the median's interval. NULL for NULL, or where it has none. */
char *spread_text(const time_summary *time);
/* Appends `part` to `*list`, after `separator` unless it is the first. Takes `part` over. */
void list_append(char **list, const char *separator, char *part);

const char *stat_name(report_stat stat);
const char *clock_name(report_metric clock);
report_metric other_clock(report_metric clock);

#endif
