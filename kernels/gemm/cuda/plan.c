/* Candidates for the product on NVIDIA's tensor cores, by CUDA or OpenCL: an optional step that
 * pads the operands' rows, the product, and a sum if it was split along K. */
#include "gemm/planners.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"

#include <math.h>

#define TRIED 10         /* candidates that go to the trial; the rest can be pinned */
#define WORTH_TRYING 1.7 /* times the best estimate */

/* A rough GPU, in cycles of one multiprocessor. It only has to rank candidates for the trial. */
#define WGMMA_LANES 4096.0 /* multiply-adds of 16 bits a cycle */
#define MMA_LANES 2048.0
#define BYTES_A_CYCLE 40.0 /* from the last cache, to one multiprocessor */
#define LATENCY 900.0
#define LAUNCH 2500.0

#define BOX_ROWS 64 /* of B, as in wgmma.cuh */

typedef struct tiling {
    const kernel_row *row;
    uint64_t m, n, k, cluster;
    bool wgmma;
    bool asynchronous; /* its copies need rows that start at multiples of 16 bytes */
    bool opencl;
} tiling;

/* False if the row is not for this problem and device. */
static bool tiling_of(const device_traits *traits, const op_problem *problem, const kernel_row *row,
                      tiling *tile)
{
    bool wgmma = text_equal(row->entry, "gemm_wgmma");
    bool asynchronous = wgmma || text_equal(row->entry, "gemm_async");
    if ((!asynchronous && !text_equal(row->entry, "gemm_mma")) ||
        !plan_multiplies(row, problem->type))
        return false;
    *tile = (tiling){
        .row = row,
        .m = catalog_constant(row, "TILE_M"),
        .n = catalog_constant(row, "TILE_N"),
        .k = catalog_constant(row, "TILE_K"),
        .cluster = size_max(catalog_constant(row, "CLUSTER"), 1),
        .wgmma = wgmma,
        .asynchronous = asynchronous,
        .opencl = catalog_constant(row, "IN_OPENCL"),
    };
    if (tile->opencl)
        return text_has_word(traits->features, row->features);
    const char *format = wgmma ? "ptx:sm_90a" : asynchronous ? "ptx:sm_80" : "ptx:sm_75";
    return text_has_word(traits->formats, format);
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

    double depth = (double)(tile->k * problem->type->block_bytes);
    double arithmetic =
        (double)(tile->m * tile->n) * depth / 2 / (tile->wgmma ? WGMMA_LANES : MMA_LANES);
    double loading = depth * (rows + columns / (double)tile->cluster) / BYTES_A_CYCLE;
    if (!tile->asynchronous || (tile->wgmma && problem->n < 64))
        loading *= 2;
    double waiting = LATENCY / (catalog_constant(tile->row, "STAGES") - 1);
    double step = fmax(groups * fmax(arithmetic, loading), waves * waiting);
    double cycles = LAUNCH + waves * LATENCY + (double)size_div_up(split.span, tile->k) * step +
                    groups * rows * columns * sizeof(float) / BYTES_A_CYCLE;

    uint64_t padded = gemm_padded_bytes(gemm_matrix_of(problem, 0, tile->asynchronous)) +
                      gemm_padded_bytes(gemm_matrix_of(problem, 1, tile->asynchronous));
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
        *ARRAY_PUSH(list->items, list->count) = (gemm_option){
            tile->row, split, estimate_cycles(traits, problem, tile, split), .reserve = reserve};
    }
}

static step_arg map_of(gemm_matrix of, uint32_t element_bytes, uint64_t box_rows)
{
    step_arg map = of.place;
    map.kind = STEP_ARG_TENSOR_MAP;
    map.map = (gpurun_tensor_map_desc){
        .element_bytes = element_bytes,
        .rows = of.rows,
        .columns = of.length / element_bytes,
        .row_bytes = of.pitch,
        .box_rows = (uint32_t)box_rows,
        .box_columns = 128 / element_bytes,
        .swizzle_bytes = 128,
    };
    return map;
}

