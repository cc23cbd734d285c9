/* Several results files as one record, so that every format can print them, indexed by case. */
#ifndef GPURUN_COMPARE_COLLECTION_H
#define GPURUN_COMPARE_COLLECTION_H

#include "report/report.h"

typedef struct compared_file {
    char *label;
    bool named;    /* by the user */
    bool baseline; /* of the gate */
    bool complete;
    char *started; /* or NULL */
} compared_file;

/* One device of one file. */
typedef struct compared_device {
    size_t file;
    char *own_id;  /* in its file */
    json_t *about; /* in the record, where its id is "LABEL/OWN_ID" if there are several files */
    const json_t *host;
    size_t row_count;
} compared_device;

typedef struct case_row {
    size_t device;
    result_row *row;
} case_row;

/* One case, with a row for each device that has it, in their order. A user's kernel is one case
 * through every edit of its source. */
typedef struct compared_case {
    case_row *rows;
    size_t count;
} compared_case;

typedef struct collection {
    results *record;
    compared_file *files;
    compared_device *devices;
    compared_case *cases;
    size_t file_count, device_count, case_count;
    json_t *device_places; /* by id */
    size_t *case_of;       /* by row */
    size_t last_file_row;
} collection;

/* Takes over the file and the label, which must be unique. A zeroed collection is empty. The ids of
 * a file that is `alone` stay as they are. */
void collection_add(collection *all, results *file, compared_file about, bool alone);
/* Makes the cases, after the last file. */
void collection_finish(collection *all);
void collection_clear(collection *all);

/* Of a row that is no probe. */
const compared_case *collection_case(const collection *all, const result_row *row);
size_t collection_device(const collection *all, const result_row *row);
/* NULL if the device lacks the case. */
result_row *case_row_on(const compared_case *of, size_t device_index);
/* The clock that was asked for, or the suite's; the other one if more of the rows have that. */
report_metric case_clock(const compared_case *of, const report_options *options);
/* NULL if two rows of one case measured one thing in one way; else "method" or "settings". */
const char *rows_differ_in(const result_row *first, const result_row *second);
/* Of two rows of one case: whether a user's kernel was edited between them. */
bool rows_differ_in_source(const result_row *first, const result_row *second);
/* For a software device whose file has no GPU of its backend: the first in another file. Else NULL.
 */
const compared_device *device_stands_in_for(const collection *all, const compared_device *own);
/* Backend, kind and name, less any driver version in the name. The caller frees it. */
char *device_model(const compared_device *of);

/* What the gate and the search for outliers come to. */
typedef struct review {
    page page;
    report_verdicts verdicts;
    bool passed;
} review;

#endif
