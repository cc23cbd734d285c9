/* Multiply-adds in registers, compiled once for each instruction set and ELEMENT type. CMake gives
 * the row the same LANES, CHAINS and STEPS; core/suites/peak.c says what the result must be. */
#include "native.h"

enum { SEED_LANES = 64 };

#if LANES > 1
typedef ELEMENT lanes __attribute__((vector_size(LANES * sizeof(ELEMENT))));
#else
typedef ELEMENT lanes;
#endif

static ELEMENT arg_element(const gpurun_native_range *range, size_t index)
{
    return (ELEMENT)(int32_t)arg_count(range, index);
}

static void run_chains(const gpurun_native_range *range, ELEMENT values[CHAINS][LANES])
{
    const bool is_integer = _Generic((ELEMENT)0, uint32_t : true, default : false);
    const struct {
        ELEMENT a, b, c;
    } with = {arg_element(range, 3), arg_element(range, 4), arg_element(range, 5)};
    lanes x[CHAINS];
    unrolled_for (size_t j = 0; j < CHAINS; j++)
        memcpy(&x[j], values[j], sizeof(lanes));
    for (size_t trips = arg_count(range, 2); trips > 0; trips--) {
        unrolled_for (size_t step = 0; step < STEPS; step++) {
            unrolled_for (size_t j = 0; j < CHAINS; j++)
                x[j] = is_integer ? x[j] * x[(j + 1) % CHAINS] + with.b
                                  : x[j] * with.a + (step == STEPS - 1 ? with.c : with.b);
        }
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
