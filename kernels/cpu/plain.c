/* The kernels that use no vectors: what one would write first, and the small steps of others. */
#include "native.h"

static void empty(const gpurun_native_range *range)
{
    (void)range;
}

/* A, B, C, m, n, k, rows a group */
static void gemm_naive(const gpurun_native_range *range)
{
    const float *a = range->args[0], *b = range->args[1];
    float *c = range->args[2];
    size_t n = arg_count(range, 4), k = arg_count(range, 5);
    interval rows = range_interval(range, arg_count(range, 6), arg_count(range, 3));
    for (size_t i = rows.begin; i < rows.end; i++) {
        for (size_t j = 0; j < n; j++) {
            float sum = 0;
            for (size_t p = 0; p < k; p++)
                sum += a[i * k + p] * b[p * n + j];
            c[i * n + j] = sum;
        }
    }
}

/* W, x, b, y, m, k, rows a group */
static void matvec_naive(const gpurun_native_range *range)
{
    const float *w = range->args[0], *x = range->args[1], *b = range->args[2];
    float *y = range->args[3];
    size_t k = arg_count(range, 5);
    interval rows = range_interval(range, arg_count(range, 6), arg_count(range, 4));
    for (size_t i = rows.begin; i < rows.end; i++) {
        float sum = 0;
        for (size_t p = 0; p < k; p++)
            sum += w[i * k + p] * x[p];
        y[i] = sum + b[i];
    }
}

/* parts (count x n), sums (n), n, count; one group */
static void sum_parts(const gpurun_native_range *range)
{
    const float *parts = range->args[0];
    float *sums = range->args[1];
    size_t n = arg_count(range, 2), count = arg_count(range, 3);
    for (size_t i = 0; i < n; i++) {
        double sum = 0;
        for (size_t part = 0; part < count; part++)
            sum += parts[part * n + i];
        sums[i] = (float)sum;
    }
}

NATIVE_KERNEL(empty);
NATIVE_KERNEL(gemm_naive);
NATIVE_KERNEL(matvec_naive);
NATIVE_KERNEL(sum_parts);
