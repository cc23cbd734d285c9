/* Ordering and staging on a real device. */
#include "fixture.h"

#include "catalog.h"

#include <unistd.h>

static gpurun_command upload(void *host, gpurun_span target)
{
    return (gpurun_command){.size = sizeof(gpurun_command),
                            .kind = GPURUN_COMMAND_UPLOAD,
                            .host = host,
                            .target = target};
}

static gpurun_command download(gpurun_span source, void *host)
{
    return (gpurun_command){.size = sizeof(gpurun_command),
                            .kind = GPURUN_COMMAND_DOWNLOAD,
                            .host = host,
                            .source = source};
}

static gpurun_command fill(gpurun_span target, uint32_t pattern)
{
    return (gpurun_command){.size = sizeof(gpurun_command),
                            .kind = GPURUN_COMMAND_FILL,
                            .target = target,
                            .pattern = pattern};
}

static uint32_t draw(uint32_t *seed, uint32_t bound)
{
    *seed = *seed * 1664525U + 1013904223U;
    return (*seed >> 8) % bound;
}

enum { ARENA = 12 * SLOT_BYTES, BATCHES = 3, COMMANDS = 6 };

/* What the commands would do if each ran to its end before the next. */
static void simulate(const gpurun_command *commands, uint32_t repeat, const char *host,
                     char *host_model, char *device_model)
{
    for (uint32_t i = 0; i < repeat * COMMANDS; i++) {
        const gpurun_command *command = &commands[i % COMMANDS];
        char *on_host = host_model + ((const char *)command->host - host);
        if (command->kind == GPURUN_COMMAND_UPLOAD)
            memcpy(device_model + command->target.offset, on_host, command->target.bytes);
        else
            memcpy(on_host, device_model + command->source.offset, command->source.bytes);
    }
}

static void check_random_transfers(uint32_t seed)
{
    static char host[ARENA], host_model[ARENA], device_model[ARENA];
    for (size_t i = 0; i < ARENA; i++)
        device_model[i] = (char)draw(&seed, 256);
    const gpurun_span arena = allocate(ARENA, GPURUN_MEMORY_DEVICE);
    assert_ok(vulkan_upload(device, &arena, device_model, &error));
    for (size_t i = 0; i < ARENA; i++)
        host[i] = host_model[i] = (char)draw(&seed, 256);

    gpurun_command commands[BATCHES][COMMANDS];
    gpurun_batch *batches[BATCHES];
    for (size_t b = 0; b < BATCHES; b++) {
        for (size_t i = 0; i < COMMANDS; i++) {
            const uint32_t bytes = 1 + draw(&seed, draw(&seed, 2) ? ARENA / 2 : SLOT_BYTES / 2);
            const uint32_t room = draw(&seed, 2) ? ARENA - bytes : SLOT_BYTES / 4;
            const gpurun_span span = {arena.buffer, draw(&seed, room), bytes};
            char *place = host + draw(&seed, room);
            commands[b][i] = draw(&seed, 2) ? upload(place, span) : download(span, place);
        }
        gpurun_batch_desc desc = {.repeat = 1 + draw(&seed, 2)};
        desc.mode = draw(&seed, 2);
        desc.flags = draw(&seed, 4) ? 0 : GPURUN_BATCH_TIMED;
        batches[b] = make_batch(commands[b], COMMANDS, desc);
    }
    for (size_t turn = 0; turn < (size_t)2 * BATCHES; turn++) {
        gpurun_batch *batch = batches[turn % BATCHES];
        simulate(batch->desc.commands, batch->desc.repeat, host, host_model, device_model);
        assert_ok(vulkan_dispatch(device, batch, GPURUN_WAIT_BLOCK, &error));
        if (turn % BATCHES == BATCHES - 1)
            assert_ok(vulkan_sync(device, GPURUN_WAIT_BLOCK, &error));
    }
    assert_int_equal(memcmp(host, host_model, ARENA), 0);
    assert_ok(vulkan_download(device, &arena, host, &error));
    assert_int_equal(memcmp(host, device_model, ARENA), 0);
    for (size_t b = 0; b < BATCHES; b++)
        vulkan_batch_destroy(device, batches[b]);
    vulkan_free(device, arena.buffer);
}

