/* The regression gate: new files against baseline files. */
#ifndef GPURUN_COMPARE_GATE_H
#define GPURUN_COMPARE_GATE_H

#include "compare/collection.h"
#include "compare/evidence.h"

typedef struct gate_rules {
    double threshold;     /* a fraction */
    bool strict;          /* inconclusive fails too */
    report_metric metric; /* AUTO: both clocks */
} gate_rules;

#define GATE_CLOCKS 2
#define GATE_CLOCK(index) ((index) ? METRIC_DEVICE : METRIC_HOST)

/* One case on one device. */
typedef struct gate_case {
    const result_row *row; /* that names it */
    /* If the case as a whole has no times to judge: "missing", "new", "inconclusive" or the status
     * of its new row; and why. */
    const char *state;
    char *reason;
    bool lost;                     /* it was ok and no longer is */
    matchup matchups[GATE_CLOCKS]; /* without `times` on a clock that a side lacks */
    bool clock_lost[GATE_CLOCKS];
} gate_case;

/* One device, as the files on both sides have it. */
typedef struct gate_pair {
    size_t *entrants; /* the baselines' first */
    size_t entrant_count, baseline_count;
    gate_case *cases;
    size_t case_count;
} gate_pair;

typedef struct gate {
    gate_rules rules;
    gate_pair *pairs;
    size_t pair_count;
    json_t *failures, *warnings; /* arrays of sentences; no failure is a pass */
    size_t verdicts[TREND_SLOWER + 1];
} gate;

/* The baseline files come first in the collection. */
gate gate_judge(const collection *all, gate_rules rules);
void gate_clear(gate *old);
review gate_review(const collection *all, const gate *judged);

#endif
