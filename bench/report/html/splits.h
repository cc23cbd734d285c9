/* The views' splits: a card for each case, with a bar of each device's time in its parts. */
#ifndef GPURUN_REPORT_HTML_SPLITS_H
#define GPURUN_REPORT_HTML_SPLITS_H

#include "report/overview.h"

void splits_put_links(const overview *of, FILE *out);
void splits_put(const overview *of, FILE *out);

#endif
