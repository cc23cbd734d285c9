#include "support/unit.h"

#include "runner/measurement.h"

#include <math.h>

static const suite plain = {.name = "plain"};
static target some_device;

static lane begin(const plan_case *item, unsigned repeats)
{
    lane one = {.target = &some_device, .item = item};
    measurement_begin(&one.row, &item->sampling, repeats);
    return one;
}

static void add(lane *one, share part)
{
    for (uint64_t i = 0; i == 0 || i < part.samples; i++)
        series_add(&part.host, 10);
    measurement_add(&one->row, &part);
    share_clear(&part);
}

UNIT_TEST(a_row_has_the_notes_of_every_worker_and_the_median_of_each_metric)
{
    const double clocks[] = {1000, 1100, 2000};
    lane one = begin(&(plan_case){&plain, .sampling = {.samples = 3}}, 1);
    for (size_t i = 0; i < 3; i++) {
        share part = measurement_next(&one);
        row_set_metric(&part.remarks, "clock", clocks[i], "MHz", NULL);
        row_note(&part.remarks, i == 1 ? "clocks_dropped" : "in_cache", "in worker %zu", i);
        add(&one, part);
    }
    assert_null(one.row.unfinished);
    assert_int_equal(json_array_size(one.row.notes), 2);
    assert_string_equal(row_note_text(&one.row, "clocks_dropped"), "in worker 1");
    assert_int_equal((int)json_get_real(json_object_get(one.row.metrics, "clock"), "value"), 1100);
    row_clear(&one.row);
}

UNIT_TEST(samples_is_the_total_of_each_measurement)
{
    lane one = begin(&(plan_case){&plain, .sampling = {.samples = 31}}, 2);
    while (one.row.unfinished)
        add(&one, measurement_next(&one));
    assert_int_equal(one.row.host_us.samples, 62);
    assert_int_equal(one.row.host_us.workers, 2 * MEASUREMENT_WORKERS);
    assert_int_equal(one.row.host_us.run_count, 2);
    row_clear(&one.row);
}

UNIT_TEST(workers_share_the_time)
{
    lane one = begin(&(plan_case){&plain, .sampling = {.time = 0.6, .noise = 0.01}}, 1);
    double seconds = 0;
    while (one.row.unfinished) {
        seconds += measurement_next(&one).seconds;
        add(&one, measurement_next(&one));
    }
    assert_true(fabs(seconds - 0.6) < 1e-9);
    assert_int_equal(one.row.host_us.workers, MEASUREMENT_WORKERS);
    row_clear(&one.row);
}

static uint64_t workers_of_a_dear_case(const char *kind)
{
    some_device.properties = json_pack("{ss}", "kind", kind);
    lane one = begin(&(plan_case){&plain, .sampling = {.time = 0.1, .noise = 0.01}}, 1);
    size_t round = 0;
    while (one.row.unfinished) {
        round = measurement_round(&one.row);
        share part = measurement_next(&one);
        part.setup_seconds = 5;
        add(&one, part);
    }
    assert_int_equal(round, MEASUREMENT_WORKERS - 1);
    const uint64_t workers = one.row.host_us.workers;
    row_clear(&one.row);
    json_decref(some_device.properties);
    some_device.properties = NULL;
    return workers;
}

UNIT_TEST(a_case_that_is_dear_to_set_up_has_few_workers_from_the_first_round_to_the_last)
{
    assert_int_equal(workers_of_a_dear_case("gpu"), 4);
    assert_int_equal(workers_of_a_dear_case("cpu"), 4);
    assert_int_equal(workers_of_a_dear_case("software"), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_has_the_notes_of_every_worker_and_the_median_of_each_metric),
        cmocka_unit_test(samples_is_the_total_of_each_measurement),
        cmocka_unit_test(workers_share_the_time),
        cmocka_unit_test(
            a_case_that_is_dear_to_set_up_has_few_workers_from_the_first_round_to_the_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
