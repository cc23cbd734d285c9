/* The record of a run, as docs/results.md describes its file. It owns all that it points to. */
#ifndef GPURUN_RESULTS_RESULTS_H
#define GPURUN_RESULTS_RESULTS_H

#include "base/fault.h"
#include "base/json.h"

#include <stdio.h>

#define RESULTS_FORMAT "gpurun-results"
#define RESULTS_FORMAT_VERSION 1
/* With fewer samples of one process, even the extremes are not a 95% interval of their median. */
#define TIME_FEWEST_SAMPLES 6

/* Microseconds for one unit of work. No samples: the time doesn't exist. */
typedef struct time_summary {
    double median, mean, min, p95;
    double ci_low, ci_high; /* 95%, of the median; see time_has_interval */
    uint64_t samples;
    double *runs; /* each --repeat's median */
    size_t run_count;
    uint64_t workers; /* fresh processes that took the samples; 0 in a file of release 1.0.0 */
} time_summary;

/* One unit of work: `ops` launches, transfers or operations, and what they do together. */
typedef struct work_count {
    double ops, flops, bytes;
} work_count;

typedef struct result_row {
    char *device; /* an id in `devices` */
    char *section, *label, *suite, *case_name;
    int method;
    json_t *params;
    outcome status;
    char *reason, *reason_code; /* NULL when ok */
    char *check;                /* reference, file, peer or none */
    json_t *notes;              /* [{"code", "text"}] */
    json_t *chosen;
    work_count work;
    time_summary host_us, submit_us, device_us;
    /* {NAME: {"value", "unit", "clock"}}; `compute` and `bandwidth` follow from `work`. */
    json_t *metrics;
    /* The row of this section to show beside this one; or both NULL. */
    char *baseline_device, *baseline_case;
    /* While more workers are to measure it, what they need of the earlier ones; else NULL. */
    json_t *unfinished;
    /* Members that a later version or a script added, to be written back; or NULL. */
    json_t *unknown;
} result_row;

typedef struct results {
    bool complete;
    char *gpurun_version, *started, *title, *unit, *config;
    uint64_t repeat; /* --repeat; 0 if the rows are of several runs */
    json_t *host;
    /* Objects with id, backend, name, kind, integrated, driver, pci and uuid, and the plugin's
     * other text under `properties`. */
    json_t *devices;
    json_t *unavailable; /* [{"backend", "reason"}] */
    result_row *rows;
    size_t row_count;
    json_t *crossovers, *models; /* arrays */
    json_t *unknown;             /* as a row's */
} results;

/* Empty, with every JSON member an empty object or array. */
results *results_create(void);
results *results_copy(const results *record);
void results_destroy(results *record);
/* Takes over what the row holds. The pointer lasts until the next row is added. */
result_row *results_add(results *record, result_row *row);
const json_t *results_device(const results *record, const char *id);

/* Frees what the row holds and zeroes it. Its JSON members may be NULL, which reads as empty. */
void row_clear(result_row *row);
result_row row_copy(const result_row *row);
/* Gives the row that status and reason, and removes its times and metrics. */
void row_set_fault(result_row *row, const fault *why);
/* A second note of one code replaces the first. */
__attribute__((format(printf, 3, 4))) void row_note(result_row *row, const char *code,
                                                    const char *format, ...);
/* `clock` is "host", "device" or NULL. A value that isn't finite, or a rate of 0, is left out. */
void row_set_metric(result_row *row, const char *name, double value, const char *unit,
                    const char *clock);

void row_remove_note(result_row *row, const char *code);
/* The text of that note, or NULL. */
const char *row_note_text(const result_row *row, const char *code);
/* Confines an existing note to "host" or "device" times. */
void row_note_is_about(result_row *row, const char *code, const char *clock);
/* Whether it has a `verdict`, and a bad one. */
bool row_distrusts_timer(const result_row *row);
/* Whether gpurun chose the case, for a search or a cost model: it is then left out of tables and
 * comparisons, since another run would choose others. One that went wrong is left out only if it is
 * a candidate, of which some are expected to. */
bool row_is_probe(const result_row *row);
/* Whether it is wrong or failed, and no probe: the run has then failed. */
bool row_is_bad(const result_row *row);
/* The reason code of a case that `skip_over` left out. Tables and the gate pass over such a row. */
#define OUT_OF_REACH "out_of_reach"
bool row_is_out_of_reach(const result_row *row);
/* To digits that a file holds exactly, so that a saved or resumed run agrees with a live one. */
void row_round_times(result_row *row);
/* Whether a file may hold this time or work; it may hold 0 too. */
bool amount_in_range(double amount);
/* Whether there are samples, and figures that can be divided by. */
bool time_exists(const time_summary *time);
/* Whether ci_low and ci_high are a 95% interval. One worker gives none, and release 1.0.0 put the
 * range of a few samples there. */
bool time_has_interval(const time_summary *time);
#define TIME_ROUGH_MARGIN 1.5 /* by which times with no interval must lie apart */
/* Whether all of the first interval lies below the second. Without intervals, they must be far
 * apart. */
bool time_surely_less(const time_summary *first, const time_summary *second);
/* A copy that owns nothing. */
static inline time_summary time_without_runs(time_summary time)
{
    time.runs = NULL;
    time.run_count = 0;
    return time;
}

/* The row and its JSON share their params, notes and other trees. */
json_t *row_to_json(const result_row *row);
/* Overwrites `row`, and leaves it zeroed on failure. */
bool row_from_json(const json_t *object, result_row *row, fault *why);
/* Which it lacks of the names that a saved row needs, or NULL. A worker's row has none yet. */
const char *row_missing_name(const result_row *row);

/* Savings for a reader of many files. Zeroed, it keeps everything. */
typedef struct results_thrift {
    /* An object, the same for all files: equal params, notes and chosen become one value, which
     * must then not be changed. */
    json_t *shared;
    bool no_metrics; /* nor a row's unknown members */
    bool no_rates;   /* leave out the metrics that follow from `work` */
} results_thrift;

/* False on a write error, with errno set. */
bool results_write(const results *record, FILE *out);
/* "-" is standard input. `why` names the file and the cause, and its code is "foreign" if the file
 * surely holds no results. */
bool results_read(const char *path, results **record, fault *why);
bool results_read_with(const char *path, results_thrift thrift, results **record, fault *why);
/* The same from memory, which messages call `name`. */
bool results_parse(const char *text, size_t bytes, const char *name, results_thrift thrift,
                   results **record, fault *why);

#endif
