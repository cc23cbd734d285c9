/* Summaries of samples. */
#ifndef GPURUN_RUNNER_STATISTICS_H
#define GPURUN_RUNNER_STATISTICS_H

#include "results/results.h"

/* Microseconds. A zeroed series is empty; free `values` when done. */
typedef struct series {
    double *values;
    size_t count;
} series;

void series_add(series *samples, double value);
/* Adds the numbers of a JSON array. */
void series_add_json(series *samples, const json_t *numbers);
/* These sort the values. */
double series_median(series *samples);
/* Whether these samples of one process have settled their median to within `noise`. */
bool series_converged(series *samples, double noise);

/* Adds one more worker's samples, which may be none, to a time. `history` is an object, empty at
 * first, that keeps what the next worker's need. Each `workers_a_run` workers make one of `runs`.
 */
void time_add_worker(time_summary *time, json_t *history, series *samples, size_t workers_a_run);

#endif
