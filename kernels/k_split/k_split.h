/* A long sum may be split, so that more groups share it: each split writes an array of its own to
 * the workspace, and a second step adds those up. */
#ifndef GPURUN_KERNELS_K_SPLIT_K_SPLIT_H
#define GPURUN_KERNELS_K_SPLIT_K_SPLIT_H

#include "planning.h"

/* `count` parts of `span` terms; only the last may be shorter, and none is empty. */
typedef struct k_split {
    uint64_t count, span;
} k_split;

/* About `wanted` parts of whole steps, or as many more as the device's loop limit demands. */
k_split k_split_of(const device_traits *traits, uint64_t terms, uint64_t step, uint64_t wanted);
/* A candidate named SHAPE, or SHAPE/kCOUNT if it is split. NULL if the list has it already. */
candidate *k_split_candidate(candidate_list *list, const char *shape, uint64_t count);

/* `count` arrays of `elements` floats, whose sum is to reach `result`. */
typedef struct k_split_sum {
    step_arg result;
    uint64_t elements, count;
    step_arg terms; /* where the first step writes them: `result` itself if there is one */
} k_split_sum;

k_split_sum k_split_begin(program *prog, uint32_t result, uint64_t elements, uint64_t count);
/* Adds the second step, if there is need. */
void k_split_finish(const device_traits *traits, program *prog, const k_split_sum *sum);

#endif
