// C++ linkage, and dynamic shared memory.
__global__ void scale(float a, const float *x, float *y, unsigned n)
{
    extern __shared__ float staged[];
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    staged[threadIdx.x] = i < n ? x[i] : 0;
    __syncthreads();
    if (i < n)
        y[i] = a * staged[threadIdx.x] + SHIFT;
}
