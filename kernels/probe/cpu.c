/* probe.kernel as a native kernel. */
#include <gpurun/backend.h>

enum { GROUP_THREADS = 16 };

static void probe(const gpurun_native_range *range)
{
    const uint32_t *x = range->args[0];
    uint32_t *y = range->args[1];
    const uint32_t n = *(const uint32_t *)range->args[2];
    const uint32_t salt = *(const uint32_t *)range->args[3];
    const uint32_t trips = *(const uint32_t *)range->args[4];
    const uint64_t end = (range->first + range->count) * GROUP_THREADS;
    for (uint64_t i = range->first * GROUP_THREADS; i < end && i < n; i++) {
        uint32_t word = x[n - 1 - i];
        for (uint32_t trip = 0; trip < trips; trip++)
            word = (word ^ (word >> 15)) * 747796405U + salt;
        y[i] = word;
    }
}

const gpurun_native_kernel native_probe = {probe};
