#include "base/memory.h"
#include "base/random.h"
#include "config/values.h"

#include "support/unit.h"

#include <inttypes.h>
#include <stdio.h>

UNIT_TEST(counts_are_exact_in_every_spelling)
{
    static const struct {
        const char *text;
        uint64_t value;
    } counts[] = {
        {"0", 0},
        {" 64 ", 64},
        {"+7", 7},
        {"1e6", 1000000},
        {"1E+6", 1000000},
        {"2.5e3", 2500},
        {"1500e-2", 15},
        {"1_000_000", 1000000},
        {"1k", 1000},
        {"1.5K", 1500},
        {"1.5Ki", 1536},
        {"4 MiB", 4194304},
        {"4mb", 4000000},
        {"0.125GiB", 134217728},
        {"12 B", 12},
        {"9007199254740993", 9007199254740993},
        {"9223372036854775807", INT64_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        uint64_t value;
        value_error why;
        if (!value_count(counts[i].text, &value, &why) || value != counts[i].value)
            fail_msg("%s", counts[i].text);
    }
}

UNIT_TEST(bad_counts_name_their_cause)
{
    static const char *const cases[][2] = {
        {"-1", "negative"},
        {"−1", "negative"},
        {"010", "leading zero"},
        {"1.000", "whole"},
        {"1.0001k", "whole"},
        {"1e-1", "whole"},
        {"1 000", "space"},
        {"1,000", "ambiguous"},
        {"1__0", "not a number"},
        {"", "not a number"},
        {"inf", "not a number"},
        {"4 MiBs", "not a number"},
        {"1e19", "too large"},
        {"1e99999999999", "too large"},
        {"9000000Ti", "too large"},
        {"9223372036854775808", "too large"},
        {"18446744073709551617", "too large"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t value;
        value_error why;
        assert_false(value_count(cases[i][0], &value, &why));
        assert_contains(why.text, cases[i][1]);
    }
}

UNIT_TEST(any_count_reads_back_with_any_multiplier)
{
    static const struct {
        const char *unit;
        uint64_t factor;
    } units[] = {{"", 1}, {"k", 1000}, {" KiB", 1024}, {"e3M", 1000000000}, {"gi", 1073741824}};
    for (uint64_t i = 0; i < 20000; i++) {
        uint64_t number = random_bits(1, i) >> random_bits(2, i) % 64;
        uint64_t factor = units[i % COUNT_OF(units)].factor;
        char text[40];
        snprintf(text, sizeof text, "%" PRIu64 "%s", number, units[i % COUNT_OF(units)].unit);
        uint64_t value;
        value_error why;
        bool fits = number <= INT64_MAX / factor;
        assert_int_equal(value_count(text, &value, &why), fits);
        assert_true(!fits || value == number * factor);
    }
}

UNIT_TEST(equal_durations_are_the_same_double)
{
    static const char *const texts[] = {"20ms", "0.02 s", "20000µs", "20000 μs", "2e7NS", ".02s"};
    double seconds;
    value_error why;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_true(value_duration(texts[i], &seconds, &why) && seconds == 0.02);
    assert_true(value_duration("1.5min", &seconds, &why) && seconds == 90);
    assert_false(value_duration("20", &seconds, &why));
    assert_false(value_duration("1m", &seconds, &why));
    assert_false(value_duration("1e400s", &seconds, &why));
    assert_false(value_duration("1e-400s", &seconds, &why));
}

UNIT_TEST(a_fraction_without_a_percent_sign_is_under_one)
{
    double fraction;
    value_error why;
    assert_true(value_fraction("0.5 %", &fraction, &why) && fraction == 0.005);
    assert_true(value_fraction("1e-5", &fraction, &why) && fraction == 1e-5);
    assert_false(value_fraction("1", &fraction, &why));
    assert_false(value_fraction("101%", &fraction, &why));
}

UNIT_TEST(shapes_take_any_times_sign)
{
    uint64_t numbers[3];
    assert_int_equal(shape_read("8 X 1Ki×?", numbers), 3);
    assert_true(numbers[0] == 8 && numbers[1] == 1024 && numbers[2] == 0);
    assert_int_equal(shape_read("8x", numbers), 0);
    assert_int_equal(shape_read("0x10", numbers), 0);
    assert_int_equal(shape_read("1x2x3x4", numbers), 0);
}

UNIT_TEST(the_nearest_word_is_near_or_absent)
{
    char *word = nearest_word("TUEND", "naive tiled tuned");
    assert_string_equal(word, "tuned");
    free(word);
    assert_null(nearest_word("quick", "naive tiled tuned"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_are_exact_in_every_spelling),
        cmocka_unit_test(bad_counts_name_their_cause),
        cmocka_unit_test(any_count_reads_back_with_any_multiplier),
        cmocka_unit_test(equal_durations_are_the_same_double),
        cmocka_unit_test(a_fraction_without_a_percent_sign_is_under_one),
        cmocka_unit_test(shapes_take_any_times_sign),
        cmocka_unit_test(the_nearest_word_is_near_or_absent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