UNIT_TEST(overlapping_pageable_transfers_keep_their_order)
{
    for (uint32_t seed = 1; seed <= 12; seed++)
        check_random_transfers(seed);
}

UNIT_TEST(a_long_copy_with_an_odd_end_moves_its_bytes_and_no_others)
{
    enum { BYTES = (1 << 20) + 7, FROM = 32, TO = 64, ROOM = BYTES + 128 };
    static char expected[ROOM];
    const gpurun_span source = allocate(ROOM, GPURUN_MEMORY_PINNED);
    const gpurun_span target = allocate(ROOM, GPURUN_MEMORY_PINNED);
    char *given = source.buffer->host;
    uint32_t seed = 1;
    for (size_t i = 0; i < ROOM; i++)
        given[i] = (char)(1 + draw(&seed, 127));
    memset(target.buffer->host, 0, ROOM);
    memcpy(expected + TO, given + FROM, BYTES);
    const gpurun_command copy = {.size = sizeof copy,
                                 .kind = GPURUN_COMMAND_COPY,
                                 .source = {source.buffer, FROM, BYTES},
                                 .target = {target.buffer, TO, BYTES}};
    run_batch(&copy, 1, (gpurun_batch_desc){0});
    assert_int_equal(memcmp(target.buffer->host, expected, ROOM), 0);
    vulkan_free(device, source.buffer);
    vulkan_free(device, target.buffer);
}

static PFN_vkFlushMappedMemoryRanges real_flush;
static PFN_vkInvalidateMappedMemoryRanges real_invalidate;
static uint64_t flushed, invalidated;

static VkResult count_flush(VkDevice handle, uint32_t count, const VkMappedMemoryRange *ranges)
{
    flushed += ranges->size;
    return real_flush(handle, count, ranges);
}

static VkResult count_invalidate(VkDevice handle, uint32_t count, const VkMappedMemoryRange *ranges)
{
    invalidated += ranges->size;
    return real_invalidate(handle, count, ranges);
}

UNIT_TEST(incoherent_staging_is_flushed_and_invalidated_in_whole_atoms)
{
    char host[SLOT_BYTES + 1] = {0};
    const gpurun_span span = allocate(sizeof host, GPURUN_MEMORY_DEVICE);
    assert_ok(vulkan_upload(device, &span, host, &error));
    const device_api real = device->vk;
    real_flush = real.FlushMappedMemoryRanges;
    real_invalidate = real.InvalidateMappedMemoryRanges;
    device->vk.FlushMappedMemoryRanges = count_flush;
    device->vk.InvalidateMappedMemoryRanges = count_invalidate;
    device->staging.buffer->coherent = false;
    flushed = invalidated = 0;

    assert_ok(vulkan_upload(device, &span, host, &error));
    assert_int_equal(flushed, SLOT_BYTES + 256);
    assert_int_equal(invalidated, 0);
    assert_ok(vulkan_download(device, &span, host, &error));
    assert_int_equal(invalidated, SLOT_BYTES + 256);
    device->vk = real;
    vulkan_free(device, span.buffer);
}

UNIT_TEST(more_batches_in_flight_than_fences_run_in_order)
{
    enum { COUNT = 2 * FENCE_COUNT + 3 };
    const gpurun_span words = allocate(COUNT * sizeof(uint32_t), GPURUN_MEMORY_SHARED);
    static gpurun_command fills[COUNT];
    gpurun_batch *batches[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) {
        const uint64_t offset = i * sizeof(uint32_t);
        fills[i] = fill((gpurun_span){words.buffer, offset, words.bytes - offset}, i);
        batches[i] = make_batch(&fills[i], 1, (gpurun_batch_desc){.mode = i % 2});
        assert_ok(vulkan_dispatch(device, batches[i], GPURUN_WAIT_SPIN, &error));
    }
    assert_ok(vulkan_sync(device, GPURUN_WAIT_SPIN, &error));
    for (uint32_t i = 0; i < COUNT; i++) {
        assert_int_equal(((const uint32_t *)words.buffer->host)[i], i);
        vulkan_batch_destroy(device, batches[i]);
    }
    vulkan_free(device, words.buffer);
}

