#include "native/native.h"

enum { STRETCH = 1024 };

/* x, leaders, count; a stretch a group */
static void argmax(const gpurun_native_range *range)
{
    const float *x = range->args[0];
    float *leaders = range->args[1];
    interval all = range_interval(range, STRETCH, arg_count(range, 2));
    for (size_t first = all.begin; first < all.end; first += STRETCH) {
        size_t place = first;
        float best = x[first];
        for (size_t i = first + 1; i < lesser(first + STRETCH, all.end); i++) {
            /* Seldom true, so a branch beats a chain of selections. */
            if (__builtin_expect(x[i] > best, 0)) {
                best = x[i];
                place = i;
            }
        }
        leaders[first / STRETCH * 2] = best;
        leaders[first / STRETCH * 2 + 1] = (float)place;
    }
}

NATIVE_KERNEL(argmax);
