/* An operation is a folder here: its kernels, and a planner, which is a pure function from a
 * device's traits and a problem to candidates. */
#ifndef GPURUN_KERNELS_OPERATION_H
#define GPURUN_KERNELS_OPERATION_H

#include "program/candidates.h"

#define OP_MAX_OPERANDS 4
/* A planner sees no operand with more, so kernels may index with 32 bits and round up. */
#define OP_MAX_ELEMENTS (UINT64_C(1) << 31)

typedef enum op_variant {
    VARIANT_TUNED,
    VARIANT_NAIVE,
    VARIANT_TILED,
    VARIANT_TENSOR,
    VARIANT_LIBRARY,
} op_variant;

typedef struct operation operation;

typedef struct op_problem {
    const operation *op;
    const element_type *type; /* of the typed operands */
    op_variant variant;
    uint64_t m, n, k; /* 1 if unused */
} op_problem;

/* Row-major and dense. */
typedef struct op_operand {
    const char *name;
    const char *sides; /* "mk" is m by k, and "" one element */
    bool typed;        /* else it is f32, or i32 where the others are integers */
} op_operand;

struct operation {
    op_operand operands[OP_MAX_OPERANDS]; /* the result last */
    double flops;                         /* for each of m n k terms */
    /* Adds candidates for the types and variants that it knows, the likeliest first. */
    void (*plan)(const device_traits *traits, const op_problem *problem, candidate_list *out);
    /* Optional: how many elements the first operand takes on that device, where it is padded. */
    uint64_t (*stored_elements)(const device_traits *traits, const op_problem *problem);
};

size_t op_operand_count(const operation *op);
const element_type *op_operand_type(const op_problem *problem, size_t operand);
uint64_t op_operand_elements(const op_problem *problem, size_t operand);
uint64_t op_operand_bytes(const op_problem *problem, size_t operand);
/* The arithmetic, and the fewest bytes moved: each operand once. */
double op_flops(const op_problem *problem);
double op_bytes(const op_problem *problem);

/* Each is else a skip. */
bool op_blocks_divide(const element_type *type, uint64_t row_length, fault *why);
bool op_array_fits(const device_traits *traits, const element_type *type, uint64_t elements,
                   fault *why);

/* The skip for a device on which no kernel reaches matrix units for that type. */
bool op_lacks_matrices(const element_type *type, fault *why);

/* The candidates within the device's limits. It needs no open device. */
bool op_candidates(const device_traits *traits, const op_problem *problem, candidate_list *out,
                   fault *why);
/* Whether there is one. */
bool op_fits(const device_traits *traits, const op_problem *problem, fault *why);

#endif
