/* A run as a page: its devices, then a table for each section. */
#ifndef GPURUN_REPORT_SECTION_H
#define GPURUN_REPORT_SECTION_H

#include "report/grid.h"
#include "report/page.h"

/* The caller clears it. */
page run_page(const results *record, const report_options *options);
void section_table(page *into, const grid *in, const report_options *options);
/* Says what the figures and their spread are. */
void page_explain_figures(page *into, report_stat stat);

#endif
