/* Recipes made of the portable kernels: the passes over arrays, and what the other parts share. */
#include "ops/plan_portable.h"

#include "base/sizes.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define GUESSED_UNITS 32
#define THREADS_A_UNIT 1024 /* that it takes to hide the latency of memory */
#define SLAB_LOADS 8        /* LOADS in sum_slabs.kernel */
#define SLAB_ROUNDS 9       /* of its last loop, at most */

uint64_t portable_units(const device_traits *traits)
{
    if (!traits->is_gpu)
        return 1;
    return traits->compute_units ? traits->compute_units : GUESSED_UNITS;
}

bool portable_fits(const device_traits *traits, const kernel_row *row)
{
    fault ignored;
    return device_traits_allow(traits, row, &ignored);
}

bool portable_serves(const kernel_row *row, const char *entry, uint64_t length)
{
    uint32_t width = catalog_constant(row, "WIDTH");
    return text_equal(row->entry, entry) && width != 0 && length % width == 0;
}

recipe *portable_add_recipe(recipe_list *list, const char *shape, uint64_t slabs)
{
    char name[sizeof list->items->name];
    if (slabs > 1)
        snprintf(name, sizeof name, "%s/k%" PRIu64, shape, slabs);
    else
        snprintf(name, sizeof name, "%s", shape);
    for (size_t i = 0; i < list->count; i++) {
        if (text_equal(list->items[i].name, name))
            return NULL;
    }
    return recipe_add(list, "%s", name);
}

recipe_step *portable_add_step(const device_traits *traits, recipe *plan, const kernel_row *row,
                               uint64_t groups)
{
    recipe_step *step = recipe_add_step(plan, row);
    step->groups[1] = size_div_up(groups, traits->max_groups[0]);
    step->groups[0] = size_div_up(groups, step->groups[1]);
    return step;
}

portable_split portable_split_sum(const device_traits *traits, uint64_t terms, uint64_t step,
                                  uint64_t wanted)
{
    /* Half the limit leaves room for the driver's way of counting. */
    uint64_t most_steps = size_max(traits->max_loop_iterations / 2, 1);
    uint64_t steps = size_div_up(size_div_up(terms, step), size_min(wanted, traits->max_groups[2]));
    uint64_t span = size_max(size_min(steps, most_steps) * step, 1);
    return (portable_split){.slabs = size_div_up(terms, span), .span = size_min(span, terms)};
}

recipe_arg portable_sum_into(const device_traits *traits, recipe *plan, uint32_t result,
                             uint64_t elements, uint64_t slabs)
{
    if (slabs == 1)
        return recipe_operand(result);
    const kernel_row *row = catalog_find("sum_slabs_256");
    if (!traits->is_gpu || !portable_fits(traits, row))
        row = catalog_find("sum_slabs_64");

    uint32_t lane_bits = 0;
    while ((1U << lane_bits) < row->group[0] && ((uint64_t)SLAB_LOADS << lane_bits) < slabs &&
           (elements << lane_bits) < portable_units(traits) * THREADS_A_UNIT)
        lane_bits++;

    plan->workspace_bytes = size_mul(elements * sizeof(float), slabs);
    recipe_arg terms = recipe_workspace(0, plan->workspace_bytes);
    uint64_t groups = size_div_up(elements, row->group[0] >> lane_bits);
    recipe_step *step = portable_add_step(traits, plan, row, groups);
    step->loop_iterations = size_div_up(slabs, (uint64_t)SLAB_LOADS << lane_bits) + SLAB_ROUNDS;
    step->args[0] = terms;
    step->args[1] = recipe_operand(result);
    step->args[2] = recipe_value(elements);
    step->args[3] = recipe_value(slabs);
    step->args[4] = recipe_value(lane_bits);
    return terms;
}

static void plan_stream(const device_traits *traits, uint64_t n, uint32_t inputs, uint32_t scaled,
                        recipe_list *out)
{
    const float scalar = OP_SCALAR;
    uint32_t scalar_bits;
    memcpy(&scalar_bits, &scalar, sizeof scalar_bits);

    const kernel_row *row;
    for (size_t index = 0; (row = catalog_at(index)); index++) {
        if (!portable_serves(row, "stream", n) || catalog_constant(row, "INPUTS") != inputs ||
            catalog_constant(row, "SCALED") != scaled)
            continue;
        uint32_t width = catalog_constant(row, "WIDTH");
        uint32_t loads = catalog_constant(row, "LOADS");
        recipe *plan = recipe_add(out, "%ux%ux%u", row->group[0], loads, width);
        plan->reserve = width == 1 && n % 4 == 0;
        uint64_t groups = size_div_up(n / width, (uint64_t)row->group[0] * loads);
        recipe_step *step = portable_add_step(traits, plan, row, groups);
        for (uint32_t i = 0; i <= inputs; i++)
            step->args[i] = recipe_operand(i);
        step->args[inputs + 1] = recipe_value(n / width);
        step->args[inputs + 2] = recipe_value(scalar_bits);
    }
}

void plan_portable(const device_traits *traits, const op_problem *problem, recipe_list *out)
{
    /* Any other device takes a portable format, or may bring kernels of its own. */
    if (text_has_word(traits->formats, "native"))
        return;
    switch (problem->kind) {
    case OP_EMPTY:
        recipe_add_step(recipe_add(out, "empty"), catalog_find("empty"));
        break;
    case OP_GEMM:
        plan_portable_gemm(traits, problem, out);
        break;
    case OP_MATVEC:
    case OP_DOT:
        plan_portable_rows(traits, problem, out);
        break;
    case OP_COPY:
    case OP_SCALE:
        plan_stream(traits, problem->n, 1, problem->kind == OP_SCALE, out);
        break;
    case OP_ADD:
    case OP_TRIAD:
        plan_stream(traits, problem->n, 2, problem->kind == OP_TRIAD, out);
        break;
    case OP_GEMM_F16:
        break;
    }
}