static struct {
    int begins, pipelines, sets, pushes, barriers;
} calls;

static PFN_vkBeginCommandBuffer real_begin;

static VkResult count_begin(VkCommandBuffer commands, const VkCommandBufferBeginInfo *info)
{
    calls.begins++;
    return real_begin(commands, info);
}

/* These stand in for calls of any signature, whose arguments they never look at. */
static void count_pipeline(void)
{
    calls.pipelines++;
}

static void count_set(void)
{
    calls.sets++;
}

static void count_push(void)
{
    calls.pushes++;
}

static void count_barrier(void)
{
    calls.barriers++;
}

static void ignore(void)
{
}

/* Launches with arguments (x, 1), (x, 1), (x, 2) and (y, 2), and dispatches that twice. */
static void count_calls(gpurun_batch_desc desc)
{
    const kernel_image *empty = catalog_find("empty")->images;
    if (strcmp(empty->format, "spirv") != 0)
        skip();
    const gpurun_span x = allocate(4, GPURUN_MEMORY_DEVICE);
    const gpurun_span y = allocate(4, GPURUN_MEMORY_DEVICE);
    const gpurun_arg one = {.kind = GPURUN_ARG_VALUE, .bytes = 4, .value = &(uint32_t){1}};
    const gpurun_arg two = {.kind = GPURUN_ARG_VALUE, .bytes = 4, .value = &(uint32_t){2}};
    const gpurun_arg args[][2] = {
        {{.span = x}, one}, {{.span = x}, one}, {{.span = x}, two}, {{.span = y}, two}};
    const gpurun_kernel_desc source = {.format = "spirv",
                                       .code = empty->code,
                                       .code_bytes = *empty->code_bytes,
                                       .entry = "main",
                                       .args = args[0],
                                       .arg_count = 2,
                                       .group = {1, 1, 1}};
    gpurun_kernel *kernel = NULL;
    assert_ok(vulkan_kernel_create(device, &source, &kernel, &error));
    gpurun_command launches[4];
    for (size_t i = 0; i < 4; i++)
        launches[i] = (gpurun_command){.size = sizeof launches[i],
                                       .kernel = kernel,
                                       .args = args[i],
                                       .arg_count = 2,
                                       .group = {1, 1, 1}};
    const device_api real = device->vk;
    memset(&calls, 0, sizeof calls);
    real_begin = real.BeginCommandBuffer;
    device->vk.BeginCommandBuffer = count_begin;
    device->vk.CmdBindPipeline = (PFN_vkCmdBindPipeline)count_pipeline;
    device->vk.CmdBindDescriptorSets = (PFN_vkCmdBindDescriptorSets)count_set;
    device->vk.CmdPushConstants = (PFN_vkCmdPushConstants)count_push;
    device->vk.CmdPipelineBarrier = (PFN_vkCmdPipelineBarrier)count_barrier;
    device->vk.CmdDispatch = (PFN_vkCmdDispatch)ignore;
    gpurun_batch *batch = make_batch(launches, 4, desc);
    for (int i = 0; i < 2; i++) {
        assert_ok(vulkan_dispatch(device, batch, GPURUN_WAIT_SPIN, &error));
        assert_ok(vulkan_sync(device, GPURUN_WAIT_SPIN, &error));
    }
    device->vk = real;
    vulkan_batch_destroy(device, batch);
    vulkan_kernel_destroy(device, kernel);
    vulkan_free(device, x.buffer);
    vulkan_free(device, y.buffer);
}

UNIT_TEST(replay_records_once_and_binds_only_what_changes)
{
    count_calls((gpurun_batch_desc){.mode = GPURUN_MODE_REPLAY});
    assert_int_equal(calls.begins, 1);
    assert_int_equal(calls.pipelines, 1);
    assert_int_equal(calls.sets, 2);
    assert_int_equal(calls.pushes, 2);
    assert_int_equal(calls.barriers, 3);
}

UNIT_TEST(direct_records_at_each_dispatch_and_independent_commands_have_no_barriers)
{
    count_calls((gpurun_batch_desc){.flags = GPURUN_BATCH_INDEPENDENT});
    assert_int_equal(calls.begins, 2);
    assert_int_equal(calls.pipelines, 2);
    assert_int_equal(calls.barriers, 0);
}

