#include "native/native.h"

#include <math.h>

/* gate, up, y, count; one group */
static void swiglu(const gpurun_native_range *range)
{
    const float *gate = range->args[0], *up = range->args[1];
    float *y = range->args[2];
    for (size_t i = 0, count = arg_count(range, 3); i < count; i++)
        y[i] = up[i] * gate[i] / (1 + expf(-gate[i]));
}

NATIVE_KERNEL(swiglu);
