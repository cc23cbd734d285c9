/* The place of the first largest of up to 2^24 floats. A launch finds the leader of each stretch,
 * and the host, which wants the answer anyway, picks among those: that saves a second launch. */
#ifndef GPURUN_KERNELS_ARGMAX_ARGMAX_H
#define GPURUN_KERNELS_ARGMAX_ARGMAX_H

#include "program/candidates.h"

typedef struct argmax_leader {
    float value, place;
} argmax_leader;

uint64_t argmax_leader_count(uint64_t count);
/* Adds candidates on two operands: the floats and the leaders. */
void argmax_plan(const device_traits *traits, uint64_t count, candidate_list *out);
argmax_leader argmax_pick(const argmax_leader *leaders, uint64_t count);

#endif
