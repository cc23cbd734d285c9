#include "base/random.h"

#include "base/vector.h"

uint64_t random_bits(uint64_t stream, uint64_t index)
{
    /* SplitMix64's constants. */
    uint64_t bits = stream + (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

uint64_t random_stream(uint64_t seed, uint64_t n)
{
    return random_bits(random_bits(seed, 0), n);
}

static float float_from_bits(uint32_t bits)
{
    /* An odd number of 2^-24ths: exact, and never zero. */
    return (float)((int32_t)(bits >> 7 | 1) - (1 << 24)) * 0x1p-24F;
}

/* Blocks of a fixed length are what compilers vectorise at -O2. */
#define BLOCK_PAIRS ((size_t)32)

VECTOR_CLONES static void fill_block(uint64_t stream, uint64_t first_pair, float *out)
{
    for (size_t i = 0; i < BLOCK_PAIRS; i++) {
        uint64_t bits = random_bits(stream, first_pair + i);
        out[2 * i] = float_from_bits((uint32_t)bits);
        out[2 * i + 1] = float_from_bits((uint32_t)(bits >> 32));
    }
}

void random_floats(uint64_t stream, uint64_t first, size_t count, float *out)
{
    size_t i = 0;
    if (count && first % 2)
        out[i++] = float_from_bits((uint32_t)(random_bits(stream, first / 2) >> 32));
    for (; i + 2 * BLOCK_PAIRS <= count; i += 2 * BLOCK_PAIRS)
        fill_block(stream, (first + i) / 2, out + i);
    for (; i + 1 < count; i += 2) {
        uint64_t bits = random_bits(stream, (first + i) / 2);
        out[i] = float_from_bits((uint32_t)bits);
        out[i + 1] = float_from_bits((uint32_t)(bits >> 32));
    }
    if (i < count)
        out[i] = float_from_bits((uint32_t)random_bits(stream, (first + i) / 2));
}
