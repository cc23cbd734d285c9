/* Cuts a product into a tile for each group, and tiles into blocks: see tiles.h. */
#include "gemm/planners.h"

#include "base/sizes.h"
#include "native/plan.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    PANEL = 64, /* the widest micro-kernel, and a multiple of the others */
    MICRO_ROWS = 6,
    GRAIN_PRODUCTS = 64 << 10,
    TILED_SLOWNESS = 4,
    /* The cost of bringing in one element of A, B or C, in multiply-adds. */
    A_COST = 4,
    B_COST = 16,
    C_COST = 16,
    MAX_SPLIT_ELEMENTS = 4096, /* of a C whose K may be split: one thread sums the parts */
    MIN_SLICE = 256,
    MIN_PIECE_GRAINS = 8,
    MAX_PIECES = 6,
    MAX_NARROW_COLUMNS = 12,
    MAX_STREAMED_ROWS = 24,
    MAX_DIRECT_FLOATS = 64 << 10,
};

typedef struct tiling {
    uint64_t rows, columns, slice;
    uint64_t pieces; /* of each tile */
} tiling;

/* A kernel, with the most that a block of B may have. */
typedef struct blocking {
    const char *name;
    uint64_t depth, floats;
    bool copies; /* each block to the shared bytes */
} blocking;

static const blocking tiled = {"tiled", 64, 32 << 10, false};
/* The large one needs an L2 cache of 1 MiB. */
static const blocking packed_large = {"packed", 512, 128 << 10, true};
static const blocking packed_small = {"packed", 256, 32 << 10, true};
static const blocking direct = {"direct", 512, 128 << 10, false};
/* Few rows of B at a time, each a long run for the prefetcher. */
static const blocking streamed = {"direct", 16, 16 << 10, false};
static const blocking narrow = {"narrow", 1024, 64 << 10, true};

/* The size of equal parts of `total` that are at most `most`, itself a multiple. */
static uint64_t even_part(uint64_t total, uint64_t most, uint64_t multiple)
{
    return size_min(size_round_up(size_div_up(total, size_div_up(total, most)), multiple), total);
}

static uint64_t tile_cost(tiling tile)
{
    uint64_t columns = size_round_up(tile.columns, NATIVE_LINE_FLOATS);
    return tile.slice * (tile.rows * (columns + A_COST) + columns * B_COST) +
           tile.rows * columns * C_COST;
}

static tiling tiling_of(const op_problem *problem, uint64_t down, uint64_t across, uint64_t deep)
{
    uint64_t columns = size_round_up(size_div_up(problem->n, across), PANEL);
    uint64_t slice = size_round_up(size_div_up(problem->k, deep), NATIVE_LINE_FLOATS);
    return (tiling){size_div_up(problem->m, down), size_min(columns, problem->n),
                    size_min(slice, problem->k), 1};
}

/* The cheapest tile that needs at most this many groups. */
static tiling best_tiling(const op_problem *problem, uint64_t groups, bool may_split)
{
    uint64_t most_deep = 1;
    if (may_split && problem->m * problem->n <= MAX_SPLIT_ELEMENTS)
        most_deep = size_max(size_min(groups, problem->k / MIN_SLICE), 1);
    tiling best = tiling_of(problem, 1, 1, 1);
    for (uint64_t deep = 1; deep <= most_deep; deep++) {
        for (uint64_t across = 1; across * deep <= groups; across++) {
            tiling tile = tiling_of(problem, groups / across / deep, across, deep);
            if (tile_cost(tile) < tile_cost(best))
                best = tile;
        }
    }
    return best;
}

