#include <immintrin.h>

typedef float vector __attribute__((vector_size(64)));
enum { LANES = 16, REGISTERS = 32 };

SPECIALIZED __mmask16 first_lanes(size_t count)
{
    return (__mmask16)((1U << count) - 1);
}

SPECIALIZED vector vector_splat(float value)
{
    return _mm512_set1_ps(value);
}

SPECIALIZED vector vector_load(const float *from)
{
    return _mm512_loadu_ps(from);
}

SPECIALIZED vector vector_load_first(const float *from, size_t count)
{
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

SPECIALIZED void vector_store(float *to, vector value)
{
    _mm512_storeu_ps(to, value);
}

SPECIALIZED void vector_store_first(float *to, vector value, size_t count)
{
    _mm512_mask_storeu_ps(to, first_lanes(count), value);
}

SPECIALIZED void vector_stream(float *to, vector value)
{
    _mm512_stream_ps(to, value);
}

SPECIALIZED void vector_fence(void)
{
    _mm_sfence();
}

SPECIALIZED vector vector_fma(vector a, vector b, vector addend)
{
    return _mm512_fmadd_ps(a, b, addend);
}

SPECIALIZED vector vector_pick(vector value, const int32_t *lanes)
{
    return _mm512_permutexvar_ps(_mm512_loadu_si512(lanes), value);
}

SPECIALIZED vector vector_sum_pairs(vector a, vector b)
{
    __m512i even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    __m512i odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
    return _mm512_permutex2var_ps(a, even, b) + _mm512_permutex2var_ps(a, odd, b);
}

SPECIALIZED quad vector_sum4(vector a, vector b, vector c, vector d)
{
    vector ab = _mm512_unpacklo_ps(a, b) + _mm512_unpackhi_ps(a, b);
    vector cd = _mm512_unpacklo_ps(c, d) + _mm512_unpackhi_ps(c, d);
    vector all = _mm512_shuffle_ps(ab, cd, 0x44) + _mm512_shuffle_ps(ab, cd, 0xee);
    __m256 half = _mm512_castps512_ps256(all) + _mm512_extractf32x8_ps(all, 1);
    return _mm256_castps256_ps128(half) + _mm256_extractf128_ps(half, 1);
}
