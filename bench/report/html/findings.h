/* What a reader should know first, in plain sentences. */
#ifndef GPURUN_REPORT_HTML_FINDINGS_H
#define GPURUN_REPORT_HTML_FINDINGS_H

#include "report/html/survey.h"

/* An entry's term is its subject, and those of one subject follow each other. */
void findings_add_warnings(entries *into, const survey *of);
void findings_add_advice(entries *into, const survey *of);

#endif
