/* Results as text. A report knows only results, so a saved file prints as a live run does. */
#ifndef GPURUN_REPORT_REPORT_H
#define GPURUN_REPORT_REPORT_H

#include "report/page.h"
#include "results/results.h"

typedef enum report_stat { STAT_MEDIAN, STAT_MEAN, STAT_MIN } report_stat;
/* AUTO is each suite's natural clock. */
typedef enum report_metric { METRIC_AUTO, METRIC_HOST, METRIC_DEVICE } report_metric;

typedef struct report_options {
    report_stat stat;
    report_metric metric;
    bool colour;
    unsigned width; /* of the terminal; 0 if there is none */
} report_options;

/* Adds rooflines, and what else follows from a finished run's rows together. It may be called
 * again. */
void report_annotate(results *record);

/* What the gate or the search for outliers found, as data. */
typedef struct report_verdicts {
    json_t *document;
    const json_t *objects; /* an array in the document */
    const char *names;     /* of those objects' members, separated by spaces */
} report_verdicts;

/* A format is a file that defines `format_NAME`, and a line in report.c. It has `render` if people
 * read it, and else `write`. The caller of either checks the stream for errors. */
typedef struct report_format {
    const char *name;       /* for --format */
    const char *extensions; /* for --output, separated by spaces: "md markdown" */
    /* Draws any page, such as a comparison. `record` has the rows behind it, of all files; it is
     * NULL for the gate and for outliers. */
    void (*render)(const page *shown, const results *record, const report_options *options,
                   FILE *out);
    void (*write)(const results *record, const report_options *options, FILE *out);
    /* Beside `write`; without it, the gate and outliers refuse the format. */
    void (*write_verdicts)(const report_verdicts *found, FILE *out);
    bool holds_metrics; /* those of several files too */
    bool is_anonymous;  /* it must be given a record with no host name or path */
} report_format;

/* A run, in any format. */
void report_write(const report_format *format, const results *record, const report_options *options,
                  FILE *out);

/* All formats, then NULL. */
const report_format *report_format_at(size_t index);
/* NULL if there is none. */
const report_format *report_format_named(const char *name);
const report_format *report_format_of_path(const char *path);
/* "table, json or csv": of all formats, or of those with `write_verdicts`. The caller frees it. */
char *report_format_names(void);
char *report_verdict_format_names(void);

#endif
