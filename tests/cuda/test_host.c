/* The plugin's calls to the driver, and what it makes of the driver's errors. */
#include "scripted.h"

static const char empty_ptx[] = ".entry empty() { ret; }";

static const char unary_ptx[] = ".entry unary(.param .b8 x[N] /* , .param .u32 y */) { .param z; }";

static gpurun_command empty_launch(void)
{
    gpurun_command launch = fixture_launch(NULL, 0);
    assert_ok(fixture_kernel("ptx", empty_ptx, "empty", &launch));
    forget_calls();
    return launch;
}

/* First, since a driver that has started is not started again. */
UNIT_TEST(a_driver_that_cannot_start_is_unavailable_with_advice)
{
    fail_calls("cuInit", 34);
    assert_refused(fixture_enumerate(), GPURUN_UNAVAILABLE,
                   "CUDA error 34; libcuda.so.1 is the CUDA toolkit's stub");
    fail_calls("cuInit", 100);
    assert_refused(fixture_enumerate(), GPURUN_UNAVAILABLE, "CUDA_VISIBLE_DEVICES");
    fail_calls("cuInit", 999);
    assert_refused(fixture_open(NULL, NULL), GPURUN_UNAVAILABLE,
                   "scripted failure (CUDA error 999)");
    standin_reset();
    standin.devices = 0;
    assert_refused(fixture_enumerate(), GPURUN_UNAVAILABLE, "no GPU");
}

UNIT_TEST(formats_and_features_follow_the_card)
{
    static const struct {
        int architecture;
        const char *formats, *features;
    } cards[] = {
        {52, "ptx cuda-c portable", "f64 subgroup_sum"},
        {75, "ptx:sm_75 ptx cuda-c portable", "f64 subgroup_sum f16 int_dot"},
        {90, "ptx:sm_90a ptx:sm_80 ptx:sm_75 ptx cuda-c portable",
         "f64 subgroup_sum f16 int_dot cluster tensor_map"},
        {120, "ptx:sm_80 ptx:sm_75 ptx cuda-c portable",
         "f64 subgroup_sum f16 int_dot cluster tensor_map"},
    };
    for (uint32_t i = 0; i < COUNT(cards); i++) {
        standin.architecture = cards[i].architecture;
        assert_ok(fixture_enumerate());
        assert_string_equal(fixture_property("formats"), cards[i].formats);
        assert_string_equal(fixture_property("features"), cards[i].features);
    }
    assert_string_equal(fixture_property("pci"), "0000:3b:00.0");
    assert_string_equal(fixture_property("driver"), "CUDA 13.0");
    assert_string_equal(fixture_property("max_groups_y"), "65535");
    assert_string_equal(fixture_property("overlap_lingers"), "1");
    assert_null(fixture_property("device_id"));
}

UNIT_TEST(bad_options_are_refused)
{
    fixture_close();
    assert_refused(fixture_open("stream", "2"), GPURUN_INVALID, "unknown option 'stream'");
    assert_refused(fixture_open("compiler", "gcc"), GPURUN_INVALID, "not auto, nvrtc or clang");
    const char *counts[] = {"", "0", "-1", "33", "2x", "99999999999999999999"};
    for (uint32_t i = 0; i < COUNT(counts); i++)
        assert_refused(fixture_open("streams", counts[i]), GPURUN_INVALID, "from 1 to 32");
    assert_ok(fixture_open("streams", "32"));
    assert_string_equal(fixture_property("streams"), "32");
}

UNIT_TEST(each_kind_of_memory_is_one_allocation)
{
    void *host = &host;
    forget_calls();
    fixture_buffer(100, GPURUN_MEMORY_DEVICE, &host);
    assert_null(host);
    fixture_buffer(200, GPURUN_MEMORY_PINNED, &host);
    assert_non_null(host);
    fixture_buffer(300, GPURUN_MEMORY_SHARED, &host);
    assert_calls("cuMemAlloc_v2(100) cuMemHostAlloc(200, 0) cuMemHostAlloc(300, 2) "
                 "cuMemHostGetDevicePointer_v2 ");
}

