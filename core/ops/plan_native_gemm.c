/* Cuts a product into a tile for each group, and tiles into blocks: see kernels/cpu/gemm.h. */
#include "ops/plan_native.h"

#include "base/sizes.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LINE_FLOATS = 16,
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
    uint64_t columns = size_round_up(tile.columns, LINE_FLOATS);
    return tile.slice * (tile.rows * (columns + A_COST) + columns * B_COST) +
           tile.rows * columns * C_COST;
}

static tiling tiling_of(const op_problem *problem, uint64_t down, uint64_t across, uint64_t deep)
{
    uint64_t columns = size_round_up(size_div_up(problem->n, across), PANEL);
    uint64_t slice = size_round_up(size_div_up(problem->k, deep), LINE_FLOATS);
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

static void add_recipe(const op_problem *problem, tiling tile, blocking blocks, recipe_list *out)
{
    uint64_t depth = even_part(tile.slice, blocks.depth, LINE_FLOATS);
    uint64_t width = even_part(tile.columns, blocks.floats / depth / PANEL * PANEL, PANEL);
    uint64_t across = size_div_up(problem->n, tile.columns);
    uint64_t down = size_div_up(problem->m, tile.rows), deep = size_div_up(problem->k, tile.slice);
    char name[sizeof out->items->name], kernel[32];
    snprintf(name, sizeof name,
             "%s%" PRIu64 "x%" PRIu64 "/g%" PRIu64 "x%" PRIu64 "x%" PRIu64 "/p%" PRIu64,
             blocks.name, depth, width, down, across, deep, tile.pieces);
    if (native_is_planned(out, name))
        return;
    snprintf(kernel, sizeof kernel, "native_gemm_%s", blocks.name);
    native_launch launch = {.kernel = kernel,
                            .groups = {across * tile.pieces, down, deep},
                            .operands = {0, 1, 2},
                            .values = {problem->m, problem->n, problem->k, tile.rows, tile.columns,
                                       tile.slice, depth, width, tile.pieces}};
    recipe *plan = recipe_add(out, "%s", name);
    recipe_step *step = native_add_step(plan, &launch);
    if (blocks.copies)
        step->shared_bytes = (uint32_t)(size_round_up(depth, LINE_FLOATS) *
                                        size_round_up(width, PANEL) * sizeof(float));
    native_sum_parts(plan, step, deep, problem->m * problem->n);
}

static void add_tuned(const op_problem *problem, tiling tile, recipe_list *out)
{
    if (problem->n <= MAX_NARROW_COLUMNS && problem->k >= LINE_FLOATS)
        add_recipe(problem, tile, narrow, out);
    if (tile.rows <= MAX_STREAMED_ROWS && problem->n > PANEL)
        add_recipe(problem, tile, streamed, out);
    if (tile.slice * problem->n <= MAX_DIRECT_FLOATS || problem->n <= PANEL)
        add_recipe(problem, tile, direct, out);
    if (tile.rows > MICRO_ROWS) {
        add_recipe(problem, tile, packed_large, out);
        add_recipe(problem, tile, packed_small, out);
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

void plan_native_gemm(const device_traits *traits, const op_problem *problem, recipe_list *out)
{
    uint64_t threads = size_max(traits->compute_units, 1);
    uint64_t grains = tile_cost(tiling_of(problem, 1, 1, 1)) / GRAIN_PRODUCTS;
    if (problem->variant == VARIANT_TILED) {
        uint64_t groups = native_group_choices(traits, TILED_SLOWNESS * grains).groups[0];
        add_recipe(problem, best_tiling(problem, groups, false), tiled, out);
        return;
    }
    native_choices choices = native_group_choices(traits, grains);
    for (size_t i = 0; i < choices.count; i++) {
        uint64_t groups = size_min(choices.groups[i], threads);
        tiling tile = best_tiling(problem, groups, true);
        if (groups > 1)
            add_tuned(problem, in_pieces(tile), out);
        add_tuned(problem, tile, out);
    }
}
