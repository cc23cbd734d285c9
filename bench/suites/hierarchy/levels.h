/* The levels of a memory, as its curves of latency and bandwidth show them. */
#ifndef GPURUN_SUITES_HIERARCHY_LEVELS_H
#define GPURUN_SUITES_HIERARCHY_LEVELS_H

#include "results/results.h"

typedef struct curve_point {
    double bytes;
    double time, least; /* of a unit of work, in µs: the median, and the shortest sample */
} curve_point;

/* By rising size, each once. The caller frees `points`. */
typedef struct curve {
    curve_point *points;
    size_t count;
} curve;

/* The best that the device's rows of that `op` and `space` show at each size. */
curve curve_of(const results *record, const char *device, const char *op, const char *space);

/* A size that would place a step in the latency better, and is none of the curve's; else 0. */
uint64_t levels_next_probe(curve latency);

/* Gives each device its levels, and settles by them which rows ran from a cache. */
void levels_annotate(results *record);

#endif