UNIT_TEST(exhausted_memory_names_the_size)
{
    const gpurun_buffer_desc desc = {.size = sizeof desc, .bytes = 5000000000};
    gpurun_buffer *buffer = NULL;
    void *host = NULL;
    assert_refused(cuda->alloc(gpu, &desc, &buffer, &host, &error), GPURUN_OUT_OF_MEMORY,
                   "5000000000 bytes");
}

UNIT_TEST(transfers_honour_offsets_and_wait)
{
    char text[13] = "";
    const gpurun_span whole = fixture_buffer(12, GPURUN_MEMORY_DEVICE, NULL);
    gpurun_command commands[] = {
        {.kind = GPURUN_COMMAND_FILL, .target = {whole.buffer, 4, 8}, .pattern = 0x2e2e2e2e},
        {.kind = GPURUN_COMMAND_UPLOAD, .target = {whole.buffer, 5, 2}, .host = "xy"},
        {.kind = GPURUN_COMMAND_COPY,
         .source = {whole.buffer, 1, 3},
         .target = {whole.buffer, 8, 3}},
        {.kind = GPURUN_COMMAND_DOWNLOAD, .source = {whole.buffer, 1, 11}, .host = text},
    };
    gpurun_batch *batch = NULL;
    forget_calls();
    assert_ok(cuda->upload(gpu, &(gpurun_span){whole.buffer, 1, 3}, "abc", &error));
    assert_calls("cuMemcpyAsync(s0) cuStreamSynchronize(s0) ");
    assert_ok(fixture_batch(commands, COUNT(commands), GPURUN_MODE_DIRECT, 0, 1, &batch));
    fixture_run(batch);
    assert_string_equal(text, "abc.xy.abc.");
}

UNIT_TEST(a_direct_dispatch_is_its_launches_and_one_wait)
{
    gpurun_command launch = empty_launch();
    gpurun_batch *batch = NULL;
    assert_ok(fixture_batch(&launch, 1, GPURUN_MODE_DIRECT, 0, 2, &batch));
    fixture_run(batch);
    assert_calls("cuLaunchKernel(s0) cuLaunchKernel(s0) cuStreamSynchronize(s0) ");
    assert_refused(cuda->timestamps(gpu, batch, &(gpurun_interval){0}, &error), GPURUN_INVALID,
                   "not timed");
}

UNIT_TEST(spin_sets_the_context_and_block_sleeps_on_an_event)
{
    assert_contains(standin.calls, "cuDevicePrimaryCtxSetFlags_v2(0, 1) cuDevicePrimaryCtxRetain");
    assert_contains(standin.calls, "cuEventCreate(e1, 3)");
    forget_calls();
    assert_ok(cuda->sync(gpu, GPURUN_WAIT_BLOCK, &error));
    assert_calls("cuEventRecordWithFlags(e1, s0) cuEventSynchronize(e1) ");
}

UNIT_TEST(replay_is_uploaded_when_made_and_then_one_launch)
{
    gpurun_command launch = empty_launch();
    gpurun_batch *batch = NULL;
    assert_ok(fixture_batch(&launch, 1, GPURUN_MODE_REPLAY, 0, 2, &batch));
    assert_calls("cuStreamBeginCapture_v2 cuLaunchKernel(s0) cuLaunchKernel(s0) cuStreamEndCapture "
                 "cuGraphInstantiateWithFlags cuGraphUpload cuGraphDestroy "
                 "cuStreamSynchronize(s0) ");
    fixture_run(batch);
    assert_calls("cuGraphLaunch(s0) cuStreamSynchronize(s0) ");
}

