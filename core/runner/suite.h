/* A suite knows a workload and no API. docs/development.md shows how to add one. */
#ifndef GPURUN_RUNNER_SUITE_H
#define GPURUN_RUNNER_SUITE_H

#include "config/draft.h"
#include "config/keys.h"
#include "config/plan.h"
#include "results/results.h"

typedef struct experiment experiment;
typedef struct device_traits device_traits;
typedef struct run run;
typedef struct share share;

struct suite {
    const char *name;
    const char *summary; /* one line */
    const char *details; /* for `gpurun suites NAME`: the work, the check, each column */
    int method;          /* rises when the way of measuring changes */
    const key_spec *keys;
    const struct suite_view *view; /* for the reports, and opaque here; NULL is their default */
    const char *baseline;          /* the default of the `baseline` key; NULL is none */
    bool rates_on_host; /* where only some rows have a device time, or the wait is the point */

    /* In the supervisor. All but `work` are optional. */
    draft_verdict (*refine)(case_draft *draft);
    work_count (*work)(const json_t *params);
    /* Changes params to the strongest rival that the baseline's device has. */
    void (*as_baseline)(json_t *params);
    /* A skip that the device's limits alone decide, so that no smaller size is tried first. */
    bool (*fits)(const device_traits *traits, const json_t *params, fault *why);
    /* Changes params to a smaller size, whose time predicts this one's; false if there is none. */
    bool (*shrink)(json_t *params);
    /* Takes over the first round of a section, for a suite that searches or judges its rows
     * together. */
    void (*run_section)(run *session, const plan_section *section);
    /* Replaces the device's worker, for a suite that needs processes of its own. */
    bool (*take_share)(run *session, share *part, fault *why);

    /* In the worker: allocates, compiles, and sets the experiment's hooks. */
    bool (*prepare)(experiment *exp, fault *why);
    /* Optional: only lists the experiment's candidates, so that they can be compiled ahead. */
    void (*list_candidates)(experiment *exp);
    /* Optional: frees what it keeps between cases, as the worker ends. The next section of another
     * suite gets fresh workers, so neither that memory nor a fault in freeing it is its concern. */
    void (*forget)(void);
};

/* The caller frees it. */
static inline char *plan_case_name(const plan_case *item)
{
    return case_name(item->suite->name, item->params, item->attachment);
}

/* NULL if there is none of that name. */
typedef const suite *suite_finder(const char *name);

#endif
