#include "k_split/k_split.h"

#include "base/sizes.h"

#include <inttypes.h>

#define THREADS_A_UNIT 1024 /* that it takes to hide the latency of memory */
#define LOADS 8             /* as in the kernel */
#define LAST_ROUNDS 9       /* of its last loop, at most */

k_split k_split_of(const device_traits *traits, uint64_t terms, uint64_t step, uint64_t wanted)
{
    /* Half the limit leaves room for the driver's way of counting. */
    uint64_t most_steps = size_max(traits->max_loop_iterations / 2, 1);
    uint64_t steps = size_div_up(size_div_up(terms, step), size_min(wanted, traits->max_groups[2]));
    uint64_t span = size_max(size_min(steps, most_steps) * step, 1);
    return (k_split){.count = size_div_up(terms, span), .span = size_min(span, terms)};
}

candidate *k_split_candidate(candidate_list *list, const char *shape, uint64_t count)
{
    return count > 1 ? candidates_add(list, "%s/k%" PRIu64, shape, count)
                     : candidates_add(list, "%s", shape);
}

k_split_sum k_split_begin(program *prog, uint32_t result, uint64_t elements, uint64_t count)
{
    k_split_sum sum = {arg_operand(result), elements, count, arg_operand(result)};
    if (count > 1)
        sum.terms = program_reserve(prog, size_mul(elements * sizeof(float), count));
    return sum;
}

/* False unless they give the device threads enough. */
static bool add_sum_of_quads(const device_traits *traits, program *prog, const k_split_sum *sum)
{
    const kernel_row *row = catalog_find("sum_quads");
    const uint64_t quads = sum->elements / 4;
    if (!traits->is_gpu || !plan_allows(traits, row) || sum->elements % 4 ||
        quads < plan_units(traits) * THREADS_A_UNIT / 4)
        return false;
    program_step step = {
        .kernel = row,
        .groups = {size_div_up(quads, row->group[0])},
        .loop_iterations = sum->count,
        STEP_ARGS(sum->terms, sum->result, arg_word(quads), arg_word(sum->count)),
    };
    program_add_step(prog, plan_folded(traits, step));
    return true;
}

static void add_portable_sum(const device_traits *traits, program *prog, const k_split_sum *sum)
{
    const kernel_row *row = catalog_find("sum_slabs_256");
    if (!traits->is_gpu || !plan_allows(traits, row))
        row = catalog_find("sum_slabs_64");
    if (!plan_allows(traits, row))
        row = catalog_find("sum_slabs_32");
    uint32_t lane_bits = 0;
    while ((1U << lane_bits) < row->group[0] && ((uint64_t)LOADS << lane_bits) < sum->count &&
           (sum->elements << lane_bits) < plan_units(traits) * THREADS_A_UNIT)
        lane_bits++;
    program_step step = {
        .kernel = row,
        .groups = {size_div_up(sum->elements, row->group[0] >> lane_bits)},
        .loop_iterations = size_div_up(sum->count, (uint64_t)LOADS << lane_bits) + LAST_ROUNDS,
        STEP_ARGS(sum->terms, sum->result, arg_word(sum->elements), arg_word(sum->count),
                  arg_word(lane_bits)),
    };
    program_add_step(prog, plan_folded(traits, step));
}

void k_split_finish(const device_traits *traits, program *prog, const k_split_sum *sum)
{
    if (sum->count == 1)
        return;
    program_step native = {
        .kernel = catalog_find("native_sum_parts"),
        STEP_ARGS(sum->terms, sum->result, arg_word(sum->elements), arg_word(sum->count)),
    };
    if (plan_is_native(traits))
        program_add_step(prog, native);
    else if (!add_sum_of_quads(traits, prog, sum))
        add_portable_sum(traits, prog, sum);
}
