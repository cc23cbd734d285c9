/* The functions behind report.c's table, a file each. */
#ifndef GPURUN_REPORT_FORMATS_H
#define GPURUN_REPORT_FORMATS_H

#include "report/report.h"

void terminal_render(const page *shown, const results *record, const report_options *options,
                     FILE *out);
void markdown_render(const page *shown, const results *record, const report_options *options,
                     FILE *out);
void html_render(const page *shown, const results *record, const report_options *options,
                 FILE *out);
void csv_write(const results *record, const report_options *options, FILE *out);
void gbench_write(const results *record, const report_options *options, FILE *out);

/* A line for each object of the array, with the members that `names`, a list of words, has. */
void csv_write_objects(const json_t *objects, const char *names, FILE *out);

#endif
