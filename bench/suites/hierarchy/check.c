/* What a launch must have written, from the contents alone. */
#include "suites/hierarchy/suite.h"

#include "base/memory.h"

#include <inttypes.h>

static uint32_t place_after(const walk *launch, uint64_t links)
{
    return ring_place(launch->order,
                      (uint32_t)((launch->first + links) % ring_links(launch->order)));
}

static bool check_chase(const walk *launch, const uint32_t *found, fault *why)
{
    uint32_t end = place_after(launch, 0), trail = 0;
    for (uint64_t trip = 1; trip <= launch->trips; trip++) {
        end = place_after(launch, trip * CHASE_TRIP_LINKS);
        trail += end + 1;
    }
    if (found[0] != end)
        return fault_wrong(why, "mismatch", "the chase ends at word %" PRIu32 ", not %" PRIu32,
                           found[0], end);
    if (found[1] != trail)
        return fault_wrong(why, "mismatch", "the chase came to its end by another way");

    uint32_t unaccounted = 0;
    for (uint32_t back = 0; back < launch->behind; back++)
        unaccounted += place_after(launch, ring_links(launch->order) - back);
    for (uint32_t thread = 0; thread < launch->row->group[0]; thread++)
        unaccounted -= found[2 + thread];
    return !unaccounted ||
           fault_wrong(why, "mismatch", "the links that warm the cache were not all loaded");
}

static bool check_sweep(const walk *launch, const uint32_t *found, fault *why)
{
    uint32_t pages = launch->order.pages, key = launch->order.key, page_sum = 0;
    for (uint32_t word = 0; word < PAGE_WORDS; word++)
        page_sum += word_factor(key, word);
    uint32_t *before = memory_zeroed((size_t)pages + 1, sizeof *before);
    for (uint32_t i = 0; i < pages; i++)
        before[i + 1] = before[i] + page_factor(key, i) * page_sum;

    bool ok = true;
    for (uint64_t group = 0; ok && group < launch->groups; group++) {
        uint64_t first = (launch->first + group * launch->step) % pages;
        uint64_t end = first + (uint64_t)launch->trips * SWEEP_TRIP_PAGES;
        uint32_t sum =
            (uint32_t)(end / pages) * before[pages] + before[end % pages] - before[first];
        if (found[group] != sum)
            ok = fault_wrong(why, "mismatch",
                             "group %" PRIu64 " sums its words to %" PRIu32 ", not %" PRIu32, group,
                             found[group], sum);
    }
    free(before);
    return ok;
}

bool hierarchy_check(const walk *launch, const uint32_t *found, fault *why)
{
    return launch->chases ? check_chase(launch, found, why) : check_sweep(launch, found, why);
}
