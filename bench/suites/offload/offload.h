/* The parts of the offload suite. */
#ifndef GPURUN_SUITES_OFFLOAD_H
#define GPURUN_SUITES_OFFLOAD_H

#include "suites/offload/call.h"
#include "report/crossing.h"
#include "runner/run.h"
#include "suites/operands.h"

extern const struct suite_view offload_view;

/* ---- In the worker ---- */

bool offload_prepare(experiment *exp, fault *why);

typedef struct weight_pool {
    program_buffer all;
    uint64_t cursor; /* the offset that was used longest ago */
} weight_pool;

/* Random weights, far more than a cache holds, that all cases in this worker step through: a search
 * would otherwise spend most of its time filling them. */
bool pool_get(experiment *exp, uint32_t memory, uint64_t bytes, weight_pool **pool, fault *why);
/* Points `weights` at those that were used longest ago. */
void pool_take(weight_pool *pool, program_buffer *weights);
/* The same, with the copies for a trial. Later ones begin past what it will have warmed. */
void pool_lend(weight_pool *pool, program_buffer *weights);
void pools_forget(void);

/* ---- In the supervisor ---- */

void offload_run_section(run *session, const plan_section *section);

/* One way of calling a device, to be held against the CPU. */
typedef struct challenger {
    target *on;
    const plan_case *item;
    /* Set by contest_run; the summaries have no runs. */
    bool timed;   /* on the device */
    bool decided; /* and on the CPU */
    time_summary cpu, device;
    char reason[256]; /* if not decided */
} challenger;

/* The cases of one contest may differ only in how they call the device. */
bool contest_admits(const plan_case *first, const plan_case *other);
/* Measures them at that size beside our CPU kernel and the CPU's library, and adds the rows.
 * `probe` is what chose the size, or NULL if the user did. Rows that exist are used again. */
void contest_run(run *session, challenger *field, size_t count, const char *size,
                 const char *probe);
/* Gives the section's rows their winners, once run_complete has given them intervals. */
void contest_settle(run *session, const plan_section *section);
/* Measures a case of another suite, with `like`'s settings, as a probe. Takes `params` over. The
 * median in microseconds, or NAN. */
double contest_probe(run *session, target *on, const plan_case *like, const char *suite_name,
                     json_t *params);
/* Whether a search or a calibration can afford a call that is this long. */
bool contest_affords(const plan_case *item, double microseconds);

/* The searches of a section. A zeroed list is empty. */
typedef struct size_searches {
    struct size_search *items;
    size_t count;
} size_searches;

/* Starts a search for each case's crossings, by the figures of each row's first worker. */
void offload_search(run *session, target *on, const plan_case *const *cases, size_t count,
                    size_searches *searches);
/* Finishes the rows, narrows the bands by their intervals, adds the crossings to the results and
 * empties the list. */
void offload_conclude(run *session, size_searches *searches);
/* Measures what the device's cost model is fitted on and tested on, once a run. */
void offload_calibrate(run *session, target *on, const plan_section *section);

#endif
