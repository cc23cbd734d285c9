/* gpurun's portable dialect in OpenGL ES 3.1. */
precision highp float;
precision highp int;
#define GPURUN_DIALECT 2

#define KERNEL(name) \
    layout(local_size_x = GROUP_X, local_size_y = GROUP_Y, local_size_z = GROUP_Z) in;
#define IN restrict readonly
#define OUT restrict writeonly
#define INOUT restrict
/* Each block needs a name of its own, and this preprocessor can't paste tokens. */
#define STORAGE(slot, block, access, type, name) \
    layout(std430, binding = slot) access buffer block { type name[]; };
#define BUFFER0(access, type, name) STORAGE(0, Gpurun0, access, type, name)
#define BUFFER1(access, type, name) STORAGE(1, Gpurun1, access, type, name)
#define BUFFER2(access, type, name) STORAGE(2, Gpurun2, access, type, name)
#define BUFFER3(access, type, name) STORAGE(3, Gpurun3, access, type, name)
#define BUFFER4(access, type, name) STORAGE(4, Gpurun4, access, type, name)
#define BUFFER5(access, type, name) STORAGE(5, Gpurun5, access, type, name)
#define BUFFER6(access, type, name) STORAGE(6, Gpurun6, access, type, name)
#define BUFFER7(access, type, name) STORAGE(7, Gpurun7, access, type, name)
/* There are no push constants. In a uniform block, 4-byte values lie one after another. */
#define VALUE(type, name) type name;
#define VALUES(values) layout(std140, binding = 0) uniform GpurunValues { values };
#define NO_VALUES
#define SHARED(type, name, count) shared type name[count];
#define BODY void main() {
#define END }
#define FUNCTION

#define LOCAL_X gl_LocalInvocationID.x
#define LOCAL_Y gl_LocalInvocationID.y
#define LOCAL_Z gl_LocalInvocationID.z
#define GROUP_ID_X gl_WorkGroupID.x
#define GROUP_ID_Y gl_WorkGroupID.y
#define GROUP_ID_Z gl_WorkGroupID.z
#define GROUP_COUNT_X gl_NumWorkGroups.x
#define GROUP_COUNT_Y gl_NumWorkGroups.y
#define GROUP_COUNT_Z gl_NumWorkGroups.z
#define GLOBAL_X gl_GlobalInvocationID.x
#define GLOBAL_Y gl_GlobalInvocationID.y
#define GLOBAL_Z gl_GlobalInvocationID.z
#define BARRIER() barrier()
#define UNROLLED
#define ROLLED

#define float4 vec4
#define FLOAT4(x, y, z, w) vec4(x, y, z, w)
#define TO_FLOAT(x) float(x)
#define TO_INT(x) int(x)
#define TO_UINT(x) uint(x)

#define MIN(a, b) min(a, b)
#define MAX(a, b) max(a, b)
#define ABS(x) abs(x)
#define FLOOR(x) floor(x)
#define SQRT(x) sqrt(x)
#define EXP(x) exp(x)
#define LOG(x) log(x)
#define SIN(x) sin(x)
#define COS(x) cos(x)

/* ---- Version 2. Even local names have a prefix, since a user's defines come before. ---- */

#define uint4 uvec4
#define UINT4(x, y, z, w) uvec4(x, y, z, w)
#define BITS_OF_FLOAT(x) floatBitsToUint(x)
#define FLOAT_OF_BITS(word) uintBitsToFloat(word)
#define HALF_OF_WORD(word, index) unpackHalf2x16((word) >> (16u * (index))).x
#define WORD_OF_HALVES(low, high) packHalf2x16(vec2(low, high))
#define BYTE_OF_WORD(word, index) bitfieldExtract(word, 8 * int(index), 8)
#define SIGNED_BYTE_OF_WORD(word, index) bitfieldExtract(int(word), 8 * int(index), 8)

#define ATOMIC_ADD(place, value) atomicAdd(place, value)
#define ATOMIC_MIN(place, value) atomicMin(place, value)
#define ATOMIC_MAX(place, value) atomicMax(place, value)
#define ATOMIC_SWAP_IF(place, expected, value) atomicCompSwap(place, expected, value)

int gpurun_dot_bytes(uint gpurun_a, uint gpurun_b, int gpurun_sum)
{
    return gpurun_sum + SIGNED_BYTE_OF_WORD(gpurun_a, 0u) * SIGNED_BYTE_OF_WORD(gpurun_b, 0u) +
           SIGNED_BYTE_OF_WORD(gpurun_a, 1u) * SIGNED_BYTE_OF_WORD(gpurun_b, 1u) +
           SIGNED_BYTE_OF_WORD(gpurun_a, 2u) * SIGNED_BYTE_OF_WORD(gpurun_b, 2u) +
           SIGNED_BYTE_OF_WORD(gpurun_a, 3u) * SIGNED_BYTE_OF_WORD(gpurun_b, 3u);
}
#define DOT_BYTES(a, b, sum) gpurun_dot_bytes(a, b, sum)

#define SUBGROUP_THREADS 1u
#define SUBGROUP_LANE 0u
#define SUBGROUP_INDEX ((LOCAL_Z * TO_UINT(GROUP_Y) + LOCAL_Y) * TO_UINT(GROUP_X) + LOCAL_X)
#define SUBGROUP_SUM(x) (x)
