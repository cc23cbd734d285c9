/* Candidates for the half-precision product on NVIDIA's tensor cores: an optional step that pads
 * the operands' rows, the product, and a sum if it was split along K. */
#include "gemm/planners.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>

#define TRIED 8          /* candidates that go to the trial; the rest can be pinned */
#define WORTH_TRYING 1.7 /* times the best estimate */
#define HALF_BYTES 2

/* A rough GPU, in cycles of one multiprocessor. It only has to rank candidates for the trial. */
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

/* A or B, as the product's kernel reads it. */
typedef struct matrix {
    uint64_t rows, columns, pitch;
    step_arg place;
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
    return (matrix){rows, columns, pitch, arg_operand(operand)};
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
                              const tiling *tile, k_split split)
{
    double units = (double)plan_units(traits);
    double rows = (double)size_min(tile->m, problem->m);
    double columns = (double)size_min(tile->n, problem->n);
    double groups = ceil((double)(tile_count(problem, tile) * split.count) / units);
    double waves = ceil(groups / (double)plan_resident_groups(traits, tile->row));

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
    uint64_t summed = (split.count + 1) * problem->m * problem->n * sizeof(float);
    if (padded)
        cycles += LAUNCH + 4 * (double)padded / (units * BYTES_A_CYCLE);
    if (split.count > 1)
        cycles += LAUNCH + 2 * (double)summed / (units * BYTES_A_CYCLE);
    return cycles;
}

static void add_options(const device_traits *traits, const op_problem *problem, const tiling *tile,
                        bool reserve, gemm_options *list)
{
    /* No split, and those that give a group to every other unit, to each, and more. */
    uint64_t units = plan_units(traits);
    uint64_t tiles = tile_count(problem, tile);
    const uint64_t wanted[] = {1, units / 2 / tiles, units / tiles, 2 * units / tiles,
                               4 * units / tiles};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (i > 0 && !gemm_may_split(problem, wanted[i]))
            continue;
        k_split split = k_split_of(traits, problem->k, tile->k, wanted[i]);
        *ARRAY_PUSH(list->items, list->count) =
            (gemm_option){tile->row, split, estimate_cycles(traits, problem, tile, split), reserve};
    }
}

/* Moves those that need it to the workspace. */
static void add_padding(program *prog, matrix *a, matrix *b)
{
    uint64_t chunks = (padded_bytes(*a) + padded_bytes(*b)) / 16;
    if (!chunks)
        return;
    if (padded_bytes(*a))
        a->place = program_reserve(prog, padded_bytes(*a));
    if (padded_bytes(*b))
        b->place = program_reserve(prog, padded_bytes(*b));
    const kernel_row *row = catalog_find("cuda_pad_rows");
    program_step step = {
        .kernel = row,
        .groups = {size_div_up(chunks, row->group[0])},
        STEP_ARGS(arg_operand(0), a->place, arg_word(padded_bytes(*a) ? a->rows : 0),
                  arg_word(a->columns), arg_word(a->pitch), arg_operand(1), b->place,
                  arg_word(padded_bytes(*b) ? b->rows : 0), arg_word(b->columns),
                  arg_word(b->pitch)),
    };
    program_add_step(prog, step);
}

static step_arg map_of(matrix of, uint32_t element_bytes, uint64_t box_rows)
{
    step_arg map = of.place;
    map.kind = STEP_ARG_TENSOR_MAP;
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

static void add_mma(const op_problem *problem, const tiling *tile, k_split split,
                    const matrix operands[3], program *prog)
{
    program_step step = {
        .kernel = tile->row,
        .groups = {tile_count(problem, tile) * split.count},
        .shared_bytes = catalog_constant(tile->row, "DYNAMIC_SHARED"),
        STEP_ARGS(operands[0].place, operands[1].place, operands[2].place, arg_word(problem->m),
                  arg_word(problem->n), arg_word(problem->k), arg_word(split.span),
                  arg_word(operands[0].pitch), arg_word(operands[1].pitch)),
    };
    program_add_step(prog, step);
}

static void add_wgmma(const device_traits *traits, const op_problem *problem, const tiling *tile,
                      k_split split, const matrix operands[3], program *prog)
{
    uint64_t resident = plan_units(traits) * catalog_constant(tile->row, "RESIDENT_GROUPS");
    uint32_t clustered = tile->cluster > 1;
    step_arg a = map_of(operands[0], HALF_BYTES, size_min(tile->m, problem->m));
    /* The kernel ignores the third map if C's rows are not aligned for one. */
    step_arg c = problem->n % 4 ? a : map_of(operands[2], sizeof(float), 16);
    program_step step = {
        .kernel = tile->row,
        .groups = {size_min(tile_count(problem, tile) * split.count,
                            size_max(resident / tile->cluster, 1) * tile->cluster)},
        .cluster = {clustered ? (uint32_t)tile->cluster : 0, clustered, clustered},
        .shared_bytes = catalog_constant(tile->row, "DYNAMIC_SHARED"),
        STEP_ARGS(a, map_of(operands[1], HALF_BYTES, tile->k), c, operands[2].place,
                  arg_word(problem->m), arg_word(problem->n), arg_word(problem->k),
                  arg_word(split.span), arg_word(split.count)),
    };
    program_add_step(prog, step);
}

/* Named like wgmma-128x256x64-pair, mma-64x64x64-async or mma-64x64x64. NULL if it is there. */
static candidate *add_candidate(const device_traits *traits, const op_problem *problem,
                                const gemm_option *choice, candidate_list *out)
{
    tiling tile;
    if (!tiling_of(traits, choice->row, &tile))
        return NULL;
    const char *form = tile.cluster > 1 ? "-pair" : "";
    char shape[32];
    snprintf(shape, sizeof shape, "%s-%ux%ux%u%s", tile.wgmma ? "wgmma" : "mma", (unsigned)tile.m,
             (unsigned)tile.n, (unsigned)tile.k,
             tile.asynchronous && !tile.wgmma ? "-async" : form);
    candidate *added = k_split_candidate(out, shape, choice->split.count);
    if (!added)
        return NULL;

    program *prog = &added->program;
    k_split_sum sum = gemm_begin_sum(problem, prog, choice->split.count);
    matrix operands[] = {
        matrix_of(&tile, 0, problem->m, problem->k),
        matrix_of(&tile, 1, problem->k, problem->n),
        {sum.count * problem->m, problem->n, problem->n, sum.terms},
    };
    add_padding(prog, &operands[0], &operands[1]);
    if (tile.wgmma)
        add_wgmma(traits, problem, &tile, choice->split, operands, prog);
    else
        add_mma(problem, &tile, choice->split, operands, prog);
    k_split_finish(traits, prog, &sum);
    return added;
}

/* Where wgmma runs, mma.sync competes only where wgmma needs padding, or its boxes of B would
 * be mostly zeros, which the copy engine makes slowly. */
static gemm_options list_options(const device_traits *traits, const op_problem *problem)
{
    gemm_options list = {0};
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
        add_options(traits, problem, &tile, outdone || !row->images[0].format, &list);
    }
    return list;
}

void gemm_plan_cuda(const device_traits *traits, const op_problem *problem, candidate_list *out)
{
    gemm_options list = list_options(traits, problem);
    gemm_rank(&list);
    size_t count = 0;
    for (size_t i = 0; i < list.count; i++) {
        const gemm_option *choice = &list.items[i];
        candidate *added = add_candidate(traits, problem, choice, out);
        if (added)
            added->reserve = choice->reserve || ++count > TRIED ||
                             choice->cycles > WORTH_TRYING * list.items[0].cycles;
    }
    free(list.items);
}
