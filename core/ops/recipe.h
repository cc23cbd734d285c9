/* A recipe is one way to compute an operation, as data. A planner is a pure function from a
 * device's traits and a problem to recipes; op.c compiles them, times them and keeps the best. */
#ifndef GPURUN_OPS_RECIPE_H
#define GPURUN_OPS_RECIPE_H

#include "plugin/device.h"
#include "program/element.h"

/* Operands in order, the result last. All are float and row-major unless it says otherwise. */
typedef enum op_kind {
    OP_EMPTY,    /* none: one thread does nothing */
    OP_GEMM,     /* A (m x k), B (k x n), C = A B */
    OP_GEMM_F16, /* the same with half A and B */
    OP_MATVEC,   /* W (m x k), x (k), b (m), y = W x + b */
    OP_COPY,     /* a, c = a; these five have n elements */
    OP_SCALE,    /* a, c = OP_SCALAR a */
    OP_ADD,      /* a, b, c = a + b */
    OP_TRIAD,    /* a, b, c = a + OP_SCALAR b */
    OP_DOT,      /* a, b, c[0] = the sum of a b */
} op_kind;

#define OP_SCALAR 0.4F
#define OP_MAX_OPERANDS 4

typedef enum op_variant {
    VARIANT_TUNED, /* the only one of the operations on n elements */
    VARIANT_NAIVE,
    VARIANT_TILED,
    VARIANT_TENSOR,
    VARIANT_LIBRARY,
} op_variant;

/* Unused dimensions are 1. A planner sees only problems whose operands each have at most
 * OP_MAX_ELEMENTS, so kernels may index with 32 bits and round up without overflow. */
typedef struct op_problem {
    op_kind kind;
    op_variant variant;
    uint64_t m, n, k;
} op_problem;

#define OP_MAX_ELEMENTS (UINT64_C(1) << 31)

typedef enum recipe_arg_kind {
    RECIPE_OPERAND,
    RECIPE_WORKSPACE,
    RECIPE_VALUE,
    RECIPE_TENSOR_MAP,
} recipe_arg_kind;

typedef struct recipe_arg {
    recipe_arg_kind kind;
    uint32_t operand;           /* OPERAND; TENSOR_MAP, when `bytes` is 0 */
    uint64_t offset, bytes;     /* a part of the workspace; the offset is a multiple of 4096 */
    uint64_t value;             /* VALUE: as many low bytes as the row's signature says */
    gpurun_tensor_map_desc map; /* TENSOR_MAP: all but `size` and `span` */
} recipe_arg;

#define RECIPE_MAX_ARGS 14
#define RECIPE_MAX_STEPS 4

typedef struct recipe_step {
    const kernel_row *kernel; /* its signature says how many `args` there are */
    uint64_t groups[3];       /* 0 means 1 */
    uint32_t cluster[3];
    uint32_t shared_bytes;    /* dynamic */
    uint64_t loop_iterations; /* at most, of one thread's loops together */
    recipe_arg args[RECIPE_MAX_ARGS];
} recipe_step;

typedef struct recipe {
    char name[48]; /* what `chosen.tile` records and the `tile` key pins: "128x128x16/k4" */
    /* Zeroed once, before the first run. Runs that follow each other share it. */
    uint64_t workspace_bytes;
    /* Left out of the trial: it runs only if pinned, or if no other recipe can. */
    bool reserve;
    size_t step_count;
    recipe_step steps[RECIPE_MAX_STEPS];
} recipe;

typedef struct recipe_list {
    recipe *items;
    size_t count;
} recipe_list;

/* A new zeroed recipe, valid until the next is added. */
__attribute__((format(printf, 2, 3))) recipe *recipe_add(recipe_list *list, const char *name, ...);
recipe_step *recipe_add_step(recipe *plan, const kernel_row *kernel);

static inline recipe_arg recipe_operand(uint32_t index)
{
    return (recipe_arg){.kind = RECIPE_OPERAND, .operand = index};
}

static inline recipe_arg recipe_workspace(uint64_t offset, uint64_t bytes)
{
    return (recipe_arg){.kind = RECIPE_WORKSPACE, .offset = offset, .bytes = bytes};
}

static inline recipe_arg recipe_value(uint64_t value)
{
    return (recipe_arg){.kind = RECIPE_VALUE, .value = value};
}

/* Planners add recipes for the problems that they know, the likeliest first: a trial that runs out
 * of time keeps the best so far. A recipe that passes one of the device's limits is dropped by
 * op.c, and if none is left the first one's limit is the row's reason. */
void plan_portable(const device_traits *traits, const op_problem *problem, recipe_list *out);
void plan_native(const device_traits *traits, const op_problem *problem, recipe_list *out);
void plan_tensor(const device_traits *traits, const op_problem *problem, recipe_list *out);
void plan_cooperative(const device_traits *traits, const op_problem *problem, recipe_list *out);

#endif
