/* A section with a `budget`: docs/tuning.md.
 *
 * Each of its cases stands for a search, and has the `space` in its attachment. On each device the
 * search screens candidates, whose rows are probes that keep `budget` among their params. Then the
 * fastest of all devices are measured on all devices, as if they had been listed. */
#ifndef GPURUN_SUITES_KERNEL_TUNING_H
#define GPURUN_SUITES_KERNEL_TUNING_H

#include "runner/run.h"

/* The other is 0. */
typedef struct budget {
    uint64_t tries;
    double seconds;
} budget;

bool budget_read(const char *text, budget *limit, value_error *why);
bool budget_check(const char *text, value_error *why);

/* Checks a sample of the combinations that the draft leaves open, and makes a search of it. */
draft_verdict tuning_refine(case_draft *draft);
void tuning_run(run *session, const plan_section *section);

/* Cases that own their params and attachments. */
typedef struct case_list {
    plan_case *items;
    size_t count;
} case_list;

void case_list_clear(case_list *list);

/* Of a case's progress; the rest is its final's. */
#define SCREENING_SHARE 0.7

/* Spends the budget of the section's search at `index` on one device, or what an earlier run left
 * of it. Gives up to `most` candidates whose outputs agree, the fastest first, and their `times`.
 * If none gave a time, `why` says why; else its outcome is ok. */
case_list screening_run(run *session, const plan_section *section, size_t index, target *on,
                        size_t most, double *times, fault *why);

#endif
