#include "program/element.h"

#include "base/random.h"
#include "base/sizes.h"
#include "base/vector.h"
#include "program/blocks.h"

#include <math.h>
#include <string.h>
#include <strings.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an integer's low bytes come first");

uint16_t half_from_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint32_t sign = bits >> 16 & 0x8000;
    float magnitude = fabsf(value);
    if (!(magnitude < 65520.0F))
        return (uint16_t)(sign | (isnan(value) ? 0x7e00 : 0x7c00));
    if (magnitude < 0x1p-14F)
        return (uint16_t)(sign | (uint32_t)lrintf(magnitude * 0x1p24F));
    uint32_t rebiased = (bits & 0x7fffffff) - (112U << 23);
    return (uint16_t)(sign | (rebiased + 0xfff + (rebiased >> 13 & 1)) >> 13);
}

float half_to_float(uint16_t half)
{
    uint32_t exponent = half >> 10 & 0x1fU;
    uint32_t fraction = half & 0x3ffU;
    float magnitude = (float)fraction * 0x1p-24F;
    if (exponent) {
        uint32_t bits = (exponent == 0x1f ? 0xff : exponent + 112) << 23 | fraction << 13;
        memcpy(&magnitude, &bits, sizeof bits);
    }
    return half & 0x8000 ? -magnitude : magnitude;
}

static void encode_real(const element_type *type, const double *value, void *at)
{
    float single = (float)*value;
    if (type->block_bytes == sizeof single)
        memcpy(at, &single, sizeof single);
    else
        memcpy(at, value, sizeof *value);
}

static void decode_real(const element_type *type, const void *at, double *value)
{
    float single;
    memcpy(&single, at, sizeof single);
    if (type->block_bytes == sizeof single)
        *value = single;
    else
        memcpy(value, at, sizeof *value);
}

static void encode_half(const element_type *type, const double *value, void *at)
{
    (void)type;
    uint16_t half = half_from_float((float)*value);
    memcpy(at, &half, sizeof half);
}

static void decode_half(const element_type *type, const void *at, double *value)
{
    (void)type;
    uint16_t half;
    memcpy(&half, at, sizeof half);
    *value = half_to_float(half);
}

