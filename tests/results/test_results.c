#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "results/results.h"

#include "support/unit.h"

#include <math.h>

static results *sample_record(void)
{
    results *record = results_create();
    record->complete = true;
    record->title = text_copy("caf\xc3\xa9 \xf0\x9f\x9a\x80 \"on\" node7\n");
    json_set_text(record->host, "name", "node7.lab.example");
    json_array_append_new(record->devices,
                          json_pack("{ssssssss}", "id", "cuda:0", "backend", "cuda", "name", "H100",
                                    "uuid", "GPU-0123abcd-0123-4567-89ab-0123456789ab"));
    result_row row = {
        .device = text_copy("cuda:0"),
        .section = text_copy("gemm"),
        .suite = text_copy("gemm"),
        .case_name = text_copy("gemm size=64x64x64"),
        .method = 2,
        .params = json_pack("{sssI}", "size", "64x64x64", "bytes", (json_int_t)9007199254740993),
        .work = {1, 137438953472.0, 0.5},
        .host_us = {12.5, 13, 12, 15, 12.25, 12.75, 40, memory_zeroed(1, sizeof(double)), 1},
        .baseline_device = text_copy("cpu:0"),
        .baseline_case = text_copy("gemm other"),
    };
    row.host_us.runs[0] = 12.5;
    row_note(&row, "cache", "first");
    row_note(&row, "cache", "fits in %d", 7);
    row_set_metric(&row, "compute", 1.0 / 3, "GFLOP/s", "host");
    results_add(record, &row);
    return record;
}

/* Destroys the record. */
static char *written(results *record)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_true(results_write(record, out));
    fclose(out);
    results_destroy(record);
    return text;
}

static results *parsed(const char *text, size_t size, fault *why)
{
    results *record;
    results_parse(text, size, "x.json", (results_thrift){0}, &record, why);
    return record;
}

static char *replaced(const char *text, const char *old, const char *new)
{
    const char *at = strstr(text, old);
    assert_non_null(at);
    return text_format("%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
}

UNIT_TEST(a_record_survives_writing_and_reading)
{
    char *text = written(sample_record());
    fault why;
    results *record = parsed(text, strlen(text), &why);
    assert_non_null(record);
    const result_row *row = &record->rows[0];
    assert_true(row->work.flops == 137438953472.0 && row->host_us.ci_high == 12.75);
    assert_true(json_get_count(row->params, "bytes") == 9007199254740993);
    assert_false(time_exists(&row->device_us));
    assert_string_equal(row->baseline_case, "gemm other");
    assert_string_equal(row_note_text(row, "cache"), "fits in 7");
    char *again = written(results_copy(record));
    assert_string_equal(again, text);
    results_destroy(record);
    free(again);
    free(text);
}

UNIT_TEST(a_row_without_names_passes_through_json)
{
    result_row row = {.chosen = json_pack("{ss}", "tile", "64x64")}, back;
    json_t *object = row_to_json(&row);
    fault why;
    assert_true(row_from_json(object, &back, &why));
    assert_string_equal(json_get_text(back.chosen, "tile"), "64x64");
    row_clear(&back);
    json_object_set_new(object, "host_us", json_string("fast"));
    assert_false(row_from_json(object, &back, &why));
    assert_contains(why.text, "host_us");
    assert_false(row_from_json(NULL, &back, &why));
    json_decref(object);
    row_clear(&row);
}

UNIT_TEST(figures_that_mean_nothing_are_not_written)
{
    results *record = sample_record();
    result_row *row = &record->rows[0];
    row->host_us.mean = NAN;
    row_set_metric(row, "compute", INFINITY, "GFLOP/s", "host");
    row_set_metric(row, "bandwidth", 0, "GB/s", "host");
    char *text = written(record);
    assert_contains(text, "\"host_us\": null");
    assert_contains(text, "\"metrics\": {}");
    free(text);
}

UNIT_TEST(numbers_are_written_short_and_exact_and_strings_stay_whole)
{
    results *record = sample_record();
    record->rows[0].work.bytes = 1.0 / 3;
    record->rows[0].chosen = json_pack("{s[fffff]ss}", "reals", 0.1, 0.1 + 0.2, -1e-5, 2.0, 1e14,
                                       "text", "\"0.10000000000000001\\\x7f\xc2\x9b\xc2\xb5");
    char *text = written(record);
    assert_contains(text, "[0.1, 0.30000000000000004, -1e-05, 2.0, 100000000000000.0]");
    assert_contains(text, "\"\\\"0.10000000000000001\\\\\\u007f\\u009b\xc2\xb5\"");
    assert_contains(text, "{\"ops\": 1, \"flops\": 137438953472, \"bytes\": 0.333333333}");
    free(text);
}

UNIT_TEST(only_what_surely_holds_no_results_is_foreign)
{
    static const char utf16[] = "\xff\xfe{\0\"\0f\0";
    fault why;
    assert_null(parsed(utf16, sizeof utf16 - 1, &why));
    assert_contains(why.text, "save it as UTF-8");
    assert_string_equal(why.code, "bad-results");
    static const char *const texts[][2] = {
        {"{\"format\": \"gpurun-results\",, }", "bad-results"},
        {"{\"form", "bad-results"},
        {"{\"benchmarks\": []}", "foreign"},
        {"host,device\r\n", "foreign"},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_null(parsed(texts[i][0], strlen(texts[i][0]), &why));
        assert_string_equal(why.code, texts[i][1]);
    }
}

UNIT_TEST(every_truncation_is_called_one)
{
    char *text = written(sample_record());
    for (size_t size = 1; size + 1 < strlen(text); size++) {
        fault why;
        assert_null(parsed(text, size, &why));
        assert_contains(why.text, "x.json:");
        assert_contains(why.text, "truncated");
    }
    free(text);
}

UNIT_TEST(each_fault_of_a_file_is_named)
{
    static const char *const faults[][3] = {
        {"\"format\": \"gpurun-results\",", "", "not a gpurun results file"},
        {"gpurun-results", "other", "not a gpurun results file"},
        {"\"format_version\": 1", "\"format_version\": 2", "format version 2 is newer"},
        {"\"median\": 12.5", "\"median\": -1",
         "x.json: -1 is negative, in \"median\", in \"host_us\", in row 1"},
        {"\"median\": 12.5", "\"median\": 0", "zero"},
        {"\"median\": 12.5", "\"median\": NaN", "x.json:16: invalid token near 'NaN'"},
        {"\"median\": 12.5", "\"median\": 1e999", "overflow"},
        {"\"median\": 12.5", "\"median\": \"12.5\"", "expected a number"},
        {"\"median\": 12.5", "\"median\": 12,5", "expected near '5'"},
        {"\"median\": 12.5", "\"median\": 1, \"median\": 2", "duplicate object key"},
        {"\"median\": 12.5,", "", "\"median\" is missing"},
        {"\"status\": \"ok\"", "\"status\": \"wrong\"", "a wrong row has times"},
        {"\"status\": \"ok\"", "\"status\": \"fine\"", "\"fine\" is not ok"},
        {"\"suite\": \"gemm\",", "", "\"suite\" is missing"},
        {"\"device\": \"cuda:0\"", "\"device\": \"cuda:1\"", "cuda:1, which \"devices\" lacks"},
        {"caf\xc3\xa9", "caf\xe9", "save the file as UTF-8"},
        {"caf\xc3\xa9", "\\ud83d", "invalid Unicode"},
        {"caf\xc3\xa9", "\\u0000", "x.json:7: a string holds \\u0000"},
        {"\"complete\": true,", "\"complete\": true, \"complete\": true,", "duplicate object key"},
        {"\"complete\": true,", "\"complete\": true", "x.json:5: '}' expected"},
        {"\"results\": [", "\"results\": [,", "unexpected token near ','"},
        {"\"results\": [", "\"results\": [7,", "expected an object, in row 1"},
        {"\"results\": [", "\"results\": 7, \"other\": [", "expected an array"},
        {"\n}\n", ",\n}\n", "string or '}' expected"},
        {"\n}\n", "\n}\n{}", "end of file expected"},
    };
    char *good = written(sample_record());
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        char *text = replaced(good, faults[i][0], faults[i][1]);
        fault why;
        assert_null(parsed(text, strlen(text), &why));
        assert_contains(why.text, faults[i][2]);
        free(text);
    }
    free(good);
}

