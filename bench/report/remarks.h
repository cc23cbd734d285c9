/* Rows' notes as few footnotes: texts that differ only in their figures share one. */
#ifndef GPURUN_REPORT_REMARKS_H
#define GPURUN_REPORT_REMARKS_H

#include "report/page.h"
#include "report/report.h"

/* The ok rows of one table, and the cells that show them. A zeroed one is empty. */
typedef struct remarks {
    struct remarked {
        cell *shown;
        const result_row *row;
        report_metric clock;
    } * items;
    size_t count;
    const char *unshown; /* codes of notes about columns that the table lacks, or NULL */
} remarks;

/* Notes about the other clock are left out. */
void remarks_add(remarks *list, cell *shown, const result_row *row, report_metric clock);
/* Makes the footnotes, and empties the list. A note that every row has is stated without a mark;
 * a row that nothing checked gets one that says so. */
void remarks_finish(remarks *list, table *into);

#endif
