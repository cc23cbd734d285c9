/* Checks of host memory, which threads share out in slices. */
#include "support/unit.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "program/buffer.h"

/* Several threads' runs, and a last element that is cut short. */
#define BYTES (5 * MIB + 3)

static program_buffer filled_buffer(const element_type *type)
{
    program_buffer buffer = {"x", type, BYTES, MEMORY_PAGEABLE, fill_random, .stream = 7};
    buffer.region = (region){{.bytes = BYTES}, memory_zeroed(BYTES, 1)};
    fault why;
    assert_true(buffer_fill(NULL, &buffer, 0, BYTES, &why));
    return buffer;
}

static void flip(const program_buffer *buffer, uint64_t place)
{
    ((uint8_t *)buffer->region.host)[place] ^= 1;
}

UNIT_TEST(the_first_wrong_byte_is_named_wherever_it_lies)
{
    const uint64_t places[] = {BYTES - 1, 3 * MIB, 3 * MIB - 1, 64 * KIB, 64 * KIB - 1, 0};
    const element_type *types[] = {ELEMENT_F32, element_named("q4_0")};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        const program_buffer buffer = filled_buffer(types[t]);
        fault why;
        assert_true(buffer_check(NULL, &buffer, &why));
        for (size_t i = 0; i < COUNT_OF(places); i++) {
            flip(&buffer, places[i]);
            uint64_t at = 1;
            assert_false(buffer_check_part(NULL, &buffer, 0, BYTES, &at, &why));
            assert_int_equal(at, places[i]);
            assert_int_equal(why.outcome, OUTCOME_WRONG);
        }
        free(buffer.region.host);
    }
}

UNIT_TEST(a_part_is_checked_alone)
{
    const program_buffer buffer = filled_buffer(ELEMENT_F32);
    uint64_t at = 0;
    fault why;
    flip(&buffer, MIB - 1);
    flip(&buffer, 4 * MIB + 2);
    assert_true(buffer_check_part(NULL, &buffer, MIB, 3 * MIB + 2, &at, &why));
    assert_false(buffer_check_part(NULL, &buffer, MIB, 3 * MIB + 3, &at, &why));
    assert_int_equal(at, 4 * MIB + 2);
    free(buffer.region.host);
}

UNIT_TEST(poison_reaches_every_byte_between_the_margins)
{
    const uint64_t bytes = 40 * MIB + 1;
    uint8_t *host = memory_zeroed(bytes, 1);
    const program_buffer buffer = {.bytes = bytes, .margin = 8, .region = {{.bytes = bytes}, host}};
    fault why;
    assert_true(buffer_poison(NULL, &buffer, &why));
    assert_int_equal(host[7], 0);
    assert_ptr_equal(memchr(host + 8, 0, bytes - 8), host + bytes - 8);
    free(host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_wrong_byte_is_named_wherever_it_lies),
        cmocka_unit_test(a_part_is_checked_alone),
        cmocka_unit_test(poison_reaches_every_byte_between_the_margins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
