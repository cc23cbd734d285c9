/* The gate's error rates on seeded data: 100 cases on two clocks, at a threshold of 5%. */
#include "base/memory.h"
#include "base/random.h"
#include "compare/distributions.h"
#include "compare/evidence.h"

#include "support/unit.h"

#include <math.h>

enum { CASES = 100, PAIRS = 100, MOST_FILES = 6, MOST_RUNS = 5 };

typedef struct world {
    const char *name;
    size_t baselines, runs;
    double noise;        /* from run to run */
    double noise_range;  /* how much that differs from case to case, as a logarithm's deviation */
    double file_noise;   /* of a case, from file to file */
    double drift;        /* of all cases together, from file to file */
    double hiccups;      /* the share of runs that take half as long again */
    bool shows_slowdown; /* there is enough data to promise it */
    size_t old_workers, new_workers; /* in a run; with 0, it is one process, as in release 1.0.0 */
} world;

static const world worlds[] = {
    {"5 runs at 3%", 1, 5, 0.03, .shows_slowdown = true},
    {"5 runs at 5%", 1, 5, 0.05, .shows_slowdown = true},
    {"3 runs at 3%", 1, 3, 0.03, .shows_slowdown = true},
    {"unlike cases", 1, 5, 0.02, .noise_range = 0.5, .shows_slowdown = true},
    {"hiccups", 1, 5, 0.02, .hiccups = 0.005, .shows_slowdown = true},
    {"5 files of single runs", 5, 1, 0.025, .shows_slowdown = true},
    {"drifting files", 4, 3, 0.02, .file_noise = 0.015, .drift = 0.03, .shows_slowdown = true},
    {"single runs at 2%", 1, 1, 0.02, .shows_slowdown = true},
    {"8 workers at 5%", 1, 1, 0.05, .shows_slowdown = true, 8, 8},
    {"8 workers, runs 2% apart", 1, 1, 0.03, .file_noise = 0.02, .old_workers = 8,
     .new_workers = 8},
    {"3 runs of 8 workers at 8%", 1, 3, 0.08, .shows_slowdown = true, 8, 8},
    {"1 process, then 8, at 2%", 1, 1, 0.02, .shows_slowdown = true, 0, 8},
    {"3 runs of 1, then of 8", 1, 3, 0.08, .new_workers = 8},
    {"unlike cases, 1 then 8", 1, 1, 0.04, .noise_range = 0.7, .new_workers = 8},
    {"2 runs at 10%", 1, 2, .noise = 0.10},
    {"wildly unlike cases", 1, 3, 0.05, .noise_range = 1, .hiccups = 0.05},
    {"files far apart", 3, 5, 0.01, .file_noise = 0.08, .drift = 0.10},
};

typedef struct dice {
    uint64_t stream, rolls;
} dice;

static double uniform(dice *from)
{
    return ((double)(random_bits(from->stream, from->rolls++) >> 11) + 0.5) * 0x1p-53;
}

static double normal(dice *from)
{
    double radius = sqrt(-2 * log(uniform(from)));
    return radius * cos(2 * M_PI * uniform(from));
}

/* Each run is the mean of its workers, and the interval is Student's t over them all. */
static time_summary measure_in_workers(const world *in, dice *from, double level, double noise,
                                       double *runs, size_t workers)
{
    double count = (double)(workers * in->runs), sum = 0, squares = 0;
    for (size_t i = 0; i < in->runs; i++) {
        double own = 0;
        for (size_t n = 0; n < workers; n++) {
            double departure = noise * normal(from);
            own += departure;
            squares += departure * departure;
        }
        runs[i] = level * exp(own / (double)workers);
        sum += own;
    }
    static double quantiles[8 * MOST_RUNS + 1];
    double *quantile = &quantiles[workers * in->runs];
    *quantile = *quantile > 0 ? *quantile : student_quantile(0.025, count - 1);
    double median = level * exp(sum / count);
    double reach = exp(*quantile * sqrt((squares - sum * sum / count) / (count - 1) / count));
    return (time_summary){median,         median, median, median,   median / reach,
                          median * reach, 100,    runs,   in->runs, workers * in->runs};
}

