/* C = A B on Hopper's tensor cores: all row-major, except that a B of 8-bit elements is n by k.
 *
 * Groups are persistent. In each, one thread keeps a ring of STAGES tiles of A and B filling by bulk
 * copies, which give zeros past the edges, and a warpgroup for each 64 rows multiplies them. The
 * CLUSTER groups of a cluster take tiles one above the other, and each fetches a share of B for all.
 * Split s of C, at row s * m, is the sum over `span` values of k from s * span. */
#if defined(IS_f8) && TILE_N > 128
#define WGMMA_N 128 /* which leaves registers for the totals */
#else
#define WGMMA_N TILE_N
#endif
#include "hopper.cuh"
#include "matrix/wgmma.cuh"

constexpr uint WARPS = TILE_M / 16; /* that multiply; the next one copies */
constexpr uint SUMS = TILE_N / 2;   /* of a thread */

constexpr uint B_BOX_COLUMNS = 64, B_BOXES = TILE_N / B_BOX_COLUMNS;
constexpr uint C_BOX_COLUMNS = 32, C_BOX_ROWS = 16, C_BOX_BYTES = C_BOX_ROWS * ROW_BYTES;
constexpr int C_BOXES = TILE_N / C_BOX_COLUMNS;
#define HELD_STEPS 4 /* between the stores of held boxes */
constexpr uint A_BYTES = TILE_M * ROW_BYTES;
constexpr uint STAGE_BYTES = A_BYTES + B_BOXES * BOX_BYTES;

/* After the stages come two boxes of C for each warp, then the barriers. */
constexpr uint C_BOXES_AT = STAGES * STAGE_BYTES;
constexpr uint BARRIERS_AT = C_BOXES_AT + WARPS * 2 * C_BOX_BYTES;
static_assert(TILE_K * ELEMENT_BYTES == ROW_BYTES && GROUP_X > 32 * WARPS, "");
static_assert(BARRIERS_AT + 16 * STAGES == DYNAMIC_SHARED, "");

struct problem {
    uint m, n, k, span, k_splits;

    __device__ uint items() const
    {
        return divide_up(m, TILE_M * CLUSTER) * divide_up(n, TILE_N) * k_splits;
    }

