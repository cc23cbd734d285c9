/* A guess at the speed of a space's untried points from its tried ones: a Gaussian process, which
 * learns how much each axis and each derived number matters. */
#ifndef GPURUN_SUITES_KERNEL_SURROGATE_H
#define GPURUN_SUITES_KERNEL_SURROGATE_H

#include "suites/kernel/space.h"

/* What one fit hands to the next. A zeroed one has learnt nothing; free `weights` when done. */
typedef struct surrogate {
    double *weights;
} surrogate;

/* Fits the `tried` points, the fastest first, of which at least that one has a finite time. Then
 * moves to the front of `pool` the `wanted` that together promise most. */
void surrogate_choose(surrogate *learnt, const space *room, space_point *const *tried,
                      size_t tried_count, space_point **pool, size_t pool_count, size_t wanted);

#endif
