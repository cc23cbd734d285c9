/* The device's clock, which here is the host's. */
#ifndef GPURUN_CPU_CLOCK_H
#define GPURUN_CPU_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t cpu_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

#endif
