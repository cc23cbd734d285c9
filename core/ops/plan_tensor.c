/* Recipes for the half-precision product on NVIDIA's tensor cores: an optional step that pads the
 * operands' rows, the product, and a sum if it was split along K. */
#include "ops/plan_portable.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>

#define TRIED 8          /* recipes that go to the trial; the rest can be pinned */
#define WORTH_TRYING 1.7 /* times the best estimate */
#define MAX_SLAB_BYTES (64 * MIB)
#define HALF_BYTES 2

/* A rough GPU, in cycles of one multiprocessor. It only has to rank recipes for the trial. */
#define WGMMA_LANES 4096.0 /* multiply-adds a cycle */
#define MMA_LANES 2048.0
#define BYTES_A_CYCLE 40.0 /* from the last cache, to one multiprocessor */
#define LATENCY 900.0
#define LAUNCH 2500.0

typedef struct tiling {
    const kernel_row *row;
    uint64_t m, n, k, cluster;
    bool wgmma;
    bool asynchronous; /* its copies need rows that start at multiples of 16 bytes */
} tiling;

typedef struct candidate {
    tiling tile;
    portable_split split;
    double cycles;
    bool reserve;
} candidate;

typedef struct candidate_list {
    candidate *items;
    size_t count;
} candidate_list;

/* A or B, as the product's kernel reads it. */
typedef struct matrix {
    uint32_t operand;
    uint64_t rows, columns, pitch;
    recipe_arg place;
} matrix;

static bool tiling_of(const device_traits *traits, const kernel_row *row, tiling *tile)
{
    bool wgmma = text_equal(row->entry, "gemm_wgmma");
    if (!wgmma && !text_equal(row->entry, "gemm_mma"))
        return false;
    *tile = (tiling){
        .row = row,
        .m = catalog_constant(row, "TILE_M"),
        .n = catalog_constant(row, "TILE_N"),
        .k = catalog_constant(row, "TILE_K"),
        .cluster = size_max(catalog_constant(row, "CLUSTER"), 1),
        .wgmma = wgmma,
        .asynchronous = wgmma || catalog_constant(row, "ASYNC"),
    };
    const char *format = wgmma ? "ptx:sm_90a" : tile->asynchronous ? "ptx:sm_80" : "ptx:sm_75";
    return text_has_word(traits->formats, format);
}

static matrix matrix_of(const tiling *tile, uint32_t operand, uint64_t rows, uint64_t columns)
{
    uint64_t pitch = columns;
    if (tile->asynchronous && columns % 8) /* long rows may as well start on a cache line */
        pitch = size_round_up(columns, columns > 256 ? 64 : 8);
    return (matrix){operand, rows, columns, pitch, recipe_operand(operand)};
}

static uint64_t padded_bytes(matrix of)
{
    return of.pitch == of.columns ? 0 : of.rows * of.pitch * HALF_BYTES;
}

/* In groups, of which a cluster may have some below the matrix. */
static uint64_t tile_count(const op_problem *problem, const tiling *tile)
{
    return size_div_up(problem->m, tile->m * tile->cluster) * tile->cluster *
           size_div_up(problem->n, tile->n);
}

static double estimate_cycles(const device_traits *traits, const op_problem *problem,
                              const tiling *tile, portable_split split)
{
    double units = (double)portable_units(traits);
    double rows = (double)size_min(tile->m, problem->m);
    double columns = (double)size_min(tile->n, problem->n);
    double groups = ceil((double)(tile_count(problem, tile) * split.slabs) / units);
    double waves = ceil(groups / catalog_constant(tile->row, "RESIDENT_GROUPS"));

    double arithmetic =
        (double)(tile->m * tile->n * tile->k) / (tile->wgmma ? WGMMA_LANES : MMA_LANES);
    double loading =
        (double)tile->k * (rows + columns / (double)tile->cluster) * HALF_BYTES / BYTES_A_CYCLE;
    if (!tile->asynchronous || (tile->wgmma && problem->n < 64))
        loading *= 2;
    double waiting = LATENCY / (catalog_constant(tile->row, "STAGES") - 1);
    double step = fmax(groups * fmax(arithmetic, loading), waves * waiting);
    double cycles = LAUNCH + waves * LATENCY + (double)size_div_up(split.span, tile->k) * step +
                    groups * rows * columns * sizeof(float) / BYTES_A_CYCLE;

    uint64_t padded = padded_bytes(matrix_of(tile, 0, problem->m, problem->k)) +
                      padded_bytes(matrix_of(tile, 1, problem->k, problem->n));
    uint64_t summed = (split.slabs + 1) * problem->m * problem->n * sizeof(float);
    if (padded)
        cycles += LAUNCH + 4 * (double)padded / (units * BYTES_A_CYCLE);
    if (split.slabs > 1)
        cycles += LAUNCH + 2 * (double)summed / (units * BYTES_A_CYCLE);
    return cycles;
}

