/* The one search. It says which candidate to measure next, within a budget; drops those that are
 * shown to be slower; has the leaders measured again; and leaves those that are tied. The caller
 * measures and checks: tune.h runs programs on a device, and a user's sweep has a row for each.
 *
 *     do
 *         for (search_entry *due; (due = search_due(&hunt));)
 *             ...
 *     while (search_end_round(&hunt));
 */
#ifndef GPURUN_PROGRAM_SEARCH_H
#define GPURUN_PROGRAM_SEARCH_H

#include <stdbool.h>
#include <stddef.h>

/* A zeroed one is in the running, and has no time yet. */
typedef struct search_entry {
    double time;      /* in any unit */
    double low, high; /* its 95% interval */
    int method;       /* times that were taken in different ways part nothing */
    bool rough;       /* it has none, and those are only the least and the most seen */
    bool dropped;     /* the caller drops one that can't run, or is wrong */
} search_entry;

typedef struct search {
    search_entry *entries;
    size_t count;
    /* For each round, the least ratio of times that parts two candidates; then 0. */
    const double *gaps;
    double budget, spent; /* once the caller has spent more, the best so far wins; 0 is none */
    size_t contest;       /* but first so many must have a time; at least 1 */

    size_t round, next;
} search;

/* NULL at the end of the round. */
search_entry *search_due(search *hunt);
/* Whether there is to be another. Those that are not dropped after the last are tied. */
bool search_end_round(search *hunt);
/* NULL if none has a time. */
const search_entry *search_best(const search *hunt);

#endif
