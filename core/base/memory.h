/* Bookkeeping allocations, which end the program with a message rather than fail. Memory whose
 * size a case decides comes from experiment_host instead. */
#ifndef GPURUN_BASE_MEMORY_H
#define GPURUN_BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

__attribute__((returns_nonnull)) void *memory_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *old, size_t count, size_t size);
/* Room for item `count` of an array that only this function has allocated; that item is zeroed. */
__attribute__((returns_nonnull)) void *memory_grow(void *items, size_t count, size_t size);
/* For a few megabytes that are soon done with: the same block each time, since fresh pages cost
 * more than most checks. It is the main thread's, until its next call. */
__attribute__((returns_nonnull)) void *memory_scratch(size_t bytes);
_Noreturn void memory_exhausted(void);

/* Adds a zeroed item to the array `items` of `count`, and yields its address. */
#define ARRAY_PUSH(items, count)                                                                   \
    ((items) = memory_grow(items, count, sizeof(__typeof__(*(items)))), &(items)[(count)++])

#endif
