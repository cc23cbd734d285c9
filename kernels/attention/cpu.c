/* The portable kernels' work, with their arguments. Here a head's keys lie as its values do. */
#include "native/dots.h"
#include "native/words.h"

#include <math.h>

enum {
    MOST_HEAD = 256,
    MOST_SPAN = 512, /* positions in a tile */
    PACK = 8,        /* queries that share one pass over the cache */
    AHEAD = 2048,    /* bytes between a prefetch and its use */
};

static uint16_t half_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint32_t sign = bits >> 16 & 0x8000, rebiased = (bits & 0x7fffffff) - (112U << 23);
    float size = fabsf(value);
    if (!(size < 65520))
        return (uint16_t)(sign | (isnan(value) ? 0x7e00 : 0x7c00));
    if (size < 0x1p-14F)
        return (uint16_t)(sign | (uint32_t)lrintf(size * 0x1p24F));
    return (uint16_t)(sign | (rebiased + 0xfff + (rebiased >> 13 & 1)) >> 13);
}

static void store_halves(const float *from, size_t count, uint16_t *to)
{
    for (size_t i = 0; i < count; i++)
        to[i] = half_of(from[i]);
}

SPECIALIZED vector load_halves(const uint16_t *from, size_t count)
{
    uint8_t padded[LANES * sizeof *from] = {0};
    return vector_of_halves(count < LANES ? memcpy(padded, from, count * sizeof *from)
                                          : (const void *)from);
}

static void turn(const float *x, const float *turns, size_t size, bool halves, float *out)
{
    size_t apart = halves ? size / 2 : 1, step = halves ? 1 : 2;
    for (size_t pair = 0; pair < size / 2; pair++) {
        size_t i = pair * step, j = i + apart;
        out[i] = x[i] * turns[i] + x[j] * turns[size + i];
        out[j] = x[j] * turns[j] + x[i] * turns[size + j];
    }
}

/* Positions of one key-value head. The last may be held apart, since another group stores it. */
typedef struct tile {
    const uint16_t *rows, *last;
    size_t count, size;
} tile;

SPECIALIZED const uint16_t *row_of(const tile *of, size_t at)
{
    return at + 1 < of->count ? of->rows + at * of->size : of->last;
}

SPECIALIZED void add_products(const uint16_t *const *rows, const float *query, size_t at,
                              size_t some, vector *sums)
{
    vector factor = vector_load_some(query + at, some);
    unrolled_for (size_t i = 0; i < QUAD; i++)
        sums[i] = vector_fma(load_halves(rows[i] + at, some), factor, sums[i]);
}

/* Four positions at a time, which stay in the nearest cache for all the queries. */
static void score(const tile *keys, float (*queries)[MOST_HEAD], size_t heads,
                  float (*scores)[MOST_SPAN])
{
    for (size_t first = 0; first < keys->count; first += QUAD) {
        const uint16_t *rows[QUAD];
        unrolled_for (size_t i = 0; i < QUAD; i++)
            rows[i] = row_of(keys, first + i);
        for (size_t at = 0; at < 2 * keys->size; at += LINE_FLOATS)
            prefetch((const float *)(const void *)keys->rows,
                     first * keys->size / 2 + at + AHEAD / sizeof(float));
        for (size_t head = 0; head < heads; head++) {
            vector sums[QUAD] = {0};
            size_t at = 0;
            for (; at + LANES <= keys->size; at += LANES)
                add_products(rows, queries[head], at, LANES, sums);
            if (at < keys->size)
                add_products(rows, queries[head], at, keys->size - at, sums);
            quad four = vector_sum4(sums[0], sums[1], sums[2], sums[3]);
            memcpy(&scores[head][first], &four, sizeof four);
        }
    }
}

