/* Candidates made of the portable kernels. */
#include "gemm/planners.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "matvec/matvec.h"

#include <math.h>
#include <stdio.h>

#define TRIED 10 /* candidates that go to a GPU's trial; the rest can be pinned */
#define TRIED_A_KERNEL 3
#define WORTH_TRYING 1.5   /* times the best estimate */
#define SOFTWARE_TILE 1024 /* elements: larger tiles take a software device seconds to compile */

/* A rough GPU, in cycles of one compute unit. It only has to rank candidates for the trial. */
#define LANES 128.0        /* multiply-adds a cycle */
#define FLOATS_A_CYCLE 6.0 /* from the last cache */
#define LATENCY 700.0      /* of a step that waits for its loads */
#define LAUNCH 3000.0
#define TERMS_A_TILE_COSTS UINT64_C(32) /* to start and to store */

/* The textbook kernels keep the textbook 16 x 16 wherever it fits. */
static void plan_simple(const device_traits *traits, const op_problem *problem, candidate_list *out)
{
    bool naive = problem->variant == VARIANT_NAIVE;
    for (uint32_t side = 16; side >= 4; side /= 2) {
        char name[32];
        snprintf(name, sizeof name, "gemm_%s_%u", naive ? "naive" : "tiled", side);
        uint64_t across = size_div_up(problem->n, side);
        program_step step = {
            .kernel = catalog_find(name),
            .groups = {size_div_up(problem->m, side) * across},
            .loop_iterations =
                naive ? plan_naive_iterations(problem->k) : size_div_up(problem->k, side) + 1,
            STEP_ARGS(arg_operand(0), arg_operand(1), arg_operand(2), arg_word(problem->m),
                      arg_word(problem->n), arg_word(problem->k), arg_word(across)),
        };
        candidate *added = candidates_add(out, "%ux%u", side, side);
        added->reserve = side != 16;
        program_add_step(&added->program, plan_folded(traits, step));
    }
}

static double estimate_cycles(const device_traits *traits, const op_problem *problem,
                              const kernel_row *row, k_split split)
{
    double tile_m = catalog_constant(row, "TILE_M");
    double tile_n = catalog_constant(row, "TILE_N");
    double tile_k = catalog_constant(row, "TILE_K");
    double units = (double)plan_units(traits);
    double m = (double)problem->m;
    double n = (double)problem->n;
    double splits = (double)split.count;

    double groups = ceil(ceil(m / tile_m) * ceil(n / tile_n) * splits / units);
    double steps = ceil((double)split.span / tile_k);
    double reads = 1.0 / catalog_constant(row, "ITEM_M") + 1.0 / catalog_constant(row, "ITEM_N");
    double arithmetic = tile_k * (tile_m * tile_n * (1 + reads) + 8 * (tile_m + tile_n)) / LANES;
    double loading = tile_k * (fmin(tile_m, m) + fmin(tile_n, n)) / FLOATS_A_CYCLE;
    double storing = fmin(tile_m, m) * fmin(tile_n, n) / FLOATS_A_CYCLE;
    double waves = ceil(groups / (double)plan_resident_groups(traits, row));

    double cycles = steps * fmax(groups * fmax(arithmetic, loading), waves * LATENCY);
    cycles += LAUNCH + waves * LATENCY + groups * storing;
    if (split.count > 1)
        cycles += LAUNCH + (splits + 1) * m * n / (units * FLOATS_A_CYCLE);
    return cycles;
}

/* Whether the row is a narrow one whose wide twin serves too. */
static bool has_better_twin(const op_problem *problem, const kernel_row *row)
{
    char twin[64];
    snprintf(twin, sizeof twin, "gemm_%ux%ux%u_w4", catalog_constant(row, "TILE_M"),
             catalog_constant(row, "TILE_N"), catalog_constant(row, "TILE_K"));
    const kernel_row *wide = catalog_find(twin);
    return problem->n % 4 == 0 && wide && catalog_constant(row, "WIDTH") != 4;
}

static const kernel_row *balanced_row(const device_traits *traits)
{
    return catalog_find(text_has_word(traits->formats, "ptx")     ? "gemm_balanced_ptx"
                        : text_has_word(traits->formats, "spirv") ? "gemm_balanced_spirv"
                                                                  : "gemm_balanced_source");
}

static bool is_balanced(const kernel_row *row)
{
    return text_equal(row->entry, "gemm_balanced");
}

/* The last wave of tiles leaves units idle. They can take the first terms of one more wave, which
 * then follows as a launch of its own. This gives how many terms; 0 if there is nothing to gain. */
static uint64_t head_of(const device_traits *traits, const op_problem *problem,
                        const kernel_row *row, uint64_t tiles)
{
    const uint64_t units = plan_units(traits), idle = units - tiles % units;
    const uint64_t turn = 2 * (uint64_t)catalog_constant(row, "TILE_K");
    const uint64_t affordable = problem->k / size_div_up(units, idle);
    if (tiles < units || idle == units || tiles > traits->max_groups[0] ||
        affordable < 2 * TERMS_A_TILE_COSTS)
        return 0;
    return (affordable - TERMS_A_TILE_COSTS) / turn * turn;
}

