/* Recipes for the fp32 matrix product. */
#include "ops/plan_portable.h"

#include "base/memory.h"
#include "base/sizes.h"

#include <math.h>
#include <stdio.h>

#define TRIED 10 /* recipes that go to a GPU's trial; the rest can be pinned */
#define TRIED_A_KERNEL 3
#define WORTH_TRYING 1.5   /* times the best estimate */
#define SOFTWARE_TILE 1024 /* elements: larger tiles take a software device seconds to compile */
#define MAX_WORKSPACE (64 * MIB)

/* A rough GPU, in cycles of one compute unit. It only has to rank recipes for the trial. */
#define LANES 128.0        /* multiply-adds a cycle */
#define FLOATS_A_CYCLE 6.0 /* from the last cache */
#define LATENCY 700.0      /* of a step that waits for its loads */
#define LAUNCH 3000.0

typedef struct candidate {
    const kernel_row *row;
    portable_split split;
    double cycles;
    bool reserve;
} candidate;

typedef struct candidate_list {
    candidate *items;
    size_t count;
} candidate_list;

static recipe_step *add_product(const device_traits *traits, const op_problem *problem,
                                recipe *plan, const kernel_row *row, uint64_t tile_m,
                                uint64_t tile_n)
{
    uint64_t across = size_div_up(problem->n, tile_n);
    recipe_step *step =
        portable_add_step(traits, plan, row, size_div_up(problem->m, tile_m) * across);
    for (uint32_t i = 0; i < 3; i++)
        step->args[i] = recipe_operand(i);
    step->args[3] = recipe_value(problem->m);
    step->args[4] = recipe_value(problem->n);
    step->args[5] = recipe_value(problem->k);
    step->args[6] = recipe_value(across);
    return step;
}

/* The textbook kernels keep the textbook 16 x 16 wherever it fits. */
static void plan_simple(const device_traits *traits, const op_problem *problem, recipe_list *out)
{
    bool naive = problem->variant == VARIANT_NAIVE;
    for (uint32_t side = 16; side >= 8; side /= 2) {
        char name[32];
        snprintf(name, sizeof name, "gemm_%s_%u", naive ? "naive" : "tiled", side);
        recipe *plan = recipe_add(out, "%ux%u", side, side);
        plan->reserve = side != 16;
        recipe_step *step = add_product(traits, problem, plan, catalog_find(name), side, side);
        step->loop_iterations =
            naive ? portable_naive_iterations(problem->k) : size_div_up(problem->k, side) + 1;
    }
}

static double estimate_cycles(const device_traits *traits, const op_problem *problem,
                              const kernel_row *row, portable_split split)
{
    double tile_m = catalog_constant(row, "TILE_M");
    double tile_n = catalog_constant(row, "TILE_N");
    double tile_k = catalog_constant(row, "TILE_K");
    double units = (double)portable_units(traits);
    double m = (double)problem->m;
    double n = (double)problem->n;
    double slabs = (double)split.slabs;

    double groups = ceil(ceil(m / tile_m) * ceil(n / tile_n) * slabs / units);
    double steps = ceil((double)split.span / tile_k);
    double reads = 1.0 / catalog_constant(row, "ITEM_M") + 1.0 / catalog_constant(row, "ITEM_N");
    double arithmetic = tile_k * (tile_m * tile_n * (1 + reads) + 8 * (tile_m + tile_n)) / LANES;
    double loading = tile_k * (fmin(tile_m, m) + fmin(tile_n, n)) / FLOATS_A_CYCLE;
    double storing = fmin(tile_m, m) * fmin(tile_n, n) / FLOATS_A_CYCLE;
    double waves = ceil(groups / catalog_constant(row, "RESIDENT_GROUPS"));

    double cycles = steps * fmax(groups * fmax(arithmetic, loading), waves * LATENCY);
    cycles += LAUNCH + waves * LATENCY + groups * storing;
    if (split.slabs > 1)
        cycles += LAUNCH + (slabs + 1) * m * n / (units * FLOATS_A_CYCLE);
    return cycles;
}

/* Whether the row is a narrow one whose wide twin serves too. */
static bool has_better_twin(const op_problem *problem, const kernel_row *row)
{
    char twin[64];
    snprintf(twin, sizeof twin, "gemm_%ux%ux%u_w4", catalog_constant(row, "TILE_M"),
             catalog_constant(row, "TILE_N"), catalog_constant(row, "TILE_K"));
    const kernel_row *wide = catalog_find(twin);
    return problem->n % 4 == 0 && wide && wide != row;
}