/* e^x for x up to 0, as 2^n e^r. Compilers vectorise this, and not libm's. */
SPECIALIZED float exp_of(float x)
{
    uint32_t bits, lowest = 0xc2a00000; /* -80 */
    memcpy(&bits, &x, sizeof bits);
    bits = bits > lowest && bits <= 0xff800000 ? lowest : bits;
    memcpy(&x, &bits, sizeof x);
    float shifted = x * 1.44269504F + 0x1.8p23F, n = shifted - 0x1.8p23F;
    float r = x - n * 0.693145752F - n * 1.42860682e-6F, series = 1.0F / 5040;
    static const float terms[] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
    unrolled_for (size_t i = 0; i < sizeof terms / sizeof *terms; i++)
        series = series * r + terms[i];
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 127) << 23;
    memcpy(&x, &bits, sizeof x);
    return series * x;
}

/* Scores become weights. `weighing` gets the top score and their sum. */
static void weigh(float *scores, size_t count, float scale, float weighing[2])
{
    float tops[LINE_FLOATS], sums[LINE_FLOATS] = {0}, top = -INFINITY, sum = 0;
    for (size_t at = count; at % LINE_FLOATS; at++)
        scores[at] = -INFINITY;
    memcpy(tops, scores, sizeof tops);
    for (const float *line = scores; line < scores + count; line += LINE_FLOATS)
        for (size_t i = 0; i < LINE_FLOATS; i++)
            tops[i] = line[i] > tops[i] ? line[i] : tops[i];
    for (size_t i = 0; i < LINE_FLOATS; i++)
        top = tops[i] > top ? tops[i] : top;
    for (float *line = scores; line < scores + count; line += LINE_FLOATS)
        for (size_t i = 0; i < LINE_FLOATS; i++)
            sums[i] += line[i] = exp_of((line[i] - top) * scale);
    for (size_t i = 0; i < LINE_FLOATS; i++)
        sum += sums[i];
    weighing[0] = top * scale;
    weighing[1] = sum;
}

/* `width` vectors of the weighted sum, from element `at`; the last has `some` lanes. */
SPECIALIZED void mix_part(const tile *values, const float *weights, size_t at, size_t width,
                          size_t some, float *out)
{
    vector sums[QUAD] = {0};
    for (size_t position = 0; position < values->count; position++) {
        const uint16_t *row = row_of(values, position) + at;
        unrolled_for (size_t i = 0; i < width; i++)
            sums[i] = vector_fma(load_halves(row + i * LANES, some),
                                 vector_splat(weights[position]), sums[i]);
    }
    unrolled_for (size_t i = 0; i < width; i++)
        vector_store_some(out + at + i * LANES, sums[i], some);
}

static void mix(const tile *values, const float *weights, float *out)
{
    size_t at = 0;
    for (; at + (size_t)QUAD * LANES <= values->size; at += (size_t)QUAD * LANES)
        mix_part(values, weights, at, QUAD, LANES, out);
    for (; at < values->size; at += LANES)
        mix_part(values, weights, at, 1, lesser(LANES, values->size - at), out);
}

/* qkv, turns, keys, values, result, heads, kv heads, chunks, position, capacity, rotates halves,
 * fused, scale, positions a tile */
