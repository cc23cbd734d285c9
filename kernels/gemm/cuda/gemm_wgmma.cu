/* C = A B on Hopper's tensor cores: half A and B, float C, all row-major.
 *
 * Groups are persistent. In each, one thread keeps a ring of STAGES tiles of A and B filling by bulk
 * copies, which give zeros past the edges, and a warpgroup for each 64 rows multiplies them. The
 * CLUSTER groups of a cluster take tiles one above the other, and each fetches a share of B for all.
 * Split s of C, at row s * m, is the sum over `span` values of k from s * span. */
#include "hopper.cuh"

constexpr uint WARPS = TILE_M / 16; /* that multiply; the next one copies */
constexpr uint SUMS = TILE_N / 2;   /* of a thread */

/* A box's rows have 128 bytes, whose 16-byte pieces are swizzled against bank conflicts. */
constexpr uint ROW_BYTES = 128;
constexpr uint B_BOX_COLUMNS = 64, B_BOX_BYTES = TILE_K * ROW_BYTES;
constexpr uint C_BOX_COLUMNS = 32, C_BOX_ROWS = 16, C_BOX_BYTES = C_BOX_ROWS * ROW_BYTES;
constexpr uint A_BYTES = TILE_M * ROW_BYTES;
constexpr uint STAGE_BYTES = A_BYTES + TILE_N / B_BOX_COLUMNS * B_BOX_BYTES;

/* After the stages come two boxes of C for each warp, then the barriers. */
constexpr uint C_BOXES_AT = STAGES * STAGE_BYTES;
constexpr uint BARRIERS_AT = C_BOXES_AT + WARPS * 2 * C_BOX_BYTES;
static_assert(TILE_K * sizeof(half_bits) == ROW_BYTES && GROUP_X == 32 * (WARPS + 1), "");
static_assert(BARRIERS_AT + 16 * STAGES == DYNAMIC_SHARED, "");

struct problem {
    uint m, n, k, span, k_splits;

    __device__ uint items() const
    {
        return divide_up(m, TILE_M * CLUSTER) * divide_up(n, TILE_N) * k_splits;
    }

    __device__ work_item item(uint index) const
    {
        work_item item = work_item_at<TILE_M * CLUSTER, TILE_N>(index, m, n);
        item.row += GROUP_ID_X % CLUSTER * TILE_M;
        return item;
    }

    __device__ uint steps(uint k_split) const
    {
        return divide_up(MIN(span, k - k_split * span), TILE_K);
    }
};

#define EACH_ITEM(index, p)                                                                        \
    for (uint index = GROUP_ID_X / CLUSTER; index < (p).items(); index += GROUP_COUNT_X / CLUSTER)

/* ---- Fetching ---- */

INLINE void fetch_stage(uint to, uint full, const tensor_map *a, const tensor_map *b,
                        uint m, work_item item, uint k)
{
    /* A's box has no more rows than A: making zeros is slow, and those rows of C are not stored. */
    barrier_expect(full, STAGE_BYTES - A_BYTES + MIN(m, (uint)TILE_M) * ROW_BYTES);
    box_load(to, a, item.row, k, full);
    UNROLLED for (uint i = 0; i < TILE_N / B_BOX_COLUMNS / CLUSTER; i++) {
        const uint box = i * CLUSTER + GROUP_ID_X % CLUSTER;
        const uint place = to + A_BYTES + box * B_BOX_BYTES;
        const uint column = item.column + box * B_BOX_COLUMNS;
        if (CLUSTER > 1)
            box_broadcast(place, b, k, column, full, (1 << CLUSTER) - 1);
        else
            box_load(place, b, k, column, full);
    }
}

INLINE void fetch_all(uint shared, const tensor_map *a, const tensor_map *b, problem p)
{
    ring at{shared + BARRIERS_AT};
    EACH_ITEM(index, p) {
        const work_item item = p.item(index);
        ROLLED for (uint step = 0; step < p.steps(item.k_split); step++, at.advance()) {
            barrier_wait(at.empty(), at.phase ^ 1);
            fetch_stage(shared + at.stage * STAGE_BYTES, at.full(), a, b, p.m, item,
                        item.k_split * p.span + step * TILE_K);
        }
    }
}

