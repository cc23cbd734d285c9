/* gpurun's portable dialect in CUDA C, for nvcc, NVRTC and clang without the toolkit's headers.
 * See docs/dialect.md. */
#define GPURUN_DIALECT 2

typedef unsigned int uint;

#ifdef __NVCC__
#define GPURUN_TOOLKIT
#endif
#ifdef __CUDACC_RTC__
#define GPURUN_TOOLKIT
#endif

#ifdef GPURUN_TOOLKIT
#define GPURUN_THREAD(axis) threadIdx.axis
#define GPURUN_GROUP(axis) blockIdx.axis
#define GPURUN_GROUPS(axis) gridDim.axis
#define ABS(x) fabsf(x)
#define FLOOR(x) floorf(x)
#define SQRT(x) sqrtf(x)
#define EXP(x) expf(x)
/* These three come from the toolkit's library. */
#define LOG(x) logf(x)
#define SIN(x) sinf(x)
#define COS(x) cosf(x)
#else
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
typedef float float4 __attribute__((ext_vector_type(4)));
typedef uint uint4 __attribute__((ext_vector_type(4)));
#define GPURUN_THREAD(axis) ((uint)__nvvm_read_ptx_sreg_tid_##axis())
#define GPURUN_GROUP(axis) ((uint)__nvvm_read_ptx_sreg_ctaid_##axis())
#define GPURUN_GROUPS(axis) ((uint)__nvvm_read_ptx_sreg_nctaid_##axis())
#define ABS(x) __builtin_fabsf(x)
#define FLOOR(x) __builtin_floorf(x)
#define SQRT(x) __builtin_sqrtf(x)
#define EXP(x) gpurun_exp(x)
#endif

#ifdef RESIDENT_GROUPS
#define GPURUN_BOUNDS __launch_bounds__(GROUP_X * GROUP_Y * GROUP_Z, RESIDENT_GROUPS)
#else
#define GPURUN_BOUNDS __launch_bounds__(GROUP_X * GROUP_Y * GROUP_Z)
#endif

#define KERNEL(name) extern "C" __global__ void GPURUN_BOUNDS name(
#define IN const
#define OUT
#define INOUT
#define BUFFER0(access, type, name) access type *__restrict__ name
#define BUFFER1(access, type, name) , BUFFER0(access, type, name)
#define BUFFER2 BUFFER1
#define BUFFER3 BUFFER1
#define BUFFER4 BUFFER1
#define BUFFER5 BUFFER1
#define BUFFER6 BUFFER1
#define BUFFER7 BUFFER1
#define VALUE(type, name) , const type name
#define VALUES(values) values) {
#define NO_VALUES ) {
#define SHARED(type, name, count) __shared__ type name[count];
#define BODY
#define END }
#define FUNCTION __device__ inline

#define LOCAL_X GPURUN_THREAD(x)
#define LOCAL_Y GPURUN_THREAD(y)
#define LOCAL_Z GPURUN_THREAD(z)
#define GROUP_ID_X GPURUN_GROUP(x)
#define GROUP_ID_Y GPURUN_GROUP(y)
#define GROUP_ID_Z GPURUN_GROUP(z)
#define GROUP_COUNT_X GPURUN_GROUPS(x)
#define GROUP_COUNT_Y GPURUN_GROUPS(y)
#define GROUP_COUNT_Z GPURUN_GROUPS(z)
#define GLOBAL_X (GROUP_ID_X * GROUP_X + LOCAL_X)
#define GLOBAL_Y (GROUP_ID_Y * GROUP_Y + LOCAL_Y)
#define GLOBAL_Z (GROUP_ID_Z * GROUP_Z + LOCAL_Z)
#define BARRIER() __syncthreads()
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

#define FLOAT4(x, y, z, w) (float4{x, y, z, w})
#define TO_FLOAT(x) ((float)(x))
#define TO_INT(x) ((int)(x))
#define TO_UINT(x) ((uint)(x))
#define TO_DOUBLE(x) ((double)(x))

template <typename T> FUNCTION T MIN(T a, T b)
{
    return b < a ? b : a;
}

template <typename T> FUNCTION T MAX(T a, T b)
{
    return a < b ? b : a;
}

/* In PTX, since cuda_fp16.h is not there for NVRTC or clang. */
struct half2 {
    uint bits;
};

FUNCTION half2 HALF2(float low, float high)
{
    half2 pair;
    asm("{.reg .b16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h};}"
        : "=r"(pair.bits) : "f"(low), "f"(high));
    return pair;
}

FUNCTION half2 HALF2_FMA(half2 a, half2 b, half2 c)
{
    half2 sum;
    asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(sum.bits) : "r"(a.bits), "r"(b.bits), "r"(c.bits));
    return sum;
}

FUNCTION float HALF2_LOW(half2 pair)
{
    float low;
    asm("{.reg .b16 l, h; mov.b32 {l, h}, %1; cvt.f32.f16 %0, l;}" : "=f"(low) : "r"(pair.bits));
    return low;
}

FUNCTION float HALF2_HIGH(half2 pair)
{
    return HALF2_LOW(half2{pair.bits >> 16});
}

