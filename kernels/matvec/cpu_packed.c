/* A network's layer on packed weights: see matvec.h for what it does, and pack.c for the order. A
 * vector's lanes are rows, so W is one stream and no sum crosses lanes. */
#include "matvec/packed.h"
#include "native/words.h"

#include <math.h>

enum {
    ROWS = CPU_TILE_ROWS,
    PARTS = ROWS / LANES, /* vectors that hold a tile's rows */
    RUN = 16,
    LINE = 64,    /* bytes: a word of each row */
    AHEAD = 8192, /* bytes between a prefetch and its use: over two of the largest bundles */
};

typedef struct weight_format {
    size_t bits;        /* of a code or a float */
    size_t block_units; /* 8 for the K formats, else 1 */
    bool bfloat;
} weight_format;

/* Sixteen of x, each `step` times its byte. */
typedef struct x_run {
    uint32_t bytes[RUN / 4];
    float step, sum;
} x_run;

/* ---- x ---- */

static float sum_of_squares(const float *x, size_t k)
{
    vector sums = vector_splat(0);
    for (size_t p = 0; p < k; p += LANES) {
        vector values = vector_load_some(x + p, lesser(LANES, k - p));
        sums = vector_fma(values, values, sums);
    }
    return vector_sum4(sums, sums, sums, sums)[0];
}

