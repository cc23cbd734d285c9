#include "native/dots.h"

enum { MAX_SLOT = 8 };

SPECIALIZED void matvec_rows(size_t quads, const float *w, const float *x, const float *b, float *y,
                             size_t k)
{
    quad products[DOT_QUADS];
    dot_rows(quads, w, k, x, k, products);
    unrolled_for (size_t i = 0; i < quads; i++) {
        quad sum;
        memcpy(&sum, b + i * QUAD, sizeof sum);
        sum += products[i];
        memcpy(y + i * QUAD, &sum, sizeof sum);
    }
}

/* For rows so short that several fit a vector. Each gets `slot` lanes, a power of two, and summing
 * neighbours again and again leaves a vector of results. Returns how many rows it did: it reads
 * past a row's end, so it leaves the last ones. */
SPECIALIZED size_t short_rows(size_t slot, const float *w, const float *x, const float *b, float *y,
                              size_t m, size_t k)
{
    int32_t lanes[LANES];
    float factors[LANES];
    for (size_t lane = 0; lane < LANES; lane++) {
        lanes[lane] = (int32_t)(lane / slot * k + lesser(lane % slot, k - 1));
        factors[lane] = lane % slot < k ? x[lane % slot] : 0;
    }
    size_t i = 0;
    for (; (i + LANES) * k + LANES <= m * k; i += LANES) {
        vector sums[2 * MAX_SLOT];
        unrolled_for (size_t v = 0; v < slot; v++) {
            vector rows = vector_load(w + (i + v * LANES / slot) * k);
            sums[v] = (slot > 2 ? vector_pick(rows, lanes) : rows) * vector_load(factors);
        }
        /* A tree: each sum of two joins the end of the queue. */
        unrolled_for (size_t v = 0; v + 1 < slot; v++)
            sums[slot + v] = vector_sum_pairs(sums[2 * v], sums[2 * v + 1]);
        vector_store(y + i, sums[2 * slot - 2] + vector_load(b + i));
    }
    return i;
}

static void any_rows(const float *w, const float *x, const float *b, float *y, size_t m, size_t k)
{
    size_t i = 0;
    for (; i + DOT_ROWS <= m; i += DOT_ROWS)
        matvec_rows(DOT_QUADS, w + i * k, x, b + i, y + i, k);
    for (; i + QUAD <= m; i += QUAD)
        matvec_rows(1, w + i * k, x, b + i, y + i, k);
    for (; i < m; i++)
        y[i] = dot_one(w + i * k, x, k) + b[i];
}

__attribute__((noinline)) static void many_short_rows(const float *w, const float *x,
                                                      const float *b, float *y, size_t m, size_t k)
{
    size_t done = k == 1   ? short_rows(1, w, x, b, y, m, k)
                  : k == 2 ? short_rows(2, w, x, b, y, m, k)
                  : k <= 4 ? short_rows(4, w, x, b, y, m, k)
                           : short_rows(MAX_SLOT, w, x, b, y, m, k);
    any_rows(w + done * k, x, b + done, y + done, m - done, k);
}

/* W, x, b, y, m, k, rows a group */
static void matvec(const gpurun_native_range *range)
{
    const float *w = range->args[0], *x = range->args[1], *b = range->args[2];
    float *y = range->args[3];
    size_t k = arg_count(range, 5);
    interval rows = range_interval(range, arg_count(range, 6), arg_count(range, 4));
    size_t i = rows.begin, m = rows.end - rows.begin;
    if (k <= LANES / 2 && m > (size_t)2 * LANES)
        many_short_rows(w + i * k, x, b + i, y + i, m, k);
    else
        any_rows(w + i * k, x, b + i, y + i, m, k);
}

NATIVE_KERNEL(matvec);