static void add_candidates(const device_traits *traits, const op_problem *problem,
                           const tiling *tile, bool reserve, candidate_list *list)
{
    /* No split, and those that give a group to every other unit, to each, and more. */
    uint64_t units = portable_units(traits);
    uint64_t tiles = tile_count(problem, tile);
    const uint64_t wanted[] = {1, units / 2 / tiles, units / tiles, 2 * units / tiles,
                               4 * units / tiles};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        uint64_t bytes = size_mul(problem->m * problem->n * sizeof(float), wanted[i]);
        if (i > 0 && (wanted[i] < 2 || bytes > MAX_SLAB_BYTES))
            continue;
        portable_split split = portable_split_sum(traits, problem->k, tile->k, wanted[i]);
        *ARRAY_PUSH(list->items, list->count) =
            (candidate){*tile, split, estimate_cycles(traits, problem, tile, split), reserve};
    }
}

/* Sets the padding step's five arguments for one matrix, and moves that to the workspace. */
static void pad_matrix(recipe *plan, matrix *of, recipe_arg *args)
{
    uint64_t bytes = padded_bytes(*of);
    if (bytes) {
        of->place = recipe_workspace(size_round_up(plan->workspace_bytes, 4096), bytes);
        plan->workspace_bytes = of->place.offset + bytes;
    }
    args[0] = recipe_operand(of->operand);
    args[1] = of->place;
    args[2] = recipe_value(bytes ? of->rows : 0);
    args[3] = recipe_value(of->columns);
    args[4] = recipe_value(of->pitch);
}

static recipe_arg map_of(matrix of, uint32_t element_bytes, uint64_t box_rows)
{
    recipe_arg map = of.place;
    map.kind = RECIPE_TENSOR_MAP;
    map.map = (gpurun_tensor_map_desc){
        .element_bytes = element_bytes,
        .rows = of.rows,
        .columns = of.columns,
        .row_bytes = of.pitch * element_bytes,
        .box_rows = (uint32_t)box_rows,
        .box_columns = 128 / element_bytes,
        .swizzle_bytes = 128,
    };
    return map;
}

static void set_product(const device_traits *traits, const op_problem *problem,
                        const candidate *choice, const matrix operands[3], recipe_step *step)
{
    const tiling *tile = &choice->tile;
    recipe_arg *arg = step->args;
    step->groups[0] = tile_count(problem, tile) * choice->split.slabs;
    step->shared_bytes = catalog_constant(tile->row, "DYNAMIC_SHARED");
    if (tile->wgmma) {
        uint64_t resident = portable_units(traits) * catalog_constant(tile->row, "RESIDENT_GROUPS");
        step->groups[0] =
            size_min(step->groups[0], size_max(resident / tile->cluster, 1) * tile->cluster);
        *arg++ = map_of(operands[0], HALF_BYTES, size_min(tile->m, problem->m));
        *arg++ = map_of(operands[1], HALF_BYTES, tile->k);
        /* The kernel ignores the third map if C's rows are not aligned for one. */
        *arg++ = problem->n % 4 ? step->args[0] : map_of(operands[2], sizeof(float), 16);
    } else {
        *arg++ = operands[0].place;
        *arg++ = operands[1].place;
    }
    if (tile->cluster > 1) {
        step->cluster[0] = (uint32_t)tile->cluster;
        step->cluster[1] = step->cluster[2] = 1;
    }
    *arg++ = operands[2].place;
    *arg++ = recipe_value(problem->m);
    *arg++ = recipe_value(problem->n);
    *arg++ = recipe_value(problem->k);
    *arg++ = recipe_value(choice->split.span);
    arg[0] = recipe_value(tile->wgmma ? choice->split.slabs : operands[0].pitch);
    arg[1] = recipe_value(operands[1].pitch);
}

