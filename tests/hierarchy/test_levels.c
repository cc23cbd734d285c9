/* Levels from curves, and what the reports make of them. */
#include "support/unit.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "report/roofline.h"
#include "report/section.h"
#include "suites/hierarchy/levels.h"
#include "suites/registry.h"

#include <math.h>

static results *record;

static int set_up(void **state)
{
    (void)state;
    record = results_create();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    results_destroy(record);
    return 0;
}

static json_t *add_device(const char *id, const char *kind)
{
    json_t *added = json_pack("{sssssss{ssss}}", "id", id, "kind", kind, "pci", "0000:01:00.0",
                              "properties", "cache_bytes", "33554432", "compute_units", "8");
    json_array_append_new(record->devices, added);
    return added;
}

static result_row *add_row(const char *id, const char *suite, json_t *params, work_count work,
                           double microseconds)
{
    time_summary time = {.median = microseconds, .min = microseconds, .samples = 1};
    result_row row = {.device = text_copy(id),
                      .suite = text_copy(suite),
                      .params = params,
                      .chosen = json_object(),
                      .work = work,
                      .host_us = time,
                      .device_us = time};
    return results_add(record, &row);
}

static result_row *add_point(const char *id, const char *op, double bytes, double microseconds)
{
    json_t *params = json_pack("{sssssI}", "op", op, "space", "global", "size", (json_int_t)bytes);
    return add_row(id, "hierarchy", params, (work_count){1}, microseconds);
}

/* Caches of 48 KiB and 3 MiB, with sharp edges. */
static double plain_ns(double bytes)
{
    return bytes <= 48 * KIB ? 2 : bytes <= 3 * MIB ? 10 : 100;
}

static uint64_t next_probe(const char *id)
{
    curve latency = curve_of(record, id, "latency", "global");
    uint64_t bytes = levels_next_probe(latency);
    free(latency.points);
    return bytes;
}

static void add_plain_curves(const char *id, double from, double to, double slower)
{
    for (uint64_t size = (uint64_t)from; (double)size <= to; size *= 2) {
        double bytes = (double)size;
        add_point(id, "latency", bytes, 1e-3 * plain_ns(bytes) * (bytes > 3 * MIB ? slower : 1));
        add_point(id, "bandwidth", bytes, 1e6 / (2000 / plain_ns(bytes)));
    }
    for (uint64_t bytes; (bytes = next_probe(id));)
        add_point(id, "latency", (double)bytes,
                  1e-3 * plain_ns((double)bytes) * (bytes > 3 * MIB ? slower : 1));
}

static void assert_level(const json_t *of, size_t place, double low, double high, double ns,
                         double rate)
{
    const json_t *level = json_array_get(json_object_get(of, "levels"), place);
    assert_true(high > 0 || json_is_null(json_object_get(level, "bytes")));
    assert_in_range(json_get_count(level, "bytes"), low, high);
    assert_float_equal(json_get_real(level, "latency_ns"), ns, 0.01 * ns);
    assert_float_equal(json_get_real(level, "bandwidth_gbs"), rate, 0.01 * rate);
}

static size_t level_count(const json_t *of)
{
    return json_array_size(json_object_get(of, "levels"));
}

static double metric(const result_row *row, const char *name)
{
    return json_get_real(json_object_get(row->metrics, name), "value");
}

UNIT_TEST(probes_place_each_edge_within_a_fifth)
{
    const json_t *cpu = add_device("a", "cpu");
    add_plain_curves("a", 4 * KIB, GIB, 1);
    assert_int_equal(record->row_count, 2 * 19 + 4);
    report_annotate(record);
    assert_int_equal(level_count(cpu), 3);
    assert_level(cpu, 0, 40 * KIB, 57 * KIB, 2, 1000);
    assert_level(cpu, 1, 2.5 * MIB, 3.6 * MIB, 10, 200);
    assert_level(cpu, 2, 0, 0, 100, 20);
    assert_float_equal(metric(&record->rows[0], "latency"), 2, 1e-6);
}

UNIT_TEST(a_short_curve_names_no_memory_and_a_late_one_no_level)
{
    const json_t *short_one = add_device("a", "cpu"), *late = add_device("b", "cpu");
    add_plain_curves("a", 4 * KIB, MIB, 1);
    add_plain_curves("b", 256 * KIB, GIB, 1);
    report_annotate(record);
    assert_int_equal(level_count(short_one), 1);
    assert_level(short_one, 0, 40 * KIB, 57 * KIB, 2, 1000);
    assert_null(json_object_get(late, "levels"));
}

UNIT_TEST(a_cpus_tlb_splits_no_cache)
{
    /* KiB and ns, as measured on a processor with caches of 32 and 512 KiB. */
    static const double points[][2] = {{4, 1.57},   {16, 1.58},   {32, 1.65},   {44, 4.21},
                                       {128, 4.2},  {256, 4.27},  {304, 4.87},  {364, 5.71},
                                       {512, 5.91}, {724, 11.79}, {1024, 13.06}};
    const json_t *cpu = add_device("a", "cpu");
    for (size_t i = 0; i < COUNT_OF(points); i++)
        add_point("a", "latency", points[i][0] * KIB, 1e-3 * points[i][1]);
    report_annotate(record);
    assert_int_equal(level_count(cpu), 2);
    assert_level(cpu, 1, 512 * KIB, 724 * KIB, 4.57, 0);
}