/* ---- Multiplying ---- */

#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_32(i) SUMS_16(i), SUMS_16(i + 16)
#define TEN(t) "%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9,"
#if TILE_N == 64
#define SHAPE "m64n64k16"
#define OUTPUTS SUMS_32(0)
#define OPERANDS "{" TEN() TEN(1) TEN(2) "%30,%31}, %32, %33"
#define KEEP "%34"
#elif TILE_N == 128
#define SHAPE "m64n128k16"
#define OUTPUTS SUMS_32(0), SUMS_32(32)
#define OPERANDS "{" TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) "%60,%61,%62,%63}, %64, %65"
#define KEEP "%66"
#elif TILE_N == 192
#define SHAPE "m64n192k16"
#define OUTPUTS SUMS_32(0), SUMS_32(32), SUMS_32(64)
#define OPERANDS                                                                                   \
    "{" TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8)                              \
    "%90,%91,%92,%93,%94,%95}, %96, %97"
#define KEEP "%98"
#else
#define SHAPE "m64n256k16"
#define OUTPUTS SUMS_32(0), SUMS_32(32), SUMS_32(64), SUMS_32(96)
#define OPERANDS                                                                                   \
    "{" TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11)       \
    "%120,%121,%122,%123,%124,%125,%126,%127}, %128, %129"
#define KEEP "%130"
#endif

/* Of a swizzled matrix whose groups of 8 rows follow each other, and whose next 64 columns are a
 * box of B further on. */
INLINE ulong64 descriptor(uint address)
{
    return (address & 0x3ffff) >> 4 | (B_BOX_BYTES >> 4) << 16 |
           (ulong64)(8 * ROW_BYTES >> 4) << 32 | 1ULL << 62;
}

/* Starts sums = A B, plus the sums if `keep`. The last 1 says that B's rows run along n. */
INLINE void multiply_16(float (&sums)[SUMS], ulong64 a, ulong64 b, uint keep)
{
    asm volatile("{\n"
                 ".reg .pred keep;\n"
                 "setp.ne.u32 keep, " KEEP ", 0;\n"
                 "wgmma.mma_async.sync.aligned." SHAPE ".f32.f16.f16 " OPERANDS
                 ", keep, 1, 1, 0, 1;\n"
                 "}"
                 : OUTPUTS
                 : "l"(a), "l"(b), "r"(keep));
}

