/* C = A B, where A is m by k and B is k by n. C is f32, whatever they are. */
#ifndef GPURUN_KERNELS_GEMM_GEMM_H
#define GPURUN_KERNELS_GEMM_GEMM_H

#include "operation.h"

extern const operation op_gemm;

#endif
