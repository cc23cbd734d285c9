#include "runner/statistics.h"

#include "base/memory.h"

#include <math.h>

void series_add(series *samples, double value)
{
    *ARRAY_PUSH(samples->values, samples->count) = value;
}

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a;
    double y = *(const double *)b;
    return (x > y) - (x < y);
}

static void sort(series *samples)
{
    if (samples->count)
        qsort(samples->values, samples->count, sizeof *samples->values, ascending);
}

static double quantile(const series *sorted, double fraction)
{
    if (!sorted->count)
        return NAN;
    double place = fraction * (double)(sorted->count - 1);
    double below = sorted->values[(size_t)place];
    return below + (place - floor(place)) * (sorted->values[(size_t)ceil(place)] - below);
}

double series_median(series *samples)
{
    sort(samples);
    return quantile(samples, 0.5);
}

/* From order statistics, so it assumes nothing of the distribution: the rank is the 2.5% point of
 * a fair binomial, by the normal approximation with its continuity correction. */
static void median_interval(const series *sorted, double *low, double *high)
{
    double count = (double)sorted->count;
    size_t rank = (size_t)fmax(1, floor(count / 2 + 0.5 - 0.98 * sqrt(count)));
    *low = sorted->values[rank - 1];
    *high = sorted->values[sorted->count - rank];
}

bool series_converged(series *samples, double noise)
{
    if (samples->count < SERIES_FEWEST)
        return false;
    double median = series_median(samples);
    double low;
    double high;
    median_interval(samples, &low, &high);
    return fmax(median - low, high - median) <= noise * median;
}

/* Student's t at 97.5%. */
static double t_quantile(size_t freedom)
{
    static const double table[] = {12.706, 4.303, 3.182, 2.776, 2.571,
                                   2.447,  2.365, 2.306, 2.262, 2.228};
    return freedom <= COUNT_OF(table) ? table[freedom - 1] : 1.96 + 2.7 / (double)freedom;
}

/* On a log scale, so that the interval of a time stays above zero. */
static void widen_by_runs(time_summary *summary)
{
    double count = (double)summary->run_count;
    double mean = 0;
    double squares = 0;
    for (size_t i = 0; i < summary->run_count; i++)
        mean += log(summary->runs[i]) / count;
    for (size_t i = 0; i < summary->run_count; i++)
        squares += pow(log(summary->runs[i]) - mean, 2);
    double factor = exp(t_quantile(summary->run_count - 1) * sqrt(squares / (count - 1) / count));
    if (isfinite(factor)) {
        summary->ci_low = fmin(summary->ci_low, summary->median / factor);
        summary->ci_high = fmax(summary->ci_high, summary->median * factor);
    }
}

time_summary series_summarize(series *runs, size_t run_count)
{
    time_summary summary = {0};
    series all = {0};
    series medians = {0};
    for (size_t run = 0; run < run_count; run++) {
        for (size_t i = 0; i < runs[run].count; i++)
            series_add(&all, runs[run].values[i]);
        if (runs[run].count) {
            double median = series_median(&runs[run]);
            series_add(&medians, median);
            *ARRAY_PUSH(summary.runs, summary.run_count) = median;
        }
    }
    if (all.count) {
        sort(&all);
        summary.samples = all.count;
        summary.median = series_median(&medians);
        summary.min = all.values[0];
        summary.p95 = quantile(&all, 0.95);
        for (size_t i = 0; i < all.count; i++)
            summary.mean += all.values[i] / (double)all.count;
        median_interval(&all, &summary.ci_low, &summary.ci_high);
        if (summary.run_count > 1)
            widen_by_runs(&summary);
    }
    free(medians.values);
    free(all.values);
    return summary;
}
