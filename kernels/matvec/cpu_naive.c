#include "native/native.h"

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

NATIVE_KERNEL(matvec_naive);
