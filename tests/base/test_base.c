#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"

#include "support/unit.h"

#include <math.h>

UNIT_TEST(foreign_text_cannot_steer_a_terminal)
{
    char *text = text_printable("a\x1b[2J\xc2\x9b\xffµ\n", false);
    assert_string_equal(text, "a?[2J?\xef\xbf\xbdµ ");
    free(text);
}

UNIT_TEST(a_string_grows_from_nothing_and_from_itself)
{
    char *text = NULL;
    text_append(&text, "%s", "");
    assert_string_equal(text, "");
    text_append(&text, "a%d", 1);
    text_append(&text, ", %s", text);
    assert_string_equal(text, "a1, a1");
    free(text);
}

UNIT_TEST(words_match_whole)
{
    assert_true(text_has_word("ptx:sm_90a ptx", "ptx"));
    assert_false(text_has_word("ptx:sm_90a", "ptx"));
    assert_false(text_has_word(NULL, "ptx"));
}

UNIT_TEST(size_overflow_sticks_at_the_maximum)
{
    assert_true(size_mul(GIB * 4, GIB * 4) == UINT64_MAX);
    assert_true(size_add(UINT64_MAX, 1) == UINT64_MAX);
    assert_true(size_round_up(UINT64_MAX, 4096) == UINT64_MAX);
}

UNIT_TEST(any_part_of_a_random_stream_can_be_made_again)
{
    float whole[101];
    float part[50];
    random_floats(7, 0, COUNT_OF(whole), whole);
    random_floats(7, 33, COUNT_OF(part), part);
    assert_memory_equal(whole + 33, part, sizeof part);
    for (size_t i = 0; i < COUNT_OF(whole); i++)
        assert_true(whole[i] != 0 && fabsf(whole[i]) < 1);
}

enum { GRAIN = 16 };

static void count_visits(const void *context, size_t first, size_t count)
{
    int *visits = *(int *const *)context;
    for (size_t i = first; i < first + count; i++)
        visits[i] += first % GRAIN == 0 ? 1 : 100;
}

UNIT_TEST(parallel_runs_take_each_item_once_and_start_on_the_grain)
{
    for (size_t count = 0; count < 200; count++) {
        int *visits = memory_zeroed(count + 1, sizeof *visits);
        parallel_for(count, GRAIN, count_visits, &visits);
        for (size_t i = 0; i <= count; i++)
            assert_int_equal(visits[i], i < count);
        free(visits);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(foreign_text_cannot_steer_a_terminal),
        cmocka_unit_test(a_string_grows_from_nothing_and_from_itself),
        cmocka_unit_test(words_match_whole),
        cmocka_unit_test(size_overflow_sticks_at_the_maximum),
        cmocka_unit_test(any_part_of_a_random_stream_can_be_made_again),
        cmocka_unit_test(parallel_runs_take_each_item_once_and_start_on_the_grain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
