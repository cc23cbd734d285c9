/* gpurun's portable dialect in OpenCL C 1.2. See docs/dialect.md. */
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif
#define GPURUN_DIALECT 2

#define KERNEL(name) \
    __kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, GROUP_Z))) void name(
#define IN const
#define OUT
#define INOUT
#define BUFFER0(access, type, name) __global access type *restrict name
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
#define SHARED(type, name, count) __local type name[count];
#define BODY
#define END }
#define FUNCTION static inline

#define LOCAL_X ((uint)get_local_id(0))
#define LOCAL_Y ((uint)get_local_id(1))
#define LOCAL_Z ((uint)get_local_id(2))
#define GROUP_ID_X ((uint)get_group_id(0))
#define GROUP_ID_Y ((uint)get_group_id(1))
#define GROUP_ID_Z ((uint)get_group_id(2))
#define GROUP_COUNT_X ((uint)get_num_groups(0))
#define GROUP_COUNT_Y ((uint)get_num_groups(1))
#define GROUP_COUNT_Z ((uint)get_num_groups(2))
#define GLOBAL_X ((uint)get_global_id(0))
#define GLOBAL_Y ((uint)get_global_id(1))
#define GLOBAL_Z ((uint)get_global_id(2))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

#define FLOAT4(x, y, z, w) ((float4)(x, y, z, w))
#define TO_FLOAT(x) ((float)(x))
#define TO_INT(x) ((int)(x))
#define TO_UINT(x) ((uint)(x))

#define MIN(a, b) min(a, b)
#define MAX(a, b) max(a, b)
#define ABS(x) fabs(x)
#define FLOOR(x) floor(x)
#define SQRT(x) sqrt(x)
#define EXP(x) exp(x)
#define LOG(x) log(x)
#define SIN(x) sin(x)
#define COS(x) cos(x)

#define TO_DOUBLE(x) ((double)(x))
#define HALF2(low, high) ((half2)((half)(low), (half)(high)))
#define HALF2_FMA(a, b, c) fma(a, b, c)
#define HALF2_LOW(pair) ((float)(pair).x)
#define HALF2_HIGH(pair) ((float)(pair).y)

/* ---- Version 2. Even local names have a prefix, since a user's defines come before. ---- */

#define UINT4(x, y, z, w) ((uint4)(x, y, z, w))
#define BITS_OF_FLOAT(x) as_uint(x)
#define FLOAT_OF_BITS(word) as_float(word)
#define BYTE_OF_WORD(word, index) ((word) >> 8u * (index) & 255u)
#define SIGNED_BYTE_OF_WORD(word, index) ((int)((word) << (24u - 8u * (index))) >> 24)

static inline float HALF_OF_WORD(uint gpurun_word, uint gpurun_index)
{
    ushort gpurun_bits = (ushort)(gpurun_word >> 16u * gpurun_index);
    return vload_half(0, (const __private half *)&gpurun_bits);
}

static inline uint WORD_OF_HALVES(float gpurun_low, float gpurun_high)
{
    ushort gpurun_bits[2];
    vstore_half_rte(gpurun_low, 0, (__private half *)gpurun_bits);
    vstore_half_rte(gpurun_high, 1, (__private half *)gpurun_bits);
    return gpurun_bits[0] | (uint)gpurun_bits[1] << 16;
}

#define ATOMIC_ADD(place, value) atomic_add(&(place), value)
#define ATOMIC_MIN(place, value) atomic_min(&(place), value)
#define ATOMIC_MAX(place, value) atomic_max(&(place), value)
#define ATOMIC_SWAP_IF(place, expected, value) atomic_cmpxchg(&(place), expected, value)

#if defined(GPURUN_INT_DOT) && defined(__NV_CL_C_VERSION)
/* A macro, so that only a kernel that uses it depends on inline PTX. */
#define DOT_BYTES(a, b, sum) ({ \
    int gpurun_dot; \
    __asm__("dp4a.s32.s32 %0, %1, %2, %3;" : "=r"(gpurun_dot) : "r"(a), "r"(b), "r"(sum)); \
    gpurun_dot; })
#elif defined(__opencl_c_integer_dot_product_input_4x8bit_packed) && __OPENCL_C_VERSION__ >= 300
#define DOT_BYTES(a, b, sum) (dot_4x8packed_ss_int(a, b) + (sum))
#else
static inline int gpurun_dot_bytes(uint gpurun_a, uint gpurun_b, int gpurun_sum)
{
    return gpurun_sum + SIGNED_BYTE_OF_WORD(gpurun_a, 0u) * SIGNED_BYTE_OF_WORD(gpurun_b, 0u) +
           SIGNED_BYTE_OF_WORD(gpurun_a, 1u) * SIGNED_BYTE_OF_WORD(gpurun_b, 1u) +
           SIGNED_BYTE_OF_WORD(gpurun_a, 2u) * SIGNED_BYTE_OF_WORD(gpurun_b, 2u) +
           SIGNED_BYTE_OF_WORD(gpurun_a, 3u) * SIGNED_BYTE_OF_WORD(gpurun_b, 3u);
}
#define DOT_BYTES(a, b, sum) gpurun_dot_bytes(a, b, sum)
#endif

#if defined(cl_intel_subgroups) || (defined(cl_khr_subgroups) && __OPENCL_C_VERSION__ >= 200)
#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif
#define SUBGROUP_THREADS get_max_sub_group_size()
#define SUBGROUP_LANE get_sub_group_local_id()
#define SUBGROUP_INDEX get_sub_group_id()
#define SUBGROUP_SUM(x) sub_group_reduce_add(x)
#else
#define SUBGROUP_THREADS 1u
#define SUBGROUP_LANE 0u
#define SUBGROUP_INDEX ((LOCAL_Z * TO_UINT(GROUP_Y) + LOCAL_Y) * TO_UINT(GROUP_X) + LOCAL_X)
#define SUBGROUP_SUM(x) (x)
#endif
