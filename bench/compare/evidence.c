/* All of it works on logarithms of times, where noise is additive and a change is a difference. */
#include "compare/evidence.h"

#include "base/memory.h"
#include "compare/distributions.h"

#include <math.h>

#define FALSE_ALARMS 0.02     /* the chance of any at all in an unchanged pair */
#define LEAST_VARIANCE 1e-8   /* a coarse clock can give equal readings */
#define MOST_BORROWED 50.0    /* degrees of freedom that other cases may lend */
#define FEWEST_FOR_INTERVAL 6 /* samples */
#define FEWEST_FOR_DRIFT 10
#define FEWEST_FOR_SCATTER 20
/* More scatter than this is taken for real changes, which must not excuse each other. */
#define MOST_SCATTER 0.07

/* A variance, and what multiplies it to give that of the change. */
typedef struct estimate {
    double variance, freedom, weight;
} estimate;

typedef struct side {
    double mean; /* of its files' levels */
    double files;
    double weight; /* the mean's variance, if a process's is 1 */
    double sampling_variance, sampling_freedom;
} side;

static double level_of(const time_summary *time)
{
    double sum = 0;
    for (size_t i = 0; i < time->run_count; i++)
        sum += log(time->runs[i]);
    return time->run_count > 1 ? sum / (double)time->run_count : log(time->median);
}

/* Release 1.0.0 took each run in one process. */
static double processes_of(const time_summary *time)
{
    return fmax(1, (double)(time->workers ? time->workers : time->run_count));
}

/* Of the median within one process, as release 1.0.0 knew it. For a few samples it gave their
 * range, and one worker's row has not even that. */
static estimate sampling_of(const time_summary *time)
{
    double samples = (double)time->samples;
    if (time->workers || time->ci_low <= 0)
        return (estimate){0};
    if (samples < FEWEST_FOR_INTERVAL)
        return (estimate){pow(log(time->ci_high / time->ci_low), 2) / samples, samples - 1, 1};
    double side_length = fmax(time->ci_high - time->median, time->median - time->ci_low);
    return (estimate){pow(log1p(fmax(0, side_length) / time->median) / 1.96, 2), 100, 1};
}

static side side_of(const change_set *all, const time_change *one, bool baseline)
{
    side sum = {.sampling_freedom = INFINITY};
    size_t end = baseline ? all->baseline_files : all->files;
    for (size_t file = baseline ? 0 : all->baseline_files; file < end; file++) {
        const time_summary *time = one->times[file];
        if (!time)
            continue;
        estimate sampling = sampling_of(time);
        sum.mean += level_of(time);
        sum.files++;
        sum.weight += 1 / processes_of(time);
        sum.sampling_variance += sampling.variance;
        sum.sampling_freedom = fmin(sum.sampling_freedom, sampling.freedom);
    }
    double square = sum.files * sum.files;
    return (side){sum.mean / sum.files, sum.files, sum.weight / square,
                  sum.sampling_variance / square, sum.sampling_freedom};
}

typedef struct workings {
    side before, after;
    double change;
    bool repeated; /* some file has several runs */
} workings;

static estimate pooled(double squares, double freedom, double weight)
{
    return (estimate){freedom > 0 ? fmax(squares / freedom, LEAST_VARIANCE) : 0, freedom, weight};
}

typedef struct quantile_memo {
    double freedom, value;
} quantile_memo;

/* The variance of the workers' medians, read back from their 95% interval. */
static double worker_variance(const time_summary *time, quantile_memo *last)
{
    double workers = (double)time->workers;
    if (last->freedom != workers - 1)
        *last = (quantile_memo){workers - 1, student_quantile(0.025, workers - 1)};
    return workers * pow(log(time->ci_high / time->ci_low) / 2 / last->value, 2);
}

/* Runs show more of it than the workers of one run do. A side that had a single process is taken
 * to vary as the other's did. */
static estimate between_processes(const change_set *all, const time_change *one, workings *sides,
                                  quantile_memo *last)
{
    double squares = 0, freedom = 0;
    for (size_t file = 0; file < all->files; file++) {
        const time_summary *time = one->times[file];
        if (time && time->run_count > 1) {
            double level = level_of(time), each = processes_of(time) / (double)time->run_count;
            for (size_t i = 0; i < time->run_count; i++)
                squares += each * pow(log(time->runs[i]) - level, 2);
            freedom += (double)time->run_count - 1;
            sides->repeated = true;
        } else if (time && time->workers > 1 && time->ci_low > 0) {
            squares += worker_variance(time, last) * ((double)time->workers - 1);
            freedom += (double)time->workers - 1;
        }
    }
    return pooled(squares, freedom, sides->before.weight + sides->after.weight);
}

