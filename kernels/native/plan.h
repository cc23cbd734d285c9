/* What the planners of the CPU's kernels share. A launch uses no more threads than it has groups,
 * so a candidate chooses its threads by its group count. */
#ifndef GPURUN_KERNELS_NATIVE_PLAN_H
#define GPURUN_KERNELS_NATIVE_PLAN_H

#include "planning.h"

enum {
    NATIVE_MAX_CHOICES = 4,
    NATIVE_LINE_FLOATS = 16, /* groups that wrote to one cache line would fight over it */
    /* A grain is about a microsecond of work, which is what handing it to another thread costs. */
    NATIVE_GRAIN_BYTES = 64 << 10,
    NATIVE_NAIVE_GRAIN_PRODUCTS = 1024,
};

typedef struct native_choices {
    uint64_t groups[NATIVE_MAX_CHOICES];
    size_t count;
} native_choices;

/* Group counts worth a trial, the likeliest first. */
native_choices native_group_choices(const device_traits *traits, uint64_t grains);

/* Some things in groups of `each`. */
typedef struct native_cut {
    uint64_t each, groups;
} native_cut;

native_cut native_cut_into(uint64_t total, uint64_t groups, uint64_t multiple);
/* Adds that one step, named for its groups, unless another choice came to the same. */
void native_add(candidate_list *out, program_step step, const char *suffix);

#endif
