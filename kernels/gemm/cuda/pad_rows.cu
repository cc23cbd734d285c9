/* Copies A and B, matrices of halves, to rows that start at multiples of 16 bytes, as asynchronous
 * copies need. Pitches count halves. An operand that needs no copy is given 0 rows. */
#include "shared.cuh"

struct __attribute__((aligned(16))) chunk {
    half_bits halves[8];
};

INLINE void pad_chunk(const half_bits *__restrict__ from, chunk *__restrict__ to, uint columns,
                      uint pitch, uint index)
{
    const uint row = index / (pitch / 8), column = index % (pitch / 8) * 8;
    const half_bits *source = from + (ulong64)row * columns + column;
    chunk value;
    UNROLLED for (uint i = 0; i < 8; i++)
        value.halves[i] = column + i < columns ? source[i] : 0;
    to[index] = value;
}

extern "C" __global__ void __launch_bounds__(GROUP_X)
    pad_rows(const half_bits *a, chunk *padded_a, uint a_rows, uint a_columns, uint a_pitch,
             const half_bits *b, chunk *padded_b, uint b_rows, uint b_columns, uint b_pitch)
{
    const ulong64 index = (ulong64)GROUP_ID_X * GROUP_X + LOCAL_X;
    const uint a_chunks = a_rows * (a_pitch / 8);
    if (index < a_chunks)
        pad_chunk(a, padded_a, a_columns, a_pitch, (uint)index);
    else if (index - a_chunks < b_rows * (b_pitch / 8))
        pad_chunk(b, padded_b, b_columns, b_pitch, (uint)(index - a_chunks));
}
