/* The parts of the `kernel` suite, which runs a user's own kernel: docs/user-kernels.md.
 *
 * A case's attachment has `folder`, the config's; `files`, each source's path, hash and compiler
 * options by its key, and whether its arguments were all `checked` with the config; its `identity`;
 * when outputs are compared, `copies`: the folder in which a worker leaves them; and when a
 * finished case is measured again, `decided`, which stands in for `exp->decided`. A case that runs
 * as a reference has `streams`: by name, the place that decides a buffer's random contents. */
#ifndef GPURUN_SUITES_KERNEL_KERNEL_H
#define GPURUN_SUITES_KERNEL_KERNEL_H

#include "runner/suite.h"

/* In the worker. */
bool kernel_prepare(experiment *exp, fault *why);
/* Where the argument at `index` is left. The caller frees it. */
char *kernel_copy_path(const char *copies, size_t index);
/* The key in `chosen` of that output's digest. The caller frees it. */
char *kernel_digest_key(const char *name);

/* Checks one combination, and makes a case of it. */
draft_verdict kernel_refine_case(case_draft *draft);

/* In the supervisor: measures a case on every device, compares them, and adds the rows. */
void kernel_run_case(run *session, const plan_case *item);
/* Notes on the section's finished rows which were the fastest of each sweep, and which disagree. */
void kernel_name_best(run *session, const plan_section *section);

#endif
