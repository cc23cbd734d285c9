#version 450
/* C = A B on subgroup-wide cooperative matrices.
 *
 * A group computes a TILE_M x TILE_N tile as PARTS_M x PARTS_N parts, one for each subgroup of
 * LANES threads, from matrices of MAT_M x MAT_N x MAT_K. Slices of TILE_K pass through shared
 * memory, while the next one waits in registers. Group z sums `span` terms into the zth C.
 *
 * A and B are read in chunks of 16 bytes, so their rows end in zeros up to a whole chunk, and
 * pitches count chunks. A B of 8-bit elements is n by k. */
#extension GL_EXT_control_flow_attributes : require
#extension GL_GOOGLE_include_directive : require
#include "matrix/matrices.glsl"

#define MATS_M (TILE_M / PARTS_M / MAT_M)
#define MATS_N (TILE_N / PARTS_N / MAT_N)
#define TURNS (TILE_K / MAT_K)
#define IN_A_CHUNK (16 / ELEMENT_BYTES)
#define BAND (2048 / TILE_M)

/* In chunks. An odd pitch spreads a matrix's rows over the banks. */
#define A_WIDTH (TILE_K / IN_A_CHUNK)
#if ELEMENT_BYTES == 1
#define B_HEIGHT TILE_N
#define B_WIDTH A_WIDTH
#else
#define B_HEIGHT TILE_K
#define B_WIDTH (TILE_N / IN_A_CHUNK)
#endif
#define A_PITCH (A_WIDTH + 1)
#define B_PITCH (B_WIDTH + 1)
#define B_START (TILE_M * A_PITCH)
#define SLICE_CHUNKS (B_START + B_HEIGHT * B_PITCH)
#define A_LOADS (TILE_M * A_WIDTH / GROUP_X)
#define B_LOADS (B_HEIGHT * B_WIDTH / GROUP_X)
#define SUM_CHUNKS (MAT_M * MAT_N / 4)

#if GROUP_X % A_WIDTH != 0 || GROUP_X % B_WIDTH != 0 || TILE_M * A_WIDTH % GROUP_X != 0 ||        \
    B_HEIGHT * B_WIDTH % GROUP_X != 0 || PARTS_M * PARTS_N * SUM_CHUNKS > SLICE_CHUNKS
#error the threads do not divide the tile, or its edges do not fit in shared memory
#endif

layout(local_size_x = GROUP_X) in;
layout(binding = 0) restrict readonly buffer A { uvec4 a[]; };
layout(binding = 1) restrict readonly buffer B { uvec4 b[]; };
layout(binding = 2) restrict buffer C { uint c[]; };
layout(push_constant) uniform Shape { uint m, n, k, span, a_pitch, b_pitch; };

shared uvec4 slice[STAGES * SLICE_CHUNKS];

MatrixC sums[MATS_M][MATS_N];
uvec4 next_a[A_LOADS], next_b[B_LOADS];

/* Where this thread's first chunk lies in a slice. The others are whole rows further down. */
#if A_WIDTH == 4
/* Eight threads store together, and rows that are four apart leave them a bank each. */
#define A_ROW (gl_LocalInvocationID.x / 32 * 8 + gl_LocalInvocationID.x / 8 % 4 + (gl_LocalInvocationID.x & 4))
#else
#define A_ROW (gl_LocalInvocationID.x / A_WIDTH)
#endif
#define A_COLUMN (gl_LocalInvocationID.x % A_WIDTH)
#define A_ROW_STEP (GROUP_X / A_WIDTH)
#if ELEMENT_BYTES == 1
#define B_ROW A_ROW
#else
#define B_ROW (gl_LocalInvocationID.x / B_WIDTH)
#endif
#define B_COLUMN (gl_LocalInvocationID.x % B_WIDTH)
#define B_ROW_STEP (GROUP_X / B_WIDTH)