static uint16_t bfloat_from_bits(uint32_t bits)
{
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static void encode_bfloat(const element_type *type, const double *value, void *at)
{
    uint32_t bits;
    memcpy(&bits, &(float){(float)*value}, sizeof bits);
    element_set_bits(type, at, isnan(*value) ? 0x7fc0 : bfloat_from_bits(bits));
}

static void decode_bfloat(const element_type *type, const void *at, double *value)
{
    (void)type;
    uint16_t halves[2] = {0};
    memcpy(&halves[1], at, sizeof halves[1]);
    decode_real(ELEMENT_F32, halves, value);
}

/* Rounds floats between -1 and 1 as the encoders do, in a loop that compilers vectorise. */
VECTOR_CLONES static void narrow(bool bfloat, const float *restrict floats, uint16_t *restrict out)
{
    for (size_t i = 0; i < ELEMENT_MAX_BLOCK; i++) {
        /* Beside 0.5 a float counts in 2^-24ths, as a subnormal half does. */
        uint32_t bits, subnormal;
        memcpy(&bits, &floats[i], sizeof bits);
        memcpy(&subnormal, &(float){fabsf(floats[i]) + 0.5F}, sizeof subnormal);
        uint32_t rebiased = (bits & 0x7fffffff) - (112U << 23);
        uint32_t normal = (rebiased + 0xfff + (rebiased >> 13 & 1)) >> 13;
        uint32_t small = -(uint32_t)((bits & 0x7fffffff) < 113U << 23);
        uint32_t half = (bits >> 16 & 0x8000) | (subnormal & small) | (normal & ~small);
        uint32_t wide = -(uint32_t)bfloat;
        out[i] = (uint16_t)((bfloat_from_bits(bits) & wide) | (half & ~wide));
    }
}

static void random_narrow(const element_type *type, uint64_t stream, uint64_t first, size_t count,
                          void *out)
{
    float floats[ELEMENT_MAX_BLOCK] = {0};
    uint16_t narrowed[ELEMENT_MAX_BLOCK];
    for (size_t done = 0; done < count; done += ELEMENT_MAX_BLOCK) {
        size_t length = size_min(count - done, ELEMENT_MAX_BLOCK);
        random_floats(stream, first + done, length, floats);
        narrow(type == ELEMENT_BF16, floats, narrowed);
        memcpy((char *)out + done * sizeof *narrowed, narrowed, length * sizeof *narrowed);
    }
}

/* E4M3: no infinity, and 448 at most. */
static void encode_e4m3(const element_type *type, const double *value, void *at)
{
    double magnitude = fmin(fabs(*value), 448);
    int exponent = magnitude < 0x1p-6 ? -6 : ilogb(magnitude);
    long bits = 8L * (exponent + 6) + lrint(ldexp(magnitude, 3 - exponent));
    element_set_bits(type, at,
                     isnan(*value) ? 0x7f : (uint64_t)bits | (signbit(*value) ? 0x80 : 0));
}

static void decode_e4m3(const element_type *type, const void *at, double *value)
{
    (void)type;
    unsigned bits = *(const uint8_t *)at;
    /* Its fields are a half's, with 8 less of bias. */
    uint16_t half = (uint16_t)((bits & 0x80) << 8 | (bits & 0x7f) << 7);
    *value = (bits & 0x7f) == 0x7f ? NAN : 256 * half_to_float(half);
}

static void random_bytes(const element_type *type, uint64_t stream, uint64_t first, size_t count,
                         void *out)
{
    uint8_t codes[2 * ELEMENT_F8_STEPS + 1];
    for (int i = 0; i <= 2 * ELEMENT_F8_STEPS; i++)
        encode_e4m3(ELEMENT_F8, &(double){(double)i / ELEMENT_F8_STEPS - 1}, &codes[i]);
    float floats[ELEMENT_MAX_BLOCK];
    uint8_t *bytes = out;
    for (size_t done = 0; done < count; done += ELEMENT_MAX_BLOCK) {
        size_t length = size_min(count - done, ELEMENT_MAX_BLOCK);
        random_floats(stream, first + done, length, floats);
        for (size_t i = 0; i < length; i++) {
            double above = floats[i] + 1.0;
            bytes[done + i] = type == ELEMENT_F8 ? codes[(int)(above * ELEMENT_F8_STEPS + 0.5)]
                                                 : (uint8_t)((int)(above * 128) - 128);
        }
    }
}

static void encode_whole(const element_type *type, const double *value, void *at)
{
    element_set_bits(type, at, *value < 0 ? (uint64_t)(int64_t)*value : (uint64_t)*value);
}

static void decode_whole(const element_type *type, const void *at, double *value)
{
    uint64_t bits = element_get_bits(type, at);
    *value = type->kind == 'i' ? (double)(int64_t)bits : (double)bits;
}

#define QUANTISED(type, length, bytes, error)                                                      \
    {                                                                                              \
#type, NULL, 0, length, bytes, block_encode, block_decode, error, .random = block_random,  \
                                                                          .format = &block_##type  \
    }

const element_type element_types[] = {
    {"f32", "float", 'f', 1, 4, encode_real, decode_real, 0x1p-24, 1e-4, .peak = "f32"},
    {"f16", "half", 'f', 1, 2, encode_half, decode_half, 0x1p-11, 4e-3, .feature = "f16",
     .random = random_narrow},
    {"bf16", NULL, 0, 1, 2, encode_bfloat, decode_bfloat, 0x1p-8, 3e-2, .random = random_narrow},
    {"f8", NULL, 0, 1, 1, encode_e4m3, decode_e4m3, 0x1p-4, .random = random_bytes},
    {"f64", "double", 'f', 1, 8, encode_real, decode_real, 0x1p-53, 1e-10, "f64", .peak = "f64"},
    {"i8", "char", 'i', 1, 1, encode_whole, decode_whole, .random = random_bytes},
    {"i16", "short", 'i', 1, 2, encode_whole, .decode = decode_whole},
    {"i32", "int", 'i', 1, 4, encode_whole, decode_whole, .peak = "i32"},
    {"i64", "long", 'i', 1, 8, encode_whole, .decode = decode_whole},
    {"u8", "uchar", 'u', 1, 1, encode_whole, .decode = decode_whole},
    {"u16", "ushort", 'u', 1, 2, encode_whole, .decode = decode_whole},
    {"u32", "uint", 'u', 1, 4, encode_whole, .decode = decode_whole},
    {"u64", "ulong", 'u', 1, 8, encode_whole, .decode = decode_whole},
    QUANTISED(q8_0, 32, 34, 1 / 250.0),
    QUANTISED(q4_0, 32, 18, 1 / 13.9),
    QUANTISED(q5_0, 32, 22, 1 / 29.9),
    QUANTISED(q4_k, 256, 144, 1 / 14.9),
    QUANTISED(q5_k, 256, 176, 1 / 30.9),
    QUANTISED(q6_k, 256, 210, 1 / 61.9),
    {0},
};

const element_type *element_named(const char *name)
{
    for (const element_type *type = element_types; name && type->name; type++)
        if (!strcasecmp(name, type->name) || (type->c_name && !strcasecmp(name, type->c_name)))
            return type;
    return NULL;
}

const element_type *element_of_kind(char kind, unsigned bytes)
{
    for (const element_type *type = element_types; type->name; type++)
        if (type->c_name && type->kind == kind && type->block_bytes == bytes)
            return type;
    return NULL;
}

uint64_t element_bytes(const element_type *type, uint64_t count)
{
    return size_mul(size_div_up(count, type->block_length), type->block_bytes);
}

void element_random(const element_type *type, uint64_t stream, uint64_t first, size_t count,
                    void *out)
{
    if (type == ELEMENT_F32) {
        random_floats(stream, first, count, out);
        return;
    }
    if (type->random) {
        type->random(type, stream, first, count, out);
        return;
    }
    float floats[ELEMENT_MAX_BLOCK];
    double values[ELEMENT_MAX_BLOCK];
    char *block = out;
    for (size_t done = 0; done < count; done += ELEMENT_MAX_BLOCK) {
        size_t length = size_min(count - done, ELEMENT_MAX_BLOCK);
        random_floats(stream, first + done, length, floats);
        for (size_t i = 0; i < length; i++)
            values[i] = floats[i];
        for (size_t i = 0; i < length; i += type->block_length, block += type->block_bytes)
            type->encode(type, values + i, block);
    }
}

/* Decodes finite elements of f16, bf16, f8 or i8, several times as fast as `decode`. */
VECTOR_CLONES static void widen(const element_type *type, const void *from, float *restrict out)
{
    uint16_t halves[ELEMENT_MAX_BLOCK];
    const int8_t *bytes = from;
    if (type == ELEMENT_I8) {
        for (size_t i = 0; i < ELEMENT_MAX_BLOCK; i++)
            out[i] = bytes[i];
        return;
    }
    if (type == ELEMENT_F8) {
        for (size_t i = 0; i < ELEMENT_MAX_BLOCK; i++)
            halves[i] = (uint16_t)((bytes[i] & 0x80) << 8 | (bytes[i] & 0x7f) << 7);
    } else {
        memcpy(halves, from, sizeof halves);
    }
    /* A float with the same fields is too small by the difference of their biases. */
    const unsigned shift = type == ELEMENT_BF16 ? 16 : 13;
    const float scale = type == ELEMENT_BF16 ? 1 : type == ELEMENT_F16 ? 0x1p112F : 0x1p120F;
    for (size_t i = 0; i < ELEMENT_MAX_BLOCK; i++) {
        const uint32_t bits = (halves[i] & 0x8000U) << 16 | (halves[i] & 0x7fffU) << shift;
        float small;
        memcpy(&small, &bits, sizeof small);
        out[i] = small * scale;
    }
}

void element_random_values(const element_type *type, uint64_t stream, uint64_t first, size_t count,
                           float *out)
{
    if (type == ELEMENT_F32) {
        random_floats(stream, first, count, out);
        return;
    }
    double blocks[ELEMENT_MAX_BLOCK];
    double values[ELEMENT_MAX_BLOCK];
    for (size_t done = 0; done < count; done += ELEMENT_MAX_BLOCK) {
        size_t length = size_min(count - done, ELEMENT_MAX_BLOCK);
        element_random(type, stream, first + done, length, blocks);
        if (length == ELEMENT_MAX_BLOCK && type->block_length == 1 && type->random) {
            widen(type, blocks, out + done);
            continue;
        }
        const char *block = (const char *)blocks;
        for (size_t i = 0; i < length; i += type->block_length, block += type->block_bytes)
            type->decode(type, block, values + i);
        for (size_t i = 0; i < length; i++)
            out[done + i] = (float)values[i];
    }
}

double element_get(const element_type *type, const void *at)
{
    double value;
    type->decode(type, at, &value);
    return value;
}

uint64_t element_get_bits(const element_type *type, const void *at)
{
    bool negative = type->kind == 'i' && ((const unsigned char *)at)[type->block_bytes - 1] >= 0x80;
    uint64_t bits = negative ? UINT64_MAX : 0;
    memcpy(&bits, at, type->block_bytes);
    return bits;
}

void element_set_real(const element_type *type, void *at, double value)
{
    type->encode(type, &value, at);
}

void element_set_bits(const element_type *type, void *at, uint64_t bits)
{
    memcpy(at, &bits, type->block_bytes);
}

bool element_holds(const element_type *type, int64_t value)
{
    unsigned char stored[sizeof value];
    element_set_bits(type, stored, (uint64_t)value);
    return element_get_bits(type, stored) == (uint64_t)value && (type->kind == 'i' || value >= 0);
}
