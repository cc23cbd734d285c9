/* Which points of a space to try next: first random ones, then those that a model of the times so
 * far expects most of. It reads only each taken point's `time`, so it can be replayed. */
#ifndef GPURUN_SUITES_KERNEL_STRATEGY_H
#define GPURUN_SUITES_KERNEL_STRATEGY_H

#include "suites/kernel/surrogate.h"

/* Zeroed but for its space, it has taken nothing. */
typedef struct strategy {
    space *room;
    space_point **taken; /* in order */
    size_t count;
    surrogate learnt;
    bool at_random; /* the model is not asked */
} strategy;

/* How many to try at once with so many workers: a small budget must leave turns to learn in. */
size_t strategy_turn_size(uint64_t budget, size_t workers);
/* Takes up to `wanted` more points, and gives how many: 0 if the space has no more. Each must be
 * given its time before the next call. */
size_t strategy_propose(strategy *way, size_t wanted);
/* Takes a point that was chosen otherwise. */
void strategy_take(strategy *way, space_point *point);
void strategy_clear(strategy *way);

#endif
