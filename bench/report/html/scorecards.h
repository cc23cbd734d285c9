/* The headline figures: a card for each, with a bar for each device. */
#ifndef GPURUN_REPORT_HTML_SCORECARDS_H
#define GPURUN_REPORT_HTML_SCORECARDS_H

#include "report/overview.h"

void scorecards_put(const overview *of, FILE *out);

#endif
