/* Dot products, for the kernels whose vectors run along K. */
#ifndef GPURUN_KERNELS_NATIVE_DOTS_H
#define GPURUN_KERNELS_NATIVE_DOTS_H

#include "vector.h"

/* Eight sums hide the latency of a multiply-add, and eight streams that of memory. */
enum { QUAD = 4, DOT_QUADS = 2, DOT_ROWS = QUAD * DOT_QUADS };

/* The products of x with each of 4 * `quads` rows. */
SPECIALIZED void dot_rows(size_t quads, const float *rows, size_t stride, const float *x,
                          size_t length, quad *products)
{
    vector sums[DOT_ROWS];
    unrolled_for (size_t i = 0; i < quads * QUAD; i++)
        sums[i] = vector_splat(0);
    size_t p = 0;
    for (; p + LANES <= length; p += LANES) {
        vector factor = vector_load(x + p);
        unrolled_for (size_t i = 0; i < quads * QUAD; i++)
            sums[i] = vector_fma(vector_load(rows + i * stride + p), factor, sums[i]);
    }
    if (p < length) {
        vector factor = vector_load_first(x + p, length - p);
        unrolled_for (size_t i = 0; i < quads * QUAD; i++)
            sums[i] =
                vector_fma(vector_load_first(rows + i * stride + p, length - p), factor, sums[i]);
    }
    unrolled_for (size_t i = 0; i < quads; i++) {
        const vector *four = &sums[i * QUAD];
        products[i] = vector_sum4(four[0], four[1], four[2], four[3]);
    }
}

static inline float dot_one(const float *a, const float *b, size_t length)
{
    const size_t step = (size_t)QUAD * LANES;
    vector sums[QUAD];
    unrolled_for (size_t i = 0; i < QUAD; i++)
        sums[i] = vector_splat(0);
    size_t p = 0;
    for (; p + step <= length; p += step) {
        unrolled_for (size_t i = 0; i < QUAD; i++)
            sums[i] =
                vector_fma(vector_load(a + p + i * LANES), vector_load(b + p + i * LANES), sums[i]);
    }
    for (; p < length; p += LANES) {
        size_t count = lesser(LANES, length - p);
        sums[0] =
            vector_fma(vector_load_first(a + p, count), vector_load_first(b + p, count), sums[0]);
    }
    quad parts = vector_sum4(sums[0], sums[1], sums[2], sums[3]);
    return (parts[0] + parts[1]) + (parts[2] + parts[3]);
}

#endif