static void add_options(const device_traits *traits, const op_problem *problem,
                        const kernel_row *row, gemm_options *list)
{
    uint64_t tile_m = catalog_constant(row, "TILE_M");
    uint64_t tile_n = catalog_constant(row, "TILE_N");
    uint64_t tiles = size_div_up(problem->m, tile_m) * size_div_up(problem->n, tile_n);
    bool reserve = !plan_allows(traits, row) ||
                   (!traits->is_gpu && (tile_m != tile_n || tile_m * tile_n > SOFTWARE_TILE));

    /* No split, small ones, and those that give each unit so many groups. */
    uint64_t units = plan_units(traits);
    const uint64_t wanted[] = {
        1, 2, 3, 4, units / tiles, 2 * units / tiles, 4 * units / tiles, 8 * units / tiles};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (i > 0 && !gemm_may_split(problem, wanted[i]))
            continue;
        k_split split = k_split_of(traits, problem->k, catalog_constant(row, "TILE_K"), wanted[i]);
        *ARRAY_PUSH(list->items, list->count) = (gemm_option){
            .row = row,
            .split = split,
            .cycles = estimate_cycles(traits, problem, row, split),
            .reserve = reserve || (!traits->is_gpu && i > 0),
        };
    }
    const uint64_t head = is_balanced(row) ? head_of(traits, problem, row, tiles) : 0;
    const k_split whole = k_split_of(traits, problem->k, catalog_constant(row, "TILE_K"), 1);
    if (head && whole.count == 1) {
        const double saved = (double)head / (double)problem->k / (double)size_div_up(tiles, units);
        *ARRAY_PUSH(list->items, list->count) = (gemm_option){
            row, whole, (1 - saved) * estimate_cycles(traits, problem, row, whole), reserve, head};
    }
}

/* Named TILE_MxTILE_NxTILE_K. NULL if the list has it already. */
static candidate *add_tuned(const device_traits *traits, const op_problem *problem,
                            const gemm_option *choice, candidate_list *out)
{
    uint32_t tile_m = catalog_constant(choice->row, "TILE_M");
    uint32_t tile_n = catalog_constant(choice->row, "TILE_N");
    uint32_t tile_k = catalog_constant(choice->row, "TILE_K");
    char shape[32];
    snprintf(shape, sizeof shape, "%ux%ux%u%s", tile_m, tile_n, tile_k,
             choice->head ? "-balanced" : "");
    candidate *added = k_split_candidate(out, shape, choice->split.count);
    if (!added)
        return NULL;
    k_split_sum sum = gemm_begin_sum(problem, &added->program, choice->split.count);
    uint64_t across = size_div_up(problem->n, tile_n);
    const uint64_t tiles = size_div_up(problem->m, tile_m) * across;
    const uint64_t whole = choice->head ? tiles - plan_units(traits) : 0;
    const struct {
        uint64_t tiles, span, first_tile, whole_tiles, skipped;
    } launches[] = {
        {tiles, choice->head ? choice->head : choice->split.span, 0, whole, 0},
        {tiles - whole, problem->k - choice->head, whole, 0, choice->head},
    };
    for (size_t i = 0; i < (choice->head ? 2 : 1); i++) {
        program_step step = {
            .kernel = choice->row,
            .groups = {launches[i].tiles, 1, choice->split.count},
            .loop_iterations = size_div_up(choice->split.span, tile_k) + 1,
            STEP_ARGS(arg_operand(0), arg_operand(1), sum.terms, arg_word(problem->m),
                      arg_word(problem->n), arg_word(problem->k), arg_word(across),
                      arg_word(launches[i].span), arg_word(launches[i].first_tile),
                      arg_word(launches[i].whole_tiles), arg_word(launches[i].skipped)),
        };
        if (!is_balanced(choice->row))
            step.arg_count -= 3; /* gemm_tuned's end with the span */
        program_add_step(&added->program, plan_folded(traits, step));
    }
    k_split_finish(traits, &added->program, &sum);
    return added;
}

/* Of the candidates from `first` on: those in the trial that begin with `row`, or any if NULL. */
static size_t count_entrants(const candidate_list *list, size_t first, const kernel_row *row)
{
    size_t count = 0;
    for (const candidate *one = list->items + first; one < list->items + list->count; one++)
        count += !one->reserve && (!row || one->program.steps[0].kernel == row);
    return count;
}

static void plan_tuned(const device_traits *traits, const op_problem *problem, candidate_list *out)
{
    gemm_options list = {0};
    const kernel_row *row = balanced_row(traits);
    if (plan_serves(row, "gemm_balanced", problem->n))
        add_options(traits, problem, row, &list);
    for (size_t index = 0; (row = catalog_at(index)); index++) {
        if (plan_serves(row, "gemm_tuned", problem->n) && !has_better_twin(problem, row) &&
            (plan_may_spill(traits) || !catalog_constant(row, "LEAN")))
            add_options(traits, problem, row, &list);
    }
    gemm_rank(&list);

    size_t first = out->count;
    for (size_t i = 0; i < list.count; i++) {
        const gemm_option *choice = &list.items[i];
        candidate *added = add_tuned(traits, problem, choice, out);
        if (!added)
            continue;
        /* The estimate knows nothing of spills, so each lean kernel is tried once whatever it says.
         */
        size_t of_its_kernel = count_entrants(out, first, choice->row);
        bool insures = catalog_constant(choice->row, "LEAN") && of_its_kernel == 1;
        bool unlikely = count_entrants(out, first, NULL) > TRIED ||
                        of_its_kernel > TRIED_A_KERNEL ||
                        choice->cycles > WORTH_TRYING * list.items[0].cycles;
        added->reserve = choice->reserve || (unlikely && !insures);
    }
    free(list.items);
}

void gemm_plan_portable(const device_traits *traits, const op_problem *problem, candidate_list *out)
{
    if (problem->variant != VARIANT_TUNED) {
        plan_simple(traits, problem, out);
        return;
    }
    if (problem->n == 1)
        matvec_plan_rows(traits, (matvec_rows){.count = problem->m, .length = problem->k}, out);
    plan_tuned(traits, problem, out);
}
