#include "native/native.h"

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

NATIVE_KERNEL(gemm_naive);
