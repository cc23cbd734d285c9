/* The ring, the plans and the checks, with no device. */
#include "support/unit.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "suites/hierarchy/suite.h"

static fault why;

static device_traits gpu(void)
{
    json_t *properties = json_pack("{ssssssss}", "kind", "gpu", "vendor_id", "0x10de",
                                   "compute_units", "132", "max_groups_x", "65535");
    device_traits traits = device_traits_of(properties);
    json_decref(properties);
    return traits;
}

static walk planned(bool chases, uint64_t bytes)
{
    device_traits traits = gpu();
    walk made;
    assert_true(walk_plan(&traits, chases, false, bytes, 12345, &made, &why));
    return made;
}

UNIT_TEST(a_lap_visits_every_line_once_and_seldom_a_neighbour)
{
    const uint64_t sizes[] = {4 * KIB, 12 * KIB, 724 * KIB, 4 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        ring order = planned(true, sizes[i]).order;
        assert_int_equal(ring_links(order), sizes[i] / 128);
        bool *seen = memory_zeroed(ring_links(order), sizeof *seen);
        size_t near = 0;
        for (uint32_t ordinal = 0; ordinal < ring_links(order); ordinal++) {
            uint32_t word = ring_place(order, ordinal);
            assert_true(word % 32 == 0 && word < sizes[i] / 4 && !seen[word / 32]);
            seen[word / 32] = true;
            near += word / PAGE_WORDS == ring_place(order, ordinal + 1) / PAGE_WORDS;
        }
        assert_true(sizes[i] < MIB || near < ring_links(order) / 100);
        free(seen);
    }
}

UNIT_TEST(a_launch_goes_on_where_the_last_ended)
{
    device_traits traits = gpu();
    walk chase = planned(true, GIB), sweep = planned(false, GIB);
    walk_resize(&traits, &chase, 6300);
    walk_advance(&chase);
    assert_int_equal(chase.first, 6300);
    walk_resize(&traits, &sweep, 256 * MIB);
    walk_advance(&sweep);
    assert_int_equal(sweep.first, 256 * MIB / PAGE_BYTES);
}

UNIT_TEST(launches_keep_to_the_devices_limits)
{
    device_traits traits = gpu();
    traits.max_loop_iterations = 65535;
    walk chase = planned(true, MIB), sweep = planned(false, MIB);
    walk_resize(&traits, &chase, 1e12);
    walk_resize(&traits, &sweep, 1e12);
    assert_int_equal(chase.trips, 32767);
    assert_int_equal(sweep.groups, 65535);
    traits.max_binding_bytes = 128 * MIB;
    assert_false(walk_plan(&traits, true, false, GIB, 0, &chase, &why));
    assert_string_equal(why.code, "device_limit");
}

/* Follows the links as a device would, from the warming on. */
static void chase_by_hand(const walk *launch, uint32_t trips, uint32_t *found)
{
    uint32_t count = ring_links(launch->order);
    uint32_t *links = memory_zeroed(launch->order.pages, PAGE_BYTES);
    for (uint32_t i = 0; i < count; i++)
        links[ring_place(launch->order, i)] = ring_place(launch->order, i + 1);
    uint32_t at = ring_place(launch->order, launch->first + count - launch->behind);
    found[1] = found[2] = 0;
    for (uint32_t i = 0; i < launch->behind; i++)
        found[2] += at = links[at];
    for (uint32_t i = 1; i <= 63 * trips; i++) {
        at = links[at];
        found[1] += i % 63 ? 0 : at + 1;
    }
    found[0] = at;
    free(links);
}

UNIT_TEST(a_chase_that_loses_whole_laps_is_wrong)
{
    walk launch = planned(true, 4 * KIB);
    launch.first = 7;
    launch.trips = 100;
    uint32_t found[2 + 128] = {0};
    chase_by_hand(&launch, 100, found);
    assert_true(hierarchy_check(&launch, found, &why));
    found[77] = 32;
    assert_false(hierarchy_check(&launch, found, &why));
    chase_by_hand(&launch, 99, found);
    assert_false(hierarchy_check(&launch, found, &why));
    assert_contains(why.text, "ends at word");
    chase_by_hand(&launch, 100 - 32, found);
    assert_false(hierarchy_check(&launch, found, &why));
    assert_contains(why.text, "another way");
}

UNIT_TEST(a_sweep_that_loses_one_word_is_wrong)
{
    walk launch = planned(false, 28 * KIB);
    launch.groups = 3;
    launch.first = 5;
    uint32_t found[3] = {0}, word = 0;
    for (uint32_t group = 0; group < 3; group++) {
        for (uint32_t i = 0; i < launch.trips * 4 * PAGE_WORDS; i++) {
            uint32_t nth = (5 + group * launch.step + i / PAGE_WORDS) % 7;
            word = page_factor(12345, nth) * word_factor(12345, i % PAGE_WORDS);
            found[group] += word;
        }
    }
    assert_true(hierarchy_check(&launch, found, &why));
    found[2] -= word;
    assert_false(hierarchy_check(&launch, found, &why));
    assert_contains(why.text, "group 2 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lap_visits_every_line_once_and_seldom_a_neighbour),
        cmocka_unit_test(a_launch_goes_on_where_the_last_ended),
        cmocka_unit_test(launches_keep_to_the_devices_limits),
        cmocka_unit_test(a_chase_that_loses_whole_laps_is_wrong),
        cmocka_unit_test(a_sweep_that_loses_one_word_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