static estimate within_processes(const workings *sides)
{
    return (estimate){sides->before.sampling_variance + sides->after.sampling_variance,
                      fmin(sides->before.sampling_freedom, sides->after.sampling_freedom), 1};
}

static double departure(const change_set *all, const time_change *one, const workings *sides,
                        size_t file)
{
    const side *own = file < all->baseline_files ? &sides->before : &sides->after;
    return level_of(one->times[file]) - own->mean;
}

/* What is left of the spread between files once each file's drift is taken out. */
static estimate between_files(const change_set *all, const time_change *one, const workings *sides,
                              const double *drifts)
{
    double squares = 0;
    for (size_t file = 0; file < all->files; file++) {
        if (one->times[file])
            squares += pow(departure(all, one, sides, file) - drifts[file], 2);
    }
    return pooled(squares, sides->before.files + sides->after.files - 2,
                  1 / sides->before.files + 1 / sides->after.files);
}

/* How far each file as a whole lies from the others of its side: a warmer day, a busier host. */
static double *file_drifts(const change_set *all, const workings *sides, double *scratch)
{
    double *drifts = memory_zeroed(all->files, sizeof *drifts);
    for (size_t file = 0; file < all->files; file++) {
        size_t count = 0;
        for (size_t i = 0; i < all->count; i++) {
            if (all->changes[i]->times[file])
                scratch[count++] = departure(all, all->changes[i], &sides[i], file);
        }
        drifts[file] = count >= FEWEST_FOR_DRIFT ? median_of(scratch, count) : 0;
    }
    return drifts;
}

/* The part of the change common to all cases that such drift can explain. */
static double drift_allowance(const change_set *all, const double *drifts, double common_change)
{
    if (all->files < 3)
        return 0;
    double squares = 0, freedom = (double)all->files - 2;
    for (size_t file = 0; file < all->files; file++)
        squares += drifts[file] * drifts[file];
    double weight =
        1 / (double)all->baseline_files + 1 / (double)(all->files - all->baseline_files);
    double most = student_quantile(0.025, freedom) * sqrt(squares / freedom * weight);
    return fmax(-most, fmin(most, common_change));
}

/* Unbiased for the logarithm of the true variance. */
static double log_variance(estimate one)
{
    return log(one.variance) - digamma(one.freedom / 2) + log(one.freedom / 2);
}

/* A few runs say little about a case's variance, so each borrows from the others, as much as they
 * resemble each other: the moderated t statistic of empirical Bayes. */
static void moderate(estimate *estimates, size_t count)
{
    double known = 0, sum = 0, squares = 0, expected = 0;
    for (size_t i = 0; i < count; i++) {
        if (estimates[i].freedom > 0) {
            known++;
            sum += log_variance(estimates[i]);
            squares += pow(log_variance(estimates[i]), 2);
            expected += trigamma(estimates[i].freedom / 2);
        }
    }
    if (known < 2)
        return;
    double excess = (squares - sum * sum / known) / (known - 1) - expected / known;
    double borrowed = fmin(MOST_BORROWED, known - 1);
    while (trigamma(borrowed / 2) < excess)
        borrowed *= 0.9;
    double prior = exp(sum / known + digamma(borrowed / 2) - log(borrowed / 2));
    for (estimate *each = estimates; each < estimates + count; each++) {
        if (each->freedom > 0) {
            each->variance =
                (borrowed * prior + each->freedom * each->variance) / (borrowed + each->freedom);
            each->freedom += borrowed;
        }
    }
}

/* With single runs, all that shows the noise from run to run is how the cases' changes scatter. */
static estimate between_cases(double *changes, size_t count, double common_change)
{
    if (count < FEWEST_FOR_SCATTER)
        return (estimate){0};
    double deviation = fmin(MOST_SCATTER, robust_deviation(changes, count, common_change));
    /* The median distance uses about a third of what the values know. */
    return (estimate){deviation * deviation, (double)count / 3, 1};
}

typedef struct margins {
    double own;    /* one-sided, 95% */
    double shared; /* with the number of cases allowed for */
    bool known;
} margins;

typedef struct quantiles {
    double freedom, own, shared;
} quantiles;

