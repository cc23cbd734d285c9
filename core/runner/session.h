/* The inside of a run; private to this folder. */
#ifndef GPURUN_RUNNER_SESSION_H
#define GPURUN_RUNNER_SESSION_H

#include "runner/run.h"

struct run {
    const run_options *options;
    size_t target_count;
    json_t *rows;     /* the index of each row, by section, device and case */
    json_t *tiles;    /* the earlier run's, by backend and case */
    json_t *evidence; /* for forecasts */
    run_progress progress;
    size_t section_end; /* `progress.done` when this section is over */
    char *scratch;
    bool more_on_device; /* the next case is for the device that is measuring now */
    bool stopped;
};

/* NULL if there is none. */
const char *session_earlier_tile(const run *session, const target *on, const plan_case *item);

#endif
