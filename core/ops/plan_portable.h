/* What the parts of plan_portable share. */
#ifndef GPURUN_OPS_PLAN_PORTABLE_H
#define GPURUN_OPS_PLAN_PORTABLE_H

#include "ops/recipe.h"

void plan_portable_gemm(const device_traits *traits, const op_problem *problem, recipe_list *out);
/* OP_MATVEC, OP_DOT, and the OP_GEMM whose n is 1. */
void plan_portable_rows(const device_traits *traits, const op_problem *problem, recipe_list *out);

/* The device's compute units, or a guess. */
uint64_t portable_units(const device_traits *traits);
bool portable_fits(const device_traits *traits, const kernel_row *row);
/* Whether the kernel is a variant of `entry` that can move rows of `length` floats. */
bool portable_serves(const kernel_row *row, const char *entry, uint64_t length);

/* Of the naive kernels' loops, for a sum of this many terms. */
static inline uint64_t portable_naive_iterations(uint64_t terms)
{
    return terms / 8 + terms % 8 + 2;
}

/* A recipe named SHAPE, or SHAPE/kSLABS if its sum is split. NULL if the list has it already. */
recipe *portable_add_recipe(recipe_list *list, const char *shape, uint64_t slabs);
/* A step of at least `groups` groups, which the kernel numbers y * (count of x) + x. */
recipe_step *portable_add_step(const device_traits *traits, recipe *plan, const kernel_row *row,
                               uint64_t groups);

/* A sum cut into `slabs` parts of `span` terms; only the last may be shorter, and none is empty. */
typedef struct portable_split {
    uint64_t slabs, span;
} portable_split;

/* About `wanted` parts of whole steps, or as many more as the device's loop limit demands. */
portable_split portable_split_sum(const device_traits *traits, uint64_t terms, uint64_t step,
                                  uint64_t wanted);
/* Where a step should write `slabs` arrays of `elements` floats for their sum to reach operand
 * `result`. With more than one, this adds the step that sums them. */
recipe_arg portable_sum_into(const device_traits *traits, recipe *plan, uint32_t result,
                             uint64_t elements, uint64_t slabs);

#endif