/* Rows of A and columns of B past the edge repeat the last ones: their sums are never stored. */
void fetch(uvec2 tile, uint depth, bool may_pass_k)
{
    const uint along_k = depth / IN_A_CHUNK + A_COLUMN;
    const bool past_k = may_pass_k && along_k * IN_A_CHUNK >= k;
    [[unroll]] for (uint i = 0; i < A_LOADS; i++) {
        const uint row = min(tile.y + A_ROW + i * A_ROW_STEP, m - 1);
        next_a[i] = past_k ? uvec4(0) : a[row * a_pitch + along_k];
    }
    [[unroll]] for (uint i = 0; i < B_LOADS; i++) {
#if ELEMENT_BYTES == 1
        const uint row = min(tile.x + B_ROW + i * B_ROW_STEP, n - 1);
        next_b[i] = past_k ? uvec4(0) : b[row * b_pitch + along_k];
#else
        const uint row = depth + B_ROW + i * B_ROW_STEP;
        const uint column = min(tile.x / IN_A_CHUNK + B_COLUMN, b_pitch - 1);
        next_b[i] = may_pass_k && row >= k ? uvec4(0) : b[row * b_pitch + column];
#endif
    }
}

void stash(uint stage)
{
    [[unroll]] for (uint i = 0; i < A_LOADS; i++)
        slice[stage + (A_ROW + i * A_ROW_STEP) * A_PITCH + A_COLUMN] = next_a[i];
    [[unroll]] for (uint i = 0; i < B_LOADS; i++)
        slice[stage + B_START + (B_ROW + i * B_ROW_STEP) * B_PITCH + B_COLUMN] = next_b[i];
}

#define LEFT(row, depth) LOAD_A(slice, stage + (row) * A_PITCH + (depth) / IN_A_CHUNK, A_PITCH)
#if ELEMENT_BYTES == 1
#define RIGHT(column, depth) \
    LOAD_B(slice, stage + B_START + (column) * B_PITCH + (depth) / IN_A_CHUNK, B_PITCH, COLUMN_MAJOR)
#else
#define RIGHT(column, depth) \
    LOAD_B(slice, stage + B_START + (depth) * B_PITCH + (column) / IN_A_CHUNK, B_PITCH, ROW_MAJOR)
#endif

void multiply(uvec2 part, uint stage, uint from, uint to)
{
    [[unroll]] for (uint depth = from; depth < to; depth += MAT_K) {
        MatrixA left[MATS_M];
        [[unroll]] for (uint i = 0; i < MATS_M; i++)
            left[i] = LEFT(part.y + i * MAT_M, depth);
        [[unroll]] for (uint j = 0; j < MATS_N; j++) {
            MatrixB right = RIGHT(part.x + j * MAT_N, depth);
            [[unroll]] for (uint i = 0; i < MATS_M; i++)
                sums[i][j] = MULTIPLY_ADD(left[i], right, sums[i][j]);
        }
    }
}

#if LOOP == 1
MatrixA lefts[2][MATS_M];
MatrixB rights[2][MATS_N];
#define READ_FACTORS(turn) \
    [[unroll]] for (uint i = 0; i < MATS_M; i++) \
        lefts[(turn) % 2][i] = LEFT(part.y + i * MAT_M, (turn) * MAT_K); \
    [[unroll]] for (uint j = 0; j < MATS_N; j++) \
        rights[(turn) % 2][j] = RIGHT(part.x + j * MAT_N, (turn) * MAT_K);
#define MULTIPLY(turn) \
    [[unroll]] for (uint j = 0; j < MATS_N; j++) \
        [[unroll]] for (uint i = 0; i < MATS_M; i++) \
            sums[i][j] = MULTIPLY_ADD(lefts[(turn) % 2][i], rights[(turn) % 2][j], sums[i][j]);
#endif

uint index_in_c(uvec2 place)
{
    return (gl_WorkGroupID.z * m + place.y) * n + place.x;
}

