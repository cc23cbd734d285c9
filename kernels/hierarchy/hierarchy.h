/* Launches over a working set: a chase along a ring of links, and a sweep that sums its pages. */
#ifndef GPURUN_KERNELS_HIERARCHY_HIERARCHY_H
#define GPURUN_KERNELS_HIERARCHY_HIERARCHY_H

#include "hierarchy/contents.h"
#include "program/program.h"

#define WALK_MOST_SHARED_BYTES 16384 /* that every device has */

/* One launch of either. The next goes on where it ends, so a launch is short whatever the set. */
typedef struct walk {
    const kernel_row *row;
    bool chases, in_shared;
    ring order;      /* a sweep has only its pages and key */
    uint32_t first;  /* the ordinal of the first link that is followed; or group 0's first page */
    uint32_t behind; /* links before `first`, that a chase's group loads beforehand */
    uint32_t groups, trips;
    uint32_t step; /* pages from one group's first to the next's */
} walk;

/* The shortest launch. A skip if the device can't take the set. */
bool walk_plan(const device_traits *traits, bool chases, bool in_shared, uint64_t bytes,
               uint32_t key, walk *out, fault *why);
/* Links that it follows, or bytes that it reads. */
double walk_amount(const walk *launch);
/* Makes that about `amount`, as far as the device's limits allow. */
void walk_resize(const device_traits *traits, walk *launch, double amount);
void walk_advance(walk *launch);

/* Of what any launch of the walk may write. */
uint64_t walk_result_bytes(const device_traits *traits, const walk *launch);
void walk_add_step(program *prog, const walk *launch, step_arg set, step_arg results);
/* Steps that make the set's contents. Each is short enough to submit by itself. */
void walk_add_fill(const device_traits *traits, program *prog, const walk *launch, step_arg set);

#endif
