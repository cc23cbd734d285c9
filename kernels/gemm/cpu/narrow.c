/* GEMM for a B of too few columns to fill a vector: dot products with its transpose. The shared
 * bytes hold a block of B, with the depth rounded up to a cache line. */
#include "native/dots.h"
#include "tiles.h"

static void put(const product *block, size_t i, size_t j, float value)
{
    float *c = block->c + i * block->c_stride + j;
    *c = block->adds ? *c + value : value;
}

static void multiply(const product *block, float *transpose)
{
    size_t stride = (block->k + LINE_FLOATS - 1) / LINE_FLOATS * LINE_FLOATS;
    for (size_t j = 0; j < block->n; j++)
        for (size_t p = 0; p < block->k; p++)
            transpose[j * stride + p] = block->b[p * block->b_stride + j];
    size_t i = 0;
    for (; i + DOT_ROWS <= block->m; i += DOT_ROWS) {
        for (size_t j = 0; j < block->n; j++) {
            quad sums[DOT_QUADS];
            dot_rows(DOT_QUADS, block->a + i * block->a_stride, block->a_stride,
                     transpose + j * stride, block->k, sums);
            unrolled_for (size_t row = 0; row < DOT_ROWS; row++)
                put(block, i + row, j, sums[row / QUAD][row % QUAD]);
        }
    }
    for (; i < block->m; i++)
        for (size_t j = 0; j < block->n; j++)
            put(block, i, j,
                dot_one(block->a + i * block->a_stride, transpose + j * stride, block->k));
}

static void gemm_narrow(const gpurun_native_range *range)
{
    for_each_block(range, multiply);
}

NATIVE_KERNEL(gemm_narrow);