static void add_candidates(const device_traits *traits, const op_problem *problem,
                           const kernel_row *row, candidate_list *list)
{
    uint64_t tile_m = catalog_constant(row, "TILE_M");
    uint64_t tile_n = catalog_constant(row, "TILE_N");
    uint64_t tiles = size_div_up(problem->m, tile_m) * size_div_up(problem->n, tile_n);
    bool reserve = !portable_fits(traits, row) ||
                   (!traits->is_gpu && (tile_m != tile_n || tile_m * tile_n > SOFTWARE_TILE));

    /* No split, small ones, and those that give each unit so many groups. */
    uint64_t units = portable_units(traits);
    const uint64_t wanted[] = {
        1, 2, 3, 4, units / tiles, 2 * units / tiles, 4 * units / tiles, 8 * units / tiles};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        uint64_t workspace = size_mul(problem->m * problem->n * sizeof(float), wanted[i]);
        if (i > 0 && (wanted[i] < 2 || workspace > MAX_WORKSPACE))
            continue;
        portable_split split =
            portable_split_sum(traits, problem->k, catalog_constant(row, "TILE_K"), wanted[i]);
        *ARRAY_PUSH(list->items, list->count) = (candidate){
            .row = row,
            .split = split,
            .cycles = estimate_cycles(traits, problem, row, split),
            .reserve = reserve || (!traits->is_gpu && i > 0),
        };
    }
}

static int likelier_first(const void *left, const void *right)
{
    const candidate *a = left;
    const candidate *b = right;
    if (a->reserve != b->reserve)
        return a->reserve - b->reserve;
    if (a->cycles != b->cycles)
        return a->cycles < b->cycles ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

/* Named TILE_MxTILE_NxTILE_K. NULL if the list has it already. */
static recipe *add_tuned(const device_traits *traits, const op_problem *problem,
                         const candidate *choice, recipe_list *out)
{
    uint32_t tile_m = catalog_constant(choice->row, "TILE_M");
    uint32_t tile_n = catalog_constant(choice->row, "TILE_N");
    uint32_t tile_k = catalog_constant(choice->row, "TILE_K");
    char shape[32];
    snprintf(shape, sizeof shape, "%ux%ux%u", tile_m, tile_n, tile_k);
    recipe *plan = portable_add_recipe(out, shape, choice->split.slabs);
    if (!plan)
        return NULL;
    recipe_step *step = add_product(traits, problem, plan, choice->row, tile_m, tile_n);
    step->groups[2] = choice->split.slabs;
    step->loop_iterations = size_div_up(choice->split.span, tile_k) + 1;
    step->args[2] =
        portable_sum_into(traits, plan, 2, problem->m * problem->n, choice->split.slabs);
    step->args[7] = recipe_value(choice->split.span);
    return plan;
}

/* Of the recipes from `first` on: those in the trial that begin with `row`, or with any if NULL. */
static size_t count_entrants(const recipe_list *list, size_t first, const kernel_row *row)
{
    size_t count = 0;
    for (size_t i = first; i < list->count; i++)
        count += !list->items[i].reserve && (!row || list->items[i].steps[0].kernel == row);
    return count;
}

static void plan_tuned(const device_traits *traits, const op_problem *problem, recipe_list *out)
{
    if (problem->n == 1)
        plan_portable_rows(traits, problem, out);

    candidate_list list = {0};
    const kernel_row *row;
    for (size_t index = 0; (row = catalog_at(index)); index++) {
        if (portable_serves(row, "gemm_tuned", problem->n) && !has_better_twin(problem, row))
            add_candidates(traits, problem, row, &list);
    }
    if (!list.items)
        return;
    qsort(list.items, list.count, sizeof *list.items, likelier_first);

    size_t first = out->count;
    for (size_t i = 0; i < list.count; i++) {
        const candidate *choice = &list.items[i];
        recipe *plan = add_tuned(traits, problem, choice, out);
        if (plan)
            plan->reserve = choice->reserve || count_entrants(out, first, NULL) > TRIED ||
                            count_entrants(out, first, choice->row) > TRIED_A_KERNEL ||
                            choice->cycles > WORTH_TRYING * list.items[0].cycles;
    }
    free(list.items);
}

void plan_portable_gemm(const device_traits *traits, const op_problem *problem, recipe_list *out)
{
    if (problem->variant == VARIANT_TUNED)
        plan_tuned(traits, problem, out);
    else if (problem->variant == VARIANT_NAIVE || problem->variant == VARIANT_TILED)
        plan_simple(traits, problem, out);
}
