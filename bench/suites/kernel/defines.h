/* The values of a case's `define.NAME` keys. */
#ifndef GPURUN_SUITES_KERNEL_DEFINES_H
#define GPURUN_SUITES_KERNEL_DEFINES_H

#include "suites/kernel/launch.h"

/* Makes numbers of the defines that are counts, and of those that are integer expressions of the
 * size, the group and other defines. A key of `quoted` is never worked out. */
bool defines_work_out(json_t *params, const json_t *quoted, launch_error *error);

#endif
