/* The supervisor, as a suite's `run_section` sees it. It never loads a driver. */
#ifndef GPURUN_RUNNER_RUN_H
#define GPURUN_RUNNER_RUN_H

#include "runner/share.h"
#include "runner/suite.h"

/* The devices that the user selected, then NULL. */
target *run_target_at(run *session, size_t index);
/* That backend's best device, selected or not; NULL with `why` if it has none. */
target *run_baseline(run *session, const char *backend, fault *why);
/* The selected device or baseline of that id; NULL if it is not to be had. */
target *run_target_named(run *session, const char *id);
results *run_results(run *session);
/* True once a signal or a lost output has ended the run: return soon, and add no more rows. */
bool run_stopped(const run *session);
/* Lets the program show progress and notice a signal; false once the run is stopped. */
bool run_tick(run *session);
/* Progress in a searched section, whose rows don't count: so many more cases are done. `detail`
 * says how the search stands, and may be NULL. */
void run_advance(run *session, double cases, const char *detail);
/* A private folder that is removed when the run ends; NULL with `why` if none can be made. */
const char *run_scratch(run *session, fault *why);

/* An object in which a suite may keep what it needs later in the run, under its own name. */
json_t *run_memo(run *session);

/* Has each lane's current worker take the first share of its measurement, and check it. Every lane
 * gets a row, whatever went wrong; an ok one is unfinished unless it takes a single sample. Nothing
 * is added to the results. */
void run_measure(run *session, lane *lanes, size_t count);
/* The same, but to the end: the lanes take turns in round after round of fresh workers. */
void run_measure_fully(run *session, lane *lanes, size_t count);
/* Finishes the rows that have been added, likewise. The run ends with this, so only a suite that
 * judges its rows need call it. Later workers get the plan's own case. */
void run_complete(run *session);
/* The same for a searched section, whose rows wait for this: `chosen` is a copy of it that has
 * their cases. */
void run_complete_search(run *session, const plan_section *chosen);
void lane_clear(lane *one);

/* The row of that case and device if this run, or the one that it resumes, has it; else NULL.
 * The pointer lasts until the next row is added or amended. */
const result_row *run_find(const run *session, const target *on, const plan_case *item);
/* An ok row with all that names it, its work, and no times. */
result_row run_blank_row(const target *on, const plan_case *item);
/* Takes over the row: it is saved and counted. A second row of one case and device is dropped. */
void run_add(run *session, result_row *row);
/* Saves a copy of the row in place of the one that was added for its case and device. */
void run_amend(run *session, const result_row *row);
/* Measures and adds the case, and its baseline, unless they are there already. */
void run_case(run *session, target *on, const plan_case *item);

/* Ends every worker, so that no driver is loaded; they start again when needed. */
void run_stop_workers(run *session);
/* --repeat. */
unsigned run_repeats(const run *session);

/* ---- For the command line ---- */

typedef struct run_progress {
    const char *section, *device; /* being measured; NULL before the first */
    /* Cases, counted once for each selected device; an unfinished one counts in part. */
    double done, total;
    char detail[80]; /* of a search; or empty */
} run_progress;

typedef struct run_options {
    const plan *plan;
    suite_finder *find_suite;
    struct backend_set *backends;
    target *const *targets; /* open, and ending with NULL */
    unsigned repeats;
    results *record;        /* rows that it already has are not measured again */
    const results *earlier; /* whose tiles to use again; or NULL */
    void *context;
    /* Called for each version of a row. */
    void (*row_added)(void *context, const result_row *row);
    /* Called between cases, and each second during a long step. False stops the run. */
    bool (*tick)(void *context, const run_progress *progress);
} run_options;

/* False if it was stopped before the end. */
bool run_plan(const run_options *options);

#endif
