/* Where the winner changes along a range of sizes, and which size to try next. It measures
 * nothing itself. */
#ifndef GPURUN_REPORT_CROSSING_H
#define GPURUN_REPORT_CROSSING_H

#include "results/results.h"

typedef enum winner { WINNER_NONE, WINNER_CPU, WINNER_DEVICE } winner;

/* WINNER_NONE, too close to call, unless the intervals are well apart. */
winner winner_of(const time_summary *cpu, const time_summary *device);

typedef struct crossing_point {
    uint64_t size;
    time_summary cpu, device; /* without their runs */
    winner winner;
} crossing_point;

/* In order of size. A zeroed one is empty; free `points` when done. */
typedef struct crossing_points {
    crossing_point *points;
    size_t count;
} crossing_points;

void crossing_add(crossing_points *found, uint64_t size, const time_summary *cpu,
                  const time_summary *device);
/* The size that best narrows a band; 0 if all are as narrow as they get. */
uint64_t crossing_next(const crossing_points *found);

/* One side surely wins at `low`, and the other, `to`, at `high`. */
typedef struct band {
    uint64_t low, high, estimate;
    winner to;
} band;

/* In order of size; the caller frees them. Changes of winner that crowd together are one band, or
 * none if they cancel: kernels' tiles make both curves jagged. */
band *crossing_bands(const crossing_points *found, size_t *count);

#endif
