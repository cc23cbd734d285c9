/* What the native CUDA kernels share. They come after the portable prelude and use no header of the
 * toolkit, so that clang can compile those that need nothing newer than it. */
#pragma once

typedef unsigned short half_bits;
typedef unsigned long long ulong64;

#define INLINE static __device__ inline __attribute__((always_inline))

/* Shared memory is addressed in bytes, as PTX does. */
INLINE uint dynamic_shared()
{
    extern __shared__ __attribute__((aligned(1024))) char memory[];
    ulong64 address;
    asm("cvta.to.shared.u64 %0, %1;" : "=l"(address) : "l"(memory));
    return (uint)address;
}

INLINE uint divide_up(uint a, uint b)
{
    return (a + b - 1) / b;
}

/* One tile of C, summed over one split of K. */
struct work_item {
    uint row, column, k_split;
};

/* Tiles are numbered down bands of about 2048 rows, so that those in work at one time form a square
 * and share their operands in the cache. */
template <uint HEIGHT, uint WIDTH> INLINE work_item work_item_at(uint index, uint m, uint n)
{
    const uint BAND = 2048 / HEIGHT;
    const uint down = divide_up(m, HEIGHT), across = divide_up(n, WIDTH);
    const uint tile = index % (down * across);
    const uint top = tile / (BAND * across) * BAND;
    const uint rest = tile - top * across;
    const uint height = MIN(BAND, down - top);
    return {(top + rest % height) * HEIGHT, rest / height * WIDTH, index / (down * across)};
}
