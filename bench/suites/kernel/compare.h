/* Whether an output is the expected array, to within a tolerance. */
#ifndef GPURUN_SUITES_KERNEL_COMPARE_H
#define GPURUN_SUITES_KERNEL_COMPARE_H

#include "base/fault.h"
#include "suites/kernel/argument.h"

/* Buffers are made, read and compared this many elements at a time. */
enum { PIECE_ELEMENTS = 1 << 18 };

typedef struct comparison {
    const argument *arg;
    const npy_array *expected; /* or NULL: then any finite number will do */
    const char *authority;     /* where that comes from, for messages */
    double tolerance;
    double typical;                        /* size of an expected element */
    double field_typical[NPY_MOST_FIELDS]; /* the same for records, whose tolerance may be < 0 */
    bool zeroed; /* the buffer began as zeros, and was right when it began as poison */
} comparison;

/* A negative `tolerance` is the type's default. */
comparison comparison_of(const argument *arg, const npy_array *expected, const char *authority,
                         double tolerance);
/* The most elements to check at once, which are whole records. */
uint64_t comparison_piece(const argument *arg);
/* `found` is elements `first` onward, at most a piece. A difference is a `wrong` fault with
 * the place and both values. */
bool comparison_check(const comparison *rule, uint64_t first, size_t count, const void *found,
                      fault *why);
/* The same for a whole array in the host's order. */
bool comparison_check_all(const comparison *rule, const unsigned char *found, fault *why);

#endif
