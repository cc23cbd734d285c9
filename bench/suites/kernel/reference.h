/* `reference = NAME`: another section, whose outputs are the right answer.
 *
 * A case's attachment gets `reference`, with the `params` and `attachment` of that section's case
 * for the same problem; and once that has run, `answers`: the file of each output, by name. */
#ifndef GPURUN_SUITES_KERNEL_REFERENCE_H
#define GPURUN_SUITES_KERNEL_REFERENCE_H

#include "runner/run.h"
#include "suites/kernel/launch.h"

/* For `refine`. False with the draft's key and message set. Does nothing without the key. */
bool reference_attach(case_draft *draft, const kernel_launch *launch);
/* Once a draft is refined, whatever the verdict: the section's keys give way to its name. */
void reference_leave_name(json_t *params);
/* In the supervisor, before a case is measured: runs its reference unless that has been done. The
 * attachment then has `answers`, or the reason as `no_answers`. */
void reference_run(run *session, const plan_case *item);
/* Gives each row its speed over the fastest like row of its reference's section. */
void reference_rate_rows(results *record);

#endif
