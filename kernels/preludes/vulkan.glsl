#version 450
/* gpurun's portable dialect in Vulkan GLSL. See docs/dialect.md. */
#extension GL_EXT_control_flow_attributes : enable
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : enable
#define GPURUN_DIALECT 1

#define KERNEL(name) \
    layout(local_size_x = GROUP_X, local_size_y = GROUP_Y, local_size_z = GROUP_Z) in;
#define IN restrict readonly
#define OUT restrict writeonly
#define INOUT restrict
#define GPURUN_BUFFER(slot, block, access, type, name) \
    layout(std430, set = 0, binding = slot) access buffer block { type name[]; };
#define BUFFER0(access, type, name) GPURUN_BUFFER(0, GpurunBuffer0, access, type, name)
#define BUFFER1(access, type, name) GPURUN_BUFFER(1, GpurunBuffer1, access, type, name)
#define BUFFER2(access, type, name) GPURUN_BUFFER(2, GpurunBuffer2, access, type, name)
#define BUFFER3(access, type, name) GPURUN_BUFFER(3, GpurunBuffer3, access, type, name)
#define BUFFER4(access, type, name) GPURUN_BUFFER(4, GpurunBuffer4, access, type, name)
#define BUFFER5(access, type, name) GPURUN_BUFFER(5, GpurunBuffer5, access, type, name)
#define BUFFER6(access, type, name) GPURUN_BUFFER(6, GpurunBuffer6, access, type, name)
#define BUFFER7(access, type, name) GPURUN_BUFFER(7, GpurunBuffer7, access, type, name)
#define VALUE(type, name) type name;
#define VALUES(values) layout(push_constant) uniform GpurunValues { values };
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
#define UNROLLED [[unroll]]
#define ROLLED [[dont_unroll]]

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

#define TO_DOUBLE(x) double(x)
#define half2 f16vec2
#define HALF2(low, high) f16vec2(low, high)
#define HALF2_FMA(a, b, c) fma(a, b, c)
#define HALF2_LOW(pair) float((pair).x)
#define HALF2_HIGH(pair) float((pair).y)
