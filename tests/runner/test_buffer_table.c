#include "support/unit.h"

#include "plugin/buffer_table.h"

#include <stdlib.h>

enum { HANDLES = 3000 };

UNIT_TEST(the_table_follows_any_order_of_adding_and_removing)
{
    static char places[HANDLES][16];
    static bool live[HANDLES];
    buffer_table table = {0};
    uint32_t seed = 1;
    for (int step = 0; step < 100000; step++) {
        seed = seed * 1664525U + 1013904223U;
        const size_t index = (seed >> 8) % HANDLES;
        gpurun_buffer *handle = (gpurun_buffer *)places[index];
        const live_buffer *found = buffer_table_find(&table, handle);
        assert_int_equal(found ? found->bytes : 0, live[index] ? index + 1 : 0);
        assert_int_equal(buffer_table_remove(&table, handle), live[index]);
        live[index] = !live[index];
        if (live[index])
            buffer_table_add(&table, (live_buffer){handle, index + 1, 0});
    }
    size_t count = 0;
    for (size_t i = 0; i < HANDLES; i++)
        count += live[i];
    assert_int_equal(table.count, count);
    free(table.slots);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_follows_any_order_of_adding_and_removing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