    __device__ work_item item(uint index) const
    {
        work_item item = work_item_at(index, m, n, TILE_M * CLUSTER, TILE_N);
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
    UNROLLED for (uint i = 0; i < B_BOXES; i += CLUSTER) {
        const uint box = i + GROUP_ID_X % CLUSTER;
        if (box >= B_BOXES)
            break;
        const uint place = to + A_BYTES + box * BOX_BYTES;
        const uint column = item.column + box * B_BOX_COLUMNS;
        const uint top = ELEMENT_BYTES == 1 ? column : k, left = ELEMENT_BYTES == 1 ? k : column;
        if (CLUSTER > 1)
            box_broadcast(place, b, top, left, full, (1 << CLUSTER) - 1);
        else
            box_load(place, b, top, left, full);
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

/* ---- Storing: each warp on its own, 16 rows by 32 columns at a time ---- */

/* All groups end their tiles together, and memory can't take so much at once. So a tile's last HELD
 * boxes wait in spare registers, and leave one by one during the next tile. */
struct output {
    const tensor_map *map; /* NULL if the rows of C are not aligned for one */
    uint *c;
    problem p;
    uint warp, lane;
    uint boxes; /* this warp's two */
    uint turn, held_count;
    work_item item;
    sum_type held[HELD ? 16 * HELD : 1];
};

INLINE uint bits_of(sum_type sum)
{
    uint bits;
    memcpy(&bits, &sum, sizeof bits);
    return bits;
}

INLINE uint place_in_box(uint row, uint column)
{
    return row * ROW_BYTES + (column * sizeof(float) ^ row % 8 * 16);
}

INLINE void write_box(uint box, const sum_type *sums, uint lane)
{
    /* Odd rows start with their other half, or pairs of rows would meet in the same banks. */
    const bool odd = lane / 4 % 2;
    UNROLLED for (uint i = 0; i < 16; i += 2) {
        const uint column = (i / 4 * 8 + lane % 4 * 2) ^ (odd ? 16 : 0);
        asm volatile("st.shared.v2.b32 [%0], {%1, %2};"
                     ::"r"(box + place_in_box(lane / 4 + i % 4 * 4, column)),
                     "r"(bits_of(odd ? sums[i ^ 8] : sums[i])),
                     "r"(bits_of(odd ? sums[i + 1 ^ 8] : sums[i + 1]))
                     : "memory");
    }
}

INLINE void store_box_by_rows(uint *to, uint n, uint rows, uint box, uint lane)
{
    _Pragma("unroll 4") for (uint row = 0; row < rows; row++) {
        uint value;
        asm volatile("ld.shared.b32 %0, [%1];" : "=r"(value) : "r"(box + place_in_box(row, lane)));
        to[row * n] = value;
    }
}

/* Box `nth` of the warp's rows of the tile in `out`. */
INLINE void store_box(const sum_type *sums, uint nth, output &out)
{
    const problem &p = out.p;
    const uint top = out.item.row + out.warp * C_BOX_ROWS, lane = out.lane;
    const uint column = out.item.column + nth * C_BOX_COLUMNS;
    if (top >= p.m || column >= p.n)
        return;
    const uint rows = MIN(C_BOX_ROWS, p.m - top), row = out.item.k_split * p.m + top;
    const uint box = out.boxes + out.turn++ % 2 * C_BOX_BYTES;
    if (lane == 0)
        stores_wait<1>();
    __syncwarp();
    write_box(box, sums, lane);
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

INLINE void store_one_held(output &out)
{
    store_box(out.held, C_BOXES - out.held_count--, out);
    UNROLLED for (int i = 16; i < 16 * HELD; i++)
        out.held[i - 16] = out.held[i];
}

INLINE void store_all_held(output &out)
{
    ROLLED while (HELD && out.held_count)
        store_one_held(out);
}

INLINE void store_tile(const sum_type (&sums)[SUMS], work_item item, output &out)
{
    store_all_held(out);
    out.item = item;
    UNROLLED for (int i = 0; i < C_BOXES - HELD; i++)
        store_box(&sums[16 * i], i, out);
    UNROLLED for (int i = 0; i < 16 * HELD; i++)
        out.held[i] = sums[SUMS - 16 * HELD + i];
    out.held_count = HELD;
}

/* ---- Multiplying ---- */

INLINE void release_stage(uint empty, uint lane)
{
    if (CLUSTER > 1 && lane < CLUSTER)
        barrier_arrive_in(empty, lane);
    else if (CLUSTER == 1 && lane == 0)
        barrier_arrive(empty);
}

#ifdef IS_f8
/* The tensor cores keep only 14 bits of a sum of f8, so each stage's is added to a float. Meanwhile
 * another warpgroup has them. */
INLINE void multiply_tile(float (&sums)[SUMS], uint shared, ring &at, uint steps, output &out)
{
    const uint warp = out.warp, lane = out.lane;
    UNROLLED for (uint i = 0; i < SUMS; i++)
        sums[i] = 0;
    wgmma_sums part;
    ROLLED for (uint step = 0; step < steps; step++, at.advance()) {
        const uint stage = shared + at.stage * STAGE_BYTES;
        barrier_wait(at.full(), at.phase);
        UNROLLED for (uint left = 0; left < TILE_N; left += WGMMA_N) {
            wgmma_start_boxes(part, stage + warp / 4 * BOX_BYTES,
                              stage + A_BYTES + left * ROW_BYTES, 0);
            wgmma_wait(part);
            if (left + WGMMA_N == TILE_N)
                release_stage(at.empty(), lane);
            UNROLLED for (uint i = 0; i < WGMMA_N / 2; i++)
                sums[left / 2 + i] += part[i];
        }
    }
}
#else
/* One stage's products are always running while the one before is given back. */
INLINE void multiply_tile(sum_type (&sums)[SUMS], uint shared, ring &at, uint steps, output &out)
{
    const uint warp = out.warp, lane = out.lane;
    uint previous = 0;
    ROLLED for (uint step = 0; step < steps; step++, at.advance()) {
        const uint stage = shared + at.stage * STAGE_BYTES;
        barrier_wait(at.full(), at.phase);
        wgmma_start_boxes(sums, stage + warp / 4 * BOX_BYTES, stage + A_BYTES, step);
        wgmma_wait_for_all_but_last();
        if (step)
            release_stage(previous, lane);
        previous = at.empty();
        if (HELD && out.held_count && step % HELD_STEPS == HELD_STEPS - 1)
            store_one_held(out);
    }
    wgmma_wait(sums);
    release_stage(previous, lane);
}
#endif

INLINE void multiply_all(uint shared, output out)
{
    ring at{shared + BARRIERS_AT};
    sum_type sums[SUMS];
    EACH_ITEM(index, out.p) {
        const work_item item = out.p.item(index);
        multiply_tile(sums, shared, at, out.p.steps(item.k_split), out);
        store_tile(sums, item, out);
    }
    store_all_held(out);
    if (out.lane == 0)
        stores_wait<0>();
}

extern "C" __global__ void __launch_bounds__(GROUP_X, RESIDENT_GROUPS)
    gemm_wgmma(const __grid_constant__ tensor_map a, const __grid_constant__ tensor_map b,
               const __grid_constant__ tensor_map c_map, uint *c, uint m, uint n, uint k,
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

    /* Where the copier has a whole warpgroup, it is there to give up its registers. */
    if (warp < WARPS) {
        if (GROUP_X % 128 == 0)
            asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        const uint boxes = shared + C_BOXES_AT + warp * 2 * C_BOX_BYTES;
        multiply_all(shared, {n % 4 ? nullptr : &c_map, c, p, warp, lane, boxes});
    } else {
        if (GROUP_X % 128 == 0)
            asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        if (LOCAL_X == 32 * WARPS)
            fetch_all(shared, &a, &b, p);
    }
    if (CLUSTER > 1) /* its barriers must outlast the others' arrivals */
        cluster_sync();
}
