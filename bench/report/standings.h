/* The headline figures side by side, and what their intervals allow one to say of them. */
#ifndef GPURUN_REPORT_STANDINGS_H
#define GPURUN_REPORT_STANDINGS_H

#include "report/overview.h"

/* A column for each device, under its hardware's name. Adds nothing if there are no figures. */
void standings_add_table(page *into, const overview *of);
/* For each GPU, which of its APIs are ahead in what, and where they are tied. */
void standings_add_findings(entries *into, const overview *of);

#endif