INLINE void multiply_stage(float (&sums)[SUMS], uint stage, uint warp, uint keep)
{
    const ulong64 a = descriptor(stage + warp / 4 * 64 * ROW_BYTES);
    const ulong64 b = descriptor(stage + A_BYTES);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    UNROLLED for (uint k = 0; k < TILE_K; k += 16)
        multiply_16(sums, a + k * sizeof(half_bits) / 16, b + k * ROW_BYTES / 16, keep | k);
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

INLINE void release_stage(uint empty, uint lane)
{
    if (CLUSTER > 1 && lane < CLUSTER)
        barrier_arrive_in(empty, lane);
    else if (CLUSTER == 1 && lane == 0)
        barrier_arrive(empty);
}

/* One stage's products are always running while the one before is given back. */
INLINE void multiply_tile(float (&sums)[SUMS], uint shared, ring &at, uint steps, uint warp,
                          uint lane)
{
    uint previous = 0;
    ROLLED for (uint step = 0; step < steps; step++, at.advance()) {
        barrier_wait(at.full(), at.phase);
        multiply_stage(sums, shared + at.stage * STAGE_BYTES, warp, step);
        asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
        if (step)
            release_stage(previous, lane);
        previous = at.empty();
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" : OUTPUTS::"memory");
    release_stage(previous, lane);
}

/* ---- Storing: each warp on its own, 16 rows by 32 columns at a time ---- */

struct output {
    const tensor_map *map; /* NULL if the rows of C are not aligned for one */
    float *c;
    uint boxes; /* this warp's two */
    uint turn;
};

INLINE uint place_in_box(uint row, uint column)
{
    return row * ROW_BYTES + (column * sizeof(float) ^ row % 8 * 16);
}

INLINE void write_box(uint box, const float *sums, uint lane)
{
    /* Odd rows start with their other half, or pairs of rows would meet in the same banks. */
    const bool odd = lane / 4 % 2;
    UNROLLED for (uint i = 0; i < 16; i += 2) {
        const uint column = (i / 4 * 8 + lane % 4 * 2) ^ (odd ? 16 : 0);
        asm volatile("st.shared.v2.f32 [%0], {%1, %2};"
                     ::"r"(box + place_in_box(lane / 4 + i % 4 * 4, column)),
                     "f"(odd ? sums[i ^ 8] : sums[i]), "f"(odd ? sums[i + 1 ^ 8] : sums[i + 1])
                     : "memory");
    }
}

INLINE void store_box_by_rows(float *to, uint n, uint rows, uint box, uint lane)
{
    _Pragma("unroll 4") for (uint row = 0; row < rows; row++) {
        float value;
        asm volatile("ld.shared.f32 %0, [%1];" : "=f"(value) : "r"(box + place_in_box(row, lane)));
        to[row * n] = value;
    }
}

INLINE void store_tile(const float (&sums)[SUMS], output &out, problem p, work_item item, uint warp,
                       uint lane)
{
    const uint top = item.row + warp * C_BOX_ROWS;
    if (top >= p.m)
        return;
    const uint rows = MIN(C_BOX_ROWS, p.m - top), row = item.k_split * p.m + top;
    UNROLLED for (uint i = 0; i < TILE_N / C_BOX_COLUMNS; i++) {
        const uint column = item.column + i * C_BOX_COLUMNS;
        if (column >= p.n)
            break;
        const uint box = out.boxes + out.turn++ % 2 * C_BOX_BYTES;
        if (lane == 0)
            stores_wait<1>();
        __syncwarp();
        write_box(box, &sums[16 * i], lane);
        box_written();
        __syncwarp();
        /* A bulk store of a short box would run on into the next split. */
        if (out.map && (rows == C_BOX_ROWS || p.k_splits == 1)) {
            if (lane == 0)
                box_store(out.map, row, column, box);
        } else if (column + lane < p.n) {
            store_box_by_rows(out.c + row * p.n + column + lane, p.n, rows, box, lane);
        }
        if (lane == 0)
            stores_commit();
    }
}

INLINE void multiply_all(uint shared, output out, problem p, uint warp, uint lane)
{
    ring at{shared + BARRIERS_AT};
    float sums[SUMS];
    EACH_ITEM(index, p) {
        const work_item item = p.item(index);
        multiply_tile(sums, shared, at, p.steps(item.k_split), warp, lane);
        store_tile(sums, out, p, item, warp, lane);
    }
    if (lane == 0)
        stores_wait<0>();
}

extern "C" __global__ void __launch_bounds__(GROUP_X, RESIDENT_GROUPS)
    gemm_wgmma(const __grid_constant__ tensor_map a, const __grid_constant__ tensor_map b,
               const __grid_constant__ tensor_map c_map, float *c, uint m, uint n, uint k,
               uint span, uint k_splits)
{
    const uint shared = dynamic_shared();
    /* The shuffle tells the compiler that the whole warp has one value. */
    const uint warp = __shfl_sync(~0U, LOCAL_X / 32, 0), lane = LOCAL_X % 32;
    const problem p = {m, n, k, span, k_splits};
    if (warp == WARPS && lane < 3)
        map_prefetch(lane == 0 ? &a : lane == 1 ? &b : &c_map);
    if (LOCAL_X == 0)
        ring_init(shared + BARRIERS_AT, WARPS * CLUSTER);
    if (CLUSTER > 1)
        cluster_sync();
    else
        BARRIER();

    if (warp < WARPS) {
        const uint boxes = shared + C_BOXES_AT + warp * 2 * C_BOX_BYTES;
        multiply_all(shared, {n % 4 ? nullptr : &c_map, c, boxes, 0}, p, warp, lane);
    } else if (lane == 0) {
        fetch_all(shared, &a, &b, p);
    }
    if (CLUSTER > 1) /* its barriers must outlast the others' arrivals */
        cluster_sync();
}