/* `last` saves the quantiles, since most cases have the same degrees of freedom. */
static void widen(margins *wide, estimate by, size_t total, quantiles *last)
{
    if (by.freedom <= 0)
        return;
    if (by.freedom != last->freedom)
        *last = (quantiles){by.freedom, student_quantile(0.05, by.freedom),
                            student_quantile(FALSE_ALARMS / (double)total, by.freedom)};
    double error = sqrt(by.variance * by.weight);
    wide->known = true;
    wide->own = fmax(wide->own, last->own * error);
    wide->shared = fmax(wide->shared, last->shared * error);
}

static trend decide(double change, double allowance, margins wide, double threshold)
{
    double limit = log1p(threshold), beyond_drift = change - allowance;
    if (beyond_drift > wide.shared && fmin(change, beyond_drift) - wide.own > limit)
        return TREND_SLOWER;
    if (-beyond_drift > wide.shared && -fmax(change, beyond_drift) - wide.own > limit)
        return TREND_FASTER;
    return fabs(change) + wide.own <= limit ? TREND_SAME : TREND_INCONCLUSIVE;
}

double usual_time(const time_summary *const *times, size_t count)
{
    double *medians = memory_zeroed(count + 1, sizeof *medians);
    size_t known = 0;
    for (size_t i = 0; i < count; i++) {
        if (times[i])
            medians[known++] = times[i]->median;
    }
    /* With a zero among an even number, the median is the lower of the middle two. */
    double usual = known ? median_of(medians, known | 1) : NAN;
    free(medians);
    return usual;
}

static void conclude(const change_set *all, time_change *one, const workings *sides, margins wide,
                     double allowance, double threshold)
{
    one->verdict =
        wide.known ? decide(sides->change, allowance, wide, threshold) : TREND_INCONCLUSIVE;
    if (one->verdict == TREND_SAME && sides->before.files > 1 &&
        exp(sides->after.mean) > (1 + threshold) * usual_time(one->times, all->baseline_files))
        one->verdict = TREND_INCONCLUSIVE;
    one->before = exp(sides->before.mean);
    one->after = exp(sides->after.mean);
    one->low = wide.known ? exp(sides->change - wide.own) : NAN;
    one->high = wide.known ? exp(sides->change + wide.own) : NAN;
}

void judge_changes(const change_set *all, double threshold, size_t total)
{
    size_t count = all->count;
    if (count == 0)
        return;
    workings *sides = memory_zeroed(count, sizeof *sides);
    double *scratch = memory_zeroed(count, sizeof *scratch);
    for (size_t i = 0; i < count; i++) {
        side before = side_of(all, all->changes[i], true);
        side after = side_of(all, all->changes[i], false);
        sides[i] = (workings){before, after, after.mean - before.mean, false};
    }
    double *drifts = file_drifts(all, sides, scratch);
    estimate *runs = memory_zeroed(2 * count, sizeof *runs), *files = runs + count;
    quantile_memo interval = {0};
    for (size_t i = 0; i < count; i++) {
        runs[i] = between_processes(all, all->changes[i], &sides[i], &interval);
        files[i] = between_files(all, all->changes[i], &sides[i], drifts);
        scratch[i] = sides[i].change;
    }
    moderate(runs, count);
    moderate(files, count);
    double common_change = median_of(scratch, count);
    double allowance = drift_allowance(all, drifts, common_change);
    estimate scatter = between_cases(scratch, count, common_change);

    quantiles saved[4] = {0};
    for (size_t i = 0; i < count; i++) {
        time_change *one = all->changes[i];
        margins wide = {0};
        widen(&wide, runs[i], total, &saved[0]);
        widen(&wide, files[i], total, &saved[1]);
        one->single =
            files[i].freedom <= 0 && fmax(sides[i].before.weight, sides[i].after.weight) >= 1;
        if (runs[i].freedom <= 0 && files[i].freedom <= 0)
            widen(&wide, within_processes(&sides[i]), total, &saved[2]);
        if (!sides[i].repeated && files[i].freedom <= 0)
            widen(&wide, scatter, total, &saved[3]);
        conclude(all, one, &sides[i], wide, allowance, threshold);
    }
    free(runs);
    free(drifts);
    free(scratch);
    free(sides);
}

const char *trend_name(trend verdict)
{
    static const char *const names[] = {"inconclusive", "same", "faster", "slower"};
    return names[verdict];
}
