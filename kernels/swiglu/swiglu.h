/* y = up gate / (1 + exp(-gate)), as a launch of its own. */
#ifndef GPURUN_KERNELS_SWIGLU_SWIGLU_H
#define GPURUN_KERNELS_SWIGLU_SWIGLU_H

#include "program/candidates.h"

/* Adds candidates on the operands gate, up and y, of `count` floats. */
void swiglu_plan(const device_traits *traits, uint64_t count, candidate_list *out);

#endif