UNIT_TEST(a_member_may_nest_2048_deep_and_no_more)
{
    char *good = written(sample_record());
    char opens[2050] = {0}, closes[2050] = {0};
    memset(opens, '[', 2049);
    memset(closes, ']', 2049);
    for (int depth = 2048; depth <= 2049; depth++) {
        char *member = text_format("\"new\": %.*s%.*s, \"host\"", depth, opens, depth, closes);
        char *text = replaced(good, "\"host\"", member);
        fault why;
        results *record = parsed(text, strlen(text), &why);
        assert_int_equal(record != NULL, depth == 2048);
        if (!record)
            assert_contains(why.text, "too deep");
        results_destroy(record);
        free(text);
        free(member);
    }
    free(good);
}

UNIT_TEST(damaged_files_are_refused_or_written_back_alike)
{
    char *good = written(sample_record());
    size_t size = strlen(good), accepted = 0;
    for (uint64_t trial = 0; trial < 3000; trial++) {
        static const char bytes[] = "{}[]\",:\\u0123456789.-+eE \ntfn\xc3\xa9";
        uint64_t stream = random_stream(1, trial);
        char *text = text_copy(good);
        text[random_bits(stream, 0) % size] = bytes[random_bits(stream, 1) % (sizeof bytes - 1)];
        fault why;
        results *record = parsed(text, size, &why);
        if (record) {
            json_t *tree = json_loads(text, 0, NULL);
            assert_non_null(tree);
            assert_int_equal(record->row_count, json_array_size(json_object_get(tree, "results")));
            assert_true(text_equal(record->title, json_get_text(tree, "title")));
            json_decref(tree);
            char *once = written(results_copy(record));
            results *again = parsed(once, strlen(once), &why);
            assert_non_null(again);
            char *twice = written(again);
            assert_string_equal(twice, once);
            free(twice);
            free(once);
            accepted++;
        }
        results_destroy(record);
        free(text);
    }
    assert_in_range(accepted, 100, 2900);
    free(good);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_survives_writing_and_reading),
        cmocka_unit_test(a_row_without_names_passes_through_json),
        cmocka_unit_test(figures_that_mean_nothing_are_not_written),
        cmocka_unit_test(numbers_are_written_short_and_exact_and_strings_stay_whole),
        cmocka_unit_test(only_what_surely_holds_no_results_is_foreign),
        cmocka_unit_test(every_truncation_is_called_one),
        cmocka_unit_test(each_fault_of_a_file_is_named),
        cmocka_unit_test(a_member_may_nest_2048_deep_and_no_more),
        cmocka_unit_test(damaged_files_are_refused_or_written_back_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
