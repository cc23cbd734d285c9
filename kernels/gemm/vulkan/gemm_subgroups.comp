#version 450
/* C = A B on subgroup-wide cooperative matrices: half inputs, float sums.
 *
 * A group computes a TILE_M x TILE_N tile as PARTS_M x PARTS_N parts, one for each subgroup of
 * LANES threads, from matrices of MAT_M x MAT_N x MAT_K. Slices of TILE_K pass through shared
 * memory, while the next one waits in registers. Group z sums `span` terms into the zth C.
 *
 * A and B are read in chunks of 8 halves, so their rows are padded with zeros to whole chunks. */
#extension GL_EXT_control_flow_attributes : require
#extension GL_GOOGLE_include_directive : require
#include "matrices.glsl"

#define MATS_M (TILE_M / PARTS_M / MAT_M)
#define MATS_N (TILE_N / PARTS_N / MAT_N)

/* In chunks. An odd pitch spreads a matrix's rows over the banks. */
#define A_WIDTH (TILE_K / 8)
#define B_WIDTH (TILE_N / 8)
#define A_PITCH (A_WIDTH + 1)
#define B_PITCH (B_WIDTH + 1)
#define B_START (TILE_M * A_PITCH)
#define SLICE_CHUNKS (B_START + TILE_K * B_PITCH)
#define A_LOADS (TILE_M * A_WIDTH / GROUP_X)
#define B_LOADS (TILE_K * B_WIDTH / GROUP_X)
#define SUM_CHUNKS (MAT_M * MAT_N / 4)

#if GROUP_X % A_WIDTH != 0 || GROUP_X % B_WIDTH != 0 || TILE_M * A_WIDTH % GROUP_X != 0 ||        \
    TILE_K * B_WIDTH % GROUP_X != 0 || PARTS_M * PARTS_N * SUM_CHUNKS > SLICE_CHUNKS
#error the threads do not divide the tile, or its edges do not fit in shared memory
#endif

layout(local_size_x = GROUP_X) in;
layout(binding = 0) restrict readonly buffer A { uvec4 a[]; };
layout(binding = 1) restrict readonly buffer B { uvec4 b[]; };
layout(binding = 2) restrict writeonly buffer C { float c[]; };
layout(push_constant) uniform Shape { uint m, n, k, span; };

shared uvec4 slice[SLICE_CHUNKS];

MatrixC sums[MATS_M][MATS_N];
uvec4 next_a[A_LOADS], next_b[B_LOADS];

/* Where this thread's first chunk lies in a slice. The others are whole rows further down. */
#define A_ROW (gl_LocalInvocationID.x / A_WIDTH)
#define A_COLUMN (gl_LocalInvocationID.x % A_WIDTH)
#define A_ROW_STEP (GROUP_X / A_WIDTH)
#define B_ROW (gl_LocalInvocationID.x / B_WIDTH)
#define B_COLUMN (gl_LocalInvocationID.x % B_WIDTH)
#define B_ROW_STEP (GROUP_X / B_WIDTH)

/* Rows of A and columns of B past the edge repeat the last ones: their sums are never stored. */
void fetch(uvec2 tile, uint depth, bool may_pass_k)
{
    const uint a_pitch = (k + 7) / 8;
    const uint b_pitch = (n + 7) / 8;
    [[unroll]] for (uint i = 0; i < A_LOADS; i++) {
        const uint row = min(tile.y + A_ROW + i * A_ROW_STEP, m - 1);
        const uint column = depth / 8 + A_COLUMN;
        next_a[i] = may_pass_k && column >= a_pitch ? uvec4(0) : a[row * a_pitch + column];
    }
    [[unroll]] for (uint i = 0; i < B_LOADS; i++) {
        const uint row = depth + B_ROW + i * B_ROW_STEP;
        const uint column = min(tile.x / 8 + B_COLUMN, b_pitch - 1);
        next_b[i] = may_pass_k && row >= k ? uvec4(0) : b[row * b_pitch + column];
    }
}

