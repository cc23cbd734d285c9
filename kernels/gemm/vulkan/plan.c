/* Candidates for the product on Vulkan's cooperative matrices: a step that pads the
 * operands' rows where needed, the product, and a sum if it was split along K. */
#include "gemm/planners.h"

#include "base/sizes.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

#define GROUPS_A_UNIT 2  /* that a split aims for */
#define MIN_SPAN 256     /* of a split: shorter ones don't repay the sum */
#define WORTH_TRYING 2.0 /* times the best estimate */

/* A rough GPU, in cycles of one compute unit. It only has to keep the hopeless out of the trial. */
#define MULTIPLY_ADDS_A_CYCLE 1200.0 /* of 16 bits */
#define BYTES_A_CYCLE 40.0
#define LATENCY 800.0

typedef struct tiling {
    const kernel_row *row;
    uint64_t m, n, k;
    uint64_t across, down; /* tiles */
    k_split split;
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
    uint64_t count = split ? GROUPS_A_UNIT * plan_units(traits) / (tile.across * tile.down) : 1;
    count = size_min(count, problem->k / MIN_SPAN);
    count = size_min(count, GEMM_MAX_SPLIT_BYTES / (problem->m * problem->n * sizeof(float)));
    tile.split = k_split_of(traits, problem->k, tile.k, size_max(count, 1));
    if (op_operand_type(problem, 2) != ELEMENT_F32) /* only floats are added up */
        tile.split = (k_split){1, problem->k};
    return tile;
}

static double estimate_cycles(const device_traits *traits, const tiling *tile)
{
    uint64_t groups = tile->across * tile->down * tile->split.count;
    double turns = (double)size_div_up(groups, plan_units(traits));
    uint64_t depth = tile->k * catalog_constant(tile->row, "ELEMENT_BYTES");
    double work = fmax((double)(tile->m * tile->n * depth) / 2 / MULTIPLY_ADDS_A_CYCLE,
                       (double)((tile->m + tile->n) * depth) / BYTES_A_CYCLE);
    double steps = (double)size_div_up(tile->split.span, tile->k);
    return 4 * LATENCY + steps * fmax(turns * work, LATENCY);
}

/* Named like coopmat-128x128x64, then -ordered if it doesn't shuffle, and -w32 if that is not the
 * device's usual width of subgroup. NULL if the list has it already. */
static candidate *add_candidate(const device_traits *traits, const op_problem *problem,
                                const tiling *tile, candidate_list *out)
{
    char *shape =
        text_format("coopmat-%ux%ux%u", (unsigned)tile->m, (unsigned)tile->n, (unsigned)tile->k);
    if (catalog_constant(tile->row, "WINDOW") == 1)
        text_append(&shape, "-ordered");
    if (traits->subgroup_size && traits->subgroup_size != tile->row->subgroup_size)
        text_append(&shape, "-w%u", tile->row->subgroup_size);
    candidate *added = k_split_candidate(out, shape, tile->split.count);
    free(shape);
    if (!added)
        return NULL;
    program *prog = &added->program;
    k_split_sum sum = gemm_begin_sum(problem, prog, tile->split.count);
    gemm_matrix in[] = {gemm_matrix_of(problem, 0, true), gemm_matrix_of(problem, 1, true)};
    gemm_add_padding(traits, prog, in);
    program_step step = {
        .kernel = tile->row,
        .groups = {tile->across, tile->down, tile->split.count},
        .loop_iterations = size_div_up(tile->split.span, tile->k),
        STEP_ARGS(in[0].place, in[1].place, sum.terms, arg_word(problem->m), arg_word(problem->n),
                  arg_word(problem->k), arg_word(tile->split.span),
                  arg_word(in[0].pitch / GEMM_CHUNK_BYTES),
                  arg_word(in[1].pitch / GEMM_CHUNK_BYTES)),
    };
    program_add_step(prog, step);
    k_split_finish(traits, prog, &sum);
    return added;
}

static bool is_product(const op_problem *problem, const kernel_row *row)
{
    return text_equal(row->entry, "gemm_subgroups") && plan_multiplies(row, problem->type);
}

void gemm_plan_vulkan(const device_traits *traits, const op_problem *problem, candidate_list *out)
{
    if (!text_has_word(traits->features, "coopmat"))
        return;
    const kernel_row *row;
    double best = INFINITY;
    for (size_t i = 0; (row = catalog_at(i / 2)); i++) {
        if (is_product(problem, row) && plan_allows(traits, row)) {
            tiling tile = tiling_of(traits, problem, row, i % 2);
            best = fmin(best, estimate_cycles(traits, &tile));
        }
    }
    /* If no row fits, they all go on, and the first one's need becomes the reason. */
    for (size_t i = 0; (row = catalog_at(i / 2)); i++) {
        if (!is_product(problem, row) || (isfinite(best) && !plan_allows(traits, row)))
            continue;
        tiling tile = tiling_of(traits, problem, row, i % 2);
        candidate *added = add_candidate(traits, problem, &tile, out);
        /* The estimate knows nothing of spills. */
        bool insures = plan_may_spill(traits) && i % 2 == 0;
        if (added)
            added->reserve = !insures && estimate_cycles(traits, &tile) > WORTH_TRYING * best;
    }
}
