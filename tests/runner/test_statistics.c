#include "base/memory.h"
#include "base/random.h"
#include "runner/statistics.h"

#include "support/unit.h"

#include <math.h>

static series series_of(const double *values, size_t count)
{
    series samples = {0};
    for (size_t i = 0; i < count; i++)
        series_add(&samples, values[i]);
    return samples;
}

UNIT_TEST(a_summary_has_the_textbook_figures)
{
    series samples = {0};
    for (int i = 100; i > 0; i--)
        series_add(&samples, i);
    time_summary summary = series_summarize(&samples, 1);
    assert_true(summary.median == 50.5 && summary.min == 1 && summary.samples == 100);
    assert_true(fabs(summary.mean - 50.5) < 1e-9 && fabs(summary.p95 - 95.05) < 1e-9);
    assert_true(summary.ci_low == 40 && summary.ci_high == 61);
    free(summary.runs);
    free(samples.values);
}

UNIT_TEST(the_interval_holds_the_true_median_95_times_in_100)
{
    const size_t trials = 2000;
    for (size_t count = SERIES_FEWEST; count < 200; count = count * 3 / 2) {
        size_t held = 0;
        for (size_t trial = 0; trial < trials; trial++) {
            float draws[200];
            random_floats(random_stream(count, trial), 0, count, draws);
            series samples = {0};
            for (size_t i = 0; i < count; i++)
                series_add(&samples, exp(3.0 * draws[i]));
            time_summary summary = series_summarize(&samples, 1);
            held += summary.ci_low <= 1 && 1 <= summary.ci_high;
            free(summary.runs);
            free(samples.values);
        }
        assert_in_range(held, 1880, 1995);
    }
}

UNIT_TEST(runs_that_disagree_widen_the_interval)
{
    series runs[3] = {{0}};
    for (int i = 0; i < 300; i++)
        series_add(&runs[i % 3], 100 + 10 * (i % 3));
    time_summary summary = series_summarize(runs, COUNT_OF(runs));
    assert_true(summary.median == 110 && summary.run_count == 3 && summary.runs[2] == 120);
    assert_true(summary.ci_low < 90 && summary.ci_high > 135);
    free(summary.runs);
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        free(runs[i].values);
}

UNIT_TEST(five_equal_samples_have_not_converged)
{
    series samples = series_of((double[]){7, 7, 7, 7, 7}, 5);
    assert_false(series_converged(&samples, 0.01));
    series_add(&samples, 7.05);
    assert_true(series_converged(&samples, 0.01));
    assert_false(series_converged(&samples, 0.005));
    free(samples.values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_summary_has_the_textbook_figures),
        cmocka_unit_test(the_interval_holds_the_true_median_95_times_in_100),
        cmocka_unit_test(runs_that_disagree_widen_the_interval),
        cmocka_unit_test(five_equal_samples_have_not_converged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
