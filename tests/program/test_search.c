#include "support/unit.h"

#include "base/memory.h"
#include "program/search.h"

static const double gaps[] = {1.15, 1.02, 0};

/* Gives each candidate that is due its time for that round. Returns how many were measured. */
static size_t run(search *hunt, const double times[][4], double reach)
{
    size_t measured = 0;
    do {
        for (search_entry *due; (due = search_due(hunt)); measured++) {
            double time = times[hunt->round][due - hunt->entries];
            *due = (search_entry){time, time / reach, time * reach, .dropped = time < 0};
            hunt->spent += 1;
        }
    } while (search_end_round(hunt));
    return measured;
}

UNIT_TEST(only_the_leaders_are_measured_again_and_the_second_round_decides)
{
    search_entry entries[4] = {0};
    search hunt = {entries, 4, gaps};
    assert_int_equal(run(&hunt, (const double[][4]){{10, 11, 20, -1}, {11, 10}}, 1), 6);
    assert_ptr_equal(search_best(&hunt), &entries[1]);
    assert_true(entries[0].dropped && entries[2].dropped && entries[3].dropped);
}

UNIT_TEST(those_whose_intervals_do_not_part_them_are_tied)
{
    search_entry entries[4] = {0};
    search hunt = {entries, 4, gaps};
    run(&hunt, (const double[][4]){{10, 10, 10, 10}, {10, 10.1, 10.5, 13}}, 1.03);
    assert_false(entries[0].dropped || entries[1].dropped || entries[2].dropped);
    assert_true(entries[3].dropped);
}

UNIT_TEST(a_spent_budget_ends_it_but_not_before_one_has_run)
{
    search_entry entries[4] = {0};
    search hunt = {entries, 4, gaps, .budget = 0.5};
    assert_int_equal(run(&hunt, (const double[][4]){{-1, -1, 7, 1}}, 1), 3);
    assert_ptr_equal(search_best(&hunt), &entries[2]);
}

UNIT_TEST(a_contest_outlasts_the_budget)
{
    search_entry entries[4] = {0};
    search hunt = {entries, 4, gaps, .budget = 0.5, .contest = 2};
    assert_int_equal(run(&hunt, (const double[][4]){{70, -1, 7, 1}}, 1), 3);
    assert_ptr_equal(search_best(&hunt), &entries[2]);
}

UNIT_TEST(times_taken_in_different_ways_or_without_intervals_part_less)
{
    search_entry entries[] = {
        {10, 10, 10}, {30, 30, 30, .method = 1}, {13, 13, 13, .rough = true}, {13, 13, 13}};
    search hunt = {entries, COUNT_OF(entries), gaps};
    assert_true(search_end_round(&hunt));
    assert_false(entries[1].dropped || entries[2].dropped);
    assert_true(entries[3].dropped);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_leaders_are_measured_again_and_the_second_round_decides),
        cmocka_unit_test(those_whose_intervals_do_not_part_them_are_tied),
        cmocka_unit_test(a_spent_budget_ends_it_but_not_before_one_has_run),
        cmocka_unit_test(times_taken_in_different_ways_or_without_intervals_part_less),
        cmocka_unit_test(a_contest_outlasts_the_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
