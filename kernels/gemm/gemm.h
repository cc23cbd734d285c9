/* C = A B, where A is m by k and B is k by n. C is f32, or i32 if they are integers. */
#ifndef GPURUN_KERNELS_GEMM_GEMM_H
#define GPURUN_KERNELS_GEMM_GEMM_H

#include "operation.h"

extern const operation op_gemm;

/* Whether B is stored n by k. Matrix units and libraries take 8-bit factors only along k. */
static inline bool gemm_transposes_b(const element_type *type)
{
    return type->block_bytes == 1;
}

#endif
