/* GEMM with a micro-kernel that keeps ROWS x PANEL sums in registers. A block of B is packed into
 * panels that stay in the L2 cache, and rows of A sweep across them. A needs no packing: its rows
 * already run along K. The shared bytes hold a block of B, its width rounded up to 64. */
#include "gemm.h"
#include "vector.h"

enum {
    ROWS = 6,
    VECTORS = REGISTERS / 8, /* the sums take three quarters of the registers */
    PANEL = VECTORS * LANES,
    PACK_AHEAD = 8, /* rows of B */
};

typedef vector tile_sums[ROWS][VECTORS];

SPECIALIZED void accumulate(size_t rows, size_t vectors, tile_sums sums, const float *a,
                            size_t a_stride, const float *b)
{
    vector across[VECTORS];
    UNROLLED for (size_t v = 0; v < vectors; v++) across[v] = vector_load(b + v * LANES);
    UNROLLED for (size_t i = 0; i < rows; i++)
    {
        vector down = vector_splat(a[i * a_stride]);
        UNROLLED for (size_t v = 0; v < vectors; v++) sums[i][v] =
            vector_fma(down, across[v], sums[i][v]);
    }
}

/* Only the last vector of a row can be ragged. */
SPECIALIZED void write_sums(size_t rows, size_t vectors, tile_sums sums, const product *tile)
{
    const size_t last = vectors - 1, ragged = tile->n - last * LANES, stride = tile->c_stride;
    const bool adds = tile->adds;
    float *c = tile->c;
    UNROLLED for (size_t i = 0; i < rows; i++)
    {
        UNROLLED for (size_t v = 0; v < vectors; v++)
        {
            float *to = c + i * stride + v * LANES;
            vector sum = sums[i][v];
            if (v < last || ragged == LANES)
                vector_store(to, adds ? sum + vector_load(to) : sum);
            else
                vector_store_first(to, adds ? sum + vector_load_first(to, ragged) : sum, ragged);
        }
    }
}

/* The micro-kernel. It reads whole vectors of B, even past the tile's last column. */
SPECIALIZED void multiply_tile(size_t rows, size_t vectors, const product *tile)
{
    const float *a = tile->a, *b = tile->b;
    const size_t k = tile->k, a_stride = tile->a_stride, b_stride = tile->b_stride;
    tile_sums sums;
    UNROLLED for (size_t i = 0; i < rows; i++)
    {
        UNROLLED for (size_t v = 0; v < vectors; v++)
        {
            sums[i][v] = vector_splat(0);
            if (v * LANES % LINE_FLOATS == 0)
                prefetch(tile->c, i * tile->c_stride + v * LANES);
        }
    }
    size_t p = 0;
    for (; rows == ROWS && p + LINE_FLOATS <= k; p += LINE_FLOATS) {
        UNROLLED for (size_t i = 0; i < ROWS; i++) prefetch(a, (ROWS + i) * a_stride + p);
        _Pragma("GCC unroll 4") for (size_t q = 0; q < LINE_FLOATS; q++)
            accumulate(rows, vectors, sums, a + p + q, a_stride, b + (p + q) * b_stride);
    }
    for (; p < k; p++)
        accumulate(rows, vectors, sums, a + p, a_stride, b + p * b_stride);
    write_sums(rows, vectors, sums, tile);
}

SPECIALIZED void multiply_rows(size_t rows, const product *tile)
{
    size_t vectors = (tile->n + LANES - 1) / LANES;
    if (vectors == VECTORS)
        multiply_tile(rows, VECTORS, tile);
    else if (VECTORS > 3 && vectors == 3)
        multiply_tile(rows, lesser(3, VECTORS), tile);
    else if (VECTORS > 2 && vectors == 2)
        multiply_tile(rows, 2, tile);
    else
        multiply_tile(rows, 1, tile);
}

/* Each shape up to ROWS x PANEL has code of its own, so edges waste no work. */
static void multiply_any(const product *tile)
{
    switch (tile->m) {
    case 1:
        multiply_rows(1, tile);
        break;
    case 2:
        multiply_rows(2, tile);
        break;
    case 3:
        multiply_rows(3, tile);
        break;
    case 4:
        multiply_rows(4, tile);
        break;
    case 5:
        multiply_rows(5, tile);
        break;
    default:
        multiply_rows(ROWS, tile);
    }
}

/* Copies B's columns from `first` on into panels, and pads the last vector with zeros. */
static void pack(const product *block, size_t first, float *panels)
{
    const size_t n = block->n, k = block->k, stride = block->b_stride;
    const float *row = block->b;
    for (size_t p = 0; p < k; p++) {
        const float *from = row + p * stride;
        float *to = panels + p * PANEL;
        size_t j = first;
        for (; j + PANEL <= n; j += PANEL, to += k * PANEL) {
            UNROLLED for (size_t v = 0; v < PANEL; v += LANES)
            {
                if (v % LINE_FLOATS == 0)
                    prefetch(from, PACK_AHEAD * stride + j + v);
                vector_store(to + v, vector_load(from + j + v));
            }
        }
        for (; j < n; j += LANES, to += LANES)
            vector_store(to, vector_load_first(from + j, lesser(LANES, n - j)));
    }
}

/* Columns before `packed_from` are read from B itself. */
static void sweep(const product *block, size_t packed_from, float *panels)
{
    if (packed_from < block->n)
        pack(block, packed_from, panels);
    product tile = *block;
    for (size_t i = 0; i < block->m; i += tile.m) {
        /* Two middling tiles are faster than a full one and a sliver. */
        size_t left = block->m - i;
        tile.m = left > ROWS && left < ROWS + ROWS / 2 ? left / 2 : lesser(ROWS, left);
        tile.a = block->a + i * block->a_stride;
        for (size_t j = 0; j < block->n; j += PANEL) {
            bool packed = j >= packed_from;
            tile.b = packed ? panels + (j - packed_from) * block->k : block->b + j;
            tile.b_stride = packed ? PANEL : block->b_stride;
            tile.c = block->c + i * block->c_stride + j;
            tile.n = lesser(PANEL, block->n - j);
            multiply_any(&tile);
        }
    }
}

static void multiply_packed(const product *block, float *panels)
{
    sweep(block, 0, panels);
}

static void multiply_direct(const product *block, float *panels)
{
    sweep(block, block->n % LANES ? block->n / PANEL * PANEL : block->n, panels);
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
