/* Runs the CPU's kernels with no device, on memory that ends at a page that faults. */
#ifndef GPURUN_TESTS_CPU_NATIVE_RUN_H
#define GPURUN_TESTS_CPU_NATIVE_RUN_H

#include "cpu/pool.h"
#include "program/candidates.h"

enum { THREADS = 2 };

/* Set by main. */
extern thread_pool *pool;
extern char isa_format[32];
/* What has run so far. */
extern char kernels_run[2048];
extern bool ran_pieces;

typedef struct guarded {
    char *base;
    size_t length, stride;
    float *floats; /* the first copy */
} guarded;

void require(bool condition, const char *what);
/* `copies` arrays of NaN, each followed by a page that faults. */
guarded guard(size_t bytes, size_t copies);
/* Odd numbers from -7 to 7. */
guarded random_input(size_t count);
void release(guarded memory);

/* The row's kernel in this instruction set, else its plain one. */
const gpurun_native_kernel *kernel_of(const kernel_row *row);
void launch(const kernel_row *row, const uint64_t groups[3], void *const *args,
            size_t shared_bytes);
void run_candidate(candidate *plan, const guarded *operands);

/* check_token.c: the kernels between a model's matvecs. */
void check_token(void);
void check_hierarchy(void);

#endif
