/* GEMM with a micro-kernel that keeps ROWS x PANEL sums in registers. A block of B is packed into
 * panels that stay in the L2 cache, and strips of A sweep across them. A needs no packing: its rows
 * already run along K. The shared bytes hold a block of B, its width rounded up to WIDEST_PANEL. */
#include "tiles.h"
#include "native/vector.h"

enum {
    ROWS = 6,
    VECTORS = REGISTERS / 8, /* the sums take three quarters of the registers */
    PANEL = VECTORS * LANES,
    PACK_AHEAD = 8, /* rows of B */
};

typedef vector tile_sums[ROWS][VECTORS];

/* Where a block of B lies, packed or in place. */
typedef struct panels {
    const float *first;
    size_t stride;    /* from a row to the next */
    size_t next;      /* from a panel to the next */
    size_t safe_rows; /* where a vector that passes the last column stays inside the array */
} panels;

/* One step along K. `last` is how much of the last vector of B to read. */
SPECIALIZED void accumulate(size_t rows, size_t vectors, tile_sums sums, const float *a,
                            size_t a_stride, const float *b, size_t last)
{
    vector across[VECTORS];
    unrolled_for (size_t v = 0; v < vectors; v++)
        across[v] = vector_load_some(b + v * LANES, v + 1 < vectors ? LANES : last);
    unrolled_for (size_t i = 0; i < rows; i++) {
        vector down = vector_splat(a[i * a_stride]);
        unrolled_for (size_t v = 0; v < vectors; v++)
            sums[i][v] = vector_fma(down, across[v], sums[i][v]);
    }
}

SPECIALIZED void write_sums(size_t rows, size_t vectors, tile_sums sums, float *c, size_t stride,
                            size_t last, bool adds)
{
    unrolled_for (size_t i = 0; i < rows; i++) {
        unrolled_for (size_t v = 0; v < vectors; v++) {
            float *to = c + i * stride + v * LANES;
            size_t count = v + 1 < vectors ? LANES : last;
            vector_store_some(to, adds ? sums[i][v] + vector_load_some(to, count) : sums[i][v],
                              count);
        }
    }
}

/* The micro-kernel: `rows` x `vectors` of C, the last vector of each row `last` wide. */
SPECIALIZED void multiply_tile(size_t rows, size_t vectors, size_t last, product tile,
                               size_t safe_rows)
{
    tile_sums sums;
    unrolled_for (size_t i = 0; i < rows; i++)
        unrolled_for (size_t v = 0; v < vectors; v++)
            sums[i][v] = vector_splat(0);
    const float *a = tile.a, *b = tile.b;
    size_t p = 0;
    if (rows == ROWS && safe_rows >= LINE_FLOATS) {
        for (size_t i = 0; i < ROWS; i++)
            unrolled_for (size_t j = 0; j < vectors * LANES; j += LINE_FLOATS)
                prefetch(tile.c, i * tile.c_stride + j);
        for (; p + LINE_FLOATS <= safe_rows; p += LINE_FLOATS) {
            unrolled_for (size_t i = 0; i < ROWS; i++)
                prefetch(a, (ROWS + i) * tile.a_stride);
#pragma GCC unroll 4
            for (size_t step = 0; step < LINE_FLOATS; step++, a++, b += tile.b_stride)
                accumulate(rows, vectors, sums, a, tile.a_stride, b, LANES);
        }
    }
    for (; p < safe_rows; p++)
        accumulate(rows, vectors, sums, tile.a + p, tile.a_stride, tile.b + p * tile.b_stride,
                   LANES);
    for (; p < tile.k; p++)
        accumulate(rows, vectors, sums, tile.a + p, tile.a_stride, tile.b + p * tile.b_stride,
                   last);
    write_sums(rows, vectors, sums, tile.c, tile.c_stride, last, tile.adds);
}

/* Each shape up to ROWS x PANEL has code of its own, so edges waste no work. */
SPECIALIZED void multiply_edge(size_t rows, product tile, size_t safe_rows)
{
    size_t vectors = (tile.n + LANES - 1) / LANES, last = tile.n - (vectors - 1) * LANES;
    if (vectors == 1)
        multiply_tile(rows, 1, last, tile, safe_rows);
    else if (VECTORS > 2 && vectors == 2)
        multiply_tile(rows, 2, last, tile, safe_rows);
    else if (VECTORS > 3 && vectors == 3)
        multiply_tile(rows, lesser(3, VECTORS), last, tile, safe_rows);
    else
        multiply_tile(rows, VECTORS, last, tile, safe_rows);
}