/* Its own interval is as narrow as a real one: it knows nothing of other runs. */
static time_summary measure(const world *in, dice *from, double level, double noise, double *runs)
{
    for (size_t i = 0; i < in->runs; i++) {
        runs[i] = level * exp(noise * normal(from));
        runs[i] *= uniform(from) < in->hiccups ? 1.5 : 1;
    }
    double median = median_of(runs, in->runs);
    return (time_summary){median,         median, median, median,  median * 0.995,
                          median * 1.005, 100,    runs,   in->runs};
}

/* Whether a case is called slower: any, or if the first was slowed, that one. */
static bool alarms_on_a_clock(const world *in, dice *from, double slowdown)
{
    static double runs[CASES][MOST_FILES][MOST_RUNS];
    static time_summary summaries[CASES][MOST_FILES];
    static const time_summary *times[CASES][MOST_FILES];
    time_change changes[CASES], *pointers[CASES];
    double drifts[MOST_FILES];
    for (size_t file = 0; file < MOST_FILES; file++)
        drifts[file] = in->drift * normal(from);
    for (size_t i = 0; i < CASES; i++) {
        double noise = in->noise * exp(in->noise_range * normal(from));
        for (size_t file = 0; file <= in->baselines; file++) {
            double level = exp((double)i / 10 + drifts[file] + in->file_noise * normal(from));
            level *= i == 0 && file == in->baselines ? slowdown : 1;
            size_t workers = file == in->baselines ? in->new_workers : in->old_workers;
            summaries[i][file] =
                workers ? measure_in_workers(in, from, level, noise, runs[i][file], workers)
                        : measure(in, from, level, noise, runs[i][file]);
            times[i][file] = &summaries[i][file];
        }
        changes[i] = (time_change){.times = times[i]};
        pointers[i] = &changes[i];
    }
    judge_changes(&(change_set){pointers, CASES, in->baselines, in->baselines + 1}, 0.05,
                  (size_t)2 * CASES);
    bool alarm = false;
    for (size_t i = 0; i < (slowdown > 1 ? 1 : CASES); i++)
        alarm |= changes[i].verdict == TREND_SLOWER;
    return alarm;
}

/* A slowdown is planted on one clock only, while a false alarm counts on either. */
static unsigned count_alarms(const world *in, double slowdown)
{
    unsigned alarms = 0;
    for (uint64_t pair = 0; pair < PAIRS; pair++) {
        dice from = {random_stream(1, pair), 0};
        alarms += alarms_on_a_clock(in, &from, slowdown) ||
                  (slowdown == 1 && alarms_on_a_clock(in, &from, 1));
    }
    print_message("%-24s slowdown %2.0f%%: %3u alarms\n", in->name, 100 * (slowdown - 1), alarms);
    return alarms;
}

UNIT_TEST(at_most_5_of_100_unchanged_pairs_raise_an_alarm)
{
    for (size_t i = 0; i < COUNT_OF(worlds); i++)
        assert_in_range(count_alarms(&worlds[i], 1), 0, 5);
}

UNIT_TEST(one_case_slowed_by_a_fifth_is_caught_in_95_of_100)
{
    for (size_t i = 0; i < COUNT_OF(worlds); i++) {
        unsigned caught = count_alarms(&worlds[i], 1.2);
        if (worlds[i].shows_slowdown)
            assert_in_range(caught, 95, 100);
    }
}

UNIT_TEST(special_functions_agree_with_the_tables)
{
    static const double quantiles[][3] = {
        {0.025, 1, 12.7062}, {0.05, 8, 1.85955},    {0.0005, 4, 8.61030},
        {0.25, 30, 0.68276}, {0.001, 120, 3.15954}, {0.025, 5000, 1.96044},
    };
    for (size_t i = 0; i < COUNT_OF(quantiles); i++)
        assert_true(fabs(student_quantile(quantiles[i][0], quantiles[i][1]) / quantiles[i][2] - 1) <
                    1e-4);
    assert_true(fabs(digamma(1) + 0.5772156649) < 1e-6);
    assert_true(fabs(trigamma(0.5) - M_PI * M_PI / 2) < 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(at_most_5_of_100_unchanged_pairs_raise_an_alarm),
        cmocka_unit_test(one_case_slowed_by_a_fifth_is_caught_in_95_of_100),
        cmocka_unit_test(special_functions_agree_with_the_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