void stash()
{
    [[unroll]] for (uint i = 0; i < A_LOADS; i++)
        slice[(A_ROW + i * A_ROW_STEP) * A_PITCH + A_COLUMN] = next_a[i];
    [[unroll]] for (uint i = 0; i < B_LOADS; i++)
        slice[B_START + (B_ROW + i * B_ROW_STEP) * B_PITCH + B_COLUMN] = next_b[i];
}

void multiply(uvec2 part)
{
    [[unroll]] for (uint depth = 0; depth < TILE_K; depth += MAT_K) {
        MatrixA left[MATS_M];
        [[unroll]] for (uint i = 0; i < MATS_M; i++)
            coopMatLoad(left[i], slice, (part.y + i * MAT_M) * A_PITCH + depth / 8,
                        A_PITCH, ROW_MAJOR);
        [[unroll]] for (uint j = 0; j < MATS_N; j++) {
            MatrixB right;
            coopMatLoad(right, slice, B_START + depth * B_PITCH + (part.x + j * MAT_N) / 8,
                        B_PITCH, ROW_MAJOR);
            [[unroll]] for (uint i = 0; i < MATS_M; i++)
                sums[i][j] = coopMatMulAdd(left[i], right, sums[i][j]);
        }
    }
}

uint index_in_c(uvec2 place)
{
    return (gl_WorkGroupID.z * m + place.y) * n + place.x;
}

/* A matrix is stored whole, in aligned rows. One that can't be goes through shared memory. */
void store_edge(MatrixC sum, uvec2 corner)
{
    const uint scratch = SUBGROUP * SUM_CHUNKS;
    coopMatStore(sum, slice, scratch, MAT_N / 4, ROW_MAJOR);
    subgroupBarrier();
    [[unroll]] for (uint first = 0; first < MAT_M * MAT_N; first += LANES) {
        const uint i = first + LANE;
        const uvec2 place = corner + uvec2(i % MAT_N, i / MAT_N);
        if (place.y < m && place.x < n)
            c[index_in_c(place)] = uintBitsToFloat(slice[scratch + i / 4][i % 4]);
    }
    subgroupBarrier();
}

void store(uvec2 origin)
{
    if (n % 4 == 0 && origin.y + MATS_M * MAT_M <= m && origin.x + MATS_N * MAT_N <= n) {
        [[unroll]] for (uint i = 0; i < MATS_M; i++)
            [[unroll]] for (uint j = 0; j < MATS_N; j++)
                coopMatStore(sums[i][j], c, index_in_c(origin + uvec2(j * MAT_N, i * MAT_M)), n,
                             ROW_MAJOR);
    } else {
        [[unroll]] for (uint i = 0; i < MATS_M; i++)
            [[unroll]] for (uint j = 0; j < MATS_N; j++)
                store_edge(sums[i][j], origin + uvec2(j * MAT_N, i * MAT_M));
    }
}

void main()
{
    const uvec2 tile = gl_WorkGroupID.xy * uvec2(TILE_N, TILE_M);
    const uvec2 part =
        uvec2(SUBGROUP % PARTS_N * MATS_N * MAT_N, SUBGROUP / PARTS_N * MATS_M * MAT_M);
    [[unroll]] for (uint i = 0; i < MATS_M; i++)
        [[unroll]] for (uint j = 0; j < MATS_N; j++)
            sums[i][j] = ZERO_MATRIX;

    /* The last slice, which may be short, comes first, so that the loop needs no bounds. */
    const uint first = gl_WorkGroupID.z * span;
    const uint last = (min(first + span, k) - 1) / TILE_K * TILE_K;
    fetch(tile, last, true);
    stash();
    barrier();
    [[dont_unroll]] for (uint depth = first; depth < last; depth += TILE_K) {
        fetch(tile, depth, false);
        multiply(part);
        barrier();
        stash();
        barrier();
    }
    multiply(part);
    barrier();
    store(tile + part);
}
