/* The CPU's versions of chase.kernel and sweep.kernel, with the same arguments. */
#include "hierarchy/contents.h"
#include "native/vector.h"

typedef uint32_t lanes __attribute__((vector_size(LANES < 4 ? 16 : 4 * LANES), may_alias));
enum { WORDS_A_LOAD = sizeof(lanes) / sizeof(uint32_t), SUMS = 8 };

static uint32_t arg_word(const gpurun_native_range *range, size_t index)
{
    return (uint32_t)arg_count(range, index);
}

static ring arg_ring(const gpurun_native_range *range, size_t first)
{
    return (ring){arg_word(range, first), arg_word(range, first + 1), arg_word(range, first + 2),
                  arg_word(range, first + 3)};
}

static void chase_fill(const gpurun_native_range *range)
{
    uint32_t *links = range->args[0];
    ring order = arg_ring(range, 1);
    uint32_t first = arg_word(range, 5);
    interval part = range_interval(range, 1, arg_count(range, 6));
    for (uint32_t ordinal = first + (uint32_t)part.begin; ordinal < first + part.end; ordinal++)
        links[ring_place(order, ordinal)] = ring_place(order, ordinal + 1);
}

static void chase(const gpurun_native_range *range)
{
    const uint32_t *links = range->args[0];
    uint32_t *ends = range->args[1];
    ring order = arg_ring(range, 2);
    uint32_t first = arg_word(range, 6), count = arg_word(range, 7), sum = 0, trail = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += links[ring_place(order, first + i)];
    size_t at = ring_place(order, first + count);
    for (uint32_t trips = arg_word(range, 8); trips > 0; trips--) {
#pragma GCC unroll 7
        for (int i = 0; i < CHASE_TRIP_LINKS; i++)
            at = links[at];
        trail += (uint32_t)at + 1;
    }
    ends[0] = (uint32_t)at;
    ends[1] = trail;
    ends[2] = sum;
}

static void sweep_fill(const gpurun_native_range *range)
{
    uint32_t *words = range->args[0];
    uint32_t key = arg_word(range, 1), factors[PAGE_WORDS];
    for (uint32_t word = 0; word < PAGE_WORDS; word++)
        factors[word] = word_factor(key, word);
    size_t first = arg_count(range, 2) + range->first;
    for (size_t page = first; page < first + range->count; page++) {
        uint32_t factor = page_factor(key, (uint32_t)page);
        for (size_t word = 0; word < PAGE_WORDS; word++)
            words[page * PAGE_WORDS + word] = factor * factors[word];
    }
}

static uint32_t sum_pages(const lanes *words, size_t pages, size_t page, size_t count)
{
    lanes sums[SUMS] = {{0}};
    for (; count > 0; count--, page = page + 1 == pages ? 0 : page + 1) {
        const lanes *at = words + page * (PAGE_WORDS / WORDS_A_LOAD);
#pragma GCC unroll 8
        for (size_t i = 0; i < PAGE_WORDS / WORDS_A_LOAD; i += SUMS)
            unrolled_for (size_t j = 0; j < SUMS; j++)
                sums[j] += at[i + j];
    }
    unrolled_for (size_t j = 1; j < SUMS; j++)
        sums[0] += sums[j];
    uint32_t sum = 0;
    for (size_t lane = 0; lane < WORDS_A_LOAD; lane++)
        sum += sums[0][lane];
    return sum;
}

static void sweep(const gpurun_native_range *range)
{
    uint32_t *sums = range->args[1];
    size_t pages = arg_count(range, 2), first = arg_count(range, 3), step = arg_count(range, 4);
    for (size_t group = range->first; group < range->first + range->count; group++)
        sums[group] = sum_pages(range->args[0], pages, (first + group * step) % pages,
                                arg_count(range, 5) * SWEEP_TRIP_PAGES);
}

NATIVE_KERNEL(chase_fill);
NATIVE_KERNEL(chase);
NATIVE_KERNEL(sweep_fill);
NATIVE_KERNEL(sweep);
