/* What a working set holds. It is a function of the place, so a device fills a gigabyte by itself,
 * and the host checks an answer without a copy. */
#ifndef GPURUN_KERNELS_HIERARCHY_CONTENTS_H
#define GPURUN_KERNELS_HIERARCHY_CONTENTS_H

#include <stdint.h>

enum {
    PAGE_WORD_BITS = 10,
    PAGE_WORDS = 1 << PAGE_WORD_BITS,
    PAGE_BYTES = 4 * PAGE_WORDS,
    CHASE_TRIP_LINKS = 63,
    SWEEP_TRIP_PAGES = 4,
};

static inline uint32_t scramble(uint32_t x)
{
    x = (x ^ x >> 15) * 0x2c1b3c6dU;
    x = (x ^ x >> 12) * 0x297a2d39U;
    return x ^ x >> 15;
}

/* A chase visits each line of these pages once a lap, in an order that no prefetcher follows. */
typedef struct ring {
    uint32_t pages;
    uint32_t page_mask; /* the largest power of two up to `pages`, less 1 */
    uint32_t line_bits; /* a page has 2 to this power lines */
    uint32_t key;
} ring;

static inline uint32_t ring_links(ring of)
{
    return of.pages << of.line_bits;
}

/* The word that holds the link of that ordinal, which is under two laps. Each step changes the page
 * by the line or the line by the page, and so can be undone: no two links share a place. */
static inline uint32_t ring_place(ring of, uint32_t ordinal)
{
    uint32_t line_mask = (1U << of.line_bits) - 1;
    ordinal -= ordinal >= ring_links(of) ? ring_links(of) : 0;
    uint32_t line = ordinal & line_mask, nth_page = ordinal >> of.line_bits;
    nth_page += scramble(line + of.key) & of.page_mask;
    nth_page -= nth_page >= of.pages ? of.pages : 0;
    line ^= scramble(nth_page + of.key + 64) & line_mask;
    nth_page += scramble(line + of.key + 128) & of.page_mask;
    nth_page -= nth_page >= of.pages ? of.pages : 0;
    line ^= scramble(nth_page - of.key) & line_mask;
    return (nth_page << PAGE_WORD_BITS) + (line << (PAGE_WORD_BITS - of.line_bits));
}

/* A sweep's word is the product of these two, wrapping: random bits, which nothing compresses. */
static inline uint32_t page_factor(uint32_t key, uint32_t nth_page)
{
    return scramble(nth_page + key) | 1;
}

static inline uint32_t word_factor(uint32_t key, uint32_t word)
{
    return scramble(word - key);
}

#endif
