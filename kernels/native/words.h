/* vector.h's vocabulary, for weights narrower than a float. `words` has LANES unsigned words, and
 * takes C's operators. Loads are of LANES numbers, at any address.
 *
 *   products_add     adds the products of each word's four codes with the same four signed bytes.
 *                    One set holds four additions of 5-bit codes, or two of 6-bit ones.
 *   products_total   each word's sum, in two's complement */
#ifndef GPURUN_KERNELS_NATIVE_WORDS_H
#define GPURUN_KERNELS_NATIVE_WORDS_H

#include "vector.h"

#if defined(TARGET_avx512)

typedef uint32_t words __attribute__((vector_size(64)));
typedef __m512i byte_products;

SPECIALIZED words words_of_bytes(const uint8_t *from)
{
    return (words)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
}

SPECIALIZED words words_of_shorts(const uint8_t *from)
{
    return (words)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from));
}

SPECIALIZED vector vector_of_halves(const uint8_t *from)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
}

SPECIALIZED vector vector_of_signed(words values)
{
    return _mm512_cvtepi32_ps((__m512i)values);
}

SPECIALIZED byte_products products_add(byte_products sums, words codes, uint32_t bytes)
{
    return _mm512_add_epi16(sums,
                            _mm512_maddubs_epi16((__m512i)codes, _mm512_set1_epi32((int)bytes)));
}

SPECIALIZED words products_total(byte_products sums)
{
    return (words)_mm512_madd_epi16(sums, _mm512_set1_epi16(1));
}

#elif defined(TARGET_avx2)

typedef uint32_t words __attribute__((vector_size(32)));
typedef __m256i byte_products;

SPECIALIZED words words_of_bytes(const uint8_t *from)
{
    return (words)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from));
}

SPECIALIZED words words_of_shorts(const uint8_t *from)
{
    return (words)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from));
}

SPECIALIZED vector vector_of_halves(const uint8_t *from)
{
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
}

SPECIALIZED vector vector_of_signed(words values)
{
    return _mm256_cvtepi32_ps((__m256i)values);
}

SPECIALIZED byte_products products_add(byte_products sums, words codes, uint32_t bytes)
{
    return _mm256_add_epi16(sums,
                            _mm256_maddubs_epi16((__m256i)codes, _mm256_set1_epi32((int)bytes)));
}

SPECIALIZED words products_total(byte_products sums)
{
    return (words)_mm256_madd_epi16(sums, _mm256_set1_epi16(1));
}

#elif defined(TARGET_neon)

typedef uint32x4_t words;
typedef int16x8x2_t byte_products;

SPECIALIZED words words_of_bytes(const uint8_t *from)
{
    uint32_t four;
    memcpy(&four, from, sizeof four);
    return vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(four))));
}

SPECIALIZED words words_of_shorts(const uint8_t *from)
{
    return vmovl_u16(vreinterpret_u16_u8(vld1_u8(from)));
}

SPECIALIZED vector vector_of_halves(const uint8_t *from)
{
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(from)));
}

SPECIALIZED vector vector_of_signed(words values)
{
    return vcvtq_f32_s32(vreinterpretq_s32_u32(values));
}

SPECIALIZED byte_products products_add(byte_products sums, words codes, uint32_t bytes)
{
    int8x16_t left = vreinterpretq_s8_u32(codes), right = vreinterpretq_s8_u32(vdupq_n_u32(bytes));
    return (byte_products){{vmlal_s8(sums.val[0], vget_low_s8(left), vget_low_s8(right)),
                            vmlal_high_s8(sums.val[1], left, right)}};
}

SPECIALIZED words products_total(byte_products sums)
{
    return vreinterpretq_u32_s32(vpaddlq_s16(vpaddq_s16(sums.val[0], sums.val[1])));
}

#else

typedef uint32_t words;
typedef int32_t byte_products;

SPECIALIZED words words_of_bytes(const uint8_t *from)
{
    return *from;
}

SPECIALIZED words words_of_shorts(const uint8_t *from)
{
    return from[0] | (words)from[1] << 8;
}

static inline vector vector_of_halves(const uint8_t *from)
{
    const words half = words_of_shorts(from), exponent = half >> 10 & 31;
    const words bits = (exponent == 31 ? 255 : exponent + 112) << 23 | (half & 0x3ff) << 13;
    float normal;
    memcpy(&normal, &bits, sizeof normal);
    return (exponent ? normal : (float)(half & 0x3ff) * 0x1p-24F) *
           (float)(1 - (int)(half >> 14 & 2));
}

SPECIALIZED vector vector_of_signed(words values)
{
    return (float)(int32_t)values;
}

SPECIALIZED byte_products products_add(byte_products sums, words codes, uint32_t bytes)
{
    unrolled_for (int shift = 0; shift < 32; shift += 8)
        sums += (uint8_t)(codes >> shift) * (int8_t)(bytes >> shift);
    return sums;
}

SPECIALIZED words products_total(byte_products sums)
{
    return (words)sums;
}

#endif

SPECIALIZED byte_products products_zero(void)
{
    return (byte_products){0};
}

SPECIALIZED words words_load(const uint8_t *from)
{
    words values;
    memcpy(&values, from, sizeof values);
    return values;
}

SPECIALIZED vector vector_of_bfloats(const uint8_t *from)
{
    words bits = words_of_shorts(from) << 16;
    vector values;
    memcpy(&values, &bits, sizeof values);
    return values;
}

SPECIALIZED vector vector_of_signed_bytes(const uint8_t *from)
{
    return vector_of_signed((words_of_bytes(from) ^ 0x80) - 0x80);
}

#endif
