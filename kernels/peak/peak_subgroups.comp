#version 450
/* The matrix units' loop on Vulkan's cooperative matrices. See peak.h. */
#extension GL_EXT_control_flow_attributes : require
#extension GL_GOOGLE_include_directive : require
#include "matrix/matrices.glsl"

#define PITCH 2 /* chunks of 16 bytes, which hold any row of a factor */
#define FACTOR_CHUNKS (16 * PITCH)
#define SUM_CHUNKS (MAT_M * MAT_N / 4)
#ifdef IS_i8
#define ORDER_OF_B COLUMN_MAJOR
#define SUM_OF_BITS(bits) (bits)
#else
#define ORDER_OF_B ROW_MAJOR
#define SUM_OF_BITS(bits) uint(uintBitsToFloat(bits))
#endif

layout(local_size_x = GROUP_X) in;
layout(binding = 0) restrict readonly buffer Seeds { uint seeds[]; };
layout(binding = 1) restrict writeonly buffer Sums { uint sums[]; };
layout(push_constant) uniform Values { uint trips, a, b, c; };

shared uvec4 factors[2 * FACTOR_CHUNKS];
shared uvec4 scratch[GROUP_X / LANES * SUM_CHUNKS];

void main()
{
    [[unroll]] for (uint first = 0; first < 2 * FACTOR_CHUNKS; first += GROUP_X) {
        const uint i = first + gl_LocalInvocationID.x;
        if (i < 2 * FACTOR_CHUNKS)
            factors[i] = uvec4(i < FACTOR_CHUNKS ? a : b);
    }
    barrier();
    MatrixA left = LOAD_A(factors, 0, PITCH);
    MatrixB right = LOAD_B(factors, FACTOR_CHUNKS, PITCH, ORDER_OF_B);
    MatrixC x[CHAINS];
    [[unroll]] for (uint j = 0; j < CHAINS; j++)
        x[j] = FILLED(c + j);

    [[dont_unroll]] for (uint trip = 0; trip < trips; trip++)
        [[unroll]] for (uint step = 0; step < STEPS; step++)
            [[unroll]] for (uint j = 0; j < CHAINS; j++)
                x[j] = MULTIPLY_ADD(left, right, x[j]);

    const uint mine = SUBGROUP * SUM_CHUNKS;
    uint total = seeds[gl_GlobalInvocationID.x % 64];
    [[unroll]] for (uint j = 0; j < CHAINS; j++) {
        SHARE(x[j], scratch, mine, MAT_N / 4);
        subgroupBarrier();
        [[unroll]] for (uint first = 0; first < MAT_M * MAT_N; first += LANES) {
            const uint i = first + LANE;
            total += SUM_OF_BITS(scratch[mine + i / 4][i % 4]) - (c + j);
        }
        subgroupBarrier();
    }
    sums[gl_GlobalInvocationID.x] = total;
}
