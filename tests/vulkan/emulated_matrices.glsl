/* Stands in for kernels/gemm/vulkan/matrices.glsl on a device without cooperative matrices. A subgroup
 * is LANES neighbouring threads; lane l holds elements l, l + LANES, ... of a sum, and the rows of
 * A and the column of B that they need. The functions follow the kernel, whose buffers they use. */
#ifndef AFTER_KERNEL
#define unroll dont_unroll /* or lavapipe compiles for a quarter of a minute */
#define HELD (MAT_M * MAT_N / LANES)
#define SUBGROUP (gl_LocalInvocationID.x / LANES)
#define LANE (gl_LocalInvocationID.x % LANES)
#define ROW_OF(i) ((LANE + i * LANES) / MAT_N)
#define COLUMN (LANE % MAT_N)

struct MatrixA { uvec4 rows[HELD * MAT_K / 8]; };
struct MatrixB { float column[MAT_K]; };
struct Sum { float held[HELD]; };

#define MatrixC Sum
#define ZERO_MATRIX zero_matrix()
#define coopMatLoad(matrix, buffer, first, pitch, order) load_matrix(matrix, first, pitch)
#define coopMatStore(matrix, buffer, first, pitch, order) store_in_##buffer(matrix, first, pitch)
#define coopMatMulAdd multiply_add
#define subgroupBarrier() /* a lane reads back only what it wrote */

Sum zero_matrix();
void load_matrix(out MatrixA matrix, uint first, uint pitch);
void load_matrix(out MatrixB matrix, uint first, uint pitch);
Sum multiply_add(MatrixA left, MatrixB right, Sum sum);
void store_in_slice(Sum sum, uint first, uint pitch);
void store_in_c(Sum sum, uint first, uint pitch);
#else
float half_of(uvec4 chunk, uint i)
{
    return unpackHalf2x16(chunk[i / 2] >> (i % 2 * 16)).x;
}

Sum zero_matrix()
{
    Sum sum;
    [[dont_unroll]] for (uint i = 0; i < HELD; i++)
        sum.held[i] = 0.0;
    return sum;
}

void load_matrix(out MatrixA matrix, uint first, uint pitch)
{
    [[dont_unroll]] for (uint i = 0; i < HELD; i++)
        [[dont_unroll]] for (uint j = 0; j < MAT_K / 8; j++)
            matrix.rows[i * MAT_K / 8 + j] = slice[first + ROW_OF(i) * pitch + j];
}

void load_matrix(out MatrixB matrix, uint first, uint pitch)
{
    [[dont_unroll]] for (uint p = 0; p < MAT_K; p++)
        matrix.column[p] = half_of(slice[first + p * pitch + COLUMN / 8], COLUMN % 8);
}

Sum multiply_add(MatrixA left, MatrixB right, Sum sum)
{
    [[dont_unroll]] for (uint i = 0; i < HELD; i++)
        [[dont_unroll]] for (uint p = 0; p < MAT_K; p++)
            sum.held[i] += half_of(left.rows[(i * MAT_K + p) / 8], p % 8) * right.column[p];
    return sum;
}

void store_in_slice(Sum sum, uint first, uint pitch)
{
    [[dont_unroll]] for (uint i = 0; i < HELD; i++)
        atomicExchange(slice[first + ROW_OF(i) * pitch + COLUMN / 4][COLUMN % 4],
                       floatBitsToUint(sum.held[i]));
}

/* A real one needs 16-byte alignment, so without that this one spoils the result. */
void store_in_c(Sum sum, uint first, uint pitch)
{
    [[dont_unroll]] for (uint i = 0; i < HELD; i++)
        c[first + ROW_OF(i) * pitch + COLUMN] = (first | pitch) % 4 == 0 ? sum.held[i] : 1e30;
}
#endif