UNIT_TEST(a_gated_batch_is_a_graph_with_its_markers_inside)
{
    gpurun_command launch = empty_launch();
    gpurun_batch *batch = NULL;
    gpurun_interval interval = {.size = sizeof interval};
    assert_ok(fixture_batch(&launch, 1, GPURUN_MODE_DIRECT, GPURUN_BATCH_TIMED | GPURUN_BATCH_GATED,
                            1, &batch));
    assert_contains(standin.calls, "cuEventRecordWithFlags(e4, s0, node) cuLaunchKernel(s0) "
                                   "cuEventRecordWithFlags(e5, s0, node) cuStreamEndCapture");
    assert_refused(cuda->timestamps(gpu, batch, &interval, &error), GPURUN_INVALID, "has not run");
    forget_calls();
    fixture_run(batch);
    assert_ok(cuda->timestamps(gpu, batch, &interval, &error));
    assert_calls("cuGraphLaunch(s0) cuStreamSynchronize(s0) cuEventElapsedTime(e4, e5) ");
    assert_true(interval.nanoseconds == 250000);
}

UNIT_TEST(independent_commands_take_streams_that_are_ordered_only_when_needed)
{
    gpurun_command launches[2] = {empty_launch()};
    gpurun_batch *apart = NULL, *single = NULL;
    launches[1] = launches[0];
    assert_ok(fixture_batch(launches, 2, GPURUN_MODE_DIRECT, GPURUN_BATCH_INDEPENDENT, 1, &apart));
    assert_ok(fixture_batch(launches, 1, GPURUN_MODE_DIRECT, 0, 1, &single));
    forget_calls();
    fixture_run(apart);
    assert_calls("cuLaunchKernel(s0) cuLaunchKernel(s1) "
                 "cuStreamSynchronize(s0) cuStreamSynchronize(s1) ");

    assert_ok(cuda->dispatch(gpu, single, GPURUN_WAIT_SPIN, &error));
    assert_ok(cuda->dispatch(gpu, apart, GPURUN_WAIT_SPIN, &error));
    assert_calls("cuLaunchKernel(s0) cuEventRecordWithFlags(e0, s0) cuStreamWaitEvent(s1, e0) "
                 "cuLaunchKernel(s0) cuLaunchKernel(s1) ");
    assert_ok(cuda->sync(gpu, GPURUN_WAIT_BLOCK, &error));
    assert_calls("cuEventRecordWithFlags(e4, s1) cuStreamWaitEvent(s0, e4) "
                 "cuEventRecordWithFlags(e1, s0) cuEventSynchronize(e1) ");

    assert_ok(fixture_batch(launches, 2, GPURUN_MODE_REPLAY, GPURUN_BATCH_INDEPENDENT, 1, &apart));
    assert_contains(standin.calls,
                    "cuStreamBeginCapture_v2 cuEventRecordWithFlags(e0, s0) "
                    "cuStreamWaitEvent(s1, e0) cuLaunchKernel(s0) cuLaunchKernel(s1) "
                    "cuEventRecordWithFlags(e4, s1) cuStreamWaitEvent(s0, e4) cuStreamEndCapture");
}

UNIT_TEST(a_launch_passes_its_shape_and_the_address_of_its_span)
{
    char *host = NULL;
    const gpurun_span whole = fixture_buffer(64, GPURUN_MEMORY_SHARED, (void **)&host);
    const gpurun_arg arg = buffer_arg((gpurun_span){whole.buffer, 48, 16});
    gpurun_command launch = {
        .args = &arg, .arg_count = 1, .groups = {2, 3, 4}, .group = {5, 6, 7}, .shared_bytes = 8};
    gpurun_batch *batch = NULL;
    standin.params[0] = 8;
    assert_ok(fixture_kernel("ptx", unary_ptx, "unary", &launch));
    assert_ok(fixture_batch(&launch, 1, GPURUN_MODE_DIRECT, 0, 1, &batch));
    fixture_run(batch);
    assert_contains(standin.calls, "cuLaunchKernel(2x3x4, 5x6x7, 8)");
    assert_int_equal(standin.first_param, (uintptr_t)(host + 48));
}

