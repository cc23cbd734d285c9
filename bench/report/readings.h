/* The figure that a measure takes from a row of a grid. */
#ifndef GPURUN_REPORT_READINGS_H
#define GPURUN_REPORT_READINGS_H

#include "report/grid.h"

typedef struct reader {
    const grid *grid;
    report_stat stat;
    report_metric clock; /* the table's: host or device */
} reader;

/* The clock that was asked for, else the layout's; the other one if no row has that. */
reader reader_of(const grid *in, const report_options *options);
/* The table's clock if the row has it, else the other. */
report_metric reader_clock(const reader *from, const result_row *row);

typedef struct reading {
    double value;             /* NAN: none. Times are microseconds */
    const time_summary *time; /* that it comes from, or NULL */
} reading;

/* A stored rate or share is of one clock's median, and here follows the time `shown`. NAN: none. */
double metric_beside(const result_row *row, const char *name, double shown);
reading reader_take(const reader *from, const measure *wanted, const result_row *row);
/* The ok `library` row that this one is held against: its device's, or else the fastest that
 * another API has on the same GPU. NULL if there is none. */
const result_row *reader_library(const reader *from, const result_row *row);

#endif
