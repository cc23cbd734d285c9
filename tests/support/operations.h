/* For tests that go through every operation. */
#ifndef GPURUN_TESTS_SUPPORT_OPERATIONS_H
#define GPURUN_TESTS_SUPPORT_OPERATIONS_H

#include "gemm/gemm.h"
#include "matvec/matvec.h"
#include "stream/stream.h"

/* Ends with NULL. */
static const operation *const array_ops[] = {&op_copy,  &op_scale, &op_add,
                                             &op_triad, &op_dot,   NULL};

/* The result's element `i` in double precision. */
static inline double expected_at(const op_problem *problem, float *const *in, uint64_t i)
{
    const operation *op = problem->op;
    if (op == &op_copy || op == &op_scale)
        return (op == &op_scale ? STREAM_SCALAR : 1.0) * in[0][i];
    if (op == &op_add || op == &op_triad)
        return in[0][i] + (op == &op_triad ? STREAM_SCALAR : 1.0) * in[1][i];
    uint64_t n = op == &op_dot ? 1 : problem->n, k = op == &op_dot ? problem->n : problem->k;
    double sum = op == &op_matvec ? in[2][i] : 0;
    for (uint64_t p = 0; p < k; p++)
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): these operations have two inputs
        sum += (double)in[0][i / n * k + p] * in[1][p * n + i % n];
    return sum;
}

#endif
