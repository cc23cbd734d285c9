#include "program/blocks.h"

#include "base/random.h"
#include "base/vector.h"

#include <math.h>
#include <string.h>

/* ---- Where each format keeps its bits ---- */

/* A run's codes lie in 16 bytes side by side, at the same bits of each. */
static inline void get_low(const uint8_t *restrict bytes, size_t shift, uint8_t *restrict codes)
{
    for (size_t i = 0; i < BLOCK_RUN; i++)
        codes[i] = bytes[i] >> shift & 15;
}

static inline void get_high(const uint8_t *restrict bytes, size_t shift, int mask,
                            uint8_t *restrict codes)
{
    for (size_t i = 0; i < BLOCK_RUN; i++)
        codes[i] |= (uint8_t)((bytes[i] >> shift & mask) << 4);
}

static void put_low(const uint8_t *codes, uint8_t *bytes, size_t shift)
{
    for (size_t i = 0; i < BLOCK_RUN; i++)
        bytes[i] |= (uint8_t)((codes[i] & 15) << shift);
}

static void put_high(const uint8_t *codes, uint8_t *bytes, size_t shift)
{
    for (size_t i = 0; i < BLOCK_RUN; i++)
        bytes[i] |= (uint8_t)(codes[i] >> 4 << shift);
}

/* The scale, then 32 signed bytes. */
static void unpack_q8_0(const uint8_t *restrict block, block_fields *restrict fields)
{
    for (size_t i = 0; i < 32; i++)
        fields->codes[i] = block[2 + i] ^ 0x80;
}

static void pack_q8_0(const block_fields *fields, uint8_t *block)
{
    for (size_t i = 0; i < 32; i++)
        block[2 + i] = fields->codes[i] ^ 0x80;
}

/* The scale, then the first run in 16 bytes' low halves and the second in their high ones. */
static void unpack_q4_0(const uint8_t *restrict block, block_fields *restrict fields)
{
    get_low(block + 2, 0, fields->codes);
    get_low(block + 2, 4, fields->codes + BLOCK_RUN);
}

static void pack_q4_0(const block_fields *fields, uint8_t *block)
{
    put_low(fields->codes, block + 2, 0);
    put_low(fields->codes + BLOCK_RUN, block + 2, 4);
}

/* As q4_0, with a word of the fifth bits after the scale. */
static void unpack_q5_0(const uint8_t *restrict block, block_fields *restrict fields)
{
    unpack_q4_0(block + 4, fields);
    for (size_t i = 0; i < 8; i++) {
        uint32_t four;
        memcpy(&four, fields->codes + 4 * i, sizeof four);
        /* The product moves bit n of four to byte n. */
        four |= (((uint32_t)block[2 + i / 2] >> i % 2 * 4 & 15U) * 0x00204081 & 0x01010101) << 4;
        memcpy(fields->codes + 4 * i, &four, sizeof four);
    }
}

static void pack_q5_0(const block_fields *fields, uint8_t *block)
{
    pack_q4_0(fields, block + 4);
    for (size_t i = 0; i < 32; i++)
        block[2 + i / 8] |= (uint8_t)(fields->codes[i] >> 4 << i % 8);
}

/* Eight scales and eight mins of six bits. The first four of each have a byte, whose top two bits
 * are those of the last four; the rest of these share four more bytes. */
static inline void unpack_pairs(const uint8_t *restrict bytes, block_fields *restrict fields)
{
    for (size_t run = 0; run < 8; run++) {
        const uint8_t *at = bytes + run / 2;
        fields->scales[run] = (int8_t)(at[0] & 63);
        fields->mins[run] = at[4] & 63;
        fields->scales[8 + run] = (int8_t)(at[0] >> 6 << 4 | (at[8] & 15));
        fields->mins[8 + run] = (uint8_t)(at[4] >> 6 << 4 | at[8] >> 4);
    }
}

static void pack_pairs(const block_fields *fields, uint8_t *bytes)
{
    for (size_t run = 0; run < 8; run += 2) {
        uint8_t *at = bytes + run / 2;
        at[0] = (uint8_t)(fields->scales[run] | fields->scales[8 + run] >> 4 << 6);
        at[4] = (uint8_t)(fields->mins[run] | fields->mins[8 + run] >> 4 << 6);
        at[8] = (uint8_t)((fields->scales[8 + run] & 15) | fields->mins[8 + run] << 4);
    }
}

/* Of 128 bytes, each 32 hold two runs in their low halves, then two in their high ones. */
#define PAIRED_LOW(bytes, run) (bytes) + (run) / 4 * 32 + (run) % 2 * 16, (run) / 2 % 2 * 4

