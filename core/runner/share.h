/* One worker's share of a case's measurement. */
#ifndef GPURUN_RUNNER_SHARE_H
#define GPURUN_RUNNER_SHARE_H

#include "runner/statistics.h"
#include "runner/target.h"
#include "runner/suite.h"

/* A case on a device. */
typedef struct lane {
    target *target;
    const plan_case *item;
    result_row row;
} lane;

struct share {
    /* Given. */
    target *on;
    const plan_case *item;
    size_t index;          /* how many workers have measured the case before */
    double seconds;        /* to sample for, on both clocks together */
    uint64_t samples;      /* to take on each clock instead; or 0 */
    const char *hint;      /* the tile to use; or NULL */
    const json_t *decided; /* the first worker's `chosen`; or NULL */
    bool host_only;
    bool untuned;        /* any kernel will do, so there is no trial */
    bool energy;         /* in place of times; it comes in `remarks` */
    bool more_on_device; /* the next share is for the same worker */

    /* Taken. */
    series host, submit, device;
    result_row remarks;   /* the worker's notes, metrics and choices */
    double setup_seconds; /* all that it took beyond `seconds` */
};

/* Prepares, warms up, samples, checks and releases the case in the target's worker, which must
 * have been started. */
bool share_take(run *session, share *part, fault *why);
/* A new request to prepare its case. */
json_t *share_request(const share *part);
/* Whether a worker that had this fault may take another case. */
bool share_spares_worker(const fault *why);
void share_clear(share *part);

#endif