UNIT_TEST(a_disturbed_size_and_the_tlb_make_no_level)
{
    const json_t *cpu = add_device("a", "cpu");
    for (uint64_t size = 4 * KIB; size <= GIB; size *= 2) {
        double slower = size == 256 * KIB ? 3 : size >= 256 * MIB ? 1.5 : 1;
        add_point("a", "latency", (double)size, 1e-3 * plain_ns((double)size) * slower);
    }
    report_annotate(record);
    assert_int_equal(level_count(cpu), 3);
    assert_level(cpu, 1, 2 * MIB, 4 * MIB, 10, 0);
    assert_level(cpu, 2, 0, 0, 100, 0);
}

static size_t add_warm(const char *suite, double working_set, double gigabytes_a_second)
{
    result_row *row =
        add_row("a", suite, json_object(), (work_count){1, 1, 1e6}, 1e3 / gigabytes_a_second);
    json_set_count(row->chosen, "working_set", (uint64_t)working_set);
    return record->row_count - 1;
}

static void add_peak(void)
{
    add_row("a", "peak", json_pack("{ss}", "type", "f32"), (work_count){1, 1e9}, 1000);
}

static void assert_rated(size_t index, double share, const char *level, bool in_cache)
{
    const result_row *row = &record->rows[index];
    assert_float_equal(metric(row, "roofline"), share, 0.01);
    assert_true(text_equal(json_get_text(row->chosen, "roof_level"), level));
    assert_int_equal(row_note_text(row, "in_cache") != NULL, in_cache);
    assert_null(row_note_text(row, "roofline"));
}

UNIT_TEST(a_warm_row_is_rated_against_its_cache)
{
    add_device("a", "cpu");
    add_plain_curves("a", 4 * KIB, GIB, 1);
    add_peak();
    size_t small = add_warm("gemm", 16 * KIB, 100), middle = add_warm("chain", MIB, 100);
    size_t large = add_warm("matvec", 16 * MIB, 10), shared_out = add_warm("gemm", 8 * MIB, 150);
    row_note(&record->rows[large], "in_cache", "a guess");
    report_annotate(record);
    report_annotate(record);
    assert_rated(small, 10, "L1", true);
    assert_rated(middle, 50, "L2", true);
    assert_rated(large, 50, NULL, false);
    assert_rated(shared_out, 75, "L2", false);
}

UNIT_TEST(a_gpus_nearest_cache_keeps_nothing_and_streams_rate_is_memorys)
{
    add_device("a", "gpu");
    add_plain_curves("a", 4 * KIB, GIB, 1);
    add_peak();
    row_note(&record->rows[add_warm("stream", 96 * MIB, 25)], "in_cache", "a guess");
    size_t small = add_warm("gemm", 16 * KIB, 100), large = add_warm("gemm", GIB, 10);
    report_annotate(record);
    assert_rated(small, 50, "L2", true);
    assert_rated(large, 40, NULL, false);
}

UNIT_TEST(a_gpus_nearest_cache_is_no_roof_where_the_curve_ends_early)
{
    json_t *gpu = json_pack("{sss[{si}]}", "kind", "gpu", "levels", "bytes", 65536);
    assert_int_equal(level_holding(gpu, 4096), 1);
    json_decref(gpu);
}

UNIT_TEST(without_levels_a_chain_is_not_rated)
{
    add_device("a", "gpu");
    add_peak();
    add_warm("stream", GIB, 25);
    size_t chain = add_warm("chain", MIB, 10), gemm = add_warm("gemm", MIB, 10);
    report_annotate(record);
    assert_rated(chain, 0, NULL, false);
    assert_rated(gemm, 40, NULL, false);
}

UNIT_TEST(the_apis_of_one_gpu_are_held_against_the_first)
{
    const char *ids[] = {"a", "b", "c", "d"};
    const double slower[] = {1, 1.04, 1.06, 2};
    for (size_t i = 0; i < 4; i++) {
        add_device(ids[i], "gpu");
        add_plain_curves(ids[i], 4 * KIB, GIB, slower[i]);
    }
    json_set_text(json_array_get(record->devices, 3), "pci", "0000:02:00.0");
    report_annotate(record);
    page made = {0};
    page_add_suite_tables(&made, record);
    const table *levels = &made.tables[0];
    assert_int_equal(levels->line_count, 12);
    assert_int_equal(levels->notes.count, 3);
    assert_contains(levels->notes.items[1].text, "b sees the same memory as a");
    assert_contains(levels->notes.items[2].text, "c has memory's latency +6%");
    page_clear(&made);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(probes_place_each_edge_within_a_fifth),
        TEST(a_short_curve_names_no_memory_and_a_late_one_no_level),
        TEST(a_cpus_tlb_splits_no_cache),
        TEST(a_disturbed_size_and_the_tlb_make_no_level),
        TEST(a_warm_row_is_rated_against_its_cache),
        TEST(a_gpus_nearest_cache_keeps_nothing_and_streams_rate_is_memorys),
        TEST(without_levels_a_chain_is_not_rated),
        TEST(a_gpus_nearest_cache_is_no_roof_where_the_curve_ends_early),
        TEST(the_apis_of_one_gpu_are_held_against_the_first),
    };
    suites_register_views();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
