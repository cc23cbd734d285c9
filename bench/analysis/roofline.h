/* How close gemm and matvec rows come to what stream and peak measured on the same device. */
#ifndef GPURUN_ANALYSIS_ROOFLINE_H
#define GPURUN_ANALYSIS_ROOFLINE_H

#include "results/results.h"

/* Gives each fp32 row the metric `roofline`: the least time that the device's arithmetic rate and
 * memory bandwidth allow, as a percentage of the row's. `chosen.roof` says which of the two binds,
 * and a note `roofline` says when the roof may not apply. It may be called again. */
void roofline_annotate(results *record);

/* For each microsecond; 0 if it was not measured. */
typedef struct roofs {
    double flops, bytes, cached_bytes;
} roofs;

roofs roofs_of(const results *record, const char *device);

#endif
