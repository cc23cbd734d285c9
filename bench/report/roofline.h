/* How close rows come to the rates that others measured on the same device. Their suites' views
 * say which are which. */
#ifndef GPURUN_REPORT_ROOFLINE_H
#define GPURUN_REPORT_ROOFLINE_H

#include "results/results.h"

/* Gives each rated row whose type's peak was measured the metric `roofline`: the least time that
 * the device's arithmetic rate and memory bandwidth allow, as a percentage of the row's.
 * `chosen.roof` says which of the two binds, and a note `roofline` says when the roof may not
 * apply. Data that a measured cache holds is rated against that, which `chosen.roof_level` names.
 * It may be called again. */
void roofline_annotate(results *record);

typedef struct roofs {
    double flops, bytes;                   /* for each microsecond */
    const char *flops_suite, *bytes_suite; /* that measured them */
    const char *levels_suite;              /* that measured the device's levels, or NULL */
    bool maybe_cached;                     /* no row's data was too large for a cache */
} roofs;

/* False unless both were measured. `peak` is the type of the arithmetic. */
bool roofs_find(const results *record, const char *device, const char *peak, roofs *found);
/* The place, among the device's `levels`, of the nearest that keeps so much data from one launch to
 * the next. Past their end if none does. */
size_t level_holding(const json_t *device, double bytes);
/* "L2", "far L2" or "memory". The caller frees it. */
char *level_name(const json_t *device, size_t place);
/* The type whose peak the row is held against; NULL if there is none. */
const char *row_peak_type(const result_row *row);

#endif
