/* Where a run's plan comes from: an INI file, a results file, the run being resumed, or the
 * built-in quick set; with the flags that change it. */
#ifndef GPURUN_CLI_SOURCE_H
#define GPURUN_CLI_SOURCE_H

#include "config/load.h"
#include "results/results.h"

typedef struct run_source {
    plan *plan;
    char *folder;     /* of the config's relative paths */
    results *earlier; /* the results file that was given as the config, or NULL */
    results *resumed; /* the unfinished run, or NULL */
} run_source;

/* The suites of this build, for plan_load. The caller frees the list. */
suite_keys *source_suites(void);
/* `resume_path` is NULL without --resume. False after a message; clear `source` either way. */
bool source_load(const json_t *flags, const char *resume_path, run_source *source);
void source_clear(run_source *source);
/* Whether rows of the device as it is `now` may join those of a resumed run; else a message. */
bool source_same_device(const results *resumed, const json_t *known, const json_t *now);

#endif
