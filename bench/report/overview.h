/* The rows that findings and plots are drawn from. */
#ifndef GPURUN_REPORT_OVERVIEW_H
#define GPURUN_REPORT_OVERVIEW_H

#include "report/report.h"
#include "report/row_index.h"

/* No sentence or plot can hold more; the tables have them all. */
#define OVERVIEW_DEVICES 12
/* The hue of the CPU, which the others are seen against. */
#define HUE_NEUTRAL (-1)

typedef struct overview_device {
    const char *id, *name;
    int hue;
    const json_t *about; /* its entry in the record */
    /* The place of the first device on the same GPU, or on the same machine's processor. */
    size_t hardware;
} overview_device;

typedef struct overview {
    const results *record;
    const report_options *options;
    overview_device devices[OVERVIEW_DEVICES];
    size_t device_count;
    bool brief;     /* findings must fit one screen */
    row_index rows; /* of those devices, by row_key: ok, no probes, and each case once */
} overview;

overview overview_of(const results *record, const report_options *options);
void overview_clear(overview *old);
bool overview_is_gpu(const overview_device *device);
/* NULL if it is not among them. */
const overview_device *overview_find_device(const overview *of, const char *id);
/* Whether it is a CPU's row that its view sets aside, since another kind of device ran the suite.
 */
bool overview_is_aside(const overview *of, const result_row *row);
/* NULL unless the row has an ok baseline that was measured by the same method. */
const result_row *overview_baseline(const overview *of, const result_row *row);
/* "12.3 µs", in the run's unit. NULL for what isn't a time; the caller frees it. */
char *overview_time_text(const overview *of, double microseconds);

#endif
