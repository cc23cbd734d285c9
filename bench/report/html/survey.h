/* The rows that findings and plots are drawn from. */
#ifndef GPURUN_REPORT_HTML_SURVEY_H
#define GPURUN_REPORT_HTML_SURVEY_H

#include "report/grid.h"

/* No sentence or plot can hold more; the tables have them all. */
#define SURVEY_DEVICES 12
/* The hue of the CPU, which the others are seen against. */
#define HUE_NEUTRAL (-1)
/* report.css has this many others. */
#define HUE_COUNT 6

typedef struct surveyed_device {
    const char *id, *name;
    int hue;
} surveyed_device;

typedef struct survey {
    const results *record;
    const report_options *options;
    surveyed_device devices[SURVEY_DEVICES];
    size_t device_count;
    row_index rows; /* of those devices, by row_key: ok, no probes, and each case once */
} survey;

survey survey_of(const results *record, const report_options *options);
void survey_clear(survey *old);
/* NULL if it is not among them. */
const surveyed_device *survey_device(const survey *of, const char *id);
/* A CPU's launch is a function call and its transfer a memcpy, which would dwarf or flatten the
 * other devices' figures. True for such a row, if another kind of device ran its suite. */
bool survey_is_aside(const survey *of, const result_row *row);
/* NULL unless the row has an ok baseline that was measured by the same method. */
const result_row *survey_baseline(const survey *of, const result_row *row);
/* "12.3 µs", in the run's unit. NULL for what isn't a time; the caller frees it. */
char *survey_time_text(const survey *of, double microseconds);
/* "12.3 GB/s", or NULL likewise. */
char *amount_text(double value, const char *unit);
/* A param as a table spells it, with its key unless the value speaks for itself. */
char *setting_text(const result_row *row, const char *key);

#endif