/* The block's rows from `begin` to `end`, in strips of `rows`. */
SPECIALIZED void multiply_strips(size_t rows, const product *block, const panels *b, size_t begin,
                                 size_t end)
{
    product tile = *block;
    tile.b_stride = b->stride;
    for (size_t i = begin; i < end; i += rows) {
        tile.a = block->a + i * tile.a_stride;
        tile.b = b->first;
        tile.c = block->c + i * tile.c_stride;
        for (tile.n = block->n; tile.n >= PANEL; tile.n -= PANEL) {
            multiply_tile(rows, VECTORS, LANES, tile, tile.k);
            tile.b += b->next;
            tile.c += PANEL;
        }
        if (tile.n > 0)
            multiply_edge(rows, tile, b->safe_rows);
    }
}

/* A function for each height keeps the compiler from setting up for all of them at once. */
#define STRIPS(name, rows)                                                                         \
    static void name(const product *block, const panels *b, size_t begin, size_t end)              \
    {                                                                                              \
        multiply_strips(rows, block, b, begin, end);                                               \
    }
STRIPS(strips_of_1, 1)
STRIPS(strips_of_2, 2)
STRIPS(strips_of_3, 3)
STRIPS(strips_of_4, 4)
STRIPS(strips_of_5, 5)
STRIPS(strips_of_6, 6)

static void sweep(const product *block, const panels *b)
{
    static void (*const strips[ROWS])(const product *, const panels *, size_t, size_t) = {
        strips_of_1, strips_of_2, strips_of_3, strips_of_4, strips_of_5, strips_of_6};
    size_t done = block->m / ROWS * ROWS;
    /* Two middling strips are faster than a full one and a sliver. */
    bool sliver = done > 0 && done < block->m && block->m - done < ROWS / 2;
    done -= sliver ? ROWS : 0;
    if (done > 0)
        strips_of_6(block, b, 0, done);
    if (sliver) {
        strips_of_4(block, b, done, done + 4);
        done += 4;
    }
    if (done < block->m)
        strips[block->m - done - 1](block, b, done, block->m);
}

/* The last vector of a row is padded with zeros. */
static void pack(const product *block, float *packed)
{
    const size_t n = block->n, k = block->k, stride = block->b_stride;
    const float *b = block->b;
    for (size_t p = 0; p < k; p++) {
        const float *from = b + p * stride;
        size_t j = 0;
        for (; j + PANEL <= n; j += PANEL) {
            unrolled_for (size_t v = 0; v < PANEL; v += LANES) {
                if (v % LINE_FLOATS == 0)
                    prefetch(from, PACK_AHEAD * stride + j + v);
                vector_store(packed + j * k + p * PANEL + v, vector_load(from + j + v));
            }
        }
        for (size_t v = 0; j + v < n; v += LANES)
            vector_store(packed + j * k + p * PANEL + v,
                         vector_load_first(from + j + v, lesser(LANES, n - j - v)));
    }
}

static void multiply_packed(const product *block, float *scratch)
{
    pack(block, scratch);
    sweep(block, &(panels){scratch, PANEL, PANEL * block->k, block->k});
}

static void multiply_direct(const product *block, float *scratch)
{
    (void)scratch;
    size_t unsafe_rows = block->n % LANES == 0 ? 0 : block->b_stride >= LANES ? 1 : LANES;
    sweep(block,
          &(panels){block->b, block->b_stride, PANEL, block->k - lesser(unsafe_rows, block->k)});
}

static void gemm_packed(const gpurun_native_range *range)
{
    for_each_block(range, multiply_packed);
}

/* For a B that is small, or that too few rows use to repay packing it. */
static void gemm_direct(const gpurun_native_range *range)
{
    for_each_block(range, multiply_direct);
}

NATIVE_KERNEL(gemm_packed);
NATIVE_KERNEL(gemm_direct);
