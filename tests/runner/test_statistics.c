#include "base/memory.h"
#include "base/random.h"
#include "runner/statistics.h"

#include "support/unit.h"

#include <math.h>

typedef struct growing {
    time_summary time;
    json_t *history;
    size_t workers_a_run;
} growing;

static growing begin(size_t workers_a_run)
{
    return (growing){.history = json_object(), .workers_a_run = workers_a_run};
}

/* `count` samples from `first` on, `step` apart. */
static void add_worker(growing *sum, size_t count, double first, double step)
{
    series samples = {0};
    for (size_t i = 0; i < count; i++)
        series_add(&samples, first + step * (double)i);
    time_add_worker(&sum->time, sum->history, &samples, sum->workers_a_run);
    free(samples.values);
}

static void end(growing *sum)
{
    free(sum->time.runs);
    json_decref(sum->history);
}

static bool near(double value, double expected, double within)
{
    return fabs(value / expected - 1) <= within;
}

UNIT_TEST(one_worker_gives_the_textbook_figures_and_no_interval)
{
    growing sum = begin(1);
    add_worker(&sum, 100, 100, -1);
    assert_true(sum.time.median == 50.5 && sum.time.min == 1 && sum.time.samples == 100);
    assert_true(near(sum.time.mean, 50.5, 1e-12) && near(sum.time.p95, 95.05, 1e-12));
    assert_false(time_has_interval(&sum.time));
    end(&sum);
}

UNIT_TEST(mean_min_and_p95_are_of_all_workers_samples)
{
    growing sum = begin(12);
    for (size_t i = 0; i < 12; i++)
        add_worker(&sum, 1000, 1 + 1000 * (double)(i * 5 % 12), 1);
    assert_true(sum.time.samples == 12000 && sum.time.workers == 12 && sum.time.min == 1);
    assert_true(near(sum.time.mean, 6000.5, 1e-9) && near(sum.time.p95, 11400, 0.01));
    end(&sum);
}

UNIT_TEST(three_samples_get_students_interval_and_not_their_range)
{
    growing sum = begin(3);
    add_worker(&sum, 1, 100 / 1.1, 0);
    add_worker(&sum, 1, 100, 0);
    add_worker(&sum, 1, 110, 0);
    double factor = pow(1.1, 4.303 / sqrt(3));
    assert_true(near(sum.time.median, 100, 1e-9) && near(sum.time.ci_high, 100 * factor, 1e-9));
    assert_true(near(sum.time.ci_low, 100 / factor, 1e-9));
    end(&sum);
}

/* Each worker's samples agree closely with each other, and not with the next worker's. */
UNIT_TEST(the_interval_holds_the_centre_of_workers_that_differ_95_times_in_100)
{
    const size_t trials = 2000;
    for (size_t workers = 2; workers <= 12; workers += 2) {
        size_t held = 0;
        for (size_t trial = 0; trial < trials; trial++) {
            float draws[12][3];
            random_floats(random_stream(workers, trial), 0, 3 * workers, draws[0]);
            growing sum = begin(workers);
            for (size_t i = 0; i < workers; i++)
                add_worker(&sum, 3, exp(0.1 * (draws[i][0] + draws[i][1] + draws[i][2])), 1e-6);
            held += sum.time.ci_low <= 1 && 1 <= sum.time.ci_high;
            end(&sum);
        }
        assert_in_range(held, 1850, 1940);
    }
}

UNIT_TEST(one_disturbed_worker_widens_the_interval_and_leaves_the_figure)
{
    growing sum = begin(12);
    for (size_t i = 0; i < 12; i++)
        add_worker(&sum, 5, i == 3 ? 300 : 100, 0);
    assert_true(near(sum.time.median, 100, 1e-12) && sum.time.ci_high > 110);
    end(&sum);
}

UNIT_TEST(runs_that_disagree_widen_the_interval)
{
    growing sum = begin(12);
    for (size_t run = 0; run < 3; run++)
        for (size_t i = 0; i < 12; i++)
            add_worker(&sum, 10, 100 + 10 * (double)run, 0);
    assert_true(sum.time.median == 110 && sum.time.run_count == 3 && sum.time.runs[2] == 120);
    assert_true(sum.time.ci_low < 90 && sum.time.ci_high > 135);
    end(&sum);
}

UNIT_TEST(five_equal_samples_have_not_converged)
{
    series samples = {0};
    for (int i = 0; i < 5; i++)
        series_add(&samples, 7);
    assert_false(series_converged(&samples, 0.01));
    series_add(&samples, 7.05);
    assert_true(series_converged(&samples, 0.01));
    assert_false(series_converged(&samples, 0.005));
    free(samples.values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_worker_gives_the_textbook_figures_and_no_interval),
        cmocka_unit_test(mean_min_and_p95_are_of_all_workers_samples),
        cmocka_unit_test(three_samples_get_students_interval_and_not_their_range),
        cmocka_unit_test(the_interval_holds_the_centre_of_workers_that_differ_95_times_in_100),
        cmocka_unit_test(one_disturbed_worker_widens_the_interval_and_leaves_the_figure),
        cmocka_unit_test(runs_that_disagree_widen_the_interval),
        cmocka_unit_test(five_equal_samples_have_not_converged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
