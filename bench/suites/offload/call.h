/* An `offload` case as the application's call that it stands for: what is computed, what is copied.
 */
#ifndef GPURUN_SUITES_OFFLOAD_CALL_H
#define GPURUN_SUITES_OFFLOAD_CALL_H

#include "matvec/matvec.h"

#define CALL_OPS "add matvec gemm"
#define CALL_WAYS "resident vectors all shared"

typedef struct offload_call {
    op_problem problem;
    bool shared;
    bool has_weights;
    size_t weights;               /* which operand */
    bool copied[OP_MAX_OPERANDS]; /* inputs up, the result down */
    size_t operand_count;         /* the result is the last */
    double operand_bytes[OP_MAX_OPERANDS];
    double flops, bytes; /* the arithmetic, and each operand once */
} offload_call;

/* From `op`, `size`, `type`, `data` and `variant`. A size with '?' has sides of 0. */
offload_call call_of(const json_t *params);
/* How many numbers that op's size has. */
unsigned call_dimensions(const char *op_name);
/* Sets `size`: as a number if it is a single one, like any other count. */
void call_set_size(json_t *params, const char *size);
/* `pattern` with `size` in the place of each '?'. The caller frees it. */
char *call_size_at(const char *pattern, uint64_t size);
/* "64x64" from its numbers, with '?' for 0. The caller frees it. */
char *call_size_text(const uint64_t *sides, unsigned count);

#endif
