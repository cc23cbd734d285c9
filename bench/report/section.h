/* A run as a page: its devices, then a table for each section. */
#ifndef GPURUN_REPORT_SECTION_H
#define GPURUN_REPORT_SECTION_H

#include "report/grid.h"
#include "report/page.h"

/* The caller clears it. */
page run_page(const results *record, const report_options *options);
/* Only the machine and the findings. */
page summary_page(const results *record, const report_options *options);
void section_table(page *into, const grid *in);
/* The tables that suites make of a whole record. */
void page_add_suite_tables(page *into, const results *record);
/* Says what the figures and their spread are. */
void page_explain_figures(page *into, report_stat stat);

#endif
