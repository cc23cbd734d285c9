/* The operands of one operation, from seeded inputs to a checked result. */
#ifndef GPURUN_SUITES_OPERANDS_H
#define GPURUN_SUITES_OPERANDS_H

#include "runner/experiment.h"

/* Random floats, any stretch of which can serve as weights. */
typedef struct weight_pool {
    region all;
    uint64_t stream;
    uint64_t cursor; /* the offset that was used longest ago */
} weight_pool;

typedef struct operands {
    /* Set by the caller. */
    op_problem problem;
    uint32_t memory; /* device or shared */
    bool cold;       /* keep many copies of the weights, and set the experiment's `copies` */
    size_t weights;  /* which operand that is */
    const char *pin; /* the `tile` key, or NULL */

    weight_pool *pool; /* cold weights that outlive the experiment, instead of `cold`; or NULL */

    size_t count;
    uint64_t pool_offset; /* of the weights that were taken last */
    region regions[OP_MAX_OPERANDS];
    uint64_t stride; /* between copies of the weights */
    op *op;
} operands;

/* Allocates, fills input i with operands_stream(exp, i), and tunes. */
bool operands_prepare(experiment *exp, operands *set, fault *why);
uint64_t operands_stream(const experiment *exp, size_t operand);
gpurun_span operands_span(const operands *set, size_t operand, uint64_t copy);
/* The pool's next weights, which operands_verify will then expect. */
region operands_next_weights(operands *set);
bool operands_record(const operands *set, uint64_t copy, command_list *commands, fault *why);
/* The `reset` that is needed when op_accumulates. */
bool operands_reset(experiment *exp, const operands *set, fault *why);
/* Checks `result`, or the last operand if it is NULL. Pageable memory is a region with only `host`
 * and `span.bytes` set. */
bool operands_verify(experiment *exp, const operands *set, const region *result, fault *why);

/* All of `prepare` for a suite whose unit of work is that one operation. */
bool operands_experiment(experiment *exp, operands set, fault *why);
work_count operands_work(const op_problem *problem);

/* For suites with the keys `variant` and a shape `size`. The last two are hooks of a suite. */
op_variant operands_variant(const json_t *params);
void operands_as_baseline(json_t *params);
bool operands_shrink(json_t *params);

#endif
