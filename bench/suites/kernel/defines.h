/* A case's size, groups and defines, which may be expressions of each other, and its `where`. */
#ifndef GPURUN_SUITES_KERNEL_DEFINES_H
#define GPURUN_SUITES_KERNEL_DEFINES_H

#include "config/draft.h"
#include "suites/kernel/expression.h"
#include "suites/kernel/launch.h"

enum { MOST_GROUP_SIDE = 1 << 20 };
#define RULED_OUT "'where' leaves no combination"

/* Makes shapes of the groups, and numbers of the defines that are counts or integer expressions of
 * the size, the group and other defines. A key of `quoted` is never worked out. Yields what `where`
 * says: nothing is an error in a combination that it rules out, but for a circle.
 *
 * A group or a define may be null, for a value that is yet to be chosen. If `numbers` is given, it
 * takes a new object with the value of each name. */
truth defines_work_out(json_t *params, const json_t *quoted, json_t **numbers, launch_error *error);

/* Gives the draft's size its final form. */
bool defines_settle_size(case_draft *draft);
/* Both of those. A draft that is kept no longer has `where`. */
draft_verdict defines_settle(case_draft *draft);

#endif