/* A matrix is stored whole, in aligned rows. One that can't be goes through shared memory. */
void store_edge(MatrixC sum, uvec2 corner)
{
    const uint scratch = SUBGROUP * SUM_CHUNKS;
    SHARE(sum, slice, scratch, MAT_N / 4);
    subgroupBarrier();
    [[unroll]] for (uint first = 0; first < MAT_M * MAT_N; first += LANES) {
        const uint i = first + LANE;
        const uvec2 place = corner + uvec2(i % MAT_N, i / MAT_N);
        if (place.y < m && place.x < n)
            c[index_in_c(place)] = slice[scratch + i / 4][i % 4];
    }
    subgroupBarrier();
}

void store(uvec2 origin)
{
    if (n % 4 == 0 && origin.y + MATS_M * MAT_M <= m && origin.x + MATS_N * MAT_N <= n) {
        [[unroll]] for (uint i = 0; i < MATS_M; i++)
            [[unroll]] for (uint j = 0; j < MATS_N; j++)
                STORE(sums[i][j], c, index_in_c(origin + uvec2(j * MAT_N, i * MAT_M)), n);
    } else {
        [[unroll]] for (uint i = 0; i < MATS_M; i++)
            [[unroll]] for (uint j = 0; j < MATS_N; j++)
                store_edge(sums[i][j], origin + uvec2(j * MAT_N, i * MAT_M));
    }
}

/* Groups go down bands of 2048 rows, so that those in work share their operands in the cache. */
uvec2 corner_of_tile()
{
    const uint top = gl_WorkGroupID.y / BAND * BAND, height = min(BAND, gl_NumWorkGroups.y - top);
    const uint nth = (gl_WorkGroupID.y - top) * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    return uvec2(nth / height * TILE_N, (top + nth % height) * TILE_M);
}

void main()
{
    const uvec2 tile = corner_of_tile();
    const uvec2 part =
        uvec2(SUBGROUP % PARTS_N * MATS_N * MAT_N, SUBGROUP / PARTS_N * MATS_M * MAT_M);
    [[unroll]] for (uint i = 0; i < MATS_M; i++)
        [[unroll]] for (uint j = 0; j < MATS_N; j++)
            sums[i][j] = FILLED(0);

    /* The last slice, which may be short, comes first, so that the loop needs no bounds. */
    const uint first = gl_WorkGroupID.z * span;
    const uint last = (min(first + span, k) - 1) / TILE_K * TILE_K;
    uint stage = 0;
    fetch(tile, last, true);
    stash(0);
#if LOOP == 0
    barrier();
    [[dont_unroll]] for (uint depth = first; depth < last; depth += TILE_K) {
        fetch(tile, depth, false);
        multiply(part, 0, 0, TILE_K);
        barrier();
        stash(0);
        barrier();
    }
    multiply(part, 0, 0, TILE_K);
#else
    if (first < last)
        fetch(tile, first, false);
    barrier();
#if LOOP == 1
    READ_FACTORS(0)
#endif
    [[dont_unroll]] for (uint depth = first; depth <= last; depth += TILE_K) {
#if LOOP == 1
        [[unroll]] for (uint turn = 0; turn < TURNS - 1; turn++) {
            READ_FACTORS(turn + 1)
            MULTIPLY(turn)
        }
        if (STAGES == 1)
            barrier();
        stage = (STAGES - 1) * SLICE_CHUNKS - stage;
        stash(stage);
        if (depth + TILE_K < last)
            fetch(tile, depth + TILE_K, false);
        barrier();
        READ_FACTORS(0)
        MULTIPLY(TURNS - 1)
#else
        multiply(part, stage, 0, (LOOP - 2) * TILE_K / 2);
        stash(SLICE_CHUNKS - stage);
        if (depth + TILE_K < last)
            fetch(tile, depth + TILE_K, false);
        multiply(part, stage, (LOOP - 2) * TILE_K / 2, TILE_K);
        stage = SLICE_CHUNKS - stage;
        barrier();
#endif
    }
#endif
    barrier();
    store(tile + part);
}
