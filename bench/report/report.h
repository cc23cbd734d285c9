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
    unsigned width; /* of the terminal; 0: no limit */
} report_options;

/* Adds rooflines, and what else follows from a finished run's rows together. It may be called
 * again. */
void report_annotate(results *record);

typedef struct report_format {
    const char *name;       /* for --format */
    const char *extensions; /* for --output, separated by spaces: "md markdown" */
    /* The caller checks the stream for errors. */
    void (*write)(const results *record, const report_options *options, FILE *out);
    /* For formats that people read, else NULL: draws any page, such as a comparison. `record` has
     * the rows behind it, of all files; it is NULL for the gate and for outliers. */
    void (*render)(const page *shown, const results *record, const report_options *options,
                   FILE *out);
} report_format;

/* All formats, then NULL. */
const report_format *report_format_at(size_t index);
/* NULL if there is none. */
const report_format *report_format_named(const char *name);
const report_format *report_format_of_path(const char *path);

#endif
