#include <immintrin.h>

typedef float vector __attribute__((vector_size(32)));
enum { LANES = 8, REGISTERS = 16 };

SPECIALIZED __m256i first_lanes(size_t count)
{
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

SPECIALIZED vector vector_splat(float value)
{
    return _mm256_set1_ps(value);
}

SPECIALIZED vector vector_load(const float *from)
{
    return _mm256_loadu_ps(from);
}

SPECIALIZED vector vector_load_first(const float *from, size_t count)
{
    return _mm256_maskload_ps(from, first_lanes(count));
}

SPECIALIZED void vector_store(float *to, vector value)
{
    _mm256_storeu_ps(to, value);
}

SPECIALIZED void vector_store_first(float *to, vector value, size_t count)
{
    _mm256_maskstore_ps(to, first_lanes(count), value);
}

SPECIALIZED void vector_stream(float *to, vector value)
{
    _mm256_stream_ps(to, value);
}

SPECIALIZED void vector_fence(void)
{
    _mm_sfence();
}

SPECIALIZED vector vector_fma(vector a, vector b, vector addend)
{
    return _mm256_fmadd_ps(a, b, addend);
}

SPECIALIZED vector vector_pick(vector value, const int32_t *lanes)
{
    return _mm256_permutevar8x32_ps(value, _mm256_loadu_si256((const void *)lanes));
}

SPECIALIZED vector vector_sum_pairs(vector a, vector b)
{
    return (vector)_mm256_permute4x64_pd((__m256d)_mm256_hadd_ps(a, b), 0xd8);
}

SPECIALIZED quad vector_sum4(vector a, vector b, vector c, vector d)
{
    vector all = _mm256_hadd_ps(_mm256_hadd_ps(a, b), _mm256_hadd_ps(c, d));
    return _mm256_castps256_ps128(all) + _mm256_extractf128_ps(all, 1);
}
