/* One pass over arrays. */
#include "native/dots.h"

typedef enum stream_op { COPY, SCALE, ADD, TRIAD } stream_op;

/* A float sum of many more terms would lose digits. */
enum { DOT_BLOCK = 4096 };

typedef struct arrays {
    const float *a, *b;
    float *c;
    vector scalar;
} arrays;

SPECIALIZED vector compute(stream_op op, arrays data, size_t i, size_t count)
{
    vector a = vector_load_some(data.a + i, count);
    switch (op) {
    case COPY:
        return a;
    case SCALE:
        return data.scalar * a;
    case ADD:
        return a + vector_load_some(data.b + i, count);
    default:
        return vector_fma(data.scalar, vector_load_some(data.b + i, count), a);
    }
}

/* Fewer than LANES elements. */
SPECIALIZED void pass_edge(stream_op op, arrays data, size_t i, size_t count)
{
    if (count > 0)
        vector_store_first(data.c + i, compute(op, data, i, count), count);
}

/* a, b (a again, if unused), c, n, elements a group, the scalar, whether to bypass the caches */
SPECIALIZED void pass(stream_op op, const gpurun_native_range *range)
{
    float scalar;
    memcpy(&scalar, range->args[5], sizeof scalar);
    arrays data = {range->args[0], range->args[1], range->args[2], vector_splat(scalar)};
    interval part = range_interval(range, arg_count(range, 4), arg_count(range, 3));
    size_t i = part.begin;
    size_t unaligned = lesser(-((uintptr_t)(data.c + i) / sizeof(float)) % LANES, part.end - i);
    pass_edge(op, data, i, unaligned);
    i += unaligned;
    if (arg_count(range, 6)) {
        for (; i + LANES <= part.end; i += LANES)
            vector_stream(data.c + i, compute(op, data, i, LANES));
        vector_fence();
    }
#pragma GCC unroll 4
    for (; i + LANES <= part.end; i += LANES)
        vector_store(data.c + i, compute(op, data, i, LANES));
    pass_edge(op, data, i, part.end - i);
}

static void copy(const gpurun_native_range *range)
{
    pass(COPY, range);
}

static void scale(const gpurun_native_range *range)
{
    pass(SCALE, range);
}

static void add(const gpurun_native_range *range)
{
    pass(ADD, range);
}

static void triad(const gpurun_native_range *range)
{
    pass(TRIAD, range);
}

/* a, b, a sum for each group, n, elements a group */
static void dot(const gpurun_native_range *range)
{
    const float *a = range->args[0], *b = range->args[1];
    float *sums = range->args[2];
    size_t n = arg_count(range, 3), each = arg_count(range, 4);
    for (size_t group = range->first; group < range->first + range->count; group++) {
        size_t end = lesser((group + 1) * each, n);
        double sum = 0;
        for (size_t i = group * each; i < end; i += DOT_BLOCK)
            sum += dot_one(a + i, b + i, lesser(DOT_BLOCK, end - i));
        sums[group] = (float)sum;
    }
}

NATIVE_KERNEL(copy);
NATIVE_KERNEL(scale);
NATIVE_KERNEL(add);
NATIVE_KERNEL(triad);
NATIVE_KERNEL(dot);
