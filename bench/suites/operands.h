/* The operands of one operation, from seeded inputs to a checked result. */
#ifndef GPURUN_SUITES_OPERANDS_H
#define GPURUN_SUITES_OPERANDS_H

#include "config/draft.h"
#include "matvec/matvec.h"
#include "runner/experiment.h"

typedef struct operands {
    op_problem problem;
    uint32_t memory;     /* device or shared */
    bool cold;           /* keep many copies of the first operand */
    bool bias_in_result; /* before a run that is checked, the result holds the operand before it */
    const char *pin;     /* the `tile` key, or NULL */
    /* operands_load makes those that the caller has not. */
    const program_buffer *buffers[OP_MAX_OPERANDS];
    matvec_weights weights; /* what a packed W fills itself from */
} operands;

/* Lists the experiment's candidates, or says why the device has none. Ask before allocating. */
bool operands_plan(experiment *exp, const op_problem *problem, fault *why);
/* For a suite's hook of that name: those of a trial, if the case will hold one. */
void operands_list_candidates(experiment *exp, op_problem problem);
/* A buffer for that operand, to be added: seeded if it is an input. */
program_buffer operands_buffer(const experiment *exp, const op_problem *problem, size_t operand);
/* The same, but packed if the kernels take it so. `set` must outlive it. */
program_buffer operands_stored(const experiment *exp, operands *set, size_t operand);
bool operands_load(experiment *exp, operands *set, fault *why);
/* Tunes, and adds the winner's steps to the program. */
bool operands_append(experiment *exp, const operands *set, fault *why);
/* Checks the last of the buffers against what the others were filled with. */
bool operands_verify(experiment *exp, const operands *set, fault *why);

/* All of `prepare` for a suite whose unit of work is that one operation. */
bool operands_experiment(experiment *exp, operands set, fault *why);
work_count operands_work(const op_problem *problem);

/* For suites where the key `type` is new, and so leaves a case's name while it is f32. */
const element_type *operands_type(const json_t *params);
/* Drops it where it is f32, or with a `reason` why this case takes no other. */
void operands_settle_type(case_draft *draft, const char *reason);

/* For suites with the keys `variant` and a shape `size`. The last two are hooks of a suite. */
op_variant operands_variant(const json_t *params);
void operands_as_baseline(json_t *params);
bool operands_shrink(json_t *params);
/* The same hook, where `size` is a count of elements or bytes. */
bool operands_shrink_count(json_t *params);

#endif
