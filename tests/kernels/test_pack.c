#include "support/unit.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "catalog.h"
#include "support/layers.h"

UNIT_TEST(pieces_of_seeded_weights_are_the_whole_of_the_same_bytes_packed)
{
    enum { ROWS = 21, PIECE = 4096 };
    for (const char *const *name = layer_types; *name; name++) {
        for (uint32_t tile_rows = 8; tile_rows <= 16; tile_rows *= 2) {
            const element_type *type = element_named(*name);
            const uint64_t columns = 768 + type->block_length;
            const matvec_weights seeded = {type,      ROWS,        columns,
                                           tile_rows, .stream = 3, .skipped = 512};
            const uint64_t elements = matvec_packed_elements(&seeded);
            const uint64_t bytes = element_bytes(type, elements);
            char *rows = memory_zeroed(3, bytes), *whole = rows + bytes, *pieces = whole + bytes;
            element_random(type, 3, 512, ROWS * columns, rows);
            matvec_pack(&(matvec_weights){type, ROWS, columns, tile_rows, .data = rows}, 0,
                        elements, whole);
            memset(pieces, 0xff, bytes);
            for (uint64_t first = 0; first < elements; first += PIECE)
                matvec_pack(&seeded, first, size_min(PIECE, elements - first),
                            pieces + element_bytes(type, first));
            assert_memory_equal(pieces, whole, bytes);
            free(rows);
        }
    }
}

UNIT_TEST(whole_tiles_take_the_formats_own_bytes)
{
    const matvec_weights weights = {element_named("q6_k"), 32, 512, .tile_rows = 16};
    assert_int_equal(matvec_packed_buffer("W", &weights).bytes, 32 * 2 * 210);
}

static device_traits gpu(const char *features, uint64_t most_threads)
{
    device_traits traits = device_traits_of(NULL);
    traits.formats = "spirv";
    traits.features = features;
    traits.is_gpu = true;
    traits.compute_units = 100;
    traits.max_group_threads = most_threads;
    return traits;
}

static void assert_likeliest(device_traits traits, matvec_layer layer, const char *expected)
{
    candidate_list list;
    fault why;
    assert_true(matvec_layer_candidates(&traits, &layer, &list, &why));
    assert_string_equal(list.items[0].name, expected);
    candidates_clear(&list);
}

UNIT_TEST(a_layer_first_tries_one_wave_of_groups_that_the_device_can_run)
{
    const element_type *type = element_named("q4_k");
    assert_likeliest(gpu("int_dot", 1024), (matvec_layer){type, .rows = 1024, 1024}, "8x32/dot");
    assert_likeliest(gpu("int_dot", 1024), (matvec_layer){type, .rows = 1024, 8192}, "8x64/dot");
    assert_likeliest(gpu("int_dot", 1024), (matvec_layer){type, .rows = 12000, 4096}, "32x8/dot");
    assert_likeliest(gpu("", 1024), (matvec_layer){type, 1024, 1024, .gated = true}, "16x16");
    assert_likeliest(gpu("int_dot", 128), (matvec_layer){type, .rows = 1024, 1024}, "8x8");
}

UNIT_TEST(a_layer_that_cannot_run_is_a_skip_with_the_cause)
{
    const struct {
        matvec_layer layer;
        const char *cause;
    } refused[] = {
        {{element_named("q4_k"), .rows = 8, 896}, "blocks of 256, which don't divide a row of 896"},
        {{element_named("q4_0"), .rows = 1, 1 << 29}, "4294967296 elements"},
        {{element_named("i8"), .rows = 8, 32}, "the type i8"},
    };
    const device_traits traits = gpu("", 1024);
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        candidate_list list;
        fault why;
        assert_false(matvec_layer_candidates(&traits, &refused[i].layer, &list, &why));
        assert_int_equal(why.outcome, OUTCOME_SKIPPED);
        assert_contains(why.text, refused[i].cause);
    }
}

UNIT_TEST(no_kernel_of_version_2_is_offered_to_a_prelude_of_version_1)
{
    size_t offered = 0;
    const kernel_row *row;
    for (size_t i = 0; (row = catalog_at(i)); i++) {
        for (const kernel_image *image = row->images; image->format; image++) {
            if (strcmp(image->format, "portable") == 0)
                assert_true(!strstr(image->code, "_OF_WORD") && !strstr(image->code, "uint4"));
            offered += strcmp(image->format, "portable:2") == 0;
        }
    }
    assert_true(offered > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_of_seeded_weights_are_the_whole_of_the_same_bytes_packed),
        cmocka_unit_test(whole_tiles_take_the_formats_own_bytes),
        cmocka_unit_test(a_layer_first_tries_one_wave_of_groups_that_the_device_can_run),
        cmocka_unit_test(a_layer_that_cannot_run_is_a_skip_with_the_cause),
        cmocka_unit_test(no_kernel_of_version_2_is_offered_to_a_prelude_of_version_1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
