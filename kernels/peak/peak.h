/* The multiply-add loop. peak.kernel states the recurrence that every version of it computes.
 *
 * The loops for matrix units take the same arguments. Each of `trips` trips takes STEPS steps, and
 * a step adds A B to each of CHAINS matrices, which is TERMS multiply-adds a lane. Every word of A
 * is a, and of B is b. Matrix j starts at c + j, so that no compiler can merge two. sums[l] is
 * seeds[l % 64] and all that the lane's share of the matrices gained. */
#ifndef GPURUN_KERNELS_PEAK_PEAK_H
#define GPURUN_KERNELS_PEAK_PEAK_H

#include "program/candidates.h"

typedef struct peak_launch {
    const kernel_row *row;
    uint32_t chains, steps, terms, lanes_per_group; /* the row's */
    bool on_matrices;
    uint32_t groups, trips;
    int32_t a, b, c;
} peak_launch;

/* One group and one trip of the device's best kernel for the type. */
bool peak_choose(const device_traits *traits, const element_type *type, bool on_matrices,
                 peak_launch *launch, fault *why);
/* Of its sums, a word for each lane. */
uint64_t peak_out_bytes(const peak_launch *launch);
enum { PEAK_ARG_TRIPS = 2 };
void peak_add_step(program *prog, const peak_launch *launch, step_arg seeds, step_arg sums);

/* The launch within the device's limits. */
void peak_set_size(const device_traits *traits, peak_launch *launch, uint64_t groups,
                   uint64_t trips);
/* Ever longer launches, named GROUPSxTRIPS, whose operand is the seeds. */
void peak_plan_sizes(const device_traits *traits, peak_launch launch, candidate_list *out);

#endif
