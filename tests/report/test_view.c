/* Reports draw what a view describes, for suites that they have never heard of. */
#include "support/unit.h"

#include "base/text.h"
#include "report/view.h"

#include <string.h>

static const view_column sort_columns[] = {
    {"per pass", SHOW_TIME, .per = "passes"},
    {"vs bubble", SHOW_OVER_VARIANT, .variant = "bubble"},
    {0},
};

static const view_plot sort_plots[] = {
    {"Sorting time", .along = "keys"},
    {"Sorting rate", .along = "keys", .what = SHOW_BANDWIDTH, .by_variant = true},
    {0},
};

static const view_score sort_scores[] = {
    {"Radix sort", SHOW_BANDWIDTH, .key = "variant", .value = "radix"},
    {0},
};

static void add_sort_finding(entries *into, const overview *of)
{
    entries_add(into, text_copy("Sorting"), text_format("Of %zu rows.", of->rows.count),
                TONE_PLAIN);
}

static const suite_view sort_view = {
    .columns = sort_columns,
    .plots = sort_plots,
    .scores = sort_scores,
    .roofline = ROOFLINE_RATED,
    .add_findings = add_sort_finding,
};
static const suite_view spin_view = {.order = 2, .roofline = ROOFLINE_COMPUTE};
static const suite_view move_view = {.order = 1, .roofline = ROOFLINE_BANDWIDTH};

static void add_row(results *record, const char *suite, json_t *params, work_count work,
                    double microseconds)
{
    result_row row = {
        .device = text_copy("a:0"),
        .section = text_copy(suite),
        .suite = text_copy(suite),
        .case_name = json_as_text(params),
        .params = params,
        .work = work,
        .host_us = {.median = microseconds, .samples = 1},
    };
    results_add(record, &row);
}

static void add_sort(results *record, int keys, const char *variant, double microseconds)
{
    add_row(record, "sort", json_pack("{sisssi}", "keys", keys, "variant", variant, "passes", 4),
            (work_count){1, keys, 1000.0 * keys}, microseconds);
}

static results *sorted(void)
{
    results *record = results_create();
    json_array_append_new(record->devices, json_pack("{ssss}", "id", "a:0", "backend", "a"));
    add_sort(record, 100, "radix", 50);
    add_sort(record, 100, "bubble", 150);
    add_sort(record, 1000, "radix", 200);
    add_sort(record, 300, "radix", 100);
    return record;
}

/* Takes the record over. */
static char *printed(const char *format, results *record)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    report_write(report_format_named(format), record, &(report_options){0}, out);
    fclose(out);
    results_destroy(record);
    return text;
}

UNIT_TEST(a_table_has_the_views_columns)
{
    char *text = printed("markdown", sorted());
    assert_contains(text, "| keys | variant | per pass (µs) | vs bubble |");
    assert_contains(text, "| 100 | radix | 12.5 | 3.00× |");
    free(text);
}

UNIT_TEST(a_page_has_the_views_plots_scores_and_findings)
{
    char *text = printed("html", sorted());
    assert_contains(text, "<section id=\"sort\">\n<h2>Sorting time</h2>");
    assert_contains(text, "<section id=\"sort-2\">\n<h2>Sorting rate</h2>");
    assert_contains(text,
                    "\"x\":{\"title\":\"keys\",\"scale\":\"count\"},\"y\":{\"title\":\"GB/s\"");
    assert_contains(strstr(text, "<h3>Radix sort</h3>"), "<b>5.00 GB/s</b>");
    assert_contains(text, "<dt>Sorting</dt><dd><p>Of 4 rows.</p>");
    free(text);
}

UNIT_TEST(a_roofline_names_the_suites_that_gave_its_roofs)
{
    results *record = sorted();
    add_row(record, "spin", json_pack("{ss}", "type", "f32"), (work_count){1, 1000, 0}, 1);
    add_row(record, "move", json_object(), (work_count){1, 0, 4000}, 1);
    report_annotate(record);
    assert_float_equal(json_get_real(json_object_get(record->rows[0].metrics, "roofline"), "value"),
                       50, 1e-4);
    assert_contains(row_note_text(&record->rows[2], "roofline"), "move did not find");
    char *text = printed("html", record);
    assert_contains(text, "the limits that move and spin measured");
    free(text);
}

UNIT_TEST(views_without_an_order_come_last)
{
    assert_string_equal(view_at(0)->suite, "move");
    assert_string_equal(view_at(1)->suite, "spin");
    assert_string_equal(view_at(2)->suite, "sort");
    assert_null(view_at(3));
}

int main(void)
{
    view_register("sort", &sort_view);
    view_register("spin", &spin_view);
    view_register("plain", NULL);
    view_register("move", &move_view);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_has_the_views_columns),
        cmocka_unit_test(a_page_has_the_views_plots_scores_and_findings),
        cmocka_unit_test(a_roofline_names_the_suites_that_gave_its_roofs),
        cmocka_unit_test(views_without_an_order_come_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