UNIT_TEST(a_region_covers_the_hosts_pause)
{
    gpurun_interval interval = {.size = sizeof interval};
    assert_int_equal(vulkan_regions.begin(device, GPURUN_SOURCE_COMMAND, &error),
                     GPURUN_UNSUPPORTED);
    assert_ok(vulkan_regions.begin(device, GPURUN_SOURCE_MARKER, &error));
    assert_ok(vulkan_sync(device, GPURUN_WAIT_SPIN, &error));
    usleep(20000);
    assert_ok(vulkan_regions.end(device, GPURUN_WAIT_SPIN, &interval, &error));
    assert_true(interval.nanoseconds > 19e6);
    assert_int_equal(vulkan_regions.end(device, GPURUN_WAIT_SPIN, &interval, &error),
                     GPURUN_INVALID);
}

static VkResult lose_device(VkDevice handle, VkFence fence)
{
    (void)handle;
    (void)fence;
    return VK_ERROR_DEVICE_LOST;
}

static VkResult release_waiters(VkDevice handle, VkSemaphore semaphore, uint64_t *value)
{
    (void)handle;
    (void)semaphore;
    *value = UINT64_MAX;
    return VK_SUCCESS;
}

UNIT_TEST(a_lost_device_ends_the_spin_and_leaves_no_download_pending)
{
    uint32_t word = 7;
    const gpurun_span span = allocate(sizeof word, GPURUN_MEMORY_DEVICE);
    const gpurun_command commands[] = {fill(span, 1), download(span, &word)};
    gpurun_batch *batch = make_batch(commands, 2, (gpurun_batch_desc){0});
    assert_ok(vulkan_dispatch(device, batch, GPURUN_WAIT_SPIN, &error));
    const device_api real = device->vk;
    device->vk.GetFenceStatus = lose_device;
    device->vk.GetSemaphoreCounterValue = release_waiters;
    assert_int_equal(vulkan_sync(device, GPURUN_WAIT_SPIN, &error), GPURUN_DEVICE_LOST);
    assert_contains(message, "VK_ERROR_DEVICE_LOST");
    device->vk = real;
    vulkan_batch_destroy(device, batch);
    assert_ok(vulkan_sync(device, GPURUN_WAIT_SPIN, &error));
    assert_int_equal(word, 7);
    vulkan_free(device, span.buffer);
}

UNIT_TEST(bad_options_are_refused_by_name)
{
    const gpurun_pair options[] = {{"staging_kib", "3"},   {"staging_kib", "4k"},
                                   {"staging_kib", "-4"},  {"staging_kib", "4294967300"},
                                   {"queue_family", "99"}, {"queue_family", ""},
                                   {"signal", "event"},    {"threads", "1"}};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        gpurun_device *other = NULL;
        assert_int_equal(open_with(options[i], &other), GPURUN_INVALID);
        assert_contains(message, options[i].name);
    }
}

/* The arguments are the signals to test with; by default, both. */
int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlapping_pageable_transfers_keep_their_order),
        cmocka_unit_test(a_long_copy_with_an_odd_end_moves_its_bytes_and_no_others),
        cmocka_unit_test(incoherent_staging_is_flushed_and_invalidated_in_whole_atoms),
        cmocka_unit_test(more_batches_in_flight_than_fences_run_in_order),
        cmocka_unit_test(replay_records_once_and_binds_only_what_changes),
        cmocka_unit_test(direct_records_at_each_dispatch_and_independent_commands_have_no_barriers),
        cmocka_unit_test(a_region_covers_the_hosts_pause),
        cmocka_unit_test(a_lost_device_ends_the_spin_and_leaves_no_download_pending),
        cmocka_unit_test(bad_options_are_refused_by_name),
    };
    const char *const both[] = {"fence", "semaphore", NULL};
    int failures = 0;
    for (const char *const *signal = argc > 1 ? (const char *const *)argv + 1 : both; *signal;
         signal++) {
        open_or_exit(*signal);
        failures += cmocka_run_group_tests_name(*signal, tests, NULL, NULL);
        vulkan_close(device);
    }
    return failures;
}