/* The two scales, the pairs, the codes. */
static void unpack_q4_k(const uint8_t *restrict block, block_fields *restrict fields)
{
    unpack_pairs(block + 4, fields);
#pragma GCC unroll 16
    for (size_t run = 0; run < 16; run++)
        get_low(PAIRED_LOW(block + 16, run), fields->codes + run * BLOCK_RUN);
}

static void pack_q4_k(const block_fields *fields, uint8_t *block)
{
    pack_pairs(fields, block + 4);
    for (size_t run = 0; run < 16; run++)
        put_low(fields->codes + run * BLOCK_RUN, PAIRED_LOW(block + 16, run));
}

/* As q4_k, with 32 bytes of the fifth bits after the pairs. */
#define Q5_K_HIGH(block, run) (block) + 16 + (run) % 2 * 16, (run) / 2

static void unpack_q5_k(const uint8_t *restrict block, block_fields *restrict fields)
{
    unpack_pairs(block + 4, fields);
#pragma GCC unroll 16
    for (size_t run = 0; run < 16; run++) {
        get_low(PAIRED_LOW(block + 48, run), fields->codes + run * BLOCK_RUN);
        get_high(Q5_K_HIGH(block, run), 1, fields->codes + run * BLOCK_RUN);
    }
}

static void pack_q5_k(const block_fields *fields, uint8_t *block)
{
    pack_pairs(fields, block + 4);
    for (size_t run = 0; run < 16; run++) {
        put_low(fields->codes + run * BLOCK_RUN, PAIRED_LOW(block + 48, run));
        put_high(fields->codes + run * BLOCK_RUN, Q5_K_HIGH(block, run));
    }
}

/* 128 bytes of low bits, 64 of high ones, a signed scale for each run, the scale. */
#define Q6_K_LOW(block, run) (block) + (run) / 8 * 64 + (run) % 4 * 16, (run) / 4 % 2 * 4
#define Q6_K_HIGH(block, run) (block) + 128 + (run) / 8 * 32 + (run) % 2 * 16, (run) / 2 % 4 * 2

static void unpack_q6_k(const uint8_t *restrict block, block_fields *restrict fields)
{
    memcpy(fields->scales, block + 192, 16);
#pragma GCC unroll 16
    for (size_t run = 0; run < 16; run++) {
        get_low(Q6_K_LOW(block, run), fields->codes + run * BLOCK_RUN);
        get_high(Q6_K_HIGH(block, run), 3, fields->codes + run * BLOCK_RUN);
    }
}

static void pack_q6_k(const block_fields *fields, uint8_t *block)
{
    memcpy(block + 192, fields->scales, 16);
    for (size_t run = 0; run < 16; run++) {
        put_low(fields->codes + run * BLOCK_RUN, Q6_K_LOW(block, run));
        put_high(fields->codes + run * BLOCK_RUN, Q6_K_HIGH(block, run));
    }
}

const block_format block_q8_0 = {8, 128, 1, false, 0, unpack_q8_0, pack_q8_0};
const block_format block_q4_0 = {4, 8, 1, false, 0, unpack_q4_0, pack_q4_0};
const block_format block_q5_0 = {5, 16, 1, false, 0, unpack_q5_0, pack_q5_0};
const block_format block_q4_k = {4, 0, 63, true, 0, unpack_q4_k, pack_q4_k};
const block_format block_q5_k = {5, 0, 63, true, 0, unpack_q5_k, pack_q5_k};
const block_format block_q6_k = {6, 32, 127, false, 208, unpack_q6_k, pack_q6_k};

/* ---- All formats ---- */

void block_unpack(const element_type *type, const void *block, block_fields *fields)
{
    const block_format *format = type->format;
    const uint8_t *scale = (const uint8_t *)block + format->scale_at;
    memset(fields->scales, 1, sizeof fields->scales);
    memset(fields->mins, 0, sizeof fields->mins);
    fields->scale = (uint16_t)(scale[0] | scale[1] << 8);
    fields->min_scale = (uint16_t)(format->has_mins ? scale[2] | scale[3] << 8 : 0);
    format->unpack(block, fields);
}

static void put_scales(const block_format *format, uint16_t scale, uint16_t min_scale,
                       uint8_t *block)
{
    memcpy(block + format->scale_at, &scale, sizeof scale);
    if (format->has_mins)
        memcpy(block + format->scale_at + sizeof scale, &min_scale, sizeof min_scale);
}

VECTOR_CLONES static void decode_runs(const block_fields *restrict fields, size_t runs, int zero,
                                      double *restrict values)
{
    double scale = half_to_float(fields->scale), min_scale = half_to_float(fields->min_scale);
    for (size_t run = 0; run < runs; run++) {
        double step = scale * fields->scales[run], min = min_scale * fields->mins[run];
        for (size_t i = 0; i < BLOCK_RUN; i++)
            values[run * BLOCK_RUN + i] = step * (fields->codes[run * BLOCK_RUN + i] - zero) - min;
    }
}