static void attend_group(const gpurun_native_range *range, size_t index, size_t pack,
                         size_t kv_head)
{
    const float *qkv = range->args[0], *turns = range->args[1];
    const size_t heads = arg_count(range, 5), kv_heads = arg_count(range, 6);
    const size_t size = 8 * arg_count(range, 7), position = arg_count(range, 8);
    const size_t span = arg_count(range, 13), start = index * span, tiles = range->groups[0];
    const bool halves = arg_count(range, 10), fused = arg_count(range, 11);
    float scale;
    memcpy(&scale, range->args[12], sizeof scale);

    const size_t count = lesser(span, position + 1 - start), last = (count - 1) * size;
    const size_t base = (kv_head * arg_count(range, 9) + start) * size;
    uint16_t *key_rows = (uint16_t *)range->args[2] + base;
    uint16_t *value_rows = (uint16_t *)range->args[3] + base;
    tile keys = {key_rows, key_rows + last, count, size};
    tile values = {value_rows, value_rows + last, count, size};
    float queries[PACK][MOST_HEAD], scores[PACK][MOST_SPAN];
    uint16_t own_key[MOST_HEAD], own_value[MOST_HEAD];
    if (fused && index + 1 == tiles) {
        turn(qkv + (heads + kv_head) * size, turns, size, halves, queries[0]);
        store_halves(queries[0], size, own_key);
        store_halves(qkv + (heads + kv_heads + kv_head) * size, size, own_value);
        keys.last = pack ? own_key : memcpy(key_rows + last, own_key, 2 * size);
        values.last = pack ? own_value : memcpy(value_rows + last, own_value, 2 * size);
    }

    const size_t share = heads / kv_heads, first_head = kv_head * share + pack * PACK;
    const size_t head_count = lesser(PACK, share - pack * PACK);
    for (size_t head = 0; head < head_count; head++) {
        if (fused)
            turn(qkv + (first_head + head) * size, turns, size, halves, queries[head]);
        else
            memcpy(queries[head], qkv + (first_head + head) * size, size * sizeof(float));
    }
    score(&keys, queries, head_count, scores);
    for (size_t head = 0; head < head_count; head++) {
        float *out = range->args[4], weighing[QUAD] = {0};
        out += ((first_head + head) * tiles + index) * (tiles > 1 ? size + QUAD : size);
        weigh(scores[head], count, scale, weighing);
        mix(&values, scores[head], out);
        if (tiles > 1)
            memcpy(out + size, weighing, sizeof weighing);
        for (size_t i = 0; tiles == 1 && i < size; i++)
            out[i] *= 1 / weighing[1];
    }
}

static void attend(const gpurun_native_range *range)
{
    const size_t tiles = range->groups[0], packs = range->groups[1];
    for (size_t group = range->first; group < range->first + range->count; group++)
        attend_group(range, group % tiles, group / tiles % packs, group / tiles / packs);
}

/* records, result, quads, tiles; a head a group */
static void join_tiles(const gpurun_native_range *range)
{
    const size_t size = QUAD * arg_count(range, 2), tiles = arg_count(range, 3);
    for (size_t head = range->first; head < range->first + range->count; head++) {
        const float *first = (const float *)range->args[0] + head * tiles * (size + QUAD);
        const float *end = first + tiles * (size + QUAD);
        float total[MOST_HEAD] = {0}, top = -INFINITY, sum = 0;
        for (const float *record = first; record < end; record += size + QUAD)
            top = fmaxf(top, record[size]);
        for (const float *record = first; record < end; record += size + QUAD) {
            float factor = expf(record[size] - top);
            sum += factor * record[size + 1];
            for (size_t i = 0; i < size; i++)
                total[i] += factor * record[i];
        }
        for (size_t i = 0; i < size; i++)
            ((float *)range->args[1])[head * size + i] = total[i] / sum;
    }
}

/* qkv, turns, result, head size, rotates halves, turned, count; one group */
static void rotary(const gpurun_native_range *range)
{
    const float *qkv = range->args[0];
    float *result = range->args[2];
    const size_t size = arg_count(range, 3), turned = arg_count(range, 5);
    for (size_t at = 0; at < turned; at += size)
        turn(qkv + at, range->args[1], size, arg_count(range, 4), result + at);
    memcpy(result + turned, qkv + turned, (arg_count(range, 6) - turned) * sizeof *result);
}

/* qkv, keys, values, heads, kv heads, head size, position, capacity; one group */
static void cache_store(const gpurun_native_range *range)
{
    const size_t kv_heads = arg_count(range, 4), size = arg_count(range, 5);
    const float *from = (const float *)range->args[0] + arg_count(range, 3) * size;
    for (size_t cache = 1; cache <= 2; cache++)
        for (size_t head = 0; head < kv_heads; head++, from += size)
            store_halves(from, size,
                         (uint16_t *)range->args[cache] +
                             (head * arg_count(range, 7) + arg_count(range, 6)) * size);
}

NATIVE_KERNEL(attend);
NATIVE_KERNEL(join_tiles);
NATIVE_KERNEL(rotary);
NATIVE_KERNEL(cache_store);
