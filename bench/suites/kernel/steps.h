/* The launches of a case: those that `step.NAME` keys list, or else the section's one. */
#ifndef GPURUN_SUITES_KERNEL_STEPS_H
#define GPURUN_SUITES_KERNEL_STEPS_H

#include "suites/kernel/launch.h"

/* Whether there are `step.NAME` keys. */
bool steps_are_listed(const json_t *params);
/* The syntax of one. */
bool step_check(const char *text, value_error *why);
/* For launch_read, once the launch has its grid and its arguments. */
bool steps_read(const json_t *params, const json_t *names, kernel_launch *launch,
                launch_error *error);
/* Adds what the steps' keys come to. */
void steps_identify(const kernel_launch *launch, json_t *identity);
/* How many steps take that argument. */
size_t steps_taking(const kernel_launch *launch, const argument *arg);

/* The key of the source that a step has on a backend, or NULL. `step` is NULL for the section's
 * own launch, and `backend` for any that has no source of its own. */
const char *step_source_key(const json_t *params, const char *step, const char *backend);
/* Whether any step has that source there. */
bool steps_use_source(const json_t *params, const char *key, const char *backend);
/* The backend that a source's key names, or NULL. */
const char *source_key_backend(const json_t *params, const char *key);
/* Threads or a group, as an identity spells them. The caller frees it. */
char *extents_text(const uint64_t sides[3]);

#endif