void block_decode(const element_type *type, const void *block, double *values)
{
    block_fields fields;
    block_unpack(type, block, &fields);
    decode_runs(&fields, type->block_length / BLOCK_RUN, type->format->zero, values);
}

/* The whole number, within its limits, nearest to how many units make the value. */
static int units_of(double value, double unit, int least, int most)
{
    return (int)fmin(fmax(unit == 0 ? 0 : nearbyint(value / unit), least), most);
}

/* Scales come from the extremes, without the search that ggml's quantiser makes. */
void block_encode(const element_type *type, const double *values, void *block)
{
    const block_format *format = type->format;
    const int top = (1 << format->code_bits) - 1 - format->zero;
    const size_t runs = type->block_length / BLOCK_RUN;
    const size_t sharing = format == &block_q6_k ? BLOCK_RUN : 2 * BLOCK_RUN;
    double steps[ELEMENT_MAX_BLOCK / BLOCK_RUN], mins[ELEMENT_MAX_BLOCK / BLOCK_RUN];
    double most_step = 0, most_min = 0;
    for (size_t run = 0; run < runs; run++) {
        const double *shared = values + run * BLOCK_RUN / sharing * sharing;
        double below = 0, above = 0;
        for (size_t i = 0; i < sharing; i++) {
            below = fmax(below, -shared[i]);
            above = fmax(above, shared[i]);
        }
        steps[run] = (format->has_mins ? above + below : fmax(above, below)) / top;
        mins[run] = format->has_mins ? below : 0;
        most_step = fmax(most_step, steps[run]);
        most_min = fmax(most_min, mins[run]);
    }
    block_fields fields = {.scale = half_from_float((float)(most_step / format->most_scale)),
                           .min_scale = half_from_float((float)(most_min / format->most_scale))};
    double scale = half_to_float(fields.scale), min_scale = half_to_float(fields.min_scale);
    for (size_t run = 0; run < runs; run++) {
        fields.scales[run] = (int8_t)units_of(steps[run], scale, 1, format->most_scale);
        fields.mins[run] = (uint8_t)units_of(mins[run], min_scale, 0, format->most_scale);
        for (size_t i = run * BLOCK_RUN; i < (run + 1) * BLOCK_RUN; i++)
            fields.codes[i] =
                (uint8_t)(format->zero + units_of(values[i] + min_scale * fields.mins[run],
                                                  scale * fields.scales[run], -format->zero, top));
    }
    memset(block, 0, type->block_bytes);
    format->pack(&fields, block);
    put_scales(format, fields.scale, fields.min_scale, block);
}

/* Every bit is random but the halves' exponents, which keep values between -1 and 1. With mins,
 * the two halves share a sign and are so proportioned that values centre near 0.
 * Blocks of 256 have scales so small that real ones are often subnormal, and so is one in 16 here.
 * In a shorter block, such a scale would make the weights too small for a check to see. */
void block_random(const element_type *type, uint64_t stream, uint64_t first, size_t count,
                  void *out)
{
    const block_format *format = type->format;
    const int range_bits =
        format->code_bits - !format->has_mins + ilogb(2 * format->most_scale - 1);
    const size_t words = type->block_bytes / 8;
    uint8_t *block = out;
    for (uint64_t index = first / type->block_length; count; count -= type->block_length) {
        const uint64_t at = index++ * (words + 1);
        for (size_t i = 0; i < words; i++)
            memcpy(block + 8 * i, &(uint64_t){random_bits(stream, at + i)}, 8);
        /* A word for the bytes left over, which are at most six, and the scale's bits. */
        const uint64_t last = random_bits(stream, at + words);
        for (size_t i = 8 * words; i < type->block_bytes; i++)
            block[i] = (uint8_t)(last >> i % 8 * 8);
        const bool subnormal = format->most_scale > 1 && (last >> 32 & 15) == 0;
        const uint32_t exponent = subnormal ? 0 : (uint32_t)(14 - range_bits);
        uint32_t scale = exponent << 10 | (uint32_t)(last >> 48 & 0x83ff);
        const uint32_t min_scale = scale + ((uint32_t)(format->code_bits - 1) << 10);
        if (subnormal) /* its leading 1 is written out */
            scale = (scale & 0x8000) | 0x200 | (scale & 0x3ff) >> 1;
        put_scales(format, (uint16_t)scale, (uint16_t)(min_scale ^ (last & 0x7f)), block);
        block += type->block_bytes;
    }
}
