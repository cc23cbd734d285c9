/* Summaries of samples. */
#ifndef GPURUN_RUNNER_STATISTICS_H
#define GPURUN_RUNNER_STATISTICS_H

#include "results/results.h"

/* With fewer samples, even the extremes are not a 95% interval of the median. */
#define SERIES_FEWEST 6

/* Microseconds. A zeroed series is empty; free `values` when done. */
typedef struct series {
    double *values;
    size_t count;
} series;

void series_add(series *samples, double value);
/* These sort the values. */
double series_median(series *samples);
/* Whether the median's 95% interval reaches no further than `noise` of it on either side. */
bool series_converged(series *samples, double noise);
/* One series for each --repeat. With several, the median is that of their medians, and the
 * interval also covers the spread between them. */
time_summary series_summarize(series *runs, size_t run_count);

#endif
