#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "suites/kernel/argument.h"
#include "suites/kernel/expression.h"

#include "support/unit.h"

#include <inttypes.h>

static json_t *names;

UNIT_TEST(whole_arithmetic_follows_c)
{
    static const struct {
        const char *text;
        int64_t value;
    } cases[] = {
        {"2 + 3 * 4", 14},        {"(2 + 3) * 4", 20},     {"10 - 3 - 2", 5},
        {"100 / 10 / 3", 3},      {"-7 / 2", -3},          {"SIZE % 7", 6},
        {"1Ki*2-1e+3", 1048},     {"0x1e+1", 31},          {"- -4u", 4},
        {"div_up(size, 256)", 4}, {"div_up(512, 256)", 2}, {"min(size, max(2, 9))", 9},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t value;
        value_error why;
        if (!expression_whole(cases[i].text, names, &value, &why) || value != cases[i].value)
            fail_msg("%s", cases[i].text);
    }
}

UNIT_TEST(either_side_decides_a_condition_whatever_the_other_is)
{
    static const struct {
        const char *text;
        truth value;
    } cases[] = {
        {"1 || 0 && 0", TRUTH_TRUE},
        {"!(a >= 4) || a != 4", TRUTH_FALSE},
        {"(a < 5) + (a <= 4) == 2", TRUTH_TRUE},
        {"a > 4 && 1 / 0", TRUTH_FALSE},
        {"1 / 0 || a == 4", TRUTH_TRUE},
        {"a == 4 && 1 / 0", TRUTH_ERROR},
        {"open > 1 && a > 4", TRUTH_FALSE},
        {"!open || a > 4", TRUTH_UNKNOWN},
        {"open && 1 / 0", TRUTH_UNKNOWN},
        {"a & 1", TRUTH_ERROR},
    };
    json_t *known = json_pack("{sisn}", "a", 4, "open");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        value_error why;
        if (expression_condition(cases[i].text, known, &why) != cases[i].value)
            fail_msg("%s", cases[i].text);
    }
    json_decref(known);
}

UNIT_TEST(real_arithmetic_keeps_fractions)
{
    double value;
    value_error why;
    assert_true(expression_real("1 / 4 * size + 5e-1f - HALF", names, &value, &why));
    assert_true(value == 250);
    assert_false(expression_real("1e300 * 1e300", names, &value, &why));
}

UNIT_TEST(bad_arithmetic_names_its_cause)
{
    static const char *const cases[][2] = {
        {"4Gi * 4Gi", "overflows"},
        {"9223372036854775807 + 1", "overflows"},
        {"(-9223372036854775807 - 1) / -1", "overflows"},
        {"size % (size - 1000)", "divides by zero"},
        {"sise", "did you mean 'size'"},
        {"HALF", "not a whole number"},
        {"ceil(size)", "unknown function"},
        {"(size", "')'"},
        {"size +", "a number or a name"},
        {"size size", "one of + - * / %"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t value;
        value_error why;
        assert_false(expression_whole(cases[i][0], names, &value, &why));
        assert_contains(why.text, cases[i][1]);
    }
}

UNIT_TEST(deep_nesting_is_refused_before_the_stack_ends)
{
    char text[60000] = "";
    memset(text, '(', sizeof text - 1);
    uint64_t extents[3];
    value_error why;
    assert_false(expression_extents(text, names, extents, &why));
    assert_contains(why.text, "nested");
}

UNIT_TEST(only_a_comma_makes_parentheses_a_tuple)
{
    uint64_t extents[3];
    value_error why;
    assert_true(expression_extents("(size, size / 2)", names, extents, &why));
    assert_true(extents[0] == 1000 && extents[1] == 500 && extents[2] == 1);
    assert_true(expression_extents("(min(size, 4) + 1) * 2", names, extents, &why));
    assert_true(extents[0] == 10 && extents[1] == 1);
    assert_false(expression_extents("(1, 2, 3, 4)", names, extents, &why));
    assert_false(expression_extents("(1, size / 2000)", names, extents, &why));
}

UNIT_TEST(any_product_and_sum_is_exact_or_overflows)
{
    __extension__ typedef __int128 wide;
    for (uint64_t i = 0; i < 5000; i++) {
        int64_t terms[3];
        for (uint64_t t = 0; t < 3; t++)
            terms[t] = (int64_t)(random_bits(t, i) >> (1 + random_bits(t + 3, i) % 63));
        char *text =
            text_format("-%" PRId64 " * %" PRId64 " - %" PRId64, terms[0], terms[1], terms[2]);
        wide exact = -(wide)terms[0] * terms[1] - terms[2];
        int64_t value;
        value_error why;
        assert_int_equal(expression_whole(text, names, &value, &why), exact >= INT64_MIN);
        assert_true(exact < INT64_MIN || value == exact);
        free(text);
    }
}

UNIT_TEST(arguments_give_their_role_type_size_and_value)
{
    argument arg;
    value_error why;
    assert_true(argument_read("INOUT Float[size + 1][2, 3] fill(1 / 4)", names, &arg, &why));
    assert_true(arg.role == ROLE_INOUT && argument_bytes(&arg) == 24024);
    assert_true(arg.fill == FILL_VALUE && element_get(arg.type, arg.value) == 0.25);
    assert_true(argument_read("i16 -size", names, &arg, &why));
    assert_memory_equal(arg.value, "\x18\xfc", 2);
    assert_true(argument_read("in \"f32 Data.npy\"", names, &arg, &why));
    assert_string_equal(arg.path, "f32 Data.npy");
    argument_clear(&arg);
}

UNIT_TEST(bad_arguments_name_their_cause)
{
    static const char *const cases[][2] = {
        {"inn f32[4]", "did you mean 'in'"},
        {"in fp32[4]", "did you mean 'f32'"},
        {"in f32", "number of elements"},
        {"in f32[4", "unclosed"},
        {"in f32[0]", "above zero"},
        {"in f32[4Gi, 4Gi]", "overflows"},
        {"in f32[4] randm", "did you mean 'random'"},
        {"in u32[4] random(0)", "above zero"},
        {"out f32[4] zeros", "inout"},
        {"f32[4]", "as 'in f32[size]'"},
        {"u32 4Gi", "does not fit u32"},
        {"u64 -1", "does not fit u64"},
        {"i8 128", "does not fit i8"},
        {"f16 1e5", "does not fit f16"},
        {"u32 2.5", "whole"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        argument arg;
        value_error why;
        assert_false(argument_read(cases[i][0], names, &arg, &why));
        assert_contains(why.text, cases[i][1]);
        argument_clear(&arg);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_arithmetic_follows_c),
        cmocka_unit_test(either_side_decides_a_condition_whatever_the_other_is),
        cmocka_unit_test(real_arithmetic_keeps_fractions),
        cmocka_unit_test(bad_arithmetic_names_its_cause),
        cmocka_unit_test(deep_nesting_is_refused_before_the_stack_ends),
        cmocka_unit_test(only_a_comma_makes_parentheses_a_tuple),
        cmocka_unit_test(any_product_and_sum_is_exact_or_overflows),
        cmocka_unit_test(arguments_give_their_role_type_size_and_value),
        cmocka_unit_test(bad_arguments_name_their_cause),
    };
    names = json_pack("{s:i, s:f}", "size", 1000, "HALF", 0.5);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    json_decref(names);
    return failures;
}
