/* What a reader should know first, in plain sentences. */
#ifndef GPURUN_REPORT_FINDINGS_H
#define GPURUN_REPORT_FINDINGS_H

#include "report/overview.h"

/* An entry's term is its subject, and those of one subject follow each other. */
void findings_add_warnings(entries *into, const overview *of);
void findings_add_advice(entries *into, const overview *of);
/* The headline figures as a table, and then those sentences. */
void findings_add_screen(page *into, const results *record, const report_options *options);

#endif
