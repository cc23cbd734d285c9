/* Double-precision checks that share no code with any kernel. A failed one is a `wrong` fault that
 * names the place and both values; anything not finite fails. */
#ifndef GPURUN_SUITES_REFERENCE_H
#define GPURUN_SUITES_REFERENCE_H

#include "ops/op.h"

/* Floats read a piece at a time, so that a check needs no copy of a whole operand. */
typedef struct float_source {
    bool (*read)(const struct float_source *source, uint64_t first, size_t count, float *out,
                 fault *why);
    const void *context;
    uint64_t stream, skipped; /* random ones begin this many elements into their stream */
} float_source;

float_source source_of_array(const float *values);
/* random_floats of `stream`, rounded to half precision if `halves`. */
float_source source_of_random(uint64_t stream, bool halves);

/* `sources` are the problem's operands in order, the result last. */
bool reference_check(const op_problem *problem, const float_source *sources, uint64_t seed,
                     fault *why);

#endif
