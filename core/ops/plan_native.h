/* Shared by the planners of the CPU's kernels (kernels/cpu). A launch uses no more threads than it
 * has groups, so a recipe chooses its threads by its group count. */
#ifndef GPURUN_OPS_PLAN_NATIVE_H
#define GPURUN_OPS_PLAN_NATIVE_H

#include "ops/recipe.h"

enum { NATIVE_MAX_CHOICES = 4 };

typedef struct native_choices {
    uint64_t groups[NATIVE_MAX_CHOICES];
    size_t count;
} native_choices;

/* Group counts worth a trial, the likeliest first. `grains` is the work in units of about a
 * microsecond, which is what handing it to another thread costs. */
native_choices native_group_choices(const device_traits *traits, uint64_t grains);
/* Whether an earlier recipe has that name. */
bool native_is_planned(const recipe_list *list, const char *name);
/* Adds a step whose arguments are `buffers`, then `values`: as many as the signature has. */
recipe_step *native_add_step(recipe *plan, const char *kernel, const recipe_arg *buffers,
                             const uint64_t *values);
/* Makes `step` write `parts` partial results of `elements` floats in place of its third argument,
 * and adds a step that sums them into that argument. */
void native_sum_parts(recipe *plan, recipe_step *step, uint64_t parts, uint64_t elements);

void plan_native_gemm(const device_traits *traits, const op_problem *problem, recipe_list *out);

#endif
