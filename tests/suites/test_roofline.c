#include "support/unit.h"

#include "base/text.h"
#include "report/roofline.h"
#include "suites/registry.h"

static result_row *add_row(results *record, const char *device, const char *suite, const char *type,
                           double flops, double bytes, double microseconds)
{
    result_row row = {.device = text_copy(device),
                      .suite = text_copy(suite),
                      .params = json_pack("{ss}", "type", type),
                      .work = {1, flops, bytes},
                      .host_us = {.median = 2 * microseconds, .samples = 1},
                      .device_us = {.median = microseconds, .samples = 1}};
    return results_add(record, &row);
}

/* Device "a" does 1000 operations, or moves 100 bytes, in a microsecond. */
static results *measured(void)
{
    results *record = results_create();
    json_array_append_new(record->devices, json_pack("{ss}", "id", "a"));
    json_array_append_new(record->devices, json_pack("{ss}", "id", "b"));
    add_row(record, "a", "peak", "f32", 1000, 0, 1);
    add_row(record, "a", "peak", "f16", 2000, 0, 1);
    add_row(record, "a", "stream", "", 0, 80, 1);
    add_row(record, "a", "stream", "", 0, 100, 1);
    row_note(add_row(record, "a", "stream", "", 0, 900, 1), "in_cache", "fits");
    return record;
}

static double share_of(const result_row *row)
{
    return json_get_real(json_object_get(row->metrics, "roofline"), "value");
}

UNIT_TEST(the_lower_roof_binds)
{
    results *record = measured();
    add_row(record, "a", "gemm", "f32", 8000, 100, 10);
    add_row(record, "a", "matvec", "f32", 1000, 500, 10);
    roofline_annotate(record);
    const result_row *rows = &record->rows[record->row_count - 2];
    assert_float_equal(share_of(&rows[0]), 80, 1e-4);
    assert_string_equal(json_get_text(rows[0].chosen, "roof"), "compute");
    assert_float_equal(share_of(&rows[1]), 50, 1e-4);
    assert_string_equal(json_get_text(rows[1].chosen, "roof"), "memory");
    assert_null(row_note_text(&rows[1], "roofline"));
    results_destroy(record);
}

UNIT_TEST(half_precision_and_unmeasured_devices_get_no_share)
{
    results *record = measured();
    add_row(record, "b", "peak", "f32", 1000, 0, 1);
    add_row(record, "a", "gemm", "f16", 8000, 100, 1);
    add_row(record, "b", "gemm", "f32", 8000, 100, 10);
    roofline_annotate(record);
    for (size_t i = 0; i < record->row_count; i++)
        assert_null(json_object_get(record->rows[i].metrics, "roofline"));
    results_destroy(record);
}

UNIT_TEST(a_type_is_rated_against_its_own_peak_or_not_at_all)
{
    results *record = measured();
    add_row(record, "a", "peak", "f64", 500, 0, 1);
    add_row(record, "a", "gemm", "f64", 4000, 100, 10);
    add_row(record, "a", "gemm", "i32", 4000, 100, 10);
    add_row(record, "a", "gemm", "i8", 4000, 100, 10);
    add_row(record, "a", "gemm", "unheard of", 4000, 100, 10);
    roofline_annotate(record);
    const result_row *rows = &record->rows[record->row_count - 4];
    assert_float_equal(share_of(&rows[0]), 80, 1e-4);
    for (size_t i = 1; i < 4; i++)
        assert_null(json_object_get(rows[i].metrics, "roofline"));
    results_destroy(record);
}

UNIT_TEST(a_narrow_product_is_rated_against_the_matrix_units)
{
    results *record = measured();
    add_row(record, "a", "peak", "tensor_f16", 10000, 0, 1);
    add_row(record, "a", "peak", "tensor_i8", 20000, 0, 1);
    add_row(record, "a", "peak", "i8", 4000, 0, 1);
    add_row(record, "a", "gemm", "f16", 8000, 1, 1);
    add_row(record, "a", "gemm", "i8", 8000, 1, 1);
    add_row(record, "a", "gemm", "f8", 8000, 1, 1);
    roofline_annotate(record);
    const result_row *rows = &record->rows[record->row_count - 3];
    assert_float_equal(share_of(&rows[0]), 80, 1e-4);
    assert_float_equal(share_of(&rows[1]), 40, 1e-4);
    assert_null(json_object_get(rows[2].metrics, "roofline"));
    results_destroy(record);
}

UNIT_TEST(a_roof_that_may_not_apply_says_why)
{
    results *record = measured();
    add_row(record, "b", "peak", "f32", 1000, 0, 1);
    row_note(add_row(record, "b", "stream", "", 0, 100, 1), "in_cache", "fits");
    row_note(add_row(record, "a", "matvec", "f32", 1000, 500, 1), "in_cache", "fits");
    add_row(record, "a", "gemm", "f32", 8000, 100, 4);
    add_row(record, "b", "matvec", "f32", 1000, 500, 10);
    roofline_annotate(record);
    const result_row *rows = &record->rows[record->row_count - 3];
    assert_contains(row_note_text(&rows[0], "roofline"), "data in cache can pass");
    assert_contains(row_note_text(&rows[1], "roofline"), "peak did not find");
    assert_contains(row_note_text(&rows[2], "roofline"), "stream arrays that may fit");
    results_destroy(record);
}

int main(void)
{
    suites_register_views();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_lower_roof_binds),
        cmocka_unit_test(half_precision_and_unmeasured_devices_get_no_share),
        cmocka_unit_test(a_type_is_rated_against_its_own_peak_or_not_at_all),
        cmocka_unit_test(a_narrow_product_is_rated_against_the_matrix_units),
        cmocka_unit_test(a_roof_that_may_not_apply_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
