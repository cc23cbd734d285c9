/* A section's settings to its cases: every combination of their values. */
#ifndef GPURUN_CONFIG_CASES_H
#define GPURUN_CONFIG_CASES_H

#include "config/plan.h"
#include "config/scope.h"

/* How many combinations there are, without making any; it sticks at UINT64_MAX. `longest` is the
 * setting with the most values. */
uint64_t cases_count(const suite *workload, const scope *keys, const setting **longest);
/* Fills in a section that has its name and suite. `at` is its header. */
void cases_make(plan_section *section, const scope *keys, place at, const char *folder,
                complaints *log);

#endif
