/* y = W x + b, where W is m by k. */
#ifndef GPURUN_KERNELS_MATVEC_MATVEC_H
#define GPURUN_KERNELS_MATVEC_MATVEC_H

#include "operation.h"

extern const operation op_matvec;

/* A library's does not read b but adds to y, so put b in y before a run that is checked. */
static inline bool matvec_accumulates(const op_problem *problem)
{
    return problem->op == &op_matvec && problem->variant == VARIANT_LIBRARY;
}

/* A dot product with operand 1 for each row of operand 0. The result is operand 2, or 3 if that is
 * a bias. */
typedef struct matvec_rows {
    uint64_t count, length;
    bool has_bias;
} matvec_rows;

/* The portable candidates, which other operations borrow. */
void matvec_plan_rows(const device_traits *traits, matvec_rows rows, candidate_list *out);

#endif
