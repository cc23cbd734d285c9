#include "support/unit.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/crossing.h"
#include "suites/batching.h"

/* Batches of 1, 2, 4... with these times for each dispatch. Gives the one that is noted, or 0. */
static int noted_batch(const double (*median_and_low)[2], size_t count)
{
    results *record = results_create();
    for (size_t i = 0; i < count; i++) {
        int batch = 1 << i;
        result_row row = {.device = text_copy("a"),
                          .section = text_copy("dispatch"),
                          .suite = text_copy("dispatch"),
                          .params = json_pack("{si}", "batch", batch),
                          .work = {batch, 0, 0},
                          .host_us = {.median = batch * median_and_low[i][0],
                                      .ci_low = batch * median_and_low[i][1],
                                      .samples = 9}};
        results_add(record, &row);
    }
    batching_annotate(record);
    int noted = 0;
    for (size_t i = 0; i < count; i++)
        noted += row_note_text(&record->rows[i], BATCHING_NOTE) ? 1 << i : 0;
    results_destroy(record);
    return noted;
}

UNIT_TEST(a_noisy_batch_does_not_hide_the_floor_but_a_dear_one_does)
{
    const double noisy[][2] = {{10, 9.9}, {5.7, 5.4}, {5.2, 5.1}, {5, 5}, {6, 5}};
    const double dear[][2] = {{10, 9.9}, {5.7, 5.4}, {5.2, 5.1}, {5, 5}, {6, 5.9}};
    assert_int_equal(noted_batch(noisy, COUNT_OF(noisy)), 4);
    assert_int_equal(noted_batch(dear, COUNT_OF(dear)), 0);
}

/* The CPU is twice as fast at `low`, and the device at `high`. */
static uint64_t estimate_between(uint64_t low, uint64_t high)
{
    const time_summary fast = {.median = 1, .ci_low = 1, .ci_high = 1};
    const time_summary slow = {.median = 2, .ci_low = 2, .ci_high = 2};
    crossing_points found = {0};
    crossing_add(&found, low, &fast, &slow);
    crossing_add(&found, high, &slow, &fast);
    size_t count;
    band *bands = crossing_bands(&found, &count);
    assert_int_equal(count, 1);
    uint64_t estimate = bands[0].estimate;
    free(bands);
    free(found.points);
    return estimate;
}

UNIT_TEST(an_estimate_is_as_round_as_its_band_allows)
{
    assert_int_equal(estimate_between(425984, 450560), 440000);
    assert_int_equal(estimate_between(1312, 1376), 1340);
    assert_int_equal(estimate_between(104, 108), 106);
    assert_int_equal(estimate_between(2, 8), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_noisy_batch_does_not_hide_the_floor_but_a_dear_one_does),
        cmocka_unit_test(an_estimate_is_as_round_as_its_band_allows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
