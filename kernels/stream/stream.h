/* One pass over arrays of n floats. */
#ifndef GPURUN_KERNELS_STREAM_STREAM_H
#define GPURUN_KERNELS_STREAM_STREAM_H

#include "operation.h"

#define STREAM_SCALAR 0.4F

extern const operation op_copy;  /* c = a */
extern const operation op_scale; /* c = STREAM_SCALAR a */
extern const operation op_add;   /* c = a + b */
extern const operation op_triad; /* c = a + STREAM_SCALAR b */
extern const operation op_dot;   /* c[0] = the sum of a b */

static inline op_problem op_on_arrays(const operation *op, uint64_t n)
{
    return (op_problem){op, ELEMENT_F32, VARIANT_TUNED, 1, n, 1};
}

/* A copy between buffers of its own, which keeps a GPU busy on little power. */
program_planner plan_busy_copy;

#endif
