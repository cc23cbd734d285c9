/* Host work on several cores, for making and checking data: every fresh worker repeats that. */
#ifndef GPURUN_BASE_PARALLEL_H
#define GPURUN_BASE_PARALLEL_H

#include <stddef.h>

/* That this thread may run on. */
size_t parallel_cores(void);

typedef void parallel_work(const void *context, size_t first, size_t count);

/* Cuts `count` items into runs that start at multiples of `grain`, which should be worth a thread.
 * No thread outlives the call, so none can disturb a measurement. */
void parallel_for(size_t count, size_t grain, parallel_work *work, const void *context);

#endif
