/* Rows' notes as few footnotes: texts that differ only in their figures share one. */
#ifndef GPURUN_REPORT_REMARKS_H
#define GPURUN_REPORT_REMARKS_H

#include "report/page.h"
#include "results/results.h"

/* The ok rows of one table, and the cells that show them. A zeroed one is empty. */
typedef struct remarks {
    struct remarked {
        cell *shown;
        const result_row *row;
    } * items;
    size_t count;
} remarks;

void remarks_add(remarks *list, cell *shown, const result_row *row);
/* Makes the footnotes, and empties the list. A note that every row has is stated without a mark;
 * a row that nothing checked gets one that says so. */
void remarks_finish(remarks *list, table *into);

#endif
