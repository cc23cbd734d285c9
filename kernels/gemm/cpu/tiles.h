/* How the blocked GEMM kernels share out C = A B. A group computes a tile of C on its own, so
 * threads never wait for each other. Groups run across C in x and down it in y; with several in z,
 * each takes a slice of K and writes a C of its own. A tile may be cut into pieces, a group each,
 * that halve in size: the large ones are efficient, and the small ones let threads finish together.
 *
 * Arguments: A, B, C, m, n, k, a tile's rows, columns and slice of K, then the depth and width of
 * the blocks of B that are worked on at a time, then the pieces of a tile. */
#ifndef GPURUN_KERNELS_GEMM_CPU_TILES_H
#define GPURUN_KERNELS_GEMM_CPU_TILES_H

#include "native/native.h"

/* An m x k times k x n part of the product. */
typedef struct product {
    const float *a, *b;
    float *c;
    size_t m, n, k;
    size_t a_stride, b_stride, c_stride;
    bool adds; /* to what C holds */
} product;

enum { WIDEST_PANEL = 64 };

/* Takes about half of `rest`. Cutting between columns is best, since no B is then packed twice. */
static inline product take_half(product *rest)
{
    product half = *rest;
    if (rest->n > WIDEST_PANEL) {
        half.n = (rest->n + WIDEST_PANEL) / 2 / WIDEST_PANEL * WIDEST_PANEL;
        rest->n -= half.n;
        rest->b += half.n;
        rest->c += half.n;
    } else {
        half.m = rest->m / 2;
        rest->m -= half.m;
        rest->a += half.m * rest->a_stride;
        rest->c += half.m * rest->c_stride;
    }
    return half;
}

static inline product whole_tile(const gpurun_native_range *range, size_t index, size_t across)
{
    size_t m = arg_count(range, 3), n = arg_count(range, 4), k = arg_count(range, 5);
    size_t rows = arg_count(range, 6), columns = arg_count(range, 7), slice = arg_count(range, 8);
    size_t x = 0, y = 0, z = 0;
    if (index > 0) { /* a tiny product takes less time than the divisions */
        x = index % across;
        y = index / across % range->groups[1];
        z = index / across / range->groups[1];
    }
    size_t i = y * rows, j = x * columns, p = z * slice;
    return (product){.a = (const float *)range->args[0] + i * k + p,
                     .b = (const float *)range->args[1] + p * n + j,
                     .c = (float *)range->args[2] + (z * m + i) * n + j,
                     .m = lesser(rows, m - i),
                     .n = lesser(columns, n - j),
                     .k = lesser(slice, k - p),
                     .a_stride = k,
                     .b_stride = n,
                     .c_stride = n};
}

static inline product group_tile(const gpurun_native_range *range, size_t group)
{
    size_t pieces = arg_count(range, 11);
    if (pieces == 1)
        return whole_tile(range, group, range->groups[0]);
    product rest = whole_tile(range, group / pieces, range->groups[0] / pieces);
    for (size_t piece = 0; piece < group % pieces; piece++)
        take_half(&rest);
    return group % pieces == pieces - 1 ? rest : take_half(&rest);
}

/* Calls `multiply` for each block of B in the range's tiles, with this thread's shared bytes. */
SPECIALIZED void for_each_block(const gpurun_native_range *range,
                                void (*multiply)(const product *block, float *scratch))
{
    size_t depth = arg_count(range, 9), width = arg_count(range, 10);
    for (size_t group = range->first; group < range->first + range->count; group++) {
        product tile = group_tile(range, group), block = tile;
        for (size_t j = 0; j < tile.n; j += width) {
            for (size_t p = 0; p < tile.k; p += depth) {
                block.a = tile.a + p;
                block.b = tile.b + p * tile.b_stride + j;
                block.c = tile.c + j;
                block.n = lesser(width, tile.n - j);
                block.k = lesser(depth, tile.k - p);
                block.adds = p > 0;
                multiply(&block, range->shared);
            }
        }
    }
}

#endif
