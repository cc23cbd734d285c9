#include "report/crossing.h"

#include "base/memory.h"

#include <math.h>

#define MARGIN 1.03    /* a smaller gain is not worth the move */
#define RESOLUTION 1.1 /* closer neighbours are not parted: noise would decide between them */
#define CROWDED 1.3    /* a winner that lasts for less than this factor of sizes is a ripple */

static bool wins(const time_summary *one, const time_summary *other)
{
    return time_surely_less(one, other) && one->ci_high * MARGIN < other->ci_low;
}

winner winner_of(const time_summary *cpu, const time_summary *device)
{
    return wins(cpu, device) ? WINNER_CPU : wins(device, cpu) ? WINNER_DEVICE : WINNER_NONE;
}

void crossing_add(crossing_points *found, uint64_t size, const time_summary *cpu,
                  const time_summary *device)
{
    size_t at = found->count;
    (void)ARRAY_PUSH(found->points, found->count);
    for (; at > 0 && found->points[at - 1].size > size; at--)
        found->points[at] = found->points[at - 1];
    found->points[at] = (crossing_point){size, time_without_runs(*cpu), time_without_runs(*device),
                                         winner_of(cpu, device)};
}

/* Two sure points with different winners, and only undecided ones between them. */
typedef struct reversal {
    size_t low, high;
} reversal;

/* Finds the next after `*found`, which starts zeroed. */
static bool next_reversal(const crossing_points *in, reversal *found)
{
    size_t last_sure = SIZE_MAX;
    for (size_t i = found->high; i < in->count; i++) {
        if (in->points[i].winner == WINNER_NONE)
            continue;
        if (last_sure != SIZE_MAX && in->points[last_sure].winner != in->points[i].winner) {
            *found = (reversal){last_sure, i};
            return true;
        }
        last_sure = i;
    }
    return false;
}

/* The geometric middle, as round a number as stays near it, since applications' sizes are round
 * and kernels are slower on odd ones; 0 if there is no room. */
static uint64_t size_between(uint64_t low, uint64_t high)
{
    if ((double)high <= RESOLUTION * (double)low)
        return 0;
    double middle = sqrt((double)low * (double)high);
    uint64_t grain = middle >= 32 ? 4 : 1;
    while (2 * grain <= (high - low) / 4 && (double)(2 * grain) <= middle / 8)
        grain *= 2;
    uint64_t size = (uint64_t)llround(middle / (double)grain) * grain;
    return size > low && size < high ? size : 0;
}

uint64_t crossing_next(const crossing_points *found)
{
    uint64_t best = 0;
    double widest = 0;
    for (reversal each = {0}; next_reversal(found, &each);) {
        /* The band's two edges; what lies between them is undecided already. */
        const size_t gaps[] = {each.low, each.high - 1};
        for (size_t i = 0; i < COUNT_OF(gaps); i++) {
            uint64_t low = found->points[gaps[i]].size;
            uint64_t high = found->points[gaps[i] + 1].size;
            uint64_t size = size_between(low, high);
            if (size && (double)high / (double)low > widest) {
                widest = (double)high / (double)low;
                best = size;
            }
        }
    }
    return best;
}

/* To two significant digits, or as many more as keep it inside the band. */
static uint64_t rounded_within(double size, uint64_t low, uint64_t high)
{
    size = fmin(fmax(size, (double)low), (double)high);
    for (uint64_t grain = (uint64_t)pow(10, floor(log10(size)) - 1); grain > 1; grain /= 10) {
        uint64_t round = (uint64_t)llround(size / (double)grain) * grain;
        if (round >= low && round <= high)
            return round;
    }
    return (uint64_t)llround(size);
}

/* Where a line through the band's points, in logarithms, has the two times equal. */
static uint64_t estimate_crossing(const crossing_points *in, reversal span)
{
    double count = (double)(span.high - span.low + 1);
    double mean_x = 0;
    double mean_y = 0;
    for (size_t i = span.low; i <= span.high; i++) {
        mean_x += log((double)in->points[i].size) / count;
        mean_y += log(in->points[i].device.median / in->points[i].cpu.median) / count;
    }
    double covariance = 0;
    double variance = 0;
    for (size_t i = span.low; i <= span.high; i++) {
        double x = log((double)in->points[i].size) - mean_x;
        covariance += x * log(in->points[i].device.median / in->points[i].cpu.median);
        variance += x * x;
    }
    return rounded_within(exp(mean_x - mean_y * variance / covariance), in->points[span.low].size,
                          in->points[span.high].size);
}

band *crossing_bands(const crossing_points *found, size_t *count)
{
    band *bands = NULL;
    *count = 0;
    reversal each = {0};
    for (bool more = next_reversal(found, &each); more;) {
        reversal crowd = each;
        while ((more = next_reversal(found, &each)) &&
               (double)found->points[each.low].size <
                   CROWDED * (double)found->points[crowd.high].size &&
               (double)found->points[each.high].size <
                   CROWDED * CROWDED * (double)found->points[crowd.high].size)
            crowd.high = each.high;
        const crossing_point *low = &found->points[crowd.low];
        const crossing_point *high = &found->points[crowd.high];
        if (low->winner != high->winner)
            *ARRAY_PUSH(bands, *count) =
                (band){low->size, high->size, estimate_crossing(found, crowd), high->winner};
    }
    return bands;
}
