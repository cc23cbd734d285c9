/* How the blocked GEMM kernels share out C = A B. A group computes a tile of C on its own, so
 * threads never wait for each other. Groups run across C in x and down it in y; with several in z,
 * each takes a slice of K and writes a C of its own.
 *
 * Arguments: A, B, C, m, n, k, a tile's rows, columns and slice of K, then the depth and width of
 * the blocks of B that are worked on at a time. */
#ifndef GPURUN_KERNELS_CPU_GEMM_H
#define GPURUN_KERNELS_CPU_GEMM_H

#include "native.h"

/* An m x k times k x n part of the product. */
typedef struct product {
    const float *a, *b;
    float *c;
    size_t m, n, k;
    size_t a_stride, b_stride, c_stride;
    bool adds; /* to what C holds */
} product;

static inline product group_tile(const gpurun_native_range *range, size_t group)
{
    size_t m = arg_count(range, 3), n = arg_count(range, 4), k = arg_count(range, 5);
    size_t rows = arg_count(range, 6), columns = arg_count(range, 7), slice = arg_count(range, 8);
    size_t x = group % range->groups[0], y = group / range->groups[0] % range->groups[1];
    size_t z = group / range->groups[0] / range->groups[1];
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
