/* What only a real GPU can show. Skipped without one. */
#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>

#define EACH_MODE(mode) for (uint32_t mode = 0; (mode) <= GPURUN_MODE_REPLAY; (mode)++)

static void build(const char *source, const char *entry, gpurun_command *launch)
{
    const gpurun_status status = fixture_kernel("cuda-c", source, entry, launch);
    if (status == GPURUN_UNAVAILABLE)
        skip();
    assert_ok(status);
}

static void run(gpurun_command *commands, uint32_t count, uint32_t mode)
{
    gpurun_batch *batch = NULL;
    assert_ok(fixture_batch(commands, count, mode, 0, 1, &batch));
    fixture_run(batch);
}

static void need_hopper(void)
{
    if (!strstr(fixture_property("features"), "cluster"))
        skip();
}

UNIT_TEST(bytes_pass_through_every_kind_of_memory_in_order)
{
    enum { BYTES = 300001 };
    static uint8_t in[BYTES], out[BYTES];
    uint8_t *shared_bytes = NULL;
    const gpurun_span first = fixture_buffer(BYTES, GPURUN_MEMORY_DEVICE, NULL);
    const gpurun_span second = fixture_buffer(BYTES, GPURUN_MEMORY_DEVICE, NULL);
    const gpurun_span pinned = fixture_buffer(BYTES, GPURUN_MEMORY_PINNED, NULL);
    const gpurun_span shared = fixture_buffer(BYTES, GPURUN_MEMORY_SHARED, (void **)&shared_bytes);
    gpurun_command commands[] = {
        {.kind = GPURUN_COMMAND_UPLOAD, .host = in, .target = first},
        {.kind = GPURUN_COMMAND_COPY, .source = first, .target = pinned},
        {.kind = GPURUN_COMMAND_COPY, .source = pinned, .target = shared},
        {.kind = GPURUN_COMMAND_FILL, .target = {shared.buffer, 4, 4}, .pattern = 0x07070707},
        {.kind = GPURUN_COMMAND_COPY, .source = shared, .target = second},
        {.kind = GPURUN_COMMAND_DOWNLOAD, .source = second, .host = out},
    };
    EACH_MODE(mode)
    {
        gpurun_batch *batch = NULL;
        assert_ok(fixture_batch(commands, COUNT(commands), mode, 0, 1, &batch));
        for (uint32_t round = 0; round < 2; round++) {
            for (uint32_t i = 0; i < BYTES; i++)
                in[i] = (uint8_t)(i % 251 + round + 2 * mode);
            fixture_run(batch);
            memset(in + 4, 7, 4);
            assert_memory_equal(in, out, BYTES);
            assert_memory_equal(in, shared_bytes, BYTES);
        }
    }
}

/* Each kernel raises its own flag and waits, for a while, to see the other's. */
UNIT_TEST(independent_commands_overlap_and_others_do_not)
{
    static const char source[] = "__global__ void meet(volatile unsigned *flags, unsigned me) {\n"
                                 "    flags[me] = 1;\n"
                                 "    for (int i = 0; i < 50000 && !flags[1 - me]; i++) {}\n"
                                 "    flags[2 + me] = flags[1 - me];\n"
                                 "}\n";
    static const uint32_t ids[] = {0, 1};
    uint32_t *flags = NULL;
    const gpurun_span span = fixture_buffer(16, GPURUN_MEMORY_SHARED, (void **)&flags);
    const gpurun_arg args[2][2] = {{buffer_arg(span), value_arg(&ids[0], 4)},
                                   {buffer_arg(span), value_arg(&ids[1], 4)}};
    gpurun_command commands[] = {fixture_launch(args[0], 2), fixture_launch(args[1], 2)};
    build(source, "meet", &commands[0]);
    commands[1].kernel = commands[0].kernel;
    EACH_MODE(mode)
    {
        for (uint32_t independent = 0; independent < 2; independent++) {
            gpurun_batch *batch = NULL;
            const uint32_t how = GPURUN_BATCH_TIMED | (independent ? GPURUN_BATCH_INDEPENDENT : 0);
            assert_ok(fixture_batch(commands, 2, mode, how, 1, &batch));
            memset(flags, 0, 16);
            fixture_run(batch);
            assert_int_equal(flags[2], independent);
            assert_int_equal(flags[3], 1);
        }
    }
}

