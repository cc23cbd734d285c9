#include "support/unit.h"

#include "base/memory.h"
#include "base/random.h"
#include "program/element.h"

#include <math.h>

UNIT_TEST(halves_round_trip_and_round_to_even)
{
    for (uint16_t half = 0; half <= 0x7c00; half++)
        assert_int_equal(half_from_float(half_to_float(half)), half);
    assert_int_equal(half_from_float(1 + 0x1p-11F), 0x3c00);
    assert_int_equal(half_from_float(-1 - 0x3p-11F), 0xbc02);
}

UNIT_TEST(every_plain_type_keeps_a_small_whole_number)
{
    for (const element_type *type = element_types; type->name; type++) {
        if (!type->c_name)
            continue;
        double stored;
        double value = type->kind == 'u' ? 200 : -100;
        type->encode(type, &value, &stored);
        assert_true(element_get(type, &stored) == value);
        assert_ptr_equal(element_named(type->c_name), type);
    }
}

UNIT_TEST(every_type_that_rounds_stays_within_its_stated_error)
{
    enum { FIRST = ELEMENT_MAX_BLOCK, COUNT = 3 * ELEMENT_MAX_BLOCK };
    float exact[COUNT];
    float rounded[COUNT];
    random_floats(7, FIRST, COUNT, exact);
    for (const element_type *type = element_types; type->name; type++) {
        assert_int_equal(ELEMENT_MAX_BLOCK % type->block_length, 0);
        if (type->rounding == 0)
            continue;
        element_random_values(type, 7, FIRST, COUNT, rounded);
        for (size_t i = 0; i < COUNT; i++)
            assert_true(fabsf(rounded[i] - exact[i]) <= type->rounding);
    }
}

/* Four numbers as a byte each, in 128ths, after a byte that is not used. */
static void encode_quad(const element_type *type, const double *values, void *block)
{
    for (uint32_t i = 0; i < type->block_length; i++)
        ((int8_t *)block)[1 + i] = (int8_t)(values[i] * 128);
}

static void decode_quad(const element_type *type, const void *block, double *values)
{
    for (uint32_t i = 0; i < type->block_length; i++)
        values[i] = ((const int8_t *)block)[1 + i] / 128.0;
}

UNIT_TEST(a_block_type_needs_only_its_row)
{
    enum { COUNT = ELEMENT_MAX_BLOCK + 8 };
    const element_type quad = {"quad", NULL, 0, 4, 5, encode_quad, .decode = decode_quad};
    assert_int_equal(element_bytes(&quad, COUNT), COUNT / 4 * 5);
    int8_t blocks[COUNT / 4 * 5];
    float exact[COUNT];
    float decoded[COUNT];
    random_floats(7, 12, COUNT, exact);
    element_random(&quad, 7, 12, COUNT, blocks);
    element_random_values(&quad, 7, 12, COUNT, decoded);
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(blocks[i / 4 * 5 + 1 + i % 4], (int8_t)(exact[i] * 128));
        assert_true(decoded[i] == truncf(exact[i] * 128) / 128);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(halves_round_trip_and_round_to_even),
        cmocka_unit_test(every_plain_type_keeps_a_small_whole_number),
        cmocka_unit_test(every_type_that_rounds_stays_within_its_stated_error),
        cmocka_unit_test(a_block_type_needs_only_its_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
