/* What planners share. */
#ifndef GPURUN_KERNELS_PLANNING_H
#define GPURUN_KERNELS_PLANNING_H

#include "catalog.h"
#include "operation.h"

/* Whether the device runs the CPU's kernels. Any other takes a portable format, or may bring
 * kernels of its own. */
bool plan_is_native(const device_traits *traits);
/* The device's compute units, or a guess. */
uint64_t plan_units(const device_traits *traits);
/* How many of the row's groups a unit holds: RESIDENT_GROUPS, if their shared memory has room. */
uint64_t plan_resident_groups(const device_traits *traits, const kernel_row *row);
/* Whether the kernels, which were sized for NVIDIA's registers, may not fit the device's. */
static inline bool plan_may_spill(const device_traits *traits)
{
    return traits->vendor_id != VENDOR_ID_NVIDIA;
}
bool plan_allows(const device_traits *traits, const kernel_row *row);
/* Whether the kernel is a variant of `entry` that can move rows of `length` floats. */
bool plan_serves(const kernel_row *row, const char *entry, uint64_t length);
/* Whether it is a kernel for matrix units whose factors have that type. */
bool plan_multiplies(const kernel_row *row, const element_type *type);
/* Spreads a step's `groups[0]` over x and y, for a kernel that numbers them y * (count of x) + x.
 */
program_step plan_folded(const device_traits *traits, program_step step);
/* The one candidate of an operation too small to tune: `step` with so many threads of the kernel
 * `name`, or with one group of the CPU's. */
void plan_small(const device_traits *traits, const char *name, uint64_t threads, program_step step,
                candidate_list *out);
/* The candidate that calls the device's library on operands 0, 1 and the result. */
void plan_library(const op_problem *problem, uint32_t routine, candidate_list *out);

/* Of the naive kernels' loops, for a sum of this many terms. */
static inline uint64_t plan_naive_iterations(uint64_t terms)
{
    return terms / 8 + terms % 8 + 2;
}

#endif
