/* Whether a GPU reaches the rates that its own properties imply, and if not, the likely cause. */
#ifndef GPURUN_REPORT_HEALTH_H
#define GPURUN_REPORT_HEALTH_H

#include "report/overview.h"

void health_add_findings(entries *into, const overview *of);

#endif
