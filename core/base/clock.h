/* The host's clock. */
#ifndef GPURUN_BASE_CLOCK_H
#define GPURUN_BASE_CLOCK_H

#include <errno.h>
#include <stdint.h>
#include <time.h>

/* Inline, since its own cost is part of every host sample. */
static inline uint64_t clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

static inline double clock_seconds(void)
{
    return (double)clock_ns() * 1e-9;
}

static inline void clock_pause(double seconds)
{
    struct timespec left = {.tv_sec = (time_t)seconds};
    left.tv_nsec = (long)((seconds - (double)left.tv_sec) * 1e9);
    while (seconds > 0 && nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

#endif
