/* Reading .npy files, and comparing outputs with them. */
#include "base/memory.h"
#include "base/random.h"
#include "suites/kernel/compare.h"

#include "support/unit.h"

#include <math.h>

typedef struct file {
    unsigned char bytes[256];
    size_t size;
} file;

static file make_file(unsigned char version, const char *header, const void *data, size_t bytes)
{
    file made = {{0x93, 'N', 'U', 'M', 'P', 'Y', version, 0, (unsigned char)strlen(header)}, 0};
    unsigned char *end = mempcpy(made.bytes + (version == 1 ? 10 : 12), header, strlen(header));
    made.size = (size_t)((unsigned char *)mempcpy(end, data, bytes) - made.bytes);
    return made;
}

UNIT_TEST(column_major_big_endian_data_reads_in_row_major_order)
{
    for (unsigned char version = 1; version <= 3; version++) {
        file saved =
            make_file(version, "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n",
                      "\0\1\0\4\0\2\0\5\0\3\xff\xfa", 12);
        npy_array array;
        value_error why;
        assert_true(npy_parse(saved.bytes, saved.size, &array, &why));
        int16_t values[5];
        npy_read(&array, 1, 5, values);
        assert_memory_equal(values, ((int16_t[]){2, 3, 4, 5, -6}), sizeof values);
    }
}

UNIT_TEST(a_scalar_bool_is_one_byte)
{
    file saved = make_file(1, "{'descr': '|b1', 'fortran_order': False, 'shape': (), }", "\1", 1);
    npy_array array;
    value_error why;
    assert_true(npy_parse(saved.bytes, saved.size, &array, &why));
    assert_true(array.count == 1 && array.type == element_named("u8"));
}

UNIT_TEST(unusable_files_name_their_cause)
{
    static const char *const cases[][2] = {
        {"{'descr': '<U2', 'fortran_order': False, 'shape': (1,)}", "'<U2'"},
        {"{'descr': '<f16', 'fortran_order': False, 'shape': (1,)}", "'<f16'"},
        {"{'descr': [('a', '|u1'), ('b', '<f4')], 'fortran_order': False, 'shape': (1,)}",
         "align=True"},
        {"{'descr': [('a', '>i4'), ('b', '>f4')], 'fortran_order': False, 'shape': (1,)}",
         "big-endian"},
        {"{'descr': [('a', '<f4', (99999,))], 'fortran_order': False, 'shape': (1,)}",
         "over 65536"},
        {"{'descr': [('a', '|O')], 'fortran_order': False, 'shape': (1,)}", "'|O'"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (3,)}", "8 of 12 bytes"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (4294967296, 4294967296)}",
         "cut short"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (0, 2)}", "no elements"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}", "damaged"},
        {"{'descr': '<f4', 'shape': (1,)}", "damaged"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        file saved = make_file(1, cases[i][0], "12345678", 8);
        npy_array array;
        value_error why;
        assert_false(npy_parse(saved.bytes, saved.size, &array, &why));
        assert_contains(why.text, cases[i][1]);
    }
}

UNIT_TEST(a_mangled_file_never_claims_more_data_than_it_has)
{
    size_t accepted = 0;
    for (uint64_t round = 0; round < 20000; round++) {
        file saved = make_file(1, "{'descr': '<u2', 'fortran_order': True, 'shape': (2, 2), }  \n",
                               "12345678", 8);
        saved.bytes[random_bits(1, round) % saved.size] = (unsigned char)random_bits(2, round);
        size_t size = round % 4 ? saved.size : random_bits(3, round) % saved.size;
        unsigned char *exact = memcpy(memory_zeroed(size, 1), saved.bytes, size);
        npy_array array;
        value_error why;
        if (npy_parse(exact, size, &array, &why)) {
            assert_true(array.data + array.count * array.type->block_bytes <= exact + size);
            npy_read(&array, 0, array.count, saved.bytes);
            accepted++;
        }
        free(exact);
    }
    assert_true(accepted > 1000);
}

static bool matches(const char *type, const void *found, const char *expected_type,
                    const void *expected, size_t count, double tolerance)
{
    argument arg = {.name = "y", .role = ROLE_OUT, .type = element_named(type), .count = count};
    npy_array array = {.type = element_named(expected_type), .count = count, .data = expected};
    comparison rule = comparison_of(&arg, &array, "a file", tolerance);
    fault why;
    return comparison_check(&rule, 0, count, found, &why);
}

UNIT_TEST(a_huge_element_excuses_no_other)
{
    double expected[100] = {1e12, 0};
    float found[100] = {1e12F, 1e-6F};
    for (size_t i = 2; i < COUNT_OF(found); i++)
        expected[i] = found[i] = 1;
    assert_true(matches("f32", found, "f64", expected, 100, -1));
    found[50] = 1.001F;
    assert_false(matches("f32", found, "f64", expected, 100, -1));
    assert_true(matches("f32", found, "f64", expected, 100, 0.002));
}

UNIT_TEST(what_is_not_finite_passes_only_where_the_file_has_it)
{
    const uint32_t poison = UINT32_MAX;
    assert_false(matches("f32", &(float){NAN}, "f32", &(float){1}, 1, 0.9));
    assert_false(matches("f32", &(float){1}, "f32", &(float){INFINITY}, 1, 0.9));
    assert_false(matches("f32", &poison, "f32", &(float){NAN}, 1, -1));
    assert_true(matches("f32", &(float){NAN}, "f32", &(float){NAN}, 1, -1));
}

UNIT_TEST(integers_must_be_equal_to_the_last_bit)
{
    assert_true(matches("i32", &(int32_t){-5}, "i64", &(int64_t){-5}, 1, -1));
    assert_false(matches("i64", &(int64_t){INT64_MAX}, "i64", &(int64_t){INT64_MAX - 1}, 1, 0.5));
    assert_false(matches("u64", &(uint64_t){UINT64_MAX}, "i64", &(int64_t){-1}, 1, -1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(column_major_big_endian_data_reads_in_row_major_order),
        cmocka_unit_test(a_scalar_bool_is_one_byte),
        cmocka_unit_test(unusable_files_name_their_cause),
        cmocka_unit_test(a_mangled_file_never_claims_more_data_than_it_has),
        cmocka_unit_test(a_huge_element_excuses_no_other),
        cmocka_unit_test(what_is_not_finite_passes_only_where_the_file_has_it),
        cmocka_unit_test(integers_must_be_equal_to_the_last_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
