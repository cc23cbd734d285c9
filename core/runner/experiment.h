/* One case, live in a worker. A suite's `prepare` fills it in; the runner owns the loop:
 *
 *     prepare, a first run, vet, and for each clock: poison, warm up, sample, check guards, verify
 */
#ifndef GPURUN_RUNNER_EXPERIMENT_H
#define GPURUN_RUNNER_EXPERIMENT_H

#include "program/executor.h"
#include "program/tune.h"
#include "results/results.h"

typedef struct experiment experiment;
struct experiment {
    /* Given. */
    device *device;
    waker *waker;
    json_t *request;
    const json_t *params, *attachment;
    const char *hint; /* the tile that an earlier run chose, or NULL */
    /* The row's `chosen` as this case's first worker left it, which later ones must follow so that
     * all time the same work; NULL in the first. */
    const json_t *decided;
    uint64_t seed;
    uint32_t mode, wait;

    /* Set by `prepare`. One run of the program is a unit of work: the runner loads it, times a unit
     * as a batch on the host's clock and units back to back on the device's, and frees it. */
    program program;
    size_t unit_steps;         /* if only so many of its first steps are the unit; else 0 */
    candidate_list candidates; /* for experiment_choose */
    void *state;               /* from experiment_state */
    /* Optional: takes over the samples, on the host's clock alone. `out` starts as all NAN. */
    bool (*measure)(experiment *exp, sample *out, fault *why);
    /* Optional: runs of the suite's own, after the first. */
    bool (*vet)(experiment *exp, fault *why);
    /* Compares what the last unit wrote with a reference. */
    bool (*verify)(experiment *exp, fault *why);
    /* Optional: frees what the suite made by other means. Called even if `prepare` failed. */
    void (*release)(experiment *exp);
    double units;         /* of work that one run stands for; starts at 1 */
    uint32_t batch_flags; /* GPURUN_BATCH_INDEPENDENT */
    bool host_only;       /* take no samples on the device's clock */
    /* For work whose time depends on what it wrote: buffers are restored before each sample,
     * outside its time, and units never run back to back. */
    bool restores_each;
    /* Takes notes, metrics, `chosen`, `check` (reference, unless changed) and, if only the worker
     * knows it, `work`. They go on the case's row. */
    result_row row;
};

/* For the runner. `request` has the case's params, attachment, seed, timeout and hint. */
experiment *experiment_create(device *dev, waker *clock, const json_t *request);
void experiment_destroy(experiment *exp);

/* Zeroed, and stored in `exp->state`. */
void *experiment_state(experiment *exp, size_t bytes);
/* Adds it to the program, and loads it now. NULL on a fault. */
program_buffer *experiment_buffer(experiment *exp, program_buffer buffer, fault *why);
/* The steps of the candidate that is pinned, else hinted at, else fastest on these operands, which
 * the trial overwrites. The row records it. `pin` may be NULL. NULL on a fault. */
const program *experiment_choose(experiment *exp, const char *pin,
                                 const program_buffer *const *operands, fault *why);
/* Runs those steps once as a batch, in the case's mode and with its wait. */
bool experiment_time(experiment *exp, program_range range, sample *out, fault *why);
/* Records this much warm data as `chosen.working_set`, and notes if a cache may hold it. */
void experiment_note_cache(experiment *exp, uint64_t bytes);

#endif
