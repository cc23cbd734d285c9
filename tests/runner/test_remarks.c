#include "support/unit.h"

#include "runner/remarks.h"

UNIT_TEST(a_row_has_the_notes_of_every_pass_and_the_median_of_each_metric)
{
    const double clocks[] = {1000, 1100, 2000};
    result_row passes[3] = {0}, row = {0};
    for (size_t i = 0; i < 3; i++) {
        row_set_metric(&passes[i], "clock", clocks[i], "MHz", NULL);
        row_note(&passes[i], "in_cache", "always");
    }
    row_note(&passes[0], "clocks_dropped", "once");
    remarks_merge(&row, passes, 3);
    assert_int_equal(json_array_size(row.notes), 2);
    assert_string_equal(row_note_text(&row, "clocks_dropped"), "once");
    assert_int_equal((int)json_get_real(json_object_get(row.metrics, "clock"), "value"), 1100);
    row_clear(&row);
    for (size_t i = 0; i < 3; i++)
        row_clear(&passes[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_has_the_notes_of_every_pass_and_the_median_of_each_metric),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
