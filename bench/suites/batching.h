/* From which batch size a dispatch is about as cheap as it gets. */
#ifndef GPURUN_SUITES_BATCHING_H
#define GPURUN_SUITES_BATCHING_H

#include "results/results.h"

#define BATCHING_NOTE "floor"

/* In each sweep of `dispatch` over `batch`, notes the first row from which all are within 10% of
 * the lowest cost a dispatch. If that is only the last, the floor was not seen, and none is noted.
 */
void batching_annotate(results *record);

#endif
