/* The supervisor, as a suite's `conduct` sees it. It never loads a driver. */
#ifndef GPURUN_RUNNER_RUN_H
#define GPURUN_RUNNER_RUN_H

#include "suites/suite.h"

/* A device, and the worker that is started for it when needed. */
typedef struct target {
    char *id; /* "vulkan:0" */
    char *backend;
    char *plugin_path;
    uint32_t index;
    json_t *properties; /* the plugin's text */
    json_t *options;    /* from [backend NAME], or NULL */
    struct worker *worker;
    char *retired; /* why it takes no more cases, or NULL */
} target;

/* The devices that the user selected, then NULL. */
target *run_target_at(run *session, size_t index);
/* That backend's best device, selected or not; NULL with `why` if it has none. */
target *run_baseline(run *session, const char *backend, fault *why);
results *run_results(run *session);
/* True once a signal or a lost output has ended the run: return soon, and add no more rows. */
bool run_stopped(const run *session);
/* A private folder that is removed when the run ends; NULL with `why` if none can be made. */
const char *run_scratch(run *session, fault *why);

/* A case on a device. */
typedef struct lane {
    target *target;
    const plan_case *item;
    result_row row;   /* set by run_measure */
    json_t *findings; /* likewise: the experiment's, or NULL */
} lane;

/* Measures the lanes in turns, so that drift hits all alike, and checks each. Every lane gets a
 * row, whatever went wrong. Nothing is added to the results. */
void run_measure(run *session, lane *lanes, size_t count);
void lane_clear(lane *one);

/* The row of that case and device if this run, or the one that it resumes, has it; else NULL.
 * The pointer lasts until the next row is added. */
const result_row *run_find(const run *session, const target *on, const plan_case *item);
/* An ok row with all that names it, its work, and no times. */
result_row run_blank_row(const target *on, const plan_case *item);
/* Takes over the row: it is saved and counted. A second row of one case and device is dropped. */
void run_add(run *session, result_row *row);
/* Measures and adds the case, and its baseline, unless they are there already. */
void run_case(run *session, target *on, const plan_case *item);
/* run_case for each selected device and each case. */
void run_section(run *session, const plan_section *section);

/* Ends every worker, so that no driver is loaded; they start again when needed. */
void run_stop_workers(run *session);
/* --repeat. */
unsigned run_repeats(const run *session);

#endif
