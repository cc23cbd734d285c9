/* What every CPU kernel needs. Its operation's planner supplies the arguments. */
#ifndef GPURUN_KERNELS_NATIVE_NATIVE_H
#define GPURUN_KERNELS_NATIVE_NATIVE_H

#include <gpurun/backend.h>

#include <stdbool.h>
#include <string.h>

/* A file is compiled once for each instruction set, whose name ends each kernel's symbol. */
#define NATIVE_JOIN(name, target) native_##name##_##target
#define NATIVE_SYMBOL(name, target) NATIVE_JOIN(name, target)
#define NATIVE_KERNEL(name) const gpurun_native_kernel NATIVE_SYMBOL(name, TARGET) = {name}

/* For a function whose constant arguments must fold, so that its arrays live in registers. */
#define SPECIALIZED static inline __attribute__((always_inline))
#define unrolled_for(...) _Pragma("GCC unroll 32") for (__VA_ARGS__)

enum { LINE_FLOATS = 16 };

static inline size_t lesser(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t arg_count(const gpurun_native_range *range, size_t index)
{
    uint32_t value;
    memcpy(&value, range->args[index], sizeof value);
    return value;
}

typedef struct interval {
    size_t begin, end;
} interval;

/* What the range covers of `total` things, `each` to a group. */
static inline interval range_interval(const gpurun_native_range *range, size_t each, size_t total)
{
    return (interval){lesser(range->first * each, total),
                      lesser((range->first + range->count) * each, total)};
}

/* Asks for the line `floats` past `base`, which may lie outside the array. */
SPECIALIZED void prefetch(const float *base, size_t floats)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave the array
    __builtin_prefetch((const void *)((uintptr_t)base + floats * sizeof(float)), 0, 2);
}

#endif