/* Named like wgmma-128x256x64-pair, mma-64x64x64-async or mma-64x64x64. NULL if it is there. */
static recipe *add_recipe(const device_traits *traits, const op_problem *problem,
                          const candidate *choice, recipe_list *out)
{
    const tiling *tile = &choice->tile;
    uint64_t slabs = choice->split.slabs;
    const char *form = tile->cluster > 1 ? "-pair" : "";
    char shape[32];
    snprintf(shape, sizeof shape, "%s-%ux%ux%u%s", tile->wgmma ? "wgmma" : "mma", (unsigned)tile->m,
             (unsigned)tile->n, (unsigned)tile->k,
             tile->asynchronous && !tile->wgmma ? "-async" : form);
    recipe *plan = portable_add_recipe(out, shape, slabs);
    if (!plan)
        return NULL;

    matrix operands[] = {
        matrix_of(tile, 0, problem->m, problem->k),
        matrix_of(tile, 1, problem->k, problem->n),
        {.rows = slabs * problem->m, .columns = problem->n, .pitch = problem->n},
    };
    uint64_t chunks = (padded_bytes(operands[0]) + padded_bytes(operands[1])) / 16;
    recipe_step *padding = chunks ? recipe_add_step(plan, catalog_find("cuda_pad_rows")) : NULL;
    recipe_step *product = recipe_add_step(plan, tile->row);
    operands[2].place = portable_sum_into(traits, plan, 2, problem->m * problem->n, slabs);
    if (padding) {
        padding->groups[0] = size_div_up(chunks, padding->kernel->group[0]);
        pad_matrix(plan, &operands[0], &padding->args[0]);
        pad_matrix(plan, &operands[1], &padding->args[5]);
    }
    set_product(traits, problem, choice, operands, product);
    return plan;
}

static int likelier_first(const void *left, const void *right)
{
    const candidate *a = left;
    const candidate *b = right;
    if (a->reserve != b->reserve)
        return a->reserve - b->reserve;
    if (a->cycles != b->cycles)
        return a->cycles < b->cycles ? -1 : 1;
    return (a->tile.row > b->tile.row) - (a->tile.row < b->tile.row);
}

/* Where wgmma runs, mma.sync competes only where wgmma needs padding, or its boxes of B would
 * be mostly zeros, which the copy engine makes slowly. */
static candidate_list list_candidates(const device_traits *traits, const op_problem *problem)
{
    candidate_list list = {0};
    const kernel_row *row;
    tiling tile;
    bool has_wgmma = false;
    for (size_t i = 0; (row = catalog_at(i)); i++)
        has_wgmma |= tiling_of(traits, row, &tile) && tile.wgmma && row->images[0].format;
    bool aligned = problem->k % 8 == 0 && problem->n % 8 == 0;
    for (size_t i = 0; (row = catalog_at(i)); i++) {
        if (!tiling_of(traits, row, &tile))
            continue;
        bool outdone =
            has_wgmma && !tile.wgmma && problem->n >= 64 && (aligned || tile.asynchronous);
        add_candidates(traits, problem, &tile, outdone || !row->images[0].format, &list);
    }
    return list;
}

void plan_tensor(const device_traits *traits, const op_problem *problem, recipe_list *out)
{
    if (problem->kind != OP_GEMM_F16 || problem->variant != VARIANT_TENSOR)
        return;
    candidate_list list = list_candidates(traits, problem);
    if (!list.items)
        return;
    qsort(list.items, list.count, sizeof *list.items, likelier_first);
    size_t added = 0;
    for (size_t i = 0; i < list.count; i++) {
        const candidate *choice = &list.items[i];
        recipe *plan = add_recipe(traits, problem, choice, out);
        if (plan)
            plan->reserve = choice->reserve || ++added > TRIED ||
                            choice->cycles > WORTH_TRYING * list.items[0].cycles;
    }
    free(list.items);
}
