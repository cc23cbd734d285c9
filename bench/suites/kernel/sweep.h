/* In the supervisor: the rows of one device that differ only in how the work is done. */
#ifndef GPURUN_SUITES_KERNEL_SWEEP_H
#define GPURUN_SUITES_KERNEL_SWEEP_H

#include "runner/run.h"
#include "suites/kernel/launch.h"

typedef struct sweep_row {
    const plan_case *item;
    const result_row *row; /* ok */
    char *difference;      /* of its output from the others', if it has no majority; else NULL */
    bool leads;            /* it agrees with the others, and none is shown to be faster */
} sweep_row;

typedef struct sweep {
    target *on;
    sweep_row *rows;
    size_t count;
    json_t *swept;  /* has a member for each key that varies */
    bool searched;  /* its rows are a search's finalists, and so its second round already */
    bool on_device; /* the clock that it is judged by */
    bool compared;  /* every output, with all the others or with a file */
} sweep;

/* Whether the key says how the work is done, and not what it is. */
bool sweep_is_tunable(const char *key);
/* Equal for the params of one sweep. The caller frees it. */
char *sweep_name(const json_t *params);
/* Equal for cases that must give the same `output`; a new array. Any of their launches serves. */
json_t *sweep_question(const plan_case *item, const kernel_launch *launch, const argument *output);

/* Sets each `difference`, running candidates again where their rows don't tell. False if some
 * could not be compared with each other. */
bool sweep_compare_outputs(run *session, const sweep *group);
/* Sets each `leads`. All sweeps share the fresh workers that this takes. */
void sweeps_find_leaders(run *session, const sweep *sweeps, size_t count);
/* The leader whose row has the least time, or NULL. */
const sweep_row *sweep_best(const sweep *group);

/* The candidate's case, to be measured again without the trials that it has passed, on restored
 * buffers or back to back. The caller releases its attachment. */
plan_case sweep_row_again(const sweep_row *one, bool restored);
/* "group = 256, define.UNROLL = 4": what sets it apart. The caller frees it. */
char *sweep_describe(const sweep *group, const sweep_row *one);

#endif