UNIT_TEST(repeats_and_batches_follow_each_other_even_if_independent)
{
    static const char source[] = "__global__ void bump(volatile unsigned *count) {\n"
                                 "    for (int i = 0; i < 100; i++) *count = *count + 1;\n"
                                 "}\n";
    uint32_t *counts = NULL;
    const gpurun_span span = fixture_buffer(48, GPURUN_MEMORY_SHARED, (void **)&counts);
    gpurun_arg args[3];
    gpurun_command forwards[3], backwards[3];
    for (uint32_t i = 0; i < 3; i++) {
        args[i] = buffer_arg((gpurun_span){span.buffer, UINT64_C(16) * i, 4});
        forwards[i] = fixture_launch(&args[i], 1);
        build(source, "bump", &forwards[i]);
        backwards[2 - i] = forwards[i];
    }
    EACH_MODE(mode)
    {
        gpurun_batch *first = NULL, *second = NULL;
        assert_ok(fixture_batch(forwards, 3, mode, GPURUN_BATCH_INDEPENDENT, 5, &first));
        assert_ok(fixture_batch(backwards, 3, 0, GPURUN_BATCH_INDEPENDENT, 2, &second));
        memset(counts, 0, 48);
        assert_ok(cuda->dispatch(gpu, first, GPURUN_WAIT_BLOCK, &error));
        assert_ok(cuda->dispatch(gpu, second, GPURUN_WAIT_BLOCK, &error));
        assert_ok(cuda->sync(gpu, GPURUN_WAIT_BLOCK, &error));
        for (size_t i = 0; i < 3; i++)
            assert_int_equal(counts[4 * i], 700);
    }
}

UNIT_TEST(an_interval_covers_all_repeats)
{
    static const char source[] =
        "__device__ unsigned long long now() {\n"
        "    unsigned long long t; asm volatile(\"mov.u64 %0, %%globaltimer;\" : \"=l\"(t));\n"
        "    return t;\n"
        "}\n"
        "__global__ void pause() { for (auto end = now() + 1000000; now() < end;) {} }\n";
    const uint32_t ways[] = {GPURUN_BATCH_TIMED, GPURUN_BATCH_TIMED | GPURUN_BATCH_GATED};
    gpurun_command launch = fixture_launch(NULL, 0);
    build(source, "pause", &launch);
    for (uint32_t i = 0; i < COUNT(ways); i++) {
        gpurun_batch *batch = NULL;
        gpurun_interval interval = {.size = sizeof interval};
        assert_ok(fixture_batch(&launch, 1, GPURUN_MODE_DIRECT, ways[i], 4, &batch));
        fixture_run(batch);
        assert_ok(cuda->timestamps(gpu, batch, &interval, &error));
        assert_in_range(interval.nanoseconds, 3900000, 1000000000);
    }
}

UNIT_TEST(a_cluster_runs_with_large_dynamic_shared_memory)
{
    static const char ptx[] = ".version 7.8\n.target sm_90\n.address_size 64\n"
                              ".extern .shared .align 4 .b8 room[];\n"
                              ".entry size(.param .u64 out) {\n"
                              "    .reg .u32 n; .reg .u64 p;\n"
                              "    mov.u32 n, %cluster_nctarank;\n"
                              "    st.volatile.shared.u32 [room + 99996], n;\n"
                              "    ld.volatile.shared.u32 n, [room + 99996];\n"
                              "    ld.param.u64 p, [out]; st.u32 [p], n;\n"
                              "}\n";
    need_hopper();
    uint32_t *size = NULL;
    const gpurun_arg arg = buffer_arg(fixture_buffer(4, GPURUN_MEMORY_SHARED, (void **)&size));
    gpurun_command launch = fixture_launch(&arg, 1);
    launch.groups[0] = 8;
    launch.cluster[0] = 4;
    launch.cluster[1] = launch.cluster[2] = 1;
    launch.shared_bytes = 100000;
    assert_ok(fixture_kernel("ptx", ptx, "size", &launch));
    EACH_MODE(mode)
    {
        *size = 0;
        run(&launch, 1, mode);
        assert_int_equal(*size, 4);
    }
}

