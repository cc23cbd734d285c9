/* The matrix units' loop with Hopper's wgmma, whose factors lie in shared memory. See peak.h.
 * Each trip starts from zero, since sums of f8 keep only 14 bits. */
#define WGMMA_N 256
#include "matrix/wgmma.cuh"

constexpr uint A_WORDS = BOX_BYTES / 4, WORDS = A_WORDS + WGMMA_N * ROW_BYTES / 4;
static_assert(GROUP_X == 128 && CHAINS == 1 && STEPS % 4 == 0, "");

extern "C" __global__ void __launch_bounds__(GROUP_X)
    peak_wgmma(const uint *seeds, uint *out, uint trips, uint a, uint b, uint)
{
    __shared__ __align__(1024) uint factors[WORDS];
    for (uint i = LOCAL_X; i < WORDS; i += GROUP_X)
        factors[i] = i < A_WORDS ? a : b;
    asm volatile("fence.proxy.async.shared::cta;" ::"l"(factors) : "memory");
    BARRIER();

    const uint at = (uint)__cvta_generic_to_shared(factors);
    uint total = seeds[GLOBAL_X % 64];
    wgmma_sums sums;
    ROLLED for (uint trip = 0; trip < trips; trip++) {
        UNROLLED for (uint step = 0; step < STEPS; step += 4)
            wgmma_start_boxes(sums, at, at + BOX_BYTES, step);
        wgmma_wait(sums);
        sum_type gain = 0;
        UNROLLED for (uint i = 0; i < WGMMA_N / 2; i++)
            gain += sums[i];
        total += (uint)gain;
    }
    out[GLOBAL_X] = total;
}