static void add_mma(const op_problem *problem, const tiling *tile, k_split split,
                    const gemm_matrix operands[3], program *prog)
{
    uint64_t unit = tile->asynchronous ? GEMM_CHUNK_BYTES : problem->type->block_bytes;
    program_step step = {
        .kernel = tile->row,
        .groups = {tile_count(problem, tile) * split.count},
        .shared_bytes = catalog_constant(tile->row, "DYNAMIC_SHARED"),
        STEP_ARGS(operands[0].place, operands[1].place, operands[2].place, arg_word(problem->m),
                  arg_word(problem->n), arg_word(problem->k), arg_word(split.span),
                  arg_word(operands[0].pitch / unit), arg_word(operands[1].pitch / unit)),
    };
    program_add_step(prog, step);
}

static void add_wgmma(const device_traits *traits, const op_problem *problem, const tiling *tile,
                      k_split split, const gemm_matrix operands[3], program *prog)
{
    uint64_t resident = plan_units(traits) * catalog_constant(tile->row, "RESIDENT_GROUPS");
    uint32_t clustered = tile->cluster > 1;
    uint32_t bytes = problem->type->block_bytes;
    step_arg a = map_of(operands[0], bytes, size_min(tile->m, problem->m));
    /* The kernel ignores the third map if C's rows are not aligned for one. */
    step_arg c = problem->n % 4 ? a : map_of(operands[2], sizeof(float), 16);
    program_step step = {
        .kernel = tile->row,
        .groups = {size_min(tile_count(problem, tile) * split.count,
                            size_max(resident / tile->cluster, 1) * tile->cluster)},
        .cluster = {clustered ? (uint32_t)tile->cluster : 0, clustered, clustered},
        .shared_bytes = catalog_constant(tile->row, "DYNAMIC_SHARED"),
        STEP_ARGS(a, map_of(operands[1], bytes, BOX_ROWS), c, operands[2].place,
                  arg_word(problem->m), arg_word(problem->n), arg_word(problem->k),
                  arg_word(split.span), arg_word(split.count)),
    };
    program_add_step(prog, step);
}

/* Named like wgmma-128x256x64-pair, mma-64x64x64-async or mma-64x64x64, and after ptx- in OpenCL.
 * NULL if it is there. */
static candidate *add_candidate(const device_traits *traits, const op_problem *problem,
                                const gemm_option *choice, candidate_list *out)
{
    tiling tile;
    if (!tiling_of(traits, problem, choice->row, &tile))
        return NULL;
    const char *form = tile.cluster > 1 ? "-pair" : "";
    char *shape = text_format("%s%s-%ux%ux%u%s", tile.opencl ? "ptx-" : "",
                              tile.wgmma ? "wgmma" : "mma", (unsigned)tile.m, (unsigned)tile.n,
                              (unsigned)tile.k, tile.asynchronous && !tile.wgmma ? "-async" : form);
    candidate *added = k_split_candidate(out, shape, choice->split.count);
    free(shape);
    if (!added)
        return NULL;

    program *prog = &added->program;
    k_split_sum sum = gemm_begin_sum(problem, prog, choice->split.count);
    uint64_t c_length = problem->n * sizeof(float);
    gemm_matrix operands[] = {
        gemm_matrix_of(problem, 0, tile.asynchronous),
        gemm_matrix_of(problem, 1, tile.asynchronous),
        {sum.count * problem->m, c_length, c_length, sum.terms},
    };
    gemm_add_padding(traits, prog, operands);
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
        has_wgmma |= tiling_of(traits, problem, row, &tile) && tile.wgmma && row->images[0].format;
    bool aligned = !gemm_padded_bytes(gemm_matrix_of(problem, 0, true)) &&
                   !gemm_padded_bytes(gemm_matrix_of(problem, 1, true));
    for (size_t i = 0; (row = catalog_at(i)); i++) {
        if (!tiling_of(traits, problem, row, &tile))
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
