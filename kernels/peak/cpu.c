/* Multiply-adds in registers, compiled once for each instruction set and ELEMENT type. CMake gives
 * the row the same LANES, CHAINS and STEPS; peak.kernel says what the result must be. */
#include "native/native.h"

enum { SEED_LANES = 64, IS_INTEGER = _Generic((ELEMENT)0, uint32_t : 1, default : 0) };

#if LANES > 1
typedef ELEMENT lanes __attribute__((vector_size(LANES * sizeof(ELEMENT))));
#else
typedef ELEMENT lanes;
#endif

static ELEMENT arg_element(const gpurun_native_range *range, size_t index)
{
    return (ELEMENT)(int32_t)arg_count(range, index);
}

SPECIALIZED void step_chains(lanes x[CHAINS], ELEMENT factor, ELEMENT addend)
{
    unrolled_for (size_t j = 0; j < CHAINS; j++)
        x[j] = IS_INTEGER ? x[j] * x[(j + 1) % CHAINS] + addend : x[j] * factor + addend;
}

static void run_chains(const gpurun_native_range *range, ELEMENT values[CHAINS][LANES])
{
    const ELEMENT a = arg_element(range, 3), b = arg_element(range, 4);
    const ELEMENT last = arg_element(range, IS_INTEGER ? 4 : 5);
    lanes x[CHAINS];
    unrolled_for (size_t j = 0; j < CHAINS; j++)
        memcpy(&x[j], values[j], sizeof(lanes));
    for (size_t trips = arg_count(range, 2); trips > 0; trips--) {
#pragma GCC unroll 7
        for (size_t step = 0; step < STEPS - 1; step++)
            step_chains(x, a, b);
        step_chains(x, a, last);
    }
    unrolled_for (size_t j = 0; j < CHAINS; j++)
        memcpy(values[j], &x[j], sizeof(lanes));
}

/* seeds, a result for each lane, trips, a, b, c */
static void peak(const gpurun_native_range *range)
{
    const uint32_t *seeds = range->args[0];
    uint32_t *out = range->args[1];
    for (size_t group = range->first; group < range->first + range->count; group++) {
        ELEMENT values[CHAINS][LANES];
        for (size_t j = 0; j < CHAINS; j++)
            for (size_t lane = 0; lane < LANES; lane++)
                values[j][lane] =
                    (ELEMENT)seeds[j * SEED_LANES + (group * LANES + lane) % SEED_LANES];
        run_chains(range, values);
        for (size_t lane = 0; lane < LANES; lane++) {
            uint32_t sum = 0;
            for (size_t j = 0; j < CHAINS; j++)
                sum += (uint32_t)(int32_t)values[j][lane];
            out[group * LANES + lane] = sum;
        }
    }
}

NATIVE_KERNEL(peak);