static void add_blocked(const device_traits *traits, const op_problem *problem, tiling tile,
                        blocking blocks, candidate_list *out)
{
    uint64_t depth = even_part(tile.slice, blocks.depth, NATIVE_LINE_FLOATS);
    uint64_t width = even_part(tile.columns, blocks.floats / depth / PANEL * PANEL, PANEL);
    uint64_t across = size_div_up(problem->n, tile.columns);
    uint64_t down = size_div_up(problem->m, tile.rows), deep = size_div_up(problem->k, tile.slice);
    candidate *added = candidates_add(
        out, "%s%" PRIu64 "x%" PRIu64 "/g%" PRIu64 "x%" PRIu64 "x%" PRIu64 "/p%" PRIu64,
        blocks.name, depth, width, down, across, deep, tile.pieces);
    if (!added)
        return;
    char kernel[32];
    snprintf(kernel, sizeof kernel, "native_gemm_%s", blocks.name);
    uint64_t block_floats = size_round_up(depth, NATIVE_LINE_FLOATS) * size_round_up(width, PANEL);
    k_split_sum sum = gemm_begin_sum(problem, &added->program, deep);
    program_step step = {
        .kernel = catalog_find(kernel),
        .groups = {across * tile.pieces, down, deep},
        .shared_bytes = blocks.copies ? (uint32_t)(block_floats * sizeof(float)) : 0,
        STEP_ARGS(arg_operand(0), arg_operand(1), sum.terms, arg_word(problem->m),
                  arg_word(problem->n), arg_word(problem->k), arg_word(tile.rows),
                  arg_word(tile.columns), arg_word(tile.slice), arg_word(depth), arg_word(width),
                  arg_word(tile.pieces)),
    };
    program_add_step(&added->program, step);
    k_split_finish(traits, &added->program, &sum);
}

static void add_tuned(const device_traits *traits, const op_problem *problem, tiling tile,
                      candidate_list *out)
{
    if (problem->n <= MAX_NARROW_COLUMNS && problem->k >= NATIVE_LINE_FLOATS)
        add_blocked(traits, problem, tile, narrow, out);
    if (tile.rows <= MAX_STREAMED_ROWS && problem->n > PANEL)
        add_blocked(traits, problem, tile, streamed, out);
    if (tile.slice * problem->n <= MAX_DIRECT_FLOATS || problem->n <= PANEL)
        add_blocked(traits, problem, tile, direct, out);
    if (tile.rows > MICRO_ROWS) {
        add_blocked(traits, problem, tile, packed_large, out);
        add_blocked(traits, problem, tile, packed_small, out);
    }
}

/* Halves a tile for as long as the last piece is worth handing over. */
static tiling in_pieces(tiling tile)
{
    uint64_t grains = tile_cost(tile) / GRAIN_PRODUCTS;
    while (tile.pieces < MAX_PIECES && grains >> tile.pieces >= MIN_PIECE_GRAINS)
        tile.pieces++;
    return tile;
}

/* One candidate, so no trial: a large product takes seconds a run. */
static void plan_naive(const device_traits *traits, const op_problem *problem, candidate_list *out)
{
    uint64_t grains = problem->m * problem->n * problem->k / NATIVE_NAIVE_GRAIN_PRODUCTS;
    native_cut rows =
        native_cut_into(problem->m, native_group_choices(traits, grains).groups[0], 1);
    program_step step = {
        .kernel = catalog_find("native_gemm_naive"),
        .groups = {rows.groups},
        STEP_ARGS(arg_operand(0), arg_operand(1), arg_operand(2), arg_word(problem->m),
                  arg_word(problem->n), arg_word(problem->k), arg_word(rows.each)),
    };
    native_add(out, step, "");
}

void gemm_plan_cpu(const device_traits *traits, const op_problem *problem, candidate_list *out)
{
    if (problem->variant == VARIANT_NAIVE) {
        plan_naive(traits, problem, out);
        return;
    }
    uint64_t threads = size_max(traits->compute_units, 1);
    uint64_t grains = tile_cost(tiling_of(problem, 1, 1, 1)) / GRAIN_PRODUCTS;
    if (problem->variant == VARIANT_TILED) {
        uint64_t groups = native_group_choices(traits, TILED_SLOWNESS * grains).groups[0];
        add_blocked(traits, problem, best_tiling(problem, groups, false), tiled, out);
        return;
    }
    native_choices choices = native_group_choices(traits, grains);
    for (size_t i = 0; i < choices.count; i++) {
        uint64_t groups = size_min(choices.groups[i], threads);
        tiling tile = best_tiling(problem, groups, true);
        if (groups > 1)
            add_tuned(traits, problem, in_pieces(tile), out);
        add_tuned(traits, problem, tile, out);
    }
}
