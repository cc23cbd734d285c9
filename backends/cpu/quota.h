/* How many threads this process can keep running. */
#ifndef GPURUN_CPU_QUOTA_H
#define GPURUN_CPU_QUOTA_H

#include <stdint.h>

/* The processors in the calling thread's affinity mask; at least 1. */
uint32_t quota_affinity(void);
/* Processors' worth of time that the tightest cgroup (v1 or v2) over a process allows; 0 if none
 * limits it. `process` is its folder: "/proc/self". */
double quota_cgroup(const char *process);
/* A fraction of a processor is dropped: a throttled thread would stall all the others. */
uint32_t quota_threads(uint32_t affinity, double cgroup);

#endif
