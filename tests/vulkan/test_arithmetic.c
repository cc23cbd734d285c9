/* What needs no device: timestamps, the choice of memory, and how batches are cut. */
#include "support/unit.h"

#include "vulkan/kernel.h"
#include "vulkan/memory.h"
#include "vulkan/schedule.h"
#include "vulkan/timing.h"

UNIT_TEST(a_counter_that_wraps_gives_the_true_interval)
{
    assert_true(timing_nanoseconds((UINT64_C(1) << 36) - 1, 0, 36, 52.08F) == (double)52.08F);
    assert_true(timing_nanoseconds(UINT64_MAX - 1, 3, 64, 2) == 10);
}

UNIT_TEST(bits_above_the_valid_ones_are_ignored)
{
    assert_true(timing_nanoseconds(UINT64_C(0xab) << 48 | 5, UINT64_C(0x11) << 48 | 12, 48, 1) ==
                7);
}

UNIT_TEST(large_stamps_lose_no_precision)
{
    assert_true(timing_nanoseconds(UINT64_C(1) << 62, (UINT64_C(1) << 62) + 3, 64, 0.5F) == 1.5);
}

UNIT_TEST(a_clock_that_stops_or_goes_back_is_reported_so)
{
    assert_true(timing_nanoseconds(9, 9, 40, 10) == 0);
    assert_true(timing_nanoseconds(9, 7, 40, 10) == -20);
    assert_true(timing_nanoseconds(9, 7, 64, 10) == -20);
}

enum { LOCAL = 1, VISIBLE = 2, COHERENT = 4, CACHED = 8, PROTECTED = 32 };

static adapter with_types(VkPhysicalDeviceType type, const uint32_t *flags, uint32_t count)
{
    adapter gpu = {.properties.deviceType = type, .memory.memoryTypeCount = count};
    for (uint32_t i = 0; i < count; i++)
        gpu.memory.memoryTypes[i].propertyFlags = flags[i];
    return gpu;
}

UNIT_TEST(a_discrete_gpu_keeps_host_memory_cached_and_off_the_card)
{
    const uint32_t flags[] = {0,     LOCAL | PROTECTED,  LOCAL | VISIBLE | COHERENT,
                              LOCAL, VISIBLE | COHERENT, VISIBLE | COHERENT | CACHED};
    const adapter gpu = with_types(VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, flags, COUNT_OF(flags));
    assert_int_equal(memory_choose_type(&gpu, ~0U, GPURUN_MEMORY_DEVICE), 3);
    assert_int_equal(memory_choose_type(&gpu, ~0U, GPURUN_MEMORY_PINNED), 5);
    assert_int_equal(memory_choose_type(&gpu, ~0U, GPURUN_MEMORY_SHARED), 5);
    assert_int_equal(memory_choose_type(&gpu, 0x1f, GPURUN_MEMORY_PINNED), 4);
    assert_int_equal(memory_choose_type(&gpu, 0x0b, GPURUN_MEMORY_PINNED), -1);
}

UNIT_TEST(only_staging_takes_cached_memory_that_is_incoherent)
{
    const uint32_t flags[] = {LOCAL | VISIBLE | COHERENT, LOCAL | VISIBLE | CACHED};
    const adapter gpu = with_types(VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, flags, COUNT_OF(flags));
    assert_int_equal(memory_choose_type(&gpu, ~0U, MEMORY_STAGING), 1);
    assert_int_equal(memory_choose_type(&gpu, ~0U, GPURUN_MEMORY_SHARED), 0);
}

static size_t count_segments(const gpurun_command *commands, uint32_t count, uint32_t flags)
{
    const gpurun_batch_desc desc = {
        .flags = flags, .commands = commands, .command_count = count, .repeat = 1};
    schedule plan;
    assert_true(schedule_make(&desc, 1024, &plan));
    const size_t segments = plan.count;
    for (size_t i = 0; i < segments; i++)
        assert_true(plan.segments[i].staged_bytes <= 1024);
    schedule_free(&plan);
    return segments;
}

UNIT_TEST(a_batch_is_cut_only_where_staging_or_order_demands)
{
    static char host[4097];
    const uint32_t size = sizeof(gpurun_command);
    gpurun_command commands[] = {
        {.size = size, .kind = GPURUN_COMMAND_DOWNLOAD, .host = host, .source.bytes = 100},
        {.size = size, .kind = GPURUN_COMMAND_LAUNCH},
        {.size = size, .kind = GPURUN_COMMAND_UPLOAD, .host = host + 100, .target.bytes = 100},
    };
    assert_int_equal(count_segments(commands, 3, 0), 1);
    assert_int_equal(count_segments(commands, 3, GPURUN_BATCH_TIMED), 3);
    assert_int_equal(count_segments(commands + 1, 1, GPURUN_BATCH_TIMED), 1);
    commands[2].host = host + 99;
    assert_int_equal(count_segments(commands, 3, 0), 2);
    commands[0].source.bytes = sizeof host;
    assert_int_equal(count_segments(commands, 1, 0), 5);
}

UNIT_TEST(values_are_packed_at_their_own_alignment)
{
    const gpurun_arg args[] = {{.kind = GPURUN_ARG_VALUE, .bytes = 1, .value = "a"},
                               {.kind = GPURUN_ARG_BUFFER},
                               {.kind = GPURUN_ARG_VALUE, .bytes = 8, .value = "bbbbbbbb"},
                               {.kind = GPURUN_ARG_VALUE, .bytes = 2, .value = "cc"},
                               {.kind = GPURUN_ARG_VALUE, .bytes = 12, .value = "dddddddddddd"}};
    char packed[] = "................................";
    assert_int_equal(spirv_pack_values(args, COUNT_OF(args), packed), 32);
    assert_string_equal(packed, "a.......bbbbbbbbcc..dddddddddddd");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_counter_that_wraps_gives_the_true_interval),
        cmocka_unit_test(bits_above_the_valid_ones_are_ignored),
        cmocka_unit_test(large_stamps_lose_no_precision),
        cmocka_unit_test(a_clock_that_stops_or_goes_back_is_reported_so),
        cmocka_unit_test(a_discrete_gpu_keeps_host_memory_cached_and_off_the_card),
        cmocka_unit_test(only_staging_takes_cached_memory_that_is_incoherent),
        cmocka_unit_test(a_batch_is_cut_only_where_staging_or_order_demands),
        cmocka_unit_test(values_are_packed_at_their_own_alignment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
