#include "matvec/matvec.h"

#include "base/sizes.h"
#include "k_split/k_split.h"
#include "native/plan.h"

#include <stdio.h>

#define SMALL_GROUP 64
#define GROUPS_A_UNIT 8    /* that a split sum aims for */
#define NATIVE_ROWS 8      /* that the CPU's kernel takes at once */
#define NATIVE_ROW_COST 32 /* of starting and summing a row, in elements */

static void plan_naive(const device_traits *traits, const op_problem *problem, candidate_list *out)
{
    const kernel_row *row = catalog_find("matvec_naive");
    if (!plan_allows(traits, row))
        row = catalog_find("matvec_naive_32");
    program_step step = {
        .kernel = row,
        .groups = {size_div_up(problem->m, row->group[0])},
        .loop_iterations = plan_naive_iterations(problem->k),
        STEP_ARGS(arg_operand(0), arg_operand(1), arg_operand(2), arg_operand(3),
                  arg_word(problem->m), arg_word(problem->k)),
    };
    program_add_step(&candidates_add(out, "%u", row->group[0])->program, plan_folded(traits, step));
}

/* Named ROWSxLANESxWIDTH: a group's rows, a row's threads and a load's floats. */
static void add_tuned(const device_traits *traits, matvec_rows rows, const kernel_row *row,
                      uint32_t lane_bits, uint64_t splits, bool reserve, candidate_list *out)
{
    uint32_t width = catalog_constant(row, "WIDTH");
    uint32_t rows_a_group = row->group[0] >> lane_bits;
    uint64_t terms = rows.length / width;
    uint64_t terms_a_step = (uint64_t)catalog_constant(row, "LOADS") << lane_bits;
    k_split split = k_split_of(traits, terms, terms_a_step, splits);

    char shape[32];
    snprintf(shape, sizeof shape, "%ux%ux%u", rows_a_group, 1U << lane_bits, width);
    candidate *added = k_split_candidate(out, shape, split.count);
    if (!added)
        return;
    added->reserve = reserve;
    k_split_sum sum =
        k_split_begin(&added->program, rows.has_bias ? 3 : 2, rows.count, split.count);
    program_step step = {
        .kernel = row,
        .groups = {size_div_up(rows.count, rows_a_group), 1, split.count},
        .loop_iterations = size_div_up(split.span, terms_a_step) + 1,
        STEP_ARGS(arg_operand(0), arg_operand(1), arg_operand(rows.has_bias ? 2 : 1), sum.terms,
                  arg_word(rows.count), arg_word(terms), arg_word(split.span), arg_word(lane_bits),
                  arg_word(rows.has_bias)),
    };
    program_add_step(&added->program, plan_folded(traits, step));
    k_split_finish(traits, &added->program, &sum);
}

static void plan_kernel(const device_traits *traits, matvec_rows rows, const kernel_row *row,
                        candidate_list *out)
{
    uint32_t width = catalog_constant(row, "WIDTH");
    bool reserve =
        (width == 1 && rows.length % 4 == 0) || (!traits->is_gpu && row->group[0] > SMALL_GROUP);

    /* Enough lanes to ask for a whole row at once, if a group has that many. */
    uint64_t lanes = size_div_up(rows.length / width, catalog_constant(row, "LOADS"));
    uint32_t bits = 0;
    while ((1U << bits) < size_min(lanes, row->group[0]))
        bits++;

    uint64_t groups = size_div_up(rows.count, row->group[0] >> bits);
    uint64_t splits = plan_units(traits) * GROUPS_A_UNIT / groups;
    if (splits > 1) {
        add_tuned(traits, rows, row, bits, splits, reserve, out);
        add_tuned(traits, rows, row, bits, splits * 4, reserve || !traits->is_gpu, out);
    }
    add_tuned(traits, rows, row, bits, 1, reserve, out);
    for (uint32_t fewer = 1; fewer <= 2 && fewer <= bits && splits <= 1; fewer++)
        add_tuned(traits, rows, row, bits - fewer, 1, reserve, out);
}

void matvec_plan_rows(const device_traits *traits, matvec_rows rows, candidate_list *out)
{
    const kernel_row *row;
    for (size_t index = 0; (row = catalog_at(index)); index++)
        if (plan_serves(row, "matvec_tuned", rows.length))
            plan_kernel(traits, rows, row, out);
}

static void plan_native(const device_traits *traits, const op_problem *problem, candidate_list *out)
{
    bool naive = problem->variant == VARIANT_NAIVE;
    uint64_t bytes = problem->m * (problem->k + NATIVE_ROW_COST) * sizeof(float);
    uint64_t grains =
        naive ? problem->m * problem->k / NATIVE_NAIVE_GRAIN_PRODUCTS : bytes / NATIVE_GRAIN_BYTES;
    native_choices choices = native_group_choices(traits, grains);
    for (size_t i = 0; i < choices.count; i++) {
        native_cut rows = native_cut_into(problem->m, choices.groups[i], NATIVE_ROWS);
        program_step step = {
            .kernel = catalog_find(naive ? "native_matvec_naive" : "native_matvec"),
            .groups = {rows.groups},
            STEP_ARGS(arg_operand(0), arg_operand(1), arg_operand(2), arg_operand(3),
                      arg_word(problem->m), arg_word(problem->k), arg_word(rows.each)),
        };
        native_add(out, step, "");
    }
}

static void plan(const device_traits *traits, const op_problem *problem, candidate_list *out)
{
    op_variant variant = problem->variant;
    bool packed = matvec_is_packed(problem);
    if (variant == VARIANT_TILED || variant == VARIANT_TENSOR ||
        (packed && variant != VARIANT_TUNED))
        return;
    if (packed)
        matvec_plan_layer(
            traits, &(matvec_layer){problem->type, problem->m, problem->k, .biased = true}, out);
    else if (variant == VARIANT_LIBRARY)
        plan_library(problem, GPURUN_BLAS_MATVEC_F32, out);
    else if (plan_is_native(traits))
        plan_native(traits, problem, out);
    else if (variant == VARIANT_NAIVE)
        plan_naive(traits, problem, out);
    else
        matvec_plan_rows(traits, (matvec_rows){problem->m, problem->k, .has_bias = true}, out);
}

static uint64_t stored_elements(const device_traits *traits, const op_problem *problem)
{
    matvec_weights weights = {problem->type, problem->m, problem->k,
                              .tile_rows = matvec_tile_rows(traits)};
    return matvec_is_packed(problem) ? matvec_packed_elements(&weights)
                                     : op_operand_elements(problem, 0);
}

const operation op_matvec = {
    {{"W", "mk", true}, {"x", "k", false}, {"b", "m", false}, {"y", "m", false}},
    2,
    plan,
    stored_elements};