UNIT_TEST(large_shared_memory_is_asked_for_and_limits_give_both_numbers)
{
    gpurun_command launch = empty_launch();
    gpurun_batch *batch = NULL;
    launch.shared_bytes = 231424;
    assert_ok(fixture_batch(&launch, 1, GPURUN_MODE_DIRECT, 0, 1, &batch));
    assert_calls("cuFuncSetAttribute(8, 231424) ");
    launch.shared_bytes++;
    assert_refused(fixture_batch(&launch, 1, GPURUN_MODE_DIRECT, 0, 1, &batch), GPURUN_UNSUPPORTED,
                   "232449 bytes of shared memory; the GPU has 232448");
    launch.group[0] = 513;
    assert_refused(fixture_batch(&launch, 1, GPURUN_MODE_DIRECT, 0, 1, &batch), GPURUN_UNSUPPORTED,
                   "513 threads; this kernel can have 512");
}

UNIT_TEST(clusters_need_hopper_and_whole_groups)
{
    gpurun_command launch = empty_launch();
    gpurun_batch *batch = NULL;
    launch.cluster[0] = 2;
    launch.cluster[1] = launch.cluster[2] = 1;
    assert_refused(fixture_batch(&launch, 1, GPURUN_MODE_DIRECT, 0, 1, &batch), GPURUN_INVALID,
                   "no whole clusters");
    launch.groups[0] = 6;
    assert_ok(fixture_batch(&launch, 1, GPURUN_MODE_DIRECT, 0, 1, &batch));
    fixture_run(batch);
    assert_contains(standin.calls, "cuLaunchKernelEx(6 groups, 4 = 2x1x1)");
    standin.architecture = 80;
    assert_refused(fixture_batch(&launch, 1, GPURUN_MODE_DIRECT, 0, 1, &batch), GPURUN_UNSUPPORTED,
                   "clusters need");
}

UNIT_TEST(arguments_must_be_the_kernels_own)
{
    const float scalar = 1;
    gpurun_arg arg = value_arg(&scalar, sizeof scalar);
    gpurun_command launch = fixture_launch(&arg, 1);
    gpurun_batch *batch = NULL;
    assert_refused(fixture_kernel("ptx", empty_ptx, "empty", &launch), GPURUN_INVALID,
                   "empty takes 0 arguments, but is given 1");
    standin.params[0] = 8;
    assert_refused(fixture_kernel("ptx", unary_ptx, "unary", &launch), GPURUN_INVALID,
                   "argument 1 of unary has 8 bytes, but is given a value of 4");
    standin.params[0] = 4;
    assert_ok(fixture_kernel("ptx", unary_ptx, "unary", &launch));
    launch.arg_count = 0;
    assert_refused(fixture_batch(&launch, 1, GPURUN_MODE_DIRECT, 0, 1, &batch), GPURUN_INVALID,
                   "not those that its kernel was made with");
    launch.arg_count = 1;
    arg.kind = GPURUN_ARG_LOCAL;
    assert_refused(fixture_kernel("ptx", unary_ptx, "unary", &launch), GPURUN_UNSUPPORTED,
                   "dynamic shared memory");
}

UNIT_TEST(refused_ptx_says_why)
{
    gpurun_command launch = fixture_launch(NULL, 0);
    fail_calls("cuModuleLoadDataEx", 222);
    assert_refused(fixture_kernel("ptx", empty_ptx, "empty", &launch), GPURUN_UNSUPPORTED,
                   "the PTX is newer than the driver");
    fail_calls("cuModuleLoadDataEx", 218);
    assert_refused(fixture_kernel("ptx", empty_ptx, "empty", &launch), GPURUN_COMPILE,
                   "user.cu: line 7");
    assert_refused(fixture_kernel("spirv", "", "main", &launch), GPURUN_UNSUPPORTED, "'spirv'");
}

