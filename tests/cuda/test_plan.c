/* The tensor-core planner's choices, and the check that its results must pass. */
#include "support/unit.h"

#include "base/memory.h"
#include "planning.h"
#include "support/operations.h"
#include "suites/reference.h"

#include <math.h>

#define TURING "ptx:sm_75 ptx"
#define AMPERE "ptx:sm_80 " TURING
#define HOPPER "ptx:sm_90a " AMPERE

static candidate_list plan(const char *formats, uint64_t m, uint64_t n, uint64_t k)
{
    json_t *properties =
        json_pack("{ssssss}", "kind", "gpu", "compute_units", "132", "formats", formats);
    const device_traits traits = device_traits_of(properties);
    candidate_list list = {0};
    op_gemm.plan(&traits, &(op_problem){&op_gemm, ELEMENT_F16, VARIANT_TENSOR, m, n, k}, &list);
    json_decref(properties);
    return list;
}

static bool is_built(const char *row)
{
    return catalog_find(row)->images[0].format;
}

UNIT_TEST(each_card_is_offered_only_what_it_runs)
{
    assert_int_equal(plan("spirv portable", 512, 512, 512).count, 0);
    assert_int_equal(plan("ptx", 512, 512, 512).count, 0);
    candidate_list turing = plan(TURING, 512, 512, 512), ampere = plan(AMPERE, 512, 512, 512);
    assert_non_null(candidates_find(&turing, "mma-64x64x64"));
    assert_null(candidates_find(&turing, "mma-64x64x64-async"));
    assert_non_null(candidates_find(&ampere, "mma-64x64x64-async"));
    assert_null(candidates_find(&ampere, "wgmma-64x64x64"));
    candidates_clear(&turing);
    candidates_clear(&ampere);
}

UNIT_TEST(opencl_is_offered_inline_ptx_only_with_its_feature_and_within_its_shared_memory)
{
    device_traits traits = device_traits_of(NULL);
    traits.formats = "opencl-c";
    traits.features = "f64 int_dot";
    const op_problem problem = {&op_gemm, ELEMENT_I8, VARIANT_TENSOR, 64, 64, 100000};
    candidate_list list = {0};
    op_gemm.plan(&traits, &problem, &list);
    assert_int_equal(list.count, 0);
    traits.features = "ptx_mma";
    op_gemm.plan(&traits, &problem, &list);
    assert_int_not_equal(list.count, 0);
    for (size_t i = 0; i < list.count; i++) {
        assert_contains(list.items[i].name, "ptx-mma-");
        assert_int_equal(list.items[i].program.step_count, 1); /* integers are not split */
        /* The driver takes 128 bytes of its 48 KiB. */
        assert_in_range(list.items[i].program.steps[0].kernel->shared_bytes, 1, 49152 - 128);
    }
    candidates_clear(&list);
}

UNIT_TEST(hopper_keeps_mma_in_reserve_unless_wgmma_was_not_built)
{
    if (!is_built("cuda_mma_64x64x64"))
        skip();
    const bool wgmma = is_built("cuda_wgmma_f16_128x256_c2");
    candidate_list list = plan(HOPPER, 4096, 4096, 4096);
    assert_int_equal(candidates_find(&list, "wgmma-128x256x64-pair")->reserve, !wgmma);
    assert_int_equal(candidates_find(&list, "mma-128x128x32-async")->reserve, wgmma);
    assert_contains(catalog_find("cuda_wgmma_f16_128x256_c2")->needs, "nvcc 12");
    candidates_clear(&list);
}

UNIT_TEST(a_unit_holds_no_more_groups_than_its_shared_memory_has_room_for)
{
    const device_traits ada = {.unit_shared_bytes = 102400}, hopper = {.unit_shared_bytes = 233472};
    assert_int_equal(plan_resident_groups(&ada, catalog_find("cuda_async_f16_128x128x64")), 1);
    assert_int_equal(plan_resident_groups(&ada, catalog_find("gemm_32x8x64_w1")), 4);
    const kernel_row *row;
    for (size_t i = 0; (row = catalog_at(i)); i++)
        assert_int_equal(plan_resident_groups(&hopper, row),
                         catalog_constant(row, "RESIDENT_GROUPS"));
}

