/* Double-precision checks that share no code with any kernel. A failed one is a `wrong` fault that
 * names the place and both values; anything not finite fails. */
#ifndef GPURUN_SUITES_REFERENCE_H
#define GPURUN_SUITES_REFERENCE_H

#include "operation.h"

/* Values read a piece at a time, so that a check needs no copy of a whole operand. */
typedef struct float_source {
    /* Those that a stream gives in this type, from element `skipped` on. */
    const element_type *type;
    uint64_t stream, skipped;
    /* Or, with no type, the floats in this memory. */
    device *dev;
    region held;
} float_source;

/* Of a buffer that fill_random filled, or a packed one that was seeded. */
static inline float_source source_of_input(const program_buffer *buffer)
{
    return (float_source){buffer->type, buffer->stream, .skipped = buffer->skipped};
}

/* Rounds x as the kernels for quantised weights do (MATVEC_X_RUN), so that a check needs no
 * tolerance for that. An element too near a tie to tell is left between its two values, and its
 * `doubt` is how far those are: a sum gains |weight| * doubt of tolerance. The others' is 0. */
void reference_round_x(double *x, double *doubt, uint64_t count);

/* `sources` are the problem's operands in order, the result last. */
bool reference_check(const op_problem *problem, const float_source *sources, uint64_t seed,
                     fault *why);

#endif
