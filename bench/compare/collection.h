/* Several results files as one record, so that every format can print them, indexed by case. */
#ifndef GPURUN_COMPARE_COLLECTION_H
#define GPURUN_COMPARE_COLLECTION_H

#include "report/report.h"

typedef struct source {
    char *label;
    bool named;    /* by the user */
    bool baseline; /* of the gate */
    bool complete;
    char *started; /* or NULL */
} source;

/* One device of one file. */
typedef struct entrant {
    size_t source;
    char *own_id;   /* in its file */
    json_t *device; /* in the record, where its id is "LABEL/OWN_ID" if there are several files */
    const json_t *host;
    size_t row_count;
} entrant;

typedef struct showing {
    size_t entrant;
    result_row *row;
} showing;

/* One case, with a row for each entrant that has it, in their order. A user's kernel is one case
 * through every edit of its source. */
typedef struct contest {
    showing *showings;
    size_t count;
} contest;

typedef struct collection {
    results *record;
    source *sources;
    entrant *entrants;
    contest *contests;
    size_t source_count, entrant_count, contest_count;
    json_t *entrant_places; /* by id */
    size_t *contest_of;     /* by row */
    size_t last_file_row;
} collection;

/* Takes over the file and the label, which must be unique. A zeroed collection is empty. The ids of
 * a file that is `alone` stay as they are. */
void collection_add(collection *all, results *file, source about, bool alone);
/* Makes the contests, after the last file. */
void collection_finish(collection *all);
void collection_clear(collection *all);

/* Of a row that is no probe. */
const contest *collection_contest(const collection *all, const result_row *row);
size_t collection_entrant(const collection *all, const result_row *row);
/* NULL if the entrant lacks the case. */
result_row *contest_row(const contest *of, size_t entrant_index);
/* The clock that was asked for, or the suite's; the other one if more of the rows have that. */
report_metric contest_clock(const contest *of, const report_options *options);
/* NULL if two rows of one contest measured one thing in one way; else "method" or "settings". */
const char *rows_differ_in(const result_row *first, const result_row *second);
/* Of two rows of one contest: whether a user's kernel was edited between them. */
bool rows_differ_in_source(const result_row *first, const result_row *second);
/* For a software device whose file has no GPU of its backend: the first in another file. Else NULL.
 */
const entrant *entrant_stands_in_for(const collection *all, const entrant *own);
/* Backend, kind and name, less any driver version in the name. The caller frees it. */
char *entrant_model(const entrant *of);

/* What the gate and the search for outliers come to. */
typedef struct review {
    page page;
    report_verdicts verdicts;
    bool passed;
} review;

#endif
