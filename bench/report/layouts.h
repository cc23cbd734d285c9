/* Which figures each suite's table shows. A suite that is not listed gets the generic layout. */
#ifndef GPURUN_REPORT_LAYOUTS_H
#define GPURUN_REPORT_LAYOUTS_H

#include "report/report.h"

typedef enum quantity {
    SHOW_END,
    SHOW_TIME, /* on the table's clock */
    SHOW_SUBMIT_TIME,
    SHOW_HOST_TIME,
    SHOW_DEVICE_TIME,
    SHOW_COMPUTE,
    SHOW_BANDWIDTH,
    SHOW_OVER_NAIVE,
    SHOW_OVER_LIBRARY,
    /* Tables add these by themselves, where rows have them. */
    SHOW_OVER_BASELINE,
    SHOW_METRIC, /* the one named by the title */
    SHOW_VERDICT,
    SHOW_CHOSEN, /* the text of `chosen` that the title names */
} quantity;

typedef enum divisor { PER_UNIT, PER_OPERATION, PER_CHAIN } divisor;

typedef struct measure {
    quantity what;
    const char *title; /* a time's unit is added */
    divisor per;
} measure;

typedef struct layout {
    const char *suite;
    /* A column with no figure is left out. The first also carries a row's status and notes. */
    measure measures[6];
    /* Params, or their parts before a dot, that are too wordy to state unless they vary. */
    const char *unstated;
    const char *remark; /* under the table, or NULL */
    report_metric clock;
    bool size_is_bytes;
    bool has_own_winners;
    bool names_waits;           /* the API call behind each `wait` */
    bool variants_side_by_side; /* when there is one device */
} layout;

const layout *layout_of(const char *suite);
/* The clock that was asked for, else the suite's; the other one if the row has only that. */
report_metric row_clock(const result_row *row, const report_options *options);

#endif
