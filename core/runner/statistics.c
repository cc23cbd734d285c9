#include "runner/statistics.h"

#include "base/memory.h"

#include <math.h>

#define SKETCH_POINTS 200 /* that stand for all of a time's samples, for its 95th percentile */

void series_add(series *samples, double value)
{
    *ARRAY_PUSH(samples->values, samples->count) = value;
}

void series_add_json(series *samples, const json_t *numbers)
{
    for (size_t i = 0; i < json_array_size(numbers); i++)
        series_add(samples, json_number_value(json_array_get(numbers, i)));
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
bool series_converged(series *samples, double noise)
{
    if (samples->count < TIME_FEWEST_SAMPLES)
        return false;
    double median = series_median(samples);
    double count = (double)samples->count;
    size_t rank = (size_t)fmax(1, floor(count / 2 + 0.5 - 0.98 * sqrt(count)));
    return fmax(median - samples->values[rank - 1],
                samples->values[samples->count - rank] - median) <= noise * median;
}

/* Student's t at 97.5%. */
static double t_quantile(size_t freedom)
{
    static const double table[] = {12.706, 4.303, 3.182, 2.776, 2.571,
                                   2.447,  2.365, 2.306, 2.262, 2.228};
    return freedom <= COUNT_OF(table) ? table[freedom - 1] : 1.96 + 2.7 / (double)freedom;
}

/* How far the t interval of these independent figures reaches, as a factor: on a log scale, the
 * interval of a time stays above zero. */
static double t_factor(const series *figures)
{
    if (figures->count < 2)
        return 1;
    double count = (double)figures->count;
    double mean = 0;
    double squares = 0;
    for (size_t i = 0; i < figures->count; i++)
        mean += log(figures->values[i]) / count;
    for (size_t i = 0; i < figures->count; i++)
        squares += pow(log(figures->values[i]) - mean, 2);
    return exp(t_quantile(figures->count - 1) * sqrt(squares / (count - 1) / count));
}

/* The median of the geometric means of all pairs (Hodges and Lehmann). Workers often fall into a
 * fast and a slow state, and their plain median would jump between the two. */
static double centre_of(const double *medians, size_t count)
{
    series pairs = {0};
    for (size_t i = 0; i < count; i++)
        for (size_t j = i; j < count; j++)
            series_add(&pairs, i == j ? medians[i] : sqrt(medians[i] * medians[j]));
    double centre = series_median(&pairs);
    free(pairs.values);
    return centre;
}

/* `medians` has null for a worker that gave no samples. */
static void estimate(time_summary *time, const json_t *medians, size_t workers_a_run)
{
    series workers = {0};
    series runs = {0};
    for (size_t i = 0, first = 0; i < json_array_size(medians); i++) {
        double median = json_number_value(json_array_get(medians, i));
        if (median > 0)
            series_add(&workers, median);
        bool ends_run = (i + 1) % workers_a_run == 0 || i + 1 == json_array_size(medians);
        if (ends_run && workers.count > first) {
            series_add(&runs, centre_of(workers.values + first, workers.count - first));
            first = workers.count;
        }
    }
    free(time->runs);
    time->runs = NULL;
    time->run_count = 0;
    for (size_t i = 0; i < runs.count; i++)
        *ARRAY_PUSH(time->runs, time->run_count) = runs.values[i];
    double factor = fmax(t_factor(&workers), t_factor(&runs));
    time->workers = workers.count;
    time->median = series_median(&runs);
    time->ci_low = time->median / factor;
    time->ci_high = time->median * factor;
    free(workers.values);
    free(runs.values);
}

/* `sketch` stands for the `earlier` samples with at most SKETCH_POINTS evenly spaced ones. Returns
 * the same for those and `sorted` together. */
static series merge_sketch(const series *sketch, uint64_t earlier, const series *sorted)
{
    double total = (double)(earlier + sorted->count);
    double step = total / fmin(total, SKETCH_POINTS);
    series merged = {0};
    double rank = 0;
    for (size_t old = 0, fresh = 0; old < sketch->count || fresh < sorted->count;) {
        bool takes_old = fresh == sorted->count ||
                         (old < sketch->count && sketch->values[old] < sorted->values[fresh]);
        double value = takes_old ? sketch->values[old++] : sorted->values[fresh++];
        rank += takes_old ? (double)earlier / (double)sketch->count : 1;
        while (merged.count < SKETCH_POINTS && ((double)merged.count + 0.5) * step < rank)
            series_add(&merged, value);
    }
    return merged;
}

static void pool_samples(time_summary *time, json_t *history, const series *sorted)
{
    series sketch = {0};
    series_add_json(&sketch, json_object_get(history, "sketch"));
    series merged = merge_sketch(&sketch, time->samples, sorted);
    json_t *points = json_array();
    for (size_t i = 0; i < merged.count; i++)
        json_array_append_new(points, json_real(merged.values[i]));
    json_object_set_new(history, "sketch", points);
    time->p95 = quantile(&merged, 0.95);
    free(merged.values);
    free(sketch.values);

    double sum = time->mean * (double)time->samples;
    for (size_t i = 0; i < sorted->count; i++)
        sum += sorted->values[i];
    time->min = time->samples ? fmin(time->min, sorted->values[0]) : sorted->values[0];
    time->samples += sorted->count;
    time->mean = sum / (double)time->samples;
}

void time_add_worker(time_summary *time, json_t *history, series *samples, size_t workers_a_run)
{
    json_t *medians = json_ensure(history, "medians", JSON_ARRAY);
    double median = series_median(samples);
    json_array_append_new(medians, median > 0 ? json_real(median) : json_null());
    if (!(median > 0))
        return;
    pool_samples(time, history, samples);
    estimate(time, medians, workers_a_run);
}