UNIT_TEST(only_an_unaligned_operand_is_padded)
{
    candidate_list list = plan(HOPPER, 100, 64, 9);
    assert_int_equal(candidates_find(&list, "wgmma-64x64x64")->program.step_count, 2);
    assert_int_equal(candidates_find(&list, "wgmma-64x64x64")->program.workspace.bytes,
                     100 * 16 * 2);
    assert_int_equal(candidates_find(&list, "mma-64x64x64")->program.workspace.bytes, 0);
    candidates_clear(&list);
}

UNIT_TEST(a_long_sum_into_a_small_result_is_split)
{
    candidate_list list = plan(HOPPER, 64, 64, 100000);
    assert_contains(list.items[0].name, "/k");
    candidates_clear(&list);
}

/* Sums as a tensor core does: 8 products at a time, rounding toward zero. */
static float truncated_dot(const float *a, const float *b, size_t b_step, size_t k)
{
    float sum = 0;
    for (size_t p = 0; p < k; p += 8) {
        double exact = sum;
        for (size_t q = p; q < p + 8; q++)
            exact += (double)a[q] * b[q * b_step];
        sum = (float)exact;
        if (fabsf(sum) > fabs(exact))
            sum = nextafterf(sum, 0);
    }
    return sum;
}

UNIT_TEST(the_check_allows_for_truncation_and_still_catches_an_error)
{
    enum { SIDE = 16, K = 65536 };
    static float a[SIDE * K], b[K * SIDE], c[SIDE * SIDE];
    fault why;
    const float_source sources[] = {{ELEMENT_F16, 1}, {ELEMENT_F16, 2}, {.held.host = c}};
    element_random_values(ELEMENT_F16, 1, 0, COUNT_OF(a), a);
    element_random_values(ELEMENT_F16, 2, 0, COUNT_OF(b), b);
    for (size_t i = 0; i < COUNT_OF(c); i++)
        c[i] = truncated_dot(a + i / SIDE * K, b + i % SIDE, SIDE, K);

    op_problem problem = {&op_gemm, ELEMENT_F32, VARIANT_TENSOR, SIDE, SIDE, K};
    assert_false(reference_check(&problem, sources, 1, &why));
    problem.type = ELEMENT_F16;
    assert_true(reference_check(&problem, sources, 1, &why));
    c[5] += 1;
    assert_false(reference_check(&problem, sources, 1, &why));
}

/* clang may leave an array there that nvcc keeps in registers. */
UNIT_TEST(no_ptx_has_an_array_in_local_memory)
{
    const kernel_row *row;
    for (size_t i = 0; (row = catalog_at(i)); i++)
        for (const kernel_image *image = row->images; image->format; image++)
            if (strncmp(image->format, "ptx", 3) == 0 &&
                memmem(image->code, *image->code_bytes, ".local ", strlen(".local ")))
                fail_msg("%s, from %s", row->name, image->toolchain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_card_is_offered_only_what_it_runs),
        cmocka_unit_test(
            opencl_is_offered_inline_ptx_only_with_its_feature_and_within_its_shared_memory),
        cmocka_unit_test(hopper_keeps_mma_in_reserve_unless_wgmma_was_not_built),
        cmocka_unit_test(no_ptx_has_an_array_in_local_memory),
        cmocka_unit_test(only_an_unaligned_operand_is_padded),
        cmocka_unit_test(a_long_sum_into_a_small_result_is_split),
        cmocka_unit_test(the_check_allows_for_truncation_and_still_catches_an_error),
        cmocka_unit_test(a_unit_holds_no_more_groups_than_its_shared_memory_has_room_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
