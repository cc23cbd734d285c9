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

/* A kernel takes some operands and then some values: as many as its signature has. */
typedef struct native_launch {
    const char *kernel;
    uint64_t groups[3];
    uint32_t operands[OP_MAX_OPERANDS];
    uint64_t values[RECIPE_MAX_ARGS];
} native_launch;

recipe_step *native_add_step(recipe *plan, const native_launch *launch);
/* Makes `step` write `parts` partial results of `elements` floats in place of its third argument,
 * and adds a step that sums them into that argument. */
void native_sum_parts(recipe *plan, recipe_step *step, uint64_t parts, uint64_t elements);

void plan_native_gemm(const device_traits *traits, const op_problem *problem, recipe_list *out);

#endif
