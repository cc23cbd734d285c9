/* What the workers of a case's passes said beside their times, made into one row's. */
#ifndef GPURUN_RUNNER_REMARKS_H
#define GPURUN_RUNNER_REMARKS_H

#include "results/results.h"

/* The row's times pool all passes, so it gets the notes of each, and each metric's median. A pass
 * that distrusts the timer gives its own verdict and metrics. */
void remarks_merge(result_row *row, const result_row *passes, unsigned count);

#endif
