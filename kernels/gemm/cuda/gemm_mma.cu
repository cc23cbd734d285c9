/* C = A B with mma.sync: half A and B, float C, all row-major. A group makes one tile of one split
 * of K; split s of C, at row s * m, is the sum over `span` values of k from s * span.
 *
 * It is for Turing, which has no asynchronous copies: the next tile waits in registers, and any
 * pitch will do. */
typedef unsigned short half_bits;

constexpr uint WARPS_N = GROUP_X / 64; /* and two down */
constexpr uint BLOCKS_M = TILE_M / 2 / 16, BLOCKS_N = TILE_N / WARPS_N / 8;

/* One operand's tile on its way to shared memory, in chunks of 8 halves. Each row there has a chunk
 * to spare, against bank conflicts. */
template <uint ROWS, uint COLUMNS> struct tile {
    static constexpr uint ROW_BYTES = 2 * (COLUMNS + 8), BYTES = ROWS * ROW_BYTES;
    static constexpr uint ROWS_A_PASS = GROUP_X / (COLUMNS / 8), PASSES = ROWS / ROWS_A_PASS;

    const half_bits *matrix;
    uint rows, columns, pitch;
    uint held[PASSES][8]; /* a half each, or if aligned a pair in each of the first four */

    static __device__ uint place(uint pass)
    {
        return (LOCAL_X / (COLUMNS / 8) + pass * ROWS_A_PASS) * ROW_BYTES +
               LOCAL_X % (COLUMNS / 8) * 16;
    }

    __device__ bool is_aligned() const
    {
        return pitch % 8 == 0;
    }

    __device__ void fetch_chunk(uint pass, const half_bits *from, uint count)
    {
        uint *h = held[pass];
        if (is_aligned()) {
            h[0] = h[1] = h[2] = h[3] = 0;
            if (count)
                asm("ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%4];"
                    : "=r"(h[0]), "=r"(h[1]), "=r"(h[2]), "=r"(h[3]) : "l"(from));
        } else {
            UNROLLED for (uint i = 0; i < 8; i++)
                h[i] = i < count ? from[i] : 0;
        }
    }

    /* Starts on the tile with that corner. Past the edges it has zeros. */
    __device__ __attribute__((always_inline)) void fetch(uint top, uint left)
    {
        const uint column = left + LOCAL_X % (COLUMNS / 8) * 8;
        const uint count = column < columns ? MIN(8U, columns - column) : 0;
        UNROLLED for (uint pass = 0; pass < PASSES; pass++) {
            const uint row = top + LOCAL_X / (COLUMNS / 8) + pass * ROWS_A_PASS;
            fetch_chunk(pass, matrix + (unsigned long)row * pitch + column, row < rows ? count : 0);
        }
    }

    __device__ void deliver(uint to) const
    {
        UNROLLED for (uint pass = 0; pass < PASSES; pass++) {
            const uint *h = held[pass];
            uint pairs[4];
            UNROLLED for (uint i = 0; i < 4; i++)
                pairs[i] = is_aligned() ? h[i] : h[2 * i] | h[2 * i + 1] << 16;
            asm volatile("st.shared.v4.u32 [%0], {%1, %2, %3, %4};" ::"r"(to + place(pass)),
                         "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3]) : "memory");
        }
    }
};

typedef tile<TILE_M, TILE_K> a_tile;
typedef tile<TILE_K, TILE_N> b_tile;
constexpr uint STAGE_BYTES = a_tile::BYTES + b_tile::BYTES;
static_assert(STAGES * STAGE_BYTES == DYNAMIC_SHARED && STAGES == 2, "");

/* A 16 x 16 block of A by a 16 x 8 block of B. */
INLINE void multiply_block(float (&sums)[4], const uint (&a)[4], const uint *b)
{
    UNROLLED for (uint i = 0; i < 2; i++)
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
            " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
            : "r"(a[2 * i]), "r"(a[2 * i + 1]), "r"(b[i]));
}

