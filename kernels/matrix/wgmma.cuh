/* Hopper's product of a warpgroup: 64 rows of A by WGMMA_N columns of B, each of 32 bytes, from
 * shared memory. Operands lie there in boxes of 64 rows of 128 bytes, whose 16-byte pieces are
 * swizzled against bank conflicts. A row runs along k, except that of a 16-bit B. */
#pragma once

constexpr uint ROW_BYTES = 128, BOX_ROWS = 64, BOX_BYTES = BOX_ROWS * ROW_BYTES;

#if defined(IS_i8)
typedef int sum_type;
#define SUM(i) "+r"(sums[i])
#define WGMMA_FORM "k32.s32.s8.s8 "
#define WGMMA_OPTIONS ""
#else
typedef float sum_type;
#define SUM(i) "+f"(sums[i])
#if defined(IS_f8)
#define WGMMA_FORM "k32.f32.e4m3.e4m3 "
#define WGMMA_OPTIONS ", 1, 1"
#else
#if defined(IS_bf16)
#define WGMMA_FORM "k16.f32.bf16.bf16 "
#else
#define WGMMA_FORM "k16.f32.f16.f16 "
#endif
#define WGMMA_OPTIONS ", 1, 1, 0, 1" /* the last 1 says that B's rows run along n */
#endif
#endif

#define SUMS_4(i) SUM(i), SUM(i + 1), SUM(i + 2), SUM(i + 3)
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_32(i) SUMS_16(i), SUMS_16(i + 16)
#define TEN(t) "%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9,"
#if WGMMA_N == 64
#define OUTPUTS SUMS_32(0)
#define OPERANDS "{" TEN() TEN(1) TEN(2) "%30,%31}, %32, %33"
#define KEEP "%34"
#elif WGMMA_N == 128
#define OUTPUTS SUMS_32(0), SUMS_32(32)
#define OPERANDS "{" TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) "%60,%61,%62,%63}, %64, %65"
#define KEEP "%66"
#elif WGMMA_N == 192
#define OUTPUTS SUMS_32(0), SUMS_32(32), SUMS_32(64)
#define OPERANDS                                                                                   \
    "{" TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8)                              \
    "%90,%91,%92,%93,%94,%95}, %96, %97"
#define KEEP "%98"
#else
#define OUTPUTS SUMS_32(0), SUMS_32(32), SUMS_32(64), SUMS_32(96)
#define OPERANDS                                                                                   \
    "{" TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11)       \
    "%120,%121,%122,%123,%124,%125,%126,%127}, %128, %129"
#define KEEP "%130"
#endif

typedef sum_type wgmma_sums[WGMMA_N / 2]; /* a thread's */

/* Of a matrix whose groups of 8 rows follow each other, and whose next 64 columns are a box on. */
INLINE unsigned long wgmma_descriptor(uint address)
{
    return (address & 0x3ffff) >> 4 | (BOX_BYTES >> 4) << 16 |
           (unsigned long)(8 * ROW_BYTES >> 4) << 32 | 1UL << 62;
}

/* Starts sums = A B, plus the sums if `keep`. */
INLINE void wgmma_start(wgmma_sums &sums, unsigned long a, unsigned long b, uint keep)
{
    asm volatile("{\n"
                 ".reg .pred keep;\n"
                 "setp.ne.u32 keep, " KEEP ", 0;\n"
                 "wgmma.mma_async.sync.aligned.m64n" TEXT_OF(WGMMA_N) WGMMA_FORM OPERANDS
                 ", keep" WGMMA_OPTIONS ";\n"
                 "}"
                 : OUTPUTS
                 : "l"(a), "l"(b), "r"(keep));
}

/* The same for all 128 bytes along k of the boxes at those addresses, as one group. */
INLINE void wgmma_start_boxes(wgmma_sums &sums, uint a_at, uint b_at, uint keep)
{
    const unsigned long a = wgmma_descriptor(a_at), b = wgmma_descriptor(b_at);
    const uint b_step = ELEMENT_BYTES == 1 ? 32 : 16 * ROW_BYTES;
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    UNROLLED for (uint i = 0; i < ROW_BYTES / 32; i++)
        wgmma_start(sums, a + i * 32 / 16, b + i * b_step / 16, keep | i);
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

INLINE void wgmma_wait_for_all_but_last()
{
    asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
}

INLINE void wgmma_wait(wgmma_sums &sums)
{
    asm volatile("wgmma.wait_group.sync.aligned 0;" : OUTPUTS::"memory");
}
