#include "support/unit.h"

#include "base/memory.h"
#include "base/random.h"
#include "program/blocks.h"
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
    random_floats(7, FIRST, COUNT, exact);
    for (const element_type *type = element_types; type->name; type++) {
        assert_int_equal(ELEMENT_MAX_BLOCK % type->block_length, 0);
        if (type->rounding == 0)
            continue;
        for (size_t first = 0; first < COUNT; first += type->block_length) {
            double values[ELEMENT_MAX_BLOCK], block[ELEMENT_MAX_BLOCK];
            for (size_t i = 0; i < type->block_length; i++)
                values[i] = exact[first + i];
            type->encode(type, values, block);
            type->decode(type, block, values);
            for (size_t i = 0; i < type->block_length; i++)
                assert_true(fabs(values[i] - exact[first + i]) <= type->rounding);
        }
    }
}

UNIT_TEST(seeded_halves_are_the_seeded_floats_encoded)
{
    enum { COUNT = 100003 }; /* enough for a few subnormal ones */
    static float floats[COUNT];
    static uint16_t made[COUNT];
    random_floats(7, 5, COUNT, floats);
    for (const element_type *type = ELEMENT_F16; type <= ELEMENT_BF16; type++) {
        element_random(type, 7, 5, COUNT, made);
        for (size_t i = 0; i < COUNT; i++) {
            uint16_t encoded;
            element_set_real(type, &encoded, floats[i]);
            assert_int_equal(made[i], encoded);
        }
    }
    assert_true(element_get(ELEMENT_BF16, &(uint16_t){0xc0a1}) == -5.03125);
}

UNIT_TEST(f8_is_e4m3)
{
    static const struct {
        double value;
        uint8_t bits;
    } codes[] = {{1, 0x38}, {-448, 0xfe}, {0x1p-6, 0x08}, {0x1p-9, 0x01}, {0.8125, 0x35}};
    uint8_t bits;
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        element_set_real(ELEMENT_F8, &bits, codes[i].value);
        assert_int_equal(bits, codes[i].bits);
        assert_true(element_get(ELEMENT_F8, &bits) == codes[i].value);
    }
    element_set_real(ELEMENT_F8, &bits, 1.97);
    assert_int_equal(bits, 0x40);
    assert_true(isnan(element_get(ELEMENT_F8, &(uint8_t){0x7f})));
}

UNIT_TEST(seeded_narrow_elements_fill_their_range_and_have_the_values_that_checks_use)
{
    enum { COUNT = 100003 };
    static float values[COUNT];
    static uint16_t made[COUNT];
    const struct {
        const element_type *type;
        const char *name;
        float lowest;
    } cases[] = {{ELEMENT_F16, "f16", -1},
                 {ELEMENT_BF16, "bf16", -1},
                 {ELEMENT_F8, "f8", -1},
                 {ELEMENT_I8, "i8", -128}};
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        const element_type *type = cases[c].type;
        assert_string_equal(type->name, cases[c].name);
        element_random(type, 7, 5, COUNT, made);
        element_random_values(type, 7, 5, COUNT, values);
        float lowest = 0;
        for (size_t i = 0; i < COUNT; i++) {
            assert_true(values[i] == element_get(type, (char *)made + i * type->block_bytes));
            lowest = fminf(lowest, values[i]);
        }
        assert_true(lowest == cases[c].lowest);
    }
    assert_string_equal(ELEMENT_I32->name, "i32");
}

static double value_at(const char *name, const uint8_t *block, size_t index)
{
    double values[ELEMENT_MAX_BLOCK];
    element_named(name)->decode(element_named(name), block, values);
    return values[index];
}

/* As halves, 0x3800 is 0.5 and 0x4000 is 2. */
UNIT_TEST(blocks_of_32_decode_as_ggml_lays_them_out)
{
    const uint8_t q8_0[34] = {0, 0x38, 0x80, [33] = 127};
    assert_true(value_at("q8_0", q8_0, 0) == -64 && value_at("q8_0", q8_0, 31) == 63.5);
    const uint8_t q4_0[18] = {0, 0x38, [5] = 0xf1};
    assert_true(value_at("q4_0", q4_0, 3) == -3.5 && value_at("q4_0", q4_0, 19) == 3.5);
    const uint8_t q5_0[22] = {0, 0x38, [4] = 0x08, [9] = 0xf1};
    assert_true(value_at("q5_0", q5_0, 3) == -7.5 && value_at("q5_0", q5_0, 19) == 7.5);
}

