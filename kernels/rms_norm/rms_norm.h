/* y = gain x / sqrt(mean(x x) + epsilon), as a launch of its own. */
#ifndef GPURUN_KERNELS_RMS_NORM_RMS_NORM_H
#define GPURUN_KERNELS_RMS_NORM_RMS_NORM_H

#include "program/candidates.h"

/* Adds candidates on the operands x, gain and y, of `count` floats: a multiple of 4. */
void rms_norm_plan(const device_traits *traits, uint64_t count, float epsilon, candidate_list *out);

#endif
