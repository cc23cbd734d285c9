/* Among many devices of one model, those that are slow or broken. */
#ifndef GPURUN_COMPARE_OUTLIERS_H
#define GPURUN_COMPARE_OUTLIERS_H

#include "compare/collection.h"

/* `threshold` is a fraction. The review passes if no row is wrong or failed; if `strict`, only if
 * no device is named and no file is incomplete. */
review outliers_review(const collection *all, double threshold, bool strict,
                       const report_options *options);

#endif
