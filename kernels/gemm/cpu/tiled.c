/* GEMM that is blocked for the cache and vectorised, but keeps no sums in registers. */
#include "tiles.h"
#include "native/vector.h"

static void add_multiple(float *sum, float factor, const float *row, size_t length)
{
    vector factors = vector_splat(factor);
    size_t j = 0;
    for (; j + LANES <= length; j += LANES)
        vector_store(sum + j, vector_fma(factors, vector_load(row + j), vector_load(sum + j)));
    for (; j < length; j++)
        sum[j] += factor * row[j];
}

static void multiply(const product *block, float *scratch)
{
    (void)scratch;
    for (size_t i = 0; i < block->m; i++) {
        float *c = block->c + i * block->c_stride;
        if (!block->adds)
            memset(c, 0, block->n * sizeof *c);
        for (size_t p = 0; p < block->k; p++)
            add_multiple(c, block->a[i * block->a_stride + p], block->b + p * block->b_stride,
                         block->n);
    }
}

static void gemm_tiled(const gpurun_native_range *range)
{
    for_each_block(range, multiply);
}

NATIVE_KERNEL(gemm_tiled);
