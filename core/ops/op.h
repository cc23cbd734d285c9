/* An operation made ready on a device: kernels compiled, the recipe chosen. Suites record it. */
#ifndef GPURUN_OPS_OP_H
#define GPURUN_OPS_OP_H

#include "ops/recipe.h"

typedef struct op op;

typedef struct op_request {
    op_problem problem;
    /* For the trial, which overwrites the result. Every later use has spans of the same lengths. */
    gpurun_span operands[OP_MAX_OPERANDS];
    /* Cold data: the trial steps through this many copies of one operand, `stride` bytes apart. */
    size_t weights;
    uint64_t copies, stride;
    const char *pin;  /* the recipe to use, or a skip that lists those there are; or NULL */
    const char *hint; /* the recipe to use if there is one of that name; or NULL */
    json_t *chosen;   /* takes `tile`, `library` and the like; or NULL */
} op_request;

size_t op_operand_count(op_kind kind);
uint64_t op_operand_elements(const op_problem *problem, size_t operand);
uint64_t op_operand_bytes(const op_problem *problem, size_t operand);
/* The arithmetic, and the fewest bytes moved: each operand once. */
double op_flops(const op_problem *problem);
double op_bytes(const op_problem *problem);

/* The recipes within the device's limits, of which a library needs none. Free `out->items`. */
bool op_recipes(const device_traits *traits, const op_problem *problem, recipe_list *out,
                fault *why);
/* Whether op_recipes succeeds. It needs no open device. */
bool op_fits(const device_traits *traits, const op_problem *problem, fault *why);

/* Whether the device can do it at all. Cheap: ask before allocating. */
bool op_possible(device *dev, const op_problem *problem, fault *why);
bool op_create(device *dev, const op_request *request, op **made, fault *why);
bool op_from_recipe(device *dev, const op_problem *problem, const recipe *plan, op **made,
                    fault *why);
/* A library's matvec does not read b but adds to y, so put b in y before a run that is checked. */
bool op_accumulates(const op *made);
bool op_record(const op *made, const gpurun_span *operands, command_list *commands, fault *why);
void op_destroy(op *made);

#endif
