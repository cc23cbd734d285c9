#include "program/search.h"

#include "results/results.h"

#include <math.h>

const search_entry *search_best(const search *hunt)
{
    const search_entry *best = NULL;
    for (const search_entry *one = hunt->entries; one < hunt->entries + hunt->count; one++)
        if (!one->dropped && one->time > 0 && (!best || one->time < best->time))
            best = one;
    return best;
}

static bool is_spent(const search *hunt)
{
    if (!(hunt->budget > 0 && hunt->spent > hunt->budget))
        return false;
    size_t timed = 0;
    for (size_t i = 0; i < hunt->count; i++)
        timed += hunt->entries[i].time > 0 && isfinite(hunt->entries[i].time);
    return timed >= hunt->contest && search_best(hunt);
}

search_entry *search_due(search *hunt)
{
    while (hunt->next < hunt->count && hunt->entries[hunt->next].dropped)
        hunt->next++;
    return hunt->next < hunt->count && !is_spent(hunt) ? &hunt->entries[hunt->next++] : NULL;
}

static size_t count_leaders(const search *hunt)
{
    size_t leaders = 0;
    for (size_t i = 0; i < hunt->count; i++)
        leaders += !hunt->entries[i].dropped;
    return leaders;
}

/* Any pair of `count` equals could part by chance, so the intervals are widened to hold for all
 * pairs together. The power is a little above Student's t with Bonferroni's correction, for 6
 * workers. */
static bool is_slower(const search_entry *one, const search_entry *best, size_t count, double gap)
{
    double margin = one->rough || best->rough ? TIME_ROUGH_MARGIN : 1;
    if (one->method != best->method || !(best->high * margin < one->low))
        return false;
    double pairs = (double)count * (double)(count - 1) / 2;
    double doubt = hypot(log(one->time / one->low), log(best->high / best->time));
    return log(one->time / best->time) > fmax(log(gap), pow(pairs, 0.21) * doubt);
}

/* The fastest of many equals is merely the luckiest, so those near it go on to the next round. */
bool search_end_round(search *hunt)
{
    const search_entry *best = search_best(hunt);
    size_t leaders = count_leaders(hunt);
    for (search_entry *one = hunt->entries; best && one < hunt->entries + hunt->count; one++)
        one->dropped |= is_slower(one, best, leaders, hunt->gaps[hunt->round]);
    hunt->next = 0;
    return hunt->gaps[++hunt->round] > 0 && count_leaders(hunt) > 1 && !is_spent(hunt);
}
