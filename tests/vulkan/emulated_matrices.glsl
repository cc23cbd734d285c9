/* Stands in for kernels/matrix/matrices.glsl on a device without cooperative matrices. A subgroup
 * is LANES neighbouring threads; lane l holds elements l, l + LANES, ... of a sum, and the rows of
 * A and the column of B that they need. The functions follow the kernel, whose buffers they use. */
#ifndef AFTER_KERNEL
#define unroll dont_unroll /* or lavapipe compiles for a quarter of a minute */
#define HELD (MAT_M * MAT_N / LANES)
#define ROW_CHUNKS (MAT_K * ELEMENT_BYTES / 16)
#define SUBGROUP (gl_LocalInvocationID.x / LANES)
#define LANE (gl_LocalInvocationID.x % LANES)
#define ROW_OF(i) ((LANE + i * LANES) / MAT_N)
#define COLUMN (LANE % MAT_N)

#ifdef IS_i8
#define SUM int
#define BITS_OF uint
#else
#define SUM float
#define BITS_OF floatBitsToUint
#endif

struct MatrixA { uvec4 rows[HELD * ROW_CHUNKS]; };
struct MatrixB { SUM column[MAT_K]; };
struct MatrixC { SUM held[HELD]; };

#define ROW_MAJOR false
#define COLUMN_MAJOR true
#define FILLED(value) filled(SUM(value))
#define MULTIPLY_ADD multiply_add
#define LOAD_A(array, first, pitch) load_a(first, pitch)
#define LOAD_B(array, first, pitch, order) load_b(first, pitch, order)
#define SHARE(sum, array, first, pitch) store_in_slice(sum, first, pitch)
#define subgroupBarrier barrier

MatrixC filled(SUM value);
MatrixA load_a(uint first, uint pitch);
MatrixB load_b(uint first, uint pitch, bool by_columns);
MatrixC multiply_add(MatrixA left, MatrixB right, MatrixC sum);
void store_in_slice(MatrixC sum, uint first, uint pitch);
#else
SUM element_of(uvec4 chunk, uint i)
{
    const uint bits = chunk[i * ELEMENT_BYTES / 4] >> (i * ELEMENT_BYTES % 4 * 8);
#if defined(IS_i8)
    return int(bits << 24) >> 24;
#elif defined(IS_bf16)
    return uintBitsToFloat(bits << 16);
#else
    return unpackHalf2x16(bits).x;
#endif
}

MatrixC filled(SUM value)
{
    MatrixC sum;
    [[dont_unroll]] for (uint i = 0; i < HELD; i++)
        sum.held[i] = value;
    return sum;
}

MatrixA load_a(uint first, uint pitch)
{
    MatrixA matrix;
    [[dont_unroll]] for (uint i = 0; i < HELD; i++)
        [[dont_unroll]] for (uint j = 0; j < ROW_CHUNKS; j++)
            matrix.rows[i * ROW_CHUNKS + j] = slice[first + ROW_OF(i) * pitch + j];
    return matrix;
}

MatrixB load_b(uint first, uint pitch, bool by_columns)
{
    MatrixB matrix;
    [[dont_unroll]] for (uint p = 0; p < MAT_K; p++) {
        const uint line = by_columns ? COLUMN : p, i = by_columns ? p : COLUMN;
        matrix.column[p] = element_of(slice[first + line * pitch + i / IN_A_CHUNK], i % IN_A_CHUNK);
    }
    return matrix;
}

MatrixC multiply_add(MatrixA left, MatrixB right, MatrixC sum)
{
    [[dont_unroll]] for (uint i = 0; i < HELD; i++)
        [[dont_unroll]] for (uint p = 0; p < MAT_K; p++)
            sum.held[i] += element_of(left.rows[(i * MAT_K + p) / IN_A_CHUNK], p % IN_A_CHUNK) *
                           right.column[p];
    return sum;
}

void store_in_slice(MatrixC sum, uint first, uint pitch)
{
    [[dont_unroll]] for (uint i = 0; i < HELD; i++)
        atomicExchange(slice[first + ROW_OF(i) * pitch + COLUMN / 4][COLUMN % 4],
                       BITS_OF(sum.held[i]));
}
#endif
