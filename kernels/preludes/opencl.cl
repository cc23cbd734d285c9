/* gpurun's portable dialect in OpenCL C 1.2. See docs/dialect.md. */
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif
#define GPURUN_DIALECT 1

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