/* `top` and `left` are the corner of the warp's part of the tile. */
INLINE void multiply_stage(float (&sums)[BLOCKS_M][BLOCKS_N][4], uint stage, uint top, uint left)
{
    const uint row = LOCAL_X % 16, column = LOCAL_X / 16 % 2 * 8;
    const uint a_at = stage + (top + row) * a_tile::ROW_BYTES + 2 * column;
    const uint b_at = stage + a_tile::BYTES + row * b_tile::ROW_BYTES + 2 * (left + column);
    UNROLLED for (uint k = 0; k < TILE_K; k += 16) {
        uint a[BLOCKS_M][4], b[BLOCKS_N / 2][4];
        UNROLLED for (uint i = 0; i < BLOCKS_M; i++)
            LOAD_BLOCKS("", a[i], a_at + 16 * i * a_tile::ROW_BYTES + 2 * k);
        UNROLLED for (uint j = 0; j < BLOCKS_N / 2; j++)
            LOAD_BLOCKS(".trans", b[j], b_at + k * b_tile::ROW_BYTES + 32 * j);
        UNROLLED for (uint i = 0; i < BLOCKS_M; i++)
            UNROLLED for (uint j = 0; j < BLOCKS_N; j++)
                multiply_block(sums[i][j], a[i], &b[j / 2][j % 2 * 2]);
    }
}

INLINE void store_pair(float *c, uint m, uint n, uint row, uint column, const float *pair)
{
    if (row >= m || column >= n)
        return;
    float *to = c + row * n + column;
    if (n % 2 == 0) {
        asm volatile("st.global.v2.f32 [%0], {%1, %2};" ::"l"(to), "f"(pair[0]), "f"(pair[1]));
        return;
    }
    to[0] = pair[0];
    if (column + 1 < n)
        to[1] = pair[1];
}

extern "C" __global__ void __launch_bounds__(GROUP_X, RESIDENT_GROUPS)
    gemm_mma(const half_bits *a, const half_bits *b, float *c, uint m, uint n, uint k, uint span,
             uint a_pitch, uint b_pitch)
{
    const uint shared = dynamic_shared();
    const work_item item = work_item_at(GROUP_ID_X, m, n, TILE_M, TILE_N);
    const uint first = item.k_split * span, steps = divide_up(MIN(span, k - first), TILE_K);
    const uint top = LOCAL_X / 32 / WARPS_N * BLOCKS_M * 16;
    const uint left = LOCAL_X / 32 % WARPS_N * BLOCKS_N * 8;
    a_tile next_a = {a, m, k, a_pitch};
    b_tile next_b = {b, k, n, b_pitch};
    float sums[BLOCKS_M][BLOCKS_N][4] = {};

    /* Each turn fetches one tile, and multiplies the one of STAGES - 1 turns before. */
    ROLLED for (uint turn = 0; turn < steps + STAGES - 1; turn++) {
        const uint to = shared + turn % STAGES * STAGE_BYTES;
        BARRIER();
        if (turn < steps) {
            next_a.fetch(item.row, first + turn * TILE_K);
            next_b.fetch(first + turn * TILE_K, item.column);
        }
        if (turn >= STAGES - 1)
            multiply_stage(sums, shared + (turn + 1) % STAGES * STAGE_BYTES, top, left);
        if (turn < steps) {
            next_a.deliver(to);
            next_b.deliver(to + a_tile::BYTES);
        }
    }

    const uint row = item.row + top + LOCAL_X % 32 / 4;
    const uint column = item.column + left + LOCAL_X % 4 * 2;
    UNROLLED for (uint i = 0; i < 2 * BLOCKS_M; i++)
        UNROLLED for (uint j = 0; j < BLOCKS_N; j++)
            store_pair(c + item.k_split * m * n, m, n, row + 8 * i, column + 8 * j,
                       &sums[i / 2][j][i % 2 * 2]);
}
