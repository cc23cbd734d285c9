/* Operations in order, each with its candidates, on their way to being a program's steps. */
#ifndef GPURUN_SUITES_DECODE_STAGES_H
#define GPURUN_SUITES_DECODE_STAGES_H

#include "matvec/matvec.h"
#include "runner/experiment.h"

typedef struct stage {
    char kind[64]; /* its key in `chosen`: stages of one kind share a choice */
    bool attends;
    const program_buffer *operands[MATVEC_OPERANDS];
    candidate_list candidates;
} stage;

typedef struct stage_list {
    stage *items;
    size_t count;
} stage_list;

/* Gives `*choice` the candidate of that stage that the row, or else the case's first worker, has
 * for its kind; or else the winner of a trial, which the row then has. */
bool stages_choose(experiment *exp, stage_list *list, size_t index, const candidate **choice,
                   fault *why);
void stages_clear(stage_list *list);

#endif
