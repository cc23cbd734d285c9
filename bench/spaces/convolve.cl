/* An image under a 5 x 5 filter. The input has a border, so it is 4 wider and higher. Each thread
 * makes WORK_X x WORK_Y pixels: side by side if TOGETHER, and else a group's width apart. With
 * STAGED the group first copies its part to shared memory. UNROLL unrolls the filter's rows. */
#define SIDE 5
#define COLUMN(i) (TOGETHER ? x * WORK_X + (i) : x + (i) * width)
#define PIXEL(row, column)                                                                         \
    before[min(top + (row), n + SIDE - 2) * (n + SIDE - 1) + min(left + (column), n + SIDE - 2)]

__kernel void convolve(__global const float *restrict before, __global const float *restrict weights,
                       __global float *restrict after, int n, __local float *tile)
{
    const int x = get_local_id(0), width = get_local_size(0);
    const int y = get_local_id(1), height = get_local_size(1);
    const int left = get_group_id(0) * width * WORK_X, top = get_group_id(1) * height * WORK_Y;
    const int pitch = width * WORK_X + SIDE - 1;
#if STAGED
#pragma unroll 1
    for (int row = y; row < height * WORK_Y + SIDE - 1; row += height)
#pragma unroll 1
        for (int column = x; column < pitch; column += width)
            tile[row * pitch + column] = PIXEL(row, column);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif

    float sums[WORK_X * WORK_Y] = {0};
#if UNROLL
#pragma unroll
#else
#pragma unroll 1
#endif
    for (int down = 0; down < SIDE; down++)
#pragma unroll
        for (int across = 0; across < SIDE; across++)
#pragma unroll
            for (int i = 0; i < WORK_X * WORK_Y; i++) {
                const int row = y * WORK_Y + i / WORK_X + down, column = COLUMN(i % WORK_X) + across;
                sums[i] += weights[down * SIDE + across] *
                           (STAGED ? tile[row * pitch + column] : PIXEL(row, column));
            }
#pragma unroll
    for (int i = 0; i < WORK_X * WORK_Y; i++) {
        const int row = top + y * WORK_Y + i / WORK_X, column = left + COLUMN(i % WORK_X);
        if (row < n && column < n)
            after[row * n + column] = sums[i];
    }
}