UNIT_TEST(lasting_errors_lose_the_device_and_others_do_not)
{
    const int lasting[] = {700, 702, 710, 716, 719};
    for (uint32_t i = 0; i < COUNT(lasting); i++) {
        fail_calls("cuStreamSynchronize", lasting[i]);
        assert_refused(cuda->sync(gpu, GPURUN_WAIT_SPIN, &error), GPURUN_DEVICE_LOST, "error 7");
    }
    fail_calls("cuStreamSynchronize", 400);
    assert_refused(cuda->sync(gpu, GPURUN_WAIT_SPIN, &error), GPURUN_FAILED, "error 400");
}

static gpurun_status do_some_work(void)
{
    gpurun_command launches[2] = {fixture_launch(NULL, 0)};
    gpurun_batch *batch = NULL;
    gpurun_status status = fixture_open(NULL, NULL);
    if (status == GPURUN_OK)
        status = fixture_kernel("ptx", empty_ptx, "empty", &launches[0]);
    launches[1] = launches[0];
    if (status == GPURUN_OK)
        status = fixture_batch(launches, 2, GPURUN_MODE_REPLAY,
                               GPURUN_BATCH_TIMED | GPURUN_BATCH_INDEPENDENT, 2, &batch);
    if (status == GPURUN_OK)
        status = cuda->dispatch(gpu, batch, GPURUN_WAIT_BLOCK, &error);
    return status == GPURUN_OK ? cuda->sync(gpu, GPURUN_WAIT_BLOCK, &error) : status;
}

UNIT_TEST(a_failure_of_any_call_is_reported_and_leaves_nothing_behind)
{
    int calls = 0, reported = 0;
    fixture_close();
    for (bool reached = true; reached; calls += reached) {
        standin_reset();
        standin.countdown = calls + 1;
        standin.result = 2;
        reported += do_some_work() == GPURUN_OUT_OF_MEMORY;
        reached = standin.countdown == 0;
        fixture_close();
        assert_int_equal(standin.alive, 0);
        assert_false(standin.capturing);
    }
    assert_true(calls > 30);
    /* All but cuCtxSetCurrent, whose failure shows in the next call, and cuGraphDestroy. */
    assert_int_equal(reported, calls - 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_driver_that_cannot_start_is_unavailable_with_advice),
        SCRIPTED_TEST(formats_and_features_follow_the_card),
        SCRIPTED_TEST(bad_options_are_refused),
        SCRIPTED_TEST(each_kind_of_memory_is_one_allocation),
        SCRIPTED_TEST(exhausted_memory_names_the_size),
        SCRIPTED_TEST(transfers_honour_offsets_and_wait),
        SCRIPTED_TEST(a_direct_dispatch_is_its_launches_and_one_wait),
        SCRIPTED_TEST(spin_sets_the_context_and_block_sleeps_on_an_event),
        SCRIPTED_TEST(replay_is_uploaded_when_made_and_then_one_launch),
        SCRIPTED_TEST(a_gated_batch_is_a_graph_with_its_markers_inside),
        SCRIPTED_TEST(independent_commands_take_streams_that_are_ordered_only_when_needed),
        SCRIPTED_TEST(a_launch_passes_its_shape_and_the_address_of_its_span),
        SCRIPTED_TEST(large_shared_memory_is_asked_for_and_limits_give_both_numbers),
        SCRIPTED_TEST(clusters_need_hopper_and_whole_groups),
        SCRIPTED_TEST(arguments_must_be_the_kernels_own),
        SCRIPTED_TEST(refused_ptx_says_why),
        SCRIPTED_TEST(lasting_errors_lose_the_device_and_others_do_not),
        SCRIPTED_TEST(a_failure_of_any_call_is_reported_and_leaves_nothing_behind),
    };
    fixture_load();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