UNIT_TEST(the_driver_refuses_a_wrong_signature_and_bad_ptx)
{
    static const char ptx[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                              ".entry one(.param .u32 n) { ret; }\n";
    const gpurun_arg arg = buffer_arg(fixture_buffer(4, GPURUN_MEMORY_DEVICE, NULL));
    gpurun_command launch = fixture_launch(&arg, 1);
    assert_refused(fixture_kernel("ptx", ".version 6.0\n.target sm_50\nnonsense\n", "one", &launch),
                   GPURUN_COMPILE, "line 3");
    assert_refused(fixture_kernel("ptx", ".version 99.0\n.target sm_50\n", "one", &launch),
                   GPURUN_UNSUPPORTED, "newer than the driver");
    const gpurun_status status = fixture_kernel("ptx", ptx, "one", &launch);
    if (status == GPURUN_OK) /* a driver before CUDA 12.4 can't tell */
        skip();
    assert_refused(status, GPURUN_INVALID, "argument 1 of one has 4 bytes");
}

/* 1 + 2^-12 is exact in fp32, and 1 in TF32. */
UNIT_TEST(cublas_is_row_major_and_true_fp32)
{
    enum { M = 192, N = 256, K = 128 };
    static float a[M][K], b[K][N], c[M][N];
    for (int i = 0; i < M; i++)
        a[i][i % K] = 1 + 0x1p-12F;
    for (int i = 0; i < K * N; i++)
        b[i / N][i % N] = (float)(i % 1021);
    const gpurun_arg args[] = {buffer_arg(fixture_buffer(sizeof a, GPURUN_MEMORY_DEVICE, NULL)),
                               buffer_arg(fixture_buffer(sizeof b, GPURUN_MEMORY_DEVICE, NULL)),
                               buffer_arg(fixture_buffer(sizeof c, GPURUN_MEMORY_DEVICE, NULL))};
    gpurun_command commands[] = {
        {.kind = GPURUN_COMMAND_FILL, .target = args[2].span, .pattern = UINT32_MAX},
        {.kind = GPURUN_COMMAND_CALL, .args = args, .arg_count = 3},
    };
    const gpurun_status status = fixture_call(GPURUN_BLAS_GEMM_F32, M, N, K, &commands[1].call);
    if (status == GPURUN_UNAVAILABLE)
        skip();
    assert_ok(status);
    assert_ok(cuda->upload(gpu, &args[0].span, a, &error));
    assert_ok(cuda->upload(gpu, &args[1].span, b, &error));
    const uint32_t modes[] = {GPURUN_MODE_REPLAY, GPURUN_MODE_DIRECT}; /* first use is captured */
    for (uint32_t mode = 0; mode < COUNT(modes); mode++) {
        run(commands, COUNT(commands), modes[mode]);
        assert_ok(cuda->download(gpu, &args[2].span, c, &error));
        for (int i = 0; i < M * N; i++)
            assert_true(c[i / N][i % N] == (1 + 0x1p-12F) * b[i / N % K][i % N]);
    }
}

UNIT_TEST(the_monitor_reads_this_gpu)
{
    const gpurun_monitor *monitor = cuda->extension(gpu, GPURUN_EXT_MONITOR);
    gpurun_reading reading = {.size = sizeof reading};
    if (!monitor) {
        skip();
        return;
    }
    assert_ok(monitor->read(gpu, &reading, &error));
    assert_in_range(reading.clock_mhz, 1, reading.max_clock_mhz);
}

/* Last, since the error outlives the context. */
UNIT_TEST(a_stray_write_loses_the_device)
{
    gpurun_command launch = fixture_launch(NULL, 0);
    gpurun_batch *batch = NULL;
    build("__global__ void stray() { *(volatile int *)16 = 1; }", "stray", &launch);
    assert_ok(fixture_batch(&launch, 1, GPURUN_MODE_DIRECT, 0, 1, &batch));
    assert_ok(cuda->dispatch(gpu, batch, GPURUN_WAIT_SPIN, &error));
    assert_refused(cuda->sync(gpu, GPURUN_WAIT_SPIN, &error), GPURUN_DEVICE_LOST, "error 700");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_pass_through_every_kind_of_memory_in_order),
        cmocka_unit_test(independent_commands_overlap_and_others_do_not),
        cmocka_unit_test(repeats_and_batches_follow_each_other_even_if_independent),
        cmocka_unit_test(an_interval_covers_all_repeats),
        cmocka_unit_test(a_cluster_runs_with_large_dynamic_shared_memory),
        cmocka_unit_test(the_driver_refuses_a_wrong_signature_and_bad_ptx),
        cmocka_unit_test(cublas_is_row_major_and_true_fp32),
        cmocka_unit_test(the_monitor_reads_this_gpu),
        cmocka_unit_test(a_stray_write_loses_the_device),
    };
    fixture_load();
    if (fixture_enumerate() == GPURUN_UNAVAILABLE) {
        const char *required = getenv("GPURUN_TEST_REQUIRE");
        printf("no CUDA device: %s\n", error.text);
        return required && strstr(required, "cuda") ? 1 : UNIT_SKIPPED;
    }
    assert_ok(fixture_open(NULL, NULL));
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fixture_close();
    return failures;
}
