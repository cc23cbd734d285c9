/* A line for each case and a column for each device and API. */
#ifndef GPURUN_COMPARE_SIDE_BY_SIDE_H
#define GPURUN_COMPARE_SIDE_BY_SIDE_H

#include "compare/columns.h"

/* The caller clears it. */
page comparison_page(const collection *all, const device_columns *columns,
                     const report_options *options);
/* Gives rows the metric `relative_speed` over the reference column, for JSON and CSV. */
void comparison_annotate(const collection *all, const device_columns *columns,
                         const report_options *options);

#endif
