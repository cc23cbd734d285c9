/* What a case's params come to. Its name is made of that, so that files join however the config
 * spells an expression and wherever its data lies. */
#ifndef GPURUN_SUITES_KERNEL_IDENTITY_H
#define GPURUN_SUITES_KERNEL_IDENTITY_H

#include "suites/kernel/launch.h"

/* A new object, by key. `hashes` keeps those of input files, by path, for the next case. */
json_t *identity_of(const json_t *params, const kernel_launch *launch, work_count work,
                    json_t *hashes);

#endif
