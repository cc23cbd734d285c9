/* The planners against devices that exist only as limits. */
#include "support/unit.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "catalog.h"
#include "support/operations.h"

#define LONGEST OP_MAX_ELEMENTS

static const op_problem problems[] = {
    {&op_gemm, ELEMENT_F32, VARIANT_NAIVE, 70001, 4099, 70000 / 4},
    {&op_gemm, ELEMENT_F32, VARIANT_NAIVE, 1, 1, 70000},
    {&op_gemm, ELEMENT_F32, VARIANT_TILED, 4099, 70001, 3},
    {&op_gemm, ELEMENT_F32, VARIANT_TUNED, 1, 1, 1},
    {&op_gemm, ELEMENT_F32, VARIANT_TUNED, 4096, 4096, 4096},
    {&op_gemm, ELEMENT_F32, VARIANT_TUNED, 1009, 1013, 1019},
    {&op_gemm, ELEMENT_F32, VARIANT_TUNED, 3, 5, 33554433},
    {&op_gemm, ELEMENT_F32, VARIANT_TUNED, LONGEST, 1, 1},
    {&op_gemm, ELEMENT_F32, VARIANT_TUNED, 1, LONGEST, 1},
    {&op_gemm, ELEMENT_F32, VARIANT_TUNED, 1, 1, LONGEST},
    {&op_matvec, ELEMENT_F32, VARIANT_NAIVE, 1, 1, 70000},
    {&op_matvec, ELEMENT_F32, VARIANT_NAIVE, LONGEST, 1, 1},
    {&op_matvec, ELEMENT_F32, VARIANT_TUNED, 1, 1, 70000},
    {&op_matvec, ELEMENT_F32, VARIANT_TUNED, 70000, 1, 1},
    {&op_matvec, ELEMENT_F32, VARIANT_TUNED, 16384, 1, 16384},
    {&op_matvec, ELEMENT_F32, VARIANT_TUNED, LONGEST, 1, 1},
    {&op_matvec, ELEMENT_F32, VARIANT_TUNED, 1, 1, LONGEST - 1},
    {&op_copy, ELEMENT_F32, VARIANT_TUNED, 1, 1, 1},
    {&op_scale, ELEMENT_F32, VARIANT_TUNED, 1, 33554433, 1},
    {&op_add, ELEMENT_F32, VARIANT_TUNED, 1, LONGEST, 1},
    {&op_triad, ELEMENT_F32, VARIANT_TUNED, 1, LONGEST - 1, 1},
    {&op_dot, ELEMENT_F32, VARIANT_TUNED, 1, 1, 1},
    {&op_dot, ELEMENT_F32, VARIANT_TUNED, 1, LONGEST - 1, 1},
};

static device_traits large_gpu(void)
{
    device_traits traits = device_traits_of(NULL);
    traits.formats = "spirv";
    traits.is_gpu = true;
    traits.compute_units = 100;
    traits.max_group_threads = 1024;
    traits.max_shared_bytes = 48 * KIB;
    traits.max_groups[1] = traits.max_groups[2] = 65535;
    return traits;
}

static device_traits small_gpu(uint64_t threads)
{
    device_traits traits = large_gpu();
    traits.compute_units = 0;
    traits.max_group_threads = threads;
    traits.max_shared_bytes = 16 * KIB;
    traits.max_groups[0] = 65535;
    return traits;
}

static device_traits software(void)
{
    device_traits traits = small_gpu(1024);
    traits.is_gpu = false;
    traits.max_loop_iterations = 65535;
    return traits;
}

static candidate_list candidates_for(device_traits traits, op_problem problem)
{
    candidate_list list;
    fault why;
    if (!op_candidates(&traits, &problem, &list, &why))
        fail_msg("%ju x %ju x %ju: %s", (uintmax_t)problem.m, (uintmax_t)problem.n,
                 (uintmax_t)problem.k, why.text);
    return list;
}

static size_t entrants(const candidate_list *list)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++)
        count += !list->items[i].reserve;
    return count;
}

UNIT_TEST(every_device_has_distinct_candidates_for_every_problem)
{
    const device_traits devices[] = {large_gpu(), small_gpu(128), small_gpu(64), software()};
    for (size_t d = 0; d < COUNT_OF(devices); d++) {
        for (size_t p = 0; p < COUNT_OF(problems); p++) {
            candidate_list list = candidates_for(devices[d], problems[p]);
            for (size_t i = 0; i < list.count; i++) {
                for (size_t j = 0; j < i; j++)
                    assert_string_not_equal(list.items[i].name, list.items[j].name);
            }
            candidates_clear(&list);
        }
    }
}

UNIT_TEST(a_software_device_tries_few_kernels_and_small_ones)
{
    for (size_t p = 0; p < COUNT_OF(problems); p++) {
        candidate_list list = candidates_for(software(), problems[p]);
        assert_in_range(entrants(&list), 1, 4);
        for (size_t i = 0; i < list.count; i++) {
            if (!list.items[i].reserve)
                assert_in_range(list.items[i].program.steps[0].kernel->shared_bytes, 0, 10 * KIB);
        }
        candidates_clear(&list);
    }
}

