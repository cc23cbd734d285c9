/* A section's settings to its cases: every combination of their values. */
#ifndef GPURUN_CONFIG_CASES_H
#define GPURUN_CONFIG_CASES_H

#include "config/load.h"
#include "config/scope.h"
#include "config/unused.h"

/* What the sections of one config share. */
typedef struct case_context {
    const char *folder;
    const json_t *backend_options;
    bool all_sections; /* none is left out, so that a value of [global] can be called unused */
    unused_values *values;
    complaints *log;
} case_context;

/* How many combinations there are, without making any; it sticks at UINT64_MAX. `longest` is the
 * setting with the most values. */
uint64_t cases_count(const suite_keys *kind, const scope *keys, const setting **longest);
/* Fills in a section that has its name. `at` is its header. */
void cases_make(plan_section *section, const suite_keys *kind, const scope *keys, place at,
                const case_context *context);

#endif
