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
    char *failure;                    /* why it fails the gate whatever its times; or NULL */
    bool source_changed;              /* of a user's kernel, since the baseline */
    time_change changes[GATE_CLOCKS]; /* without `times` on a clock that a side lacks */
    bool clock_lost[GATE_CLOCKS];
} gate_case;

/* One device of one new file, and the same device in the baselines. Either may be absent. */
typedef struct gate_pair {
    size_t *devices; /* the baselines' first */
    size_t device_count, baseline_count;
    char *title; /* the device's id, with its file's label if there are several new ones */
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

/* Makes the pairs and their cases, with the times that are to be judged. */
void gate_pair_up(const collection *all, gate *made);
/* Adds a sentence to `failures` or `warnings`, and takes it over. */
void gate_say(json_t *list, char *sentence);

/* The baseline files come first in the collection. */
gate gate_judge(const collection *all, gate_rules rules);
void gate_clear(gate *old);
review gate_review(const collection *all, const gate *judged);

#endif