SPECIALIZED int32_t bits_of(float value)
{
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Written for compilers to vectorise, which they do for a maximum of integers but not of floats. */
SPECIALIZED void round_run(const float *restrict x, const float *restrict norm, x_run *restrict out)
{
    int32_t most = bits_of(1e-30F), total = 0; /* the least that keeps the factor finite */
    for (size_t i = 0; i < RUN; i++) {
        int32_t size = bits_of(norm ? x[i] * norm[i] : x[i]) & INT32_MAX;
        most = size > most ? size : most;
    }
    float largest;
    memcpy(&largest, &most, sizeof largest);
    const float factor = 127 / largest;
    int8_t *bytes = (int8_t *)out->bytes;
    for (size_t i = 0; i < RUN; i++) {
        /* Beside 1.5 * 2^23 a float counts in ones. */
        int32_t rounded =
            (bits_of((norm ? x[i] * norm[i] : x[i]) * factor + 0x1.8p23F) & 0x7fffff) - 0x400000;
        bytes[i] = (int8_t)rounded;
        total += rounded;
    }
    out->step = largest * (1.0F / 127);
    out->sum = out->step * (float)total;
}

static void copy_floats(const float *x, const float *norm, size_t k, float *out)
{
    memset(out + k, 0, -k % 8 * sizeof *out); /* as the rows are padded */
    for (size_t p = 0; p < k; p += LANES) {
        size_t count = lesser(LANES, k - p);
        vector values = vector_load_some(x + p, count);
        vector_store_some(out + p, norm ? values * vector_load_some(norm + p, count) : values,
                          count);
    }
}

/* ---- A tile's products ---- */

SPECIALIZED void prefetch_lines(const uint8_t *at, size_t bytes)
{
    unrolled_for (size_t done = 0; done < bytes; done += LINE)
        __builtin_prefetch((const void *)((uintptr_t)at + AHEAD + done)); // NOLINT(*int-to-ptr)
}

SPECIALIZED void float_tile(weight_format format, const uint8_t *w, const float *x, size_t k,
                            vector *sums)
{
    enum { CHAINS = PARTS < 4 ? 4 / PARTS : 1 }; /* hide the latency of a multiply-add */
    const size_t size = format.bits / 8, columns = FLOAT_UNIT_BYTES / size;
    vector chains[CHAINS][PARTS];
    unrolled_for (size_t i = 0; i < (size_t)CHAINS * PARTS; i++)
        chains[i / PARTS][i % PARTS] = vector_splat(0);
    for (size_t p = 0; p < k; p += columns, w += (size_t)FLOAT_UNIT_BYTES * ROWS) {
        prefetch_lines(w, (size_t)FLOAT_UNIT_BYTES * ROWS);
        unrolled_for (size_t column = 0; column < columns; column++) {
#if !defined(TARGET_scalar)
#pragma GCC unroll 4
#endif
            for (size_t part = 0; part < PARTS; part++) {
                const uint8_t *at = w + (column * ROWS + part * LANES) * size;
                vector weights = size == 4       ? vector_load((const void *)at)
                                 : format.bfloat ? vector_of_bfloats(at)
                                                 : vector_of_halves(at);
                vector *chain = &chains[column % CHAINS][part];
                *chain = vector_fma(weights, vector_splat(x[p + column]), *chain);
            }
        }
    }
    unrolled_for (size_t i = 0; i < (size_t)CHAINS * PARTS; i++)
        sums[i % PARTS] += chains[i / PARTS][i % PARTS];
}

/* The sum of a run's codes times x. `low` and `high` are at its unit's fields. */
SPECIALIZED vector run_product(size_t bits, const uint8_t *low, const uint8_t *high, size_t run,
                               const x_run *x)
{
    /* Codes of over five bits would overflow one set of products. */
    byte_products first = products_zero(), second = products_zero();
    unrolled_for (size_t i = 0; i < RUN / 4; i++) {
        if (bits == 8) {
            words codes = words_load(low + (4 * run + i) * LINE);
            first = products_add(first, codes & 0x0f0f0f0f, x->bytes[i]);
            second = products_add(second, (codes >> 4 ^ 0x08080808) & 0x0f0f0f0f, x->bytes[i]);
            continue;
        }
        words codes = words_load(low + i * LINE) >> 4 * run & 0x0f0f0f0f;
        if (bits > 4) {
            size_t from = bits == 5 ? 4 * run + i : 2 * i;
            words top = words_load(high + (bits == 5 ? 0 : run * LINE));
            codes |= (from < 4 ? top << (4 - from) : top >> (from - 4)) &
                     (bits == 5 ? 0x10101010U : 0x30303030U);
        }
        if (bits == 6 && i >= 2)
            second = products_add(second, codes, x->bytes[i]);
        else
            first = products_add(first, codes, x->bytes[i]);
    }
    words total = products_total(first);
    if (bits >= 6)
        total += products_total(second) << (bits == 8 ? 4 : 0);
    return vector_of_signed(total) * x->step;
}

/* `row` is the first of the vector's. */
SPECIALIZED vector bundle_product(weight_format format, const uint8_t *w, size_t row,
                                  const x_run *x)
{
    const size_t bits = format.bits, units = format.block_units;
    const uint8_t *high = w + units * (bits / 4) * 4 * LINE;
    const uint8_t *scales = high + units * (bits % 4) * LINE;
    const bool has_mins = units > 1 && bits < 6;
    const float zero = (float)(1 << (bits - 1));
    vector sum = vector_splat(0), mins = vector_splat(0);
    for (size_t unit = 0; unit < units; unit++, x += 2) {
        if (row == 0)
            prefetch_lines(w + unit * (bits * LINE + LINE / 2), bits * LINE + LINE / 2);
        const uint8_t *own_low = w + unit * 4 * LINE + 4 * row;
        const uint8_t *own_high = high + unit * (bits % 4) * LINE + 4 * row;
        vector left = run_product(bits, own_low, own_high, 0, x);
        vector right = run_product(bits, own_low, own_high, 1, x + 1);
        if (has_mins) {
            words own = words_of_bytes(scales + unit * ROWS + row);
            words top = words_of_bytes(scales + (8 + unit / 2) * ROWS + row) >> unit % 2 * 4 & 15;
            sum += vector_of_signed(own & 63) * (left + right);
            mins += vector_of_signed(top << 2 | own >> 6) * (x[0].sum + x[1].sum);
        } else if (units > 1) {
            const uint8_t *own = scales + 2 * unit * ROWS + row;
            sum += vector_of_signed_bytes(own) * (left - zero * x[0].sum) +
                   vector_of_signed_bytes(own + ROWS) * (right - zero * x[1].sum);
        } else {
            sum = left + right - zero * (x[0].sum + x[1].sum);
        }
    }
    const uint8_t *halves = scales + (has_mins ? 12 : units > 1 ? 16 : 0) * (size_t)ROWS + 2 * row;
    sum *= vector_of_halves(halves);
    return has_mins ? sum - mins * vector_of_halves(halves + (size_t)2 * ROWS) : sum;
}

SPECIALIZED size_t bundle_bytes(weight_format format)
{
    size_t scale_bytes = format.block_units == 1 ? 2 : format.bits == 6 ? 18 : 16;
    return ROWS * (format.block_units * format.bits * 4 + scale_bytes);
}

SPECIALIZED void tile_products(weight_format format, const uint8_t *w, size_t tile, const void *x,
                               size_t k, float *out)
{
    vector sums[PARTS];
    unrolled_for (size_t part = 0; part < PARTS; part++)
        sums[part] = vector_splat(0);
    if (format.bits > 8) {
        size_t columns = (size_t)FLOAT_UNIT_BYTES * 8 / format.bits;
        float_tile(format, w + tile * ((k + columns - 1) / columns) * FLOAT_UNIT_BYTES * ROWS, x, k,
                   sums);
    } else {
        const size_t bundles = k / (format.block_units * UNIT_COLUMNS);
        for (size_t i = 0; i < bundles; i++)
#if defined(TARGET_avx2) /* whose two parts then share x's loads */
#pragma GCC unroll 2
#endif
            for (size_t part = 0; part < PARTS; part++)
                sums[part] +=
                    bundle_product(format, w + (tile * bundles + i) * bundle_bytes(format),
                                   part * LANES, (const x_run *)x + i * 2 * format.block_units);
    }
    memcpy(out, sums, sizeof sums);
}

/* ---- The layer ---- */

typedef void tile_function(const uint8_t *w, size_t tile, const void *x, size_t k, float *out);

/* W, W, x, norm, bias, residual, y, m, k, tiles a group, options, offset, epsilon */
static void run_layer(const gpurun_native_range *range, bool quantised, tile_function *products)
{
    const size_t m = arg_count(range, 7), k = arg_count(range, 8), options = arg_count(range, 10);
    const size_t offset = arg_count(range, 11), all_tiles = (m + ROWS - 1) / ROWS;
    const float *x = range->args[2], *norm = options & OPTION_NORMED ? range->args[3] : NULL;
    const float *bias = range->args[4], *residual = range->args[5];
    float *y = range->args[6], epsilon;
    memcpy(&epsilon, range->args[12], sizeof epsilon);

    const float scale = norm ? 1 / sqrtf(sum_of_squares(x, k) / (float)k + epsilon) : 1;
    for (size_t p = 0; quantised && norm && p < k; p += RUN)
        round_run(x + p, norm + p, (x_run *)range->shared + p / RUN);
    for (size_t p = 0; quantised && !norm && p < k; p += RUN)
        round_run(x + p, NULL, (x_run *)range->shared + p / RUN);
    if (!quantised)
        copy_floats(x, norm, k, range->shared);

    interval tiles = range_interval(range, arg_count(range, 9), all_tiles);
    for (size_t tile = tiles.begin; tile < tiles.end; tile++) {
        float sums[ROWS], ups[ROWS];
        products(range->args[0], tile, range->shared, k, sums);
        if (options & OPTION_GATED)
            products(range->args[0], all_tiles + tile, range->shared, k, ups);
        for (size_t row = tile * ROWS; row < lesser(m, (tile + 1) * ROWS); row++) {
            float result = sums[row % ROWS] * scale + (options & OPTION_BIASED ? bias[row] : 0);
            if (options & OPTION_GATED)
                result *=
                    (ups[row % ROWS] * scale + (options & OPTION_BIASED ? bias[m + row] : 0)) /
                    (1 + expf(-result));
            if (options & OPTION_RESIDUAL)
                result += residual[offset + row];
            y[offset + row] = options & OPTION_ACCUMULATES ? y[offset + row] + result : result;
        }
    }
}

#define PACKED_KERNEL(type, bits, block_units, bfloat)                                             \
    static void type##_tile(const uint8_t *w, size_t tile, const void *x, size_t k, float *out)    \
    {                                                                                              \
        tile_products((weight_format){bits, block_units, bfloat}, w, tile, x, k, out);             \
    }                                                                                              \
    static void matvec_##type(const gpurun_native_range *range)                                    \
    {                                                                                              \
        run_layer(range, (bits) <= 8, type##_tile);                                                \
    }                                                                                              \
    NATIVE_KERNEL(matvec_##type)

PACKED_KERNEL(f32, 32, 1, false);
PACKED_KERNEL(f16, 16, 1, false);
PACKED_KERNEL(bf16, 16, 1, true);
PACKED_KERNEL(q8_0, 8, 1, false);
PACKED_KERNEL(q4_0, 4, 1, false);
PACKED_KERNEL(q5_0, 5, 1, false);
PACKED_KERNEL(q4_k, 4, 8, false);
PACKED_KERNEL(q5_k, 5, 8, false);
PACKED_KERNEL(q6_k, 6, 8, false);