UNIT_TEST(blocks_of_256_decode_as_ggml_lays_them_out)
{
    /* Elements 32 to 63 have the scale 3 and the min 5; 160 to 191 have 0x21 and 0x17. */
    const uint8_t q4_k[144] = {
        0, 0x38, 0, 0x40, [5] = 0x83, [9] = 0x45, [13] = 0x71, [18] = 0x90, [81] = 0x60};
    assert_true(value_at("q4_k", q4_k, 34) == 0.5 * 3 * 9 - 2 * 5);
    assert_true(value_at("q4_k", q4_k, 161) == 0.5 * 0x21 * 6 - 2 * 0x17);
    const uint8_t q5_k[176] = {0,          0x38,        0,           0x40,        [5] = 0x83,
                               [9] = 0x45, [13] = 0x71, [17] = 0x20, [50] = 0x90, [113] = 0x60};
    assert_true(value_at("q5_k", q5_k, 34) == 0.5 * 3 * 9 - 2 * 5);
    assert_true(value_at("q5_k", q5_k, 161) == 0.5 * 0x21 * 22 - 2 * 0x17);
    const uint8_t q6_k[210] = {[97] = 0x52, [161] = 0xc4, [202] = 3, [206] = 0xfe, [209] = 0x38};
    assert_true(value_at("q6_k", q6_k, 161) == 0.5 * 3 * (0x12 - 32));
    assert_true(value_at("q6_k", q6_k, 225) == 0.5 * -2 * (0x35 - 32));
}

UNIT_TEST(seeded_blocks_are_of_ordinary_size_and_follow_from_their_place)
{
    enum { COUNT = 256 * ELEMENT_MAX_BLOCK, LATER = 5 * ELEMENT_MAX_BLOCK };
    static float all[COUNT], later[COUNT - LATER];
    for (const element_type *type = element_types; type->name; type++) {
        if (!type->format)
            continue;
        element_random_values(type, 7, 0, COUNT, all);
        element_random_values(type, 7, LATER, COUNT - LATER, later);
        assert_memory_equal(all + LATER, later, sizeof later);
        double sum = 0, squares = 0;
        for (size_t i = 0; i < COUNT; i++) {
            assert_true(fabsf(all[i]) < 1);
            sum += all[i];
            squares += all[i] * all[i];
        }
        assert_true(fabs(sum / COUNT) < 0.02 && sqrt(squares / COUNT) > 0.15);
    }
}

/* Each is large enough that reading it as zero would fail a check. */
UNIT_TEST(some_seeded_blocks_of_256_have_subnormal_scales)
{
    enum { BLOCKS = 512 };
    for (const element_type *type = element_types; type->name; type++) {
        size_t subnormal = 0;
        for (uint64_t i = 0; type->format && i < BLOCKS; i++) {
            uint8_t block[ELEMENT_MAX_BLOCK];
            double values[ELEMENT_MAX_BLOCK], squares = 0;
            block_fields fields;
            block_random(type, 7, i * type->block_length, type->block_length, block);
            block_unpack(type, block, &fields);
            if (fields.scale & 0x7c00)
                continue;
            subnormal++;
            block_decode(type, block, values);
            for (size_t at = 0; at < type->block_length; at++)
                squares += values[at] * values[at];
            assert_true(sqrt(squares / type->block_length) > 0.005);
        }
        if (type->block_length == 256)
            assert_in_range(subnormal, BLOCKS / 32, BLOCKS / 8);
        else
            assert_int_equal(subnormal, 0);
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
        cmocka_unit_test(seeded_halves_are_the_seeded_floats_encoded),
        cmocka_unit_test(f8_is_e4m3),
        cmocka_unit_test(
            seeded_narrow_elements_fill_their_range_and_have_the_values_that_checks_use),
        cmocka_unit_test(blocks_of_32_decode_as_ggml_lays_them_out),
        cmocka_unit_test(blocks_of_256_decode_as_ggml_lays_them_out),
        cmocka_unit_test(some_seeded_blocks_of_256_have_subnormal_scales),
        cmocka_unit_test(seeded_blocks_are_of_ordinary_size_and_follow_from_their_place),
        cmocka_unit_test(a_block_type_needs_only_its_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
