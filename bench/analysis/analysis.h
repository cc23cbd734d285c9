/* What follows from a run's rows together. */
#ifndef GPURUN_ANALYSIS_ANALYSIS_H
#define GPURUN_ANALYSIS_ANALYSIS_H

#include "analysis/batching.h"
#include "analysis/model.h"
#include "analysis/roofline.h"

/* It may be called again, as it is when a run is resumed. */
static inline void analysis_annotate(results *record)
{
    roofline_annotate(record);
    batching_annotate(record);
    models_fit(record);
}

#endif
