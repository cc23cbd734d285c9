/* The kernels that fill, chase and sweep a working set. */
#include "catalog.h"
#include "hierarchy/contents.h"
#include "native_run.h"

enum { PAGES = 3, KEY = 77, WORDS = PAGES * PAGE_WORDS };

static void check_chase(uint32_t *links)
{
    ring order = {PAGES, 1, 6, KEY};
    uint32_t zero = 0, count = ring_links(order), trips = 2, ends[3];
    void *args[] = {links, ends,  &order.pages, &order.page_mask, &order.line_bits, &order.key,
                    &zero, &zero, &trips};
    void *fill_args[] = {links, args[2], args[3], args[4], args[5], &zero, &count};
    launch(catalog_find("native_chase_fill"), (const uint64_t[3]){count}, fill_args, 0);
    uint32_t start = ring_place(order, 0), lap = 1;
    for (uint32_t at = links[start]; at != start && at < WORDS && lap <= count; at = links[at])
        lap++;
    require(lap == count, "one lap visits every line");
    launch(catalog_find("native_chase"), (const uint64_t[3]){1}, args, 0);
    require(ends[0] == ring_place(order, trips * CHASE_TRIP_LINKS), "the chase's end");
}

static void check_sweep(uint32_t *words)
{
    uint32_t key = KEY, zero = 0, pages = PAGES, step = 1, trips = 2, sums[2];
    launch(catalog_find("native_sweep_fill"), (const uint64_t[3]){PAGES},
           (void *[]){words, &key, &zero}, 0);
    launch(catalog_find("native_sweep"), (const uint64_t[3]){2},
           (void *[]){words, sums, &pages, &zero, &step, &trips}, 0);
    for (uint32_t group = 0; group < 2; group++) {
        uint32_t sum = 0;
        for (uint32_t i = 0; i < trips * SWEEP_TRIP_PAGES * PAGE_WORDS; i++)
            sum += page_factor(KEY, (group + i / PAGE_WORDS) % PAGES) *
                   word_factor(KEY, i % PAGE_WORDS);
        require(sums[group] == sum, "a sweep's sum");
    }
}

void check_hierarchy(void)
{
    guarded memory = guard(WORDS * sizeof(uint32_t), 1);
    check_chase((uint32_t *)memory.floats);
    check_sweep((uint32_t *)memory.floats);
    release(memory);
}
