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

/* Of a buffer that fill_random filled. */
static inline float_source source_of_input(const program_buffer *buffer)
{
    return (float_source){buffer->type, buffer->stream, .skipped = buffer->skipped};
}

/* `sources` are the problem's operands in order, the result last. */
bool reference_check(const op_problem *problem, const float_source *sources, uint64_t seed,
                     fault *why);

#endif