/* Its first step, without the arguments. */
static program_step likeliest(device_traits traits, op_problem problem, size_t steps)
{
    candidate_list list = candidates_for(traits, problem);
    program_step first = list.items[0].program.steps[0];
    assert_false(list.items[0].reserve);
    assert_int_equal(list.items[0].program.step_count, steps);
    candidates_clear(&list);
    return first;
}

UNIT_TEST(a_large_product_gets_a_large_tile_and_no_split)
{
    program_step first = likeliest(
        large_gpu(), (op_problem){&op_gemm, ELEMENT_F32, VARIANT_TUNED, 8000, 8000, 8000}, 2);
    assert_int_equal(first.groups[2], 1);
    assert_true(catalog_constant(first.kernel, "TILE_M") >= 128);
    assert_int_equal(catalog_constant(first.kernel, "WIDTH"), 4);
}

/* 512 tiles leave 88 of 100 units idle, so each of those can take half of two tiles. */
UNIT_TEST(idle_units_of_the_last_wave_take_the_start_of_its_sums)
{
    candidate_list list = candidates_for(
        large_gpu(), (op_problem){&op_gemm, ELEMENT_F32, VARIANT_TUNED, 4096, 4096, 4096});
    const candidate *balanced = candidates_find(&list, "128x256x8-balanced");
    assert_true(balanced && !balanced->reserve && balanced->program.step_count == 2);
    assert_int_equal(balanced->program.steps[0].groups[0], 512);
    assert_int_equal(balanced->program.steps[1].groups[0], 100);
    candidates_clear(&list);
    list = candidates_for(large_gpu(),
                          (op_problem){&op_gemm, ELEMENT_F32, VARIANT_TUNED, 2560, 2560, 4096});
    assert_null(candidates_find(&list, "128x256x8-balanced"));
    candidates_clear(&list);
}

static size_t lean_candidates(uint64_t vendor_id, bool reserves_too)
{
    device_traits traits = large_gpu();
    traits.vendor_id = vendor_id;
    candidate_list list = candidates_for(
        traits, (op_problem){&op_gemm, ELEMENT_F32, VARIANT_TUNED, 4096, 4096, 4096});
    size_t count = 0;
    for (const candidate *one = list.items; one < list.items + list.count; one++)
        count += catalog_constant(one->program.steps[0].kernel, "LEAN") &&
                 (reserves_too || !one->reserve);
    candidates_clear(&list);
    return count;
}

UNIT_TEST(lean_tiles_enter_the_trial_on_every_gpu_but_nvidias)
{
    assert_int_equal(lean_candidates(VENDOR_ID_NVIDIA, true), 0);
    assert_int_equal(lean_candidates(VENDOR_ID_AMD, false), 2);
}

UNIT_TEST(a_long_sum_with_few_results_is_split_over_the_device)
{
    const op_problem deep[] = {{&op_gemm, ELEMENT_F32, VARIANT_TUNED, 30, 30, 1000000},
                               {&op_matvec, ELEMENT_F32, VARIANT_TUNED, 2, 1, 10000000},
                               {&op_dot, ELEMENT_F32, VARIANT_TUNED, 1, 10000000, 1}};
    for (size_t p = 0; p < COUNT_OF(deep); p++) {
        program_step first = likeliest(large_gpu(), deep[p], 2);
        assert_true(first.groups[2] >= 50);
    }
}

UNIT_TEST(a_naive_sum_past_the_loop_limit_is_refused)
{
    device_traits traits = software();
    fault why;
    assert_false(op_fits(
        &traits, &(op_problem){&op_matvec, ELEMENT_F32, VARIANT_NAIVE, 1, 1, 600000}, &why));
    assert_contains(why.text, "65535");
}

UNIT_TEST(a_device_with_native_kernels_gets_no_portable_ones)
{
    device_traits traits = software();
    traits.formats = "native:avx2 native portable";
    for (size_t p = 0; p < COUNT_OF(problems); p++) {
        candidate_list list = {0};
        problems[p].op->plan(&traits, &problems[p], &list);
        assert_true(list.count > 0);
        for (size_t i = 0; i < list.count; i++)
            assert_contains(list.items[i].program.steps[0].kernel->name, "native_");
        candidates_clear(&list);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_device_has_distinct_candidates_for_every_problem),
        cmocka_unit_test(a_software_device_tries_few_kernels_and_small_ones),
        cmocka_unit_test(a_large_product_gets_a_large_tile_and_no_split),
        cmocka_unit_test(a_long_sum_with_few_results_is_split_over_the_device),
        cmocka_unit_test(a_naive_sum_past_the_loop_limit_is_refused),
        cmocka_unit_test(a_device_with_native_kernels_gets_no_portable_ones),
        cmocka_unit_test(idle_units_of_the_last_wave_take_the_start_of_its_sums),
        cmocka_unit_test(lean_tiles_enter_the_trial_on_every_gpu_but_nvidias),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
