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
    json_t *memo;
    run_progress progress;
    const plan_section *section; /* being measured */
    size_t cases_to_come;        /* in this section's first round, as `progress` counts them */
    size_t unfinished;           /* rows added since the last run_complete */
    char *scratch;
    bool more_on_device; /* the next case is for the device that is measuring now */
    bool stopped;
};

/* These give NULL if there is none. */
const char *session_earlier_tile(const run *session, const target *on, const plan_case *item);
const plan_section *session_section(const run *session, const char *name);

/* The case of a row; false if the plan has no such section. `indexes` is an object, at first empty,
 * that speeds up later calls. `chosen` is a search's own section, or NULL. `item` borrows from the
 * plan or the row. */
bool session_find_case(const run *session, const plan_section *chosen, json_t *indexes,
                       const result_row *row, plan_case *item);

/* Has the open workers fill their drivers' caches with the kernels that trials will need. */
void session_compile_ahead(run *session);
/* Before measuring any of its cases. */
void session_enter(run *session, const plan_section *section);
/* run_case for each selected device, and each case of these sections. */
void session_first_round(run *session, const plan_section *sections, size_t count);
/* Has the device's worker add its share to the lane's unfinished row. */
void session_take_share(run *session, lane *one);
/* Gives the finished rows that ask for it their energy, or the reason why they have none. */
void session_add_energy(run *session);

#endif
