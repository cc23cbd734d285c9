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
#define STRIP_WIDTH (MATS_N * MAT_N / 4)
#define STRIP_PITCH (STRIP_WIDTH + 1)

#if GROUP_X % A_WIDTH != 0 || GROUP_X % B_WIDTH != 0 || TILE_M * A_WIDTH % GROUP_X != 0 ||        \
    B_HEIGHT * B_WIDTH % GROUP_X != 0 || MAT_M * STRIP_WIDTH % LANES != 0 ||                       \
    PARTS_M * PARTS_N * MAT_M * STRIP_PITCH > SLICE_CHUNKS
#error the threads do not divide the tile, or its strips do not fit in shared memory
#endif

layout(local_size_x = GROUP_X) in;
layout(binding = 0) restrict readonly buffer A { uvec4 a[]; };
layout(binding = 1) restrict readonly buffer B { uvec4 b[]; };
layout(binding = 2) buffer C { uint c[]; };
layout(binding = 2) buffer ChunksOfC { uvec4 c_chunks[]; };
layout(push_constant) uniform Shape { uint m, n, k, span, a_pitch, b_pitch; };

shared uvec4 slice[SLICE_CHUNKS];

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

void stash()
{
    [[unroll]] for (uint i = 0; i < A_LOADS; i++)
        slice[(A_ROW + i * A_ROW_STEP) * A_PITCH + A_COLUMN] = next_a[i];
    [[unroll]] for (uint i = 0; i < B_LOADS; i++)
        slice[B_START + (B_ROW + i * B_ROW_STEP) * B_PITCH + B_COLUMN] = next_b[i];
}

#define LEFT(row, depth) LOAD_A(slice, (row) * A_PITCH + (depth) / IN_A_CHUNK, A_PITCH)
#if ELEMENT_BYTES == 1
#define RIGHT(column, depth) \
    LOAD_B(slice, B_START + (column) * B_PITCH + (depth) / IN_A_CHUNK, B_PITCH, COLUMN_MAJOR)
#else
#define RIGHT(column, depth) \
    LOAD_B(slice, B_START + (depth) * B_PITCH + (column) / IN_A_CHUNK, B_PITCH, ROW_MAJOR)
#endif

void multiply(uvec2 part)
{
    [[unroll]] for (uint depth = 0; depth < TILE_K; depth += MAT_K) {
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

uint index_in_c(uvec2 place)
{
    return (gl_WorkGroupID.z * m + place.y) * n + place.x;
}

void store_chunk(uvec2 place, uvec4 chunk)
{
    if (place.y >= m || place.x >= n)
        return;
    const uint at = index_in_c(place);
    if (n % 4 == 0) {
        c_chunks[at / 4] = chunk;
        return;
    }
    [[unroll]] for (uint i = 0; i < 4; i++)
        if (place.x + i < n)
            c[at + i] = chunk[i];
}

/* A row of matrices at a time goes through shared memory, to leave in long runs: NVIDIA's own store
 * of a matrix takes a tenth of the time of a large product. */
void store(uvec2 origin)
{
    const uint strip = SUBGROUP * MAT_M * STRIP_PITCH;
    [[unroll]] for (uint i = 0; i < MATS_M; i++) {
        [[unroll]] for (uint j = 0; j < MATS_N; j++)
            SHARE(sums[i][j], slice, strip + j * MAT_N / 4, STRIP_PITCH);
        subgroupBarrier();
        [[unroll]] for (uint first = 0; first < MAT_M * STRIP_WIDTH; first += LANES) {
            const uint row = (first + LANE) / STRIP_WIDTH, column = (first + LANE) % STRIP_WIDTH;
            store_chunk(origin + uvec2(4 * column, i * MAT_M + row),
                        slice[strip + row * STRIP_PITCH + column]);
        }
        subgroupBarrier();
    }
}

/* Groups go down bands of 2048 rows, so that those in work share their operands in the cache. */
uvec2 corner_of_tile()
{
    const uint top = gl_WorkGroupID.y / BAND * BAND, height = min(BAND, gl_NumWorkGroups.y - top);
    const uint nth = (gl_WorkGroupID.y - top) * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    return uvec2(nth / height * TILE_N, (top + nth % height) * TILE_M);
}

/* Groups that share an operand would all wait for the same slice to come from memory. So each takes
 * every WINDOW slices in its own order, and finds most of them cached by the others. */
uint shuffled(uint depth, uint first, uint last, uvec2 tile)
{
    const uint offset = depth - first, key = (tile.x / TILE_N ^ tile.y / TILE_M) % WINDOW;
    return (offset | (WINDOW * TILE_K - 1)) < last - first ? first + (offset ^ key * TILE_K) : depth;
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
    fetch(tile, last, true);
    stash();
    barrier();
    [[dont_unroll]] for (uint depth = first; depth < last; depth += TILE_K) {
        fetch(tile, shuffled(depth, first, last, tile), false);
        multiply(part);
        barrier();
        stash();
        barrier();
    }
    multiply(part);
    barrier();
    store(tile + part);
}
