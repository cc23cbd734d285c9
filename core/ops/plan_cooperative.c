/* Recipes for the half-precision product on Vulkan's cooperative matrices: steps that pad the
 * operands' rows where needed, the product, and a sum if it was split along K. */
#include "ops/plan_portable.h"

#include "base/sizes.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>

#define CHUNK 8 /* halves that the product loads at a time */
#define HALF_BYTES 2
#define GROUPS_A_UNIT 2 /* that a split aims for */
#define MIN_SPAN 256    /* of a split: shorter ones don't repay the sum */
#define MAX_SLAB_BYTES (64 * MIB)
#define WORTH_TRYING 2.0 /* times the best estimate */

/* A rough GPU, in cycles of one compute unit. It only has to keep the hopeless out of the trial. */
#define MULTIPLY_ADDS_A_CYCLE 1200.0
#define BYTES_A_CYCLE 40.0
#define LATENCY 800.0

typedef struct tiling {
    const kernel_row *row;
    uint64_t m, n, k;
    uint64_t across, down; /* tiles */
    portable_split split;
} tiling;

/* The two candidates of a row: whole, and split so as to fill the device. */
static tiling tiling_of(const device_traits *traits, const op_problem *problem,
                        const kernel_row *row, bool split)
{
    tiling tile = {.row = row,
                   .m = catalog_constant(row, "TILE_M"),
                   .n = catalog_constant(row, "TILE_N"),
                   .k = catalog_constant(row, "TILE_K")};
    tile.across = size_div_up(problem->n, tile.n);
    tile.down = size_div_up(problem->m, tile.m);
    uint64_t slabs = split ? GROUPS_A_UNIT * portable_units(traits) / (tile.across * tile.down) : 1;
    slabs = size_min(slabs, problem->k / MIN_SPAN);
    slabs = size_min(slabs, MAX_SLAB_BYTES / (problem->m * problem->n * sizeof(float)));
    tile.split = portable_split_sum(traits, problem->k, tile.k, size_max(slabs, 1));
    return tile;
}

static double estimate_cycles(const device_traits *traits, const tiling *tile)
{
    uint64_t groups = tile->across * tile->down * tile->split.slabs;
    double turns = (double)size_div_up(groups, portable_units(traits));
    double work = fmax((double)(tile->m * tile->n * tile->k) / MULTIPLY_ADDS_A_CYCLE,
                       (double)((tile->m + tile->n) * tile->k * HALF_BYTES) / BYTES_A_CYCLE);
    double steps = (double)size_div_up(tile->split.span, tile->k);
    return 4 * LATENCY + steps * fmax(turns * work, LATENCY);
}

/* The step that pads an operand, or NULL if its rows are whole chunks already. */
static recipe_step *add_padding(const device_traits *traits, recipe *plan, uint32_t operand,
                                uint64_t rows, uint64_t columns)
{
    if (columns % CHUNK == 0)
        return NULL;
    const kernel_row *row = catalog_find("vulkan_pad_rows");
    uint64_t chunks = rows * size_div_up(columns, CHUNK);
    recipe_step *step = portable_add_step(traits, plan, row, size_div_up(chunks, row->group[0]));
    step->args[0] = recipe_operand(operand);
    step->args[1] = recipe_workspace(0, chunks * CHUNK * HALF_BYTES);
    step->args[2] = recipe_value(rows);
    step->args[3] = recipe_value(columns);
    return step;
}

/* Where the product reads an operand. A padded copy goes at the workspace's end. */
static recipe_arg place_operand(recipe *plan, uint32_t operand, recipe_step *padding)
{
    if (!padding)
        return recipe_operand(operand);
    recipe_arg *copy = &padding->args[1];
    copy->offset = size_round_up(plan->workspace_bytes, 4096);
    plan->workspace_bytes = copy->offset + copy->bytes;
    return *copy;
}

/* Named like coopmat-128x128x64. NULL if the list has it already. */
static recipe *add_recipe(const device_traits *traits, const op_problem *problem,
                          const tiling *tile, recipe_list *out)
{
    char shape[32];
    snprintf(shape, sizeof shape, "coopmat-%ux%ux%u", (unsigned)tile->m, (unsigned)tile->n,
             (unsigned)tile->k);
    recipe *plan = portable_add_recipe(out, shape, tile->split.slabs);
    if (!plan)
        return NULL;
    recipe_step *pad_a = add_padding(traits, plan, 0, problem->m, problem->k);
    recipe_step *pad_b = add_padding(traits, plan, 1, problem->k, problem->n);
    recipe_step *product = recipe_add_step(plan, tile->row);
    product->groups[0] = tile->across;
    product->groups[1] = tile->down;
    product->groups[2] = tile->split.slabs;
    product->loop_iterations = size_div_up(tile->split.span, tile->k);
    product->args[2] =
        portable_sum_into(traits, plan, 2, problem->m * problem->n, tile->split.slabs);
    product->args[0] = place_operand(plan, 0, pad_a);
    product->args[1] = place_operand(plan, 1, pad_b);
    product->args[3] = recipe_value(problem->m);
    product->args[4] = recipe_value(problem->n);
    product->args[5] = recipe_value(problem->k);
    product->args[6] = recipe_value(tile->split.span);
    return plan;
}

static bool is_product(const kernel_row *row)
{
    return text_equal(row->entry, "gemm_subgroups");
}

void plan_cooperative(const device_traits *traits, const op_problem *problem, recipe_list *out)
{
    if (problem->kind != OP_GEMM_F16 || problem->variant != VARIANT_TENSOR ||
        !text_has_word(traits->features, "coopmat"))
        return;
    const kernel_row *row;
    double best = INFINITY;
    for (size_t i = 0; (row = catalog_at(i / 2)); i++) {
        if (is_product(row) && portable_fits(traits, row)) {
            tiling tile = tiling_of(traits, problem, row, i % 2);
            best = fmin(best, estimate_cycles(traits, &tile));
        }
    }
    /* If no row fits, they all go on, and the first one's need becomes the reason. */
    for (size_t i = 0; (row = catalog_at(i / 2)); i++) {
        if (!is_product(row) || (isfinite(best) && !portable_fits(traits, row)))
            continue;
        tiling tile = tiling_of(traits, problem, row, i % 2);
        recipe *plan = add_recipe(traits, problem, &tile, out);
        if (plan)
            plan->reserve = estimate_cycles(traits, &tile) > WORTH_TRYING * best;
    }
}
