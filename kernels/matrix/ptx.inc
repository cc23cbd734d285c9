/* What the kernels for NVIDIA's tensor cores share. It follows the portable prelude, in CUDA or in
 * OpenCL, and uses no header of the toolkit. Shared memory is addressed in bytes, as PTX does. */
#define TEXT_OF(macro) QUOTED(macro)
#define QUOTED(text) #text

#ifdef IN_OPENCL
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static __device__ inline __attribute__((always_inline))

INLINE uint dynamic_shared()
{
    extern __shared__ __attribute__((aligned(1024))) char memory[];
    unsigned long address;
    asm("cvta.to.shared.u64 %0, %1;" : "=l"(address) : "l"(memory));
    return (uint)address;
}
#endif

INLINE uint divide_up(uint a, uint b)
{
    return (a + b - 1u) / b;
}

/* One tile of C, summed over one split of K. */
typedef struct work_item {
    uint row, column, k_split;
} work_item;

/* Tiles are numbered down bands of about 2048 rows, so that those in work at one time form a square
 * and share their operands in the cache. */
INLINE work_item work_item_at(uint index, uint m, uint n, uint tile_m, uint tile_n)
{
    const uint band = 2048u / tile_m;
    const uint down = divide_up(m, tile_m), across = divide_up(n, tile_n);
    const uint tile = index % (down * across);
    const uint top = tile / (band * across) * band;
    const uint rest = tile - top * across;
    const uint height = MIN(band, down - top);
    const work_item item = {(top + rest % height) * tile_m, rest / height * tile_n,
                            index / (down * across)};
    return item;
}

#if defined(IS_i8)
#define MMA_FORM "m16n8k32.row.col.s32.s8.s8.s32"
#elif defined(IS_bf16)
#define MMA_FORM "m16n8k16.row.col.f32.bf16.bf16.f32"
#else
#define MMA_FORM "m16n8k16.row.col.f32.f16.f16.f32"
#endif

/* From Ampere on: 16 rows of A by 8 columns of B, each of 32 bytes. The sums are held as bits. */
#define MMA(sums, a, b)                                                                            \
    __asm__ volatile("mma.sync.aligned." MMA_FORM                                                  \
                     " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"            \
                     : "+r"((sums)[0]), "+r"((sums)[1]), "+r"((sums)[2]), "+r"((sums)[3])          \
                     : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "r"((b)[0]), "r"((b)[1]))

/* Four blocks of 8 rows of 16 bytes. Each lane gives the address of one row. */
#define LOAD_BLOCKS(form, to, from)                                                                \
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];"    \
                     : "=r"((to)[0]), "=r"((to)[1]), "=r"((to)[2]), "=r"((to)[3]) : "r"(from))
