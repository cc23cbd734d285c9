/* y = W x, for a square. A row of a group's threads shares ROWS rows, and each takes RUN fours of
 * columns at a time: side by side if TOGETHER, and else the group's width apart. With STAGED, x is
 * first copied to shared memory. With TREE the threads' sums are added in pairs, and else by one. */
__kernel void matvec(__global const float4 *restrict w, __global const float4 *restrict x,
                     __global float *restrict y, int n, __local float4 *staged)
{
    const int lane = get_local_id(0), lanes = get_local_size(0);
    const int own = get_local_id(1) * lanes + lane, threads = lanes * get_local_size(1);
    const int first = get_global_id(1) * ROWS, fours = n / 4;
    __local float *parts = (__local float *)(staged + STAGED * fours) + own;
#if STAGED
    for (int i = own; i < fours; i += threads)
        staged[i] = x[i];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif

    float sums[ROWS] = {0};
#pragma unroll 1
    for (int start = 0; start < fours; start += lanes * RUN)
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            const int at = start + (TOGETHER ? lane * RUN + i : i * lanes + lane);
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                sums[row] += dot(w[(first + row) * fours + at], STAGED ? staged[at] : x[at]);
        }

#pragma unroll
    for (int row = 0; row < ROWS; row++)
        parts[row * threads] = sums[row];
    barrier(CLK_LOCAL_MEM_FENCE);
#if TREE
    for (int apart = lanes / 2; apart > 0; apart /= 2) {
        for (int row = 0; row < ROWS && lane < apart; row++)
            parts[row * threads] += parts[row * threads + apart];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#endif
    for (int row = lane; row < ROWS; row += lanes) {
        float sum = 0;
        for (int i = 0; i < (TREE ? 1 : lanes); i++)
            sum += parts[row * threads - lane + i];
        y[first + row] = sum;
    }
}
