/* Values and buffers in any order, and local memory as an argument. */
__kernel void scale(float a, __global const float *x, __local float *staged, __global float *y,
                    uint n)
{
    size_t i = get_global_id(0);
    staged[get_local_id(0)] = i < n ? x[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < n)
        y[i] = a * staged[get_local_id(0)] + SHIFT;
}
