#include "native/native.h"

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

NATIVE_KERNEL(sum_parts);
