#include "native/dots.h"

#include <math.h>

/* x, gain, y, quads, epsilon; one group */
static void rms_norm(const gpurun_native_range *range)
{
    const float *x = range->args[0], *gain = range->args[1];
    float *y = range->args[2];
    size_t count = QUAD * arg_count(range, 3);
    float epsilon;
    memcpy(&epsilon, range->args[4], sizeof epsilon);
    vector scale = vector_splat(1 / sqrtf(dot_one(x, x, count) / (float)count + epsilon));
    for (size_t i = 0; i < count; i += LANES) {
        size_t some = lesser(LANES, count - i);
        vector_store_some(
            y + i, vector_load_some(x + i, some) * scale * vector_load_some(gain + i, some), some);
    }
}

NATIVE_KERNEL(rms_norm);
