#include "dots.h"

SPECIALIZED void matvec_rows(size_t quads, const float *w, const float *x, const float *b, float *y,
                             size_t k)
{
    quad products[DOT_QUADS];
    dot_rows(quads, w, k, x, k, products);
    UNROLLED for (size_t i = 0; i < quads; i++)
    {
        quad sum;
        memcpy(&sum, b + i * QUAD, sizeof sum);
        sum += products[i];
        memcpy(y + i * QUAD, &sum, sizeof sum);
    }
}

/* W, x, b, y, m, k, rows a group */
static void matvec(const gpurun_native_range *range)
{
    const float *w = range->args[0], *x = range->args[1], *b = range->args[2];
    float *y = range->args[3];
    size_t k = arg_count(range, 5);
    interval rows = range_interval(range, arg_count(range, 6), arg_count(range, 4));
    size_t i = rows.begin;
    for (; i + DOT_ROWS <= rows.end; i += DOT_ROWS)
        matvec_rows(DOT_QUADS, w + i * k, x, b + i, y + i, k);
    for (; i + QUAD <= rows.end; i += QUAD)
        matvec_rows(1, w + i * k, x, b + i, y + i, k);
    for (; i < rows.end; i++)
        y[i] = dot_one(w + i * k, x, k) + b[i];
}

NATIVE_KERNEL(matvec);
