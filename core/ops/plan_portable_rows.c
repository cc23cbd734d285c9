/* Recipes for one dot product a row: matvec, dot, and a matrix product with one column. */
#include "ops/plan_portable.h"

#include "base/sizes.h"

#include <stdio.h>

#define SMALL_GROUP 64
#define GROUPS_A_UNIT 8 /* that a split sum aims for */

typedef struct row_problem {
    uint64_t rows, length;
    bool has_bias;
} row_problem;

static void plan_naive(const device_traits *traits, const op_problem *problem, recipe_list *out)
{
    const kernel_row *row = catalog_find("matvec_naive");
    recipe *plan = recipe_add(out, "%u", row->group[0]);
    recipe_step *step =
        portable_add_step(traits, plan, row, size_div_up(problem->m, row->group[0]));
    step->loop_iterations = portable_naive_iterations(problem->k);
    for (uint32_t i = 0; i < 4; i++)
        step->args[i] = recipe_operand(i);
    step->args[4] = recipe_value(problem->m);
    step->args[5] = recipe_value(problem->k);
}

/* Named ROWSxLANESxWIDTH: a group's rows, a row's threads and a load's floats. */
static void add_recipe(const device_traits *traits, const row_problem *problem,
                       const kernel_row *row, uint32_t lane_bits, uint64_t slabs, bool reserve,
                       recipe_list *out)
{
    uint32_t width = catalog_constant(row, "WIDTH");
    uint32_t rows_a_group = row->group[0] >> lane_bits;
    uint64_t terms = problem->length / width;
    uint64_t terms_a_step = (uint64_t)catalog_constant(row, "LOADS") << lane_bits;
    portable_split split = portable_split_sum(traits, terms, terms_a_step, slabs);

    char shape[32];
    snprintf(shape, sizeof shape, "%ux%ux%u", rows_a_group, 1U << lane_bits, width);
    recipe *plan = portable_add_recipe(out, shape, split.slabs);
    if (!plan)
        return;
    plan->reserve = reserve;
    recipe_step *step =
        portable_add_step(traits, plan, row, size_div_up(problem->rows, rows_a_group));
    step->groups[2] = split.slabs;
    step->loop_iterations = size_div_up(split.span, terms_a_step) + 1;
    step->args[0] = recipe_operand(0);
    step->args[1] = recipe_operand(1);
    step->args[2] = recipe_operand(problem->has_bias ? 2 : 1);
    step->args[3] =
        portable_sum_into(traits, plan, problem->has_bias ? 3 : 2, problem->rows, split.slabs);
    step->args[4] = recipe_value(problem->rows);
    step->args[5] = recipe_value(terms);
    step->args[6] = recipe_value(split.span);
    step->args[7] = recipe_value(lane_bits);
    step->args[8] = recipe_value(problem->has_bias);
}

static void plan_kernel(const device_traits *traits, const row_problem *problem,
                        const kernel_row *row, recipe_list *out)
{
    uint32_t width = catalog_constant(row, "WIDTH");
    bool reserve = (width == 1 && problem->length % 4 == 0) ||
                   (!traits->is_gpu && row->group[0] > SMALL_GROUP);

    /* Enough lanes to ask for a whole row at once, if a group has that many. */
    uint64_t lanes = size_div_up(problem->length / width, catalog_constant(row, "LOADS"));
    uint32_t bits = 0;
    while ((1U << bits) < size_min(lanes, row->group[0]))
        bits++;

    uint64_t groups = size_div_up(problem->rows, row->group[0] >> bits);
    uint64_t slabs = portable_units(traits) * GROUPS_A_UNIT / groups;
    if (slabs > 1) {
        add_recipe(traits, problem, row, bits, slabs, reserve, out);
        add_recipe(traits, problem, row, bits, slabs * 4, reserve || !traits->is_gpu, out);
    }
    add_recipe(traits, problem, row, bits, 1, reserve, out);
    for (uint32_t fewer = 1; fewer <= 2 && fewer <= bits && slabs <= 1; fewer++)
        add_recipe(traits, problem, row, bits - fewer, 1, reserve, out);
}

void plan_portable_rows(const device_traits *traits, const op_problem *problem, recipe_list *out)
{
    if (problem->kind == OP_MATVEC && problem->variant == VARIANT_NAIVE)
        plan_naive(traits, problem, out);
    if (problem->variant != VARIANT_TUNED)
        return;
    row_problem rows = {problem->m, problem->k, problem->kind == OP_MATVEC};
    if (problem->kind == OP_DOT)
        rows = (row_problem){.rows = 1, .length = problem->n};
    const kernel_row *row;
    for (size_t index = 0; (row = catalog_at(index)); index++) {
        if (portable_serves(row, "matvec_tuned", rows.length))
            plan_kernel(traits, &rows, row, out);
    }
}
