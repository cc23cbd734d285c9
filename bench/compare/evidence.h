/* The gate's statistics: whether times changed, given all that shows how much they vary anyway.
 * docs/compare.md explains the rule. */
#ifndef GPURUN_COMPARE_EVIDENCE_H
#define GPURUN_COMPARE_EVIDENCE_H

#include "results/results.h"

typedef enum trend { TREND_INCONCLUSIVE, TREND_SAME, TREND_FASTER, TREND_SLOWER } trend;

typedef struct time_change {
    /* Given: a time for each file, the baselines first; NULL where a file has none. Each side has
     * one at least. */
    const time_summary **times;

    double before, after; /* microseconds: geometric means of the runs' medians */
    double low, high;     /* the 90% interval of after / before; NAN if nothing shows the noise */
    trend verdict;
    bool single; /* a side has no second process to learn its spread from */
} time_change;

/* The cases of one device on one clock, which inform each other about noise. */
typedef struct change_set {
    time_change **changes;
    size_t count;
    size_t baseline_files, files;
} change_set;

/* `threshold` is a fraction; `total` counts the changes of all sets. */
void judge_changes(const change_set *all, double threshold, size_t total);
/* The median that half of these reach, which slow ones can't lift as they do a mean; NAN if all
 * are NULL. */
double usual_time(const time_summary *const *times, size_t count);
const char *trend_name(trend verdict);

#endif
