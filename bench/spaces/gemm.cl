/* C = A B for row-major squares. Each thread makes WORK_M x WORK_N of C, and its group goes through
 * k in steps of TILE_K, which it keeps in shared memory. UNROLL unrolls the loop over a step. */
__kernel void gemm(__global const float *restrict a, __global const float *restrict b,
                   __global float *restrict c, int n, __local float *tiles)
{
    const int x = get_local_id(0), width = get_local_size(0);
    const int y = get_local_id(1), height = get_local_size(1);
    const int rows = height * WORK_M, columns = width * WORK_N;
    const int top = get_group_id(1) * rows, left = get_group_id(0) * columns;
    __local float *a_tile = tiles, *b_tile = tiles + rows * (TILE_K + 1);

    float sums[WORK_M][WORK_N] = {{0}};
    for (int start = 0; start < n; start += TILE_K) {
#pragma unroll 1
        for (int at = y * width + x; at < rows * TILE_K; at += width * height)
            a_tile[at + at / TILE_K] = a[(top + at / TILE_K) * n + start + at % TILE_K];
#pragma unroll 1
        for (int depth = y; depth < TILE_K; depth += height)
            for (int i = 0; i < WORK_N; i++)
                b_tile[(depth * width + x) * WORK_N + i] =
                    b[(start + depth) * n + left + x * WORK_N + i];
        barrier(CLK_LOCAL_MEM_FENCE);
#if UNROLL
#pragma unroll
#else
#pragma unroll 1
#endif
        for (int depth = 0; depth < TILE_K; depth++)
#pragma unroll
            for (int row = 0; row < WORK_M; row++)
#pragma unroll
                for (int i = 0; i < WORK_N; i++)
                    sums[row][i] += a_tile[(y * WORK_M + row) * (TILE_K + 1) + depth] *
                                    b_tile[(depth * width + x) * WORK_N + i];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#pragma unroll
    for (int row = 0; row < WORK_M; row++)
#pragma unroll
        for (int i = 0; i < WORK_N; i++)
            c[(top + y * WORK_M + row) * n + left + x * WORK_N + i] = sums[row][i];
}