#ifndef GPURUN_TOOLKIT
/* The hardware's power of two, corrected for the rounding of its exponent. */
FUNCTION float gpurun_exp(float gpurun_x)
{
    gpurun_x = MIN(MAX(gpurun_x, -200.0f), 200.0f);
    float gpurun_exponent = gpurun_x * 1.442695041f, gpurun_power;
    asm("ex2.approx.f32 %0, %1;" : "=f"(gpurun_power) : "f"(gpurun_exponent));
    float gpurun_rest = __builtin_fmaf(gpurun_exponent, 1.904654323e-9f,
                                       __builtin_fmaf(gpurun_exponent, -0.693147182f, gpurun_x));
    return gpurun_power * (1.0f + gpurun_rest);
}
#endif

/* ---- Version 2. Even local names have a prefix, since a user's defines come before. ---- */

#define UINT4(x, y, z, w) (uint4{x, y, z, w})
#define BYTE_OF_WORD(word, index) ((word) >> 8u * (index) & 255u)
#define SIGNED_BYTE_OF_WORD(word, index) ((int)((word) << (24u - 8u * (index))) >> 24)
#define HALF_OF_WORD(word, index) HALF2_LOW(half2{(word) >> 16u * (index)})
#define WORD_OF_HALVES(low, high) HALF2(low, high).bits

#ifdef GPURUN_TOOLKIT
#define BITS_OF_FLOAT(x) __float_as_uint(x)
#define FLOAT_OF_BITS(word) __uint_as_float(word)
#define ATOMIC_ADD(place, value) atomicAdd(&(place), value)
#define ATOMIC_MIN(place, value) atomicMin(&(place), value)
#define ATOMIC_MAX(place, value) atomicMax(&(place), value)
#define ATOMIC_SWAP_IF(place, expected, value) atomicCAS(&(place), expected, value)
#else
#define BITS_OF_FLOAT(x) __builtin_bit_cast(uint, x)
#define FLOAT_OF_BITS(word) __builtin_bit_cast(float, word)
#define ATOMIC_ADD(place, value) __atomic_fetch_add(&(place), value, __ATOMIC_RELAXED)
#define ATOMIC_MIN(place, value) __atomic_fetch_min(&(place), value, __ATOMIC_RELAXED)
#define ATOMIC_MAX(place, value) __atomic_fetch_max(&(place), value, __ATOMIC_RELAXED)
#define ATOMIC_SWAP_IF(place, expected, value) __sync_val_compare_and_swap(&(place), expected, value)
#endif

#if __CUDA_ARCH__ >= 610
FUNCTION int gpurun_dot_bytes(uint gpurun_a, uint gpurun_b, int gpurun_sum)
{
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(gpurun_sum) : "r"(gpurun_a), "r"(gpurun_b));
    return gpurun_sum;
}
#else
FUNCTION int gpurun_dot_bytes(uint gpurun_a, uint gpurun_b, int gpurun_sum)
{
    return gpurun_sum + SIGNED_BYTE_OF_WORD(gpurun_a, 0u) * SIGNED_BYTE_OF_WORD(gpurun_b, 0u) +
           SIGNED_BYTE_OF_WORD(gpurun_a, 1u) * SIGNED_BYTE_OF_WORD(gpurun_b, 1u) +
           SIGNED_BYTE_OF_WORD(gpurun_a, 2u) * SIGNED_BYTE_OF_WORD(gpurun_b, 2u) +
           SIGNED_BYTE_OF_WORD(gpurun_a, 3u) * SIGNED_BYTE_OF_WORD(gpurun_b, 3u);
}
#endif
#define DOT_BYTES(a, b, sum) gpurun_dot_bytes(a, b, sum)

#if GROUP_X * GROUP_Y * GROUP_Z % 32 == 0
#define GPURUN_PLACE ((LOCAL_Z * GROUP_Y + LOCAL_Y) * GROUP_X + LOCAL_X)
#define SUBGROUP_THREADS 32u
#define SUBGROUP_LANE (GPURUN_PLACE % 32u)
#define SUBGROUP_INDEX (GPURUN_PLACE / 32u)

FUNCTION float SUBGROUP_SUM(float gpurun_sum)
{
    UNROLLED for (int gpurun_apart = 16; gpurun_apart > 0; gpurun_apart /= 2) {
#ifdef GPURUN_TOOLKIT
        gpurun_sum += __shfl_xor_sync(~0u, gpurun_sum, gpurun_apart);
#else
        float gpurun_other;
        asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;"
                     : "=f"(gpurun_other) : "f"(gpurun_sum), "r"(gpurun_apart));
        gpurun_sum += gpurun_other;
#endif
    }
    return gpurun_sum;
}
#else
#define SUBGROUP_THREADS 1u
#define SUBGROUP_LANE 0u
#define SUBGROUP_INDEX ((LOCAL_Z * TO_UINT(GROUP_Y) + LOCAL_Y) * TO_UINT(GROUP_X) + LOCAL_X)
#define SUBGROUP_SUM(x) (x)
#endif
