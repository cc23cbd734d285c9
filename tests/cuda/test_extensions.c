/* The extensions, against stand-ins for the driver, cuBLAS and NVML. */
#include "scripted.h"

#include <dlfcn.h>
#include <unistd.h>

/* Runs one library call on copies of the three arrays, and returns the last copy. */
static const float *call_on(uint32_t routine, const uint64_t shape[3], const float data[3][8])
{
    static gpurun_arg args[3];
    static gpurun_command command = {.kind = GPURUN_COMMAND_CALL, .args = args, .arg_count = 3};
    float *copy = NULL;
    for (int i = 0; i < 3; i++) {
        args[i] = buffer_arg(fixture_buffer(sizeof data[i], GPURUN_MEMORY_SHARED, (void **)&copy));
        assert_ok(cuda->upload(gpu, &args[i].span, data[i], &error));
    }
    gpurun_batch *batch = NULL;
    assert_ok(fixture_call(routine, shape[0], shape[1], shape[2], &command.call));
    assert_ok(fixture_batch(&command, 1, GPURUN_MODE_DIRECT, 0, 1, &batch));
    fixture_run(batch);
    return copy;
}

/* First, since a library that has loaded stays. */
UNIT_TEST(a_missing_cublas_is_named)
{
    gpurun_call *call = NULL;
    standin.version = 10020;
    assert_refused(fixture_call(GPURUN_BLAS_GEMM_F32, 1, 1, 1, &call), GPURUN_UNAVAILABLE,
                   "libcublas");

    /* The stand-in is CUDA 13's, which a Volta card must not get. */
    fixture_close();
    standin_reset();
    standin.architecture = 70;
    assert_ok(fixture_open(NULL, NULL));
    if (dlopen("libcublas.so.12", RTLD_LAZY) ||
        !access("/usr/local/cuda/lib64/libcublas.so.12", F_OK))
        skip(); /* a real one would stay, in the stand-in's place */
    assert_refused(fixture_call(GPURUN_BLAS_GEMM_F32, 1, 1, 1, &call), GPURUN_UNAVAILABLE,
                   "no newer than 12");
}

UNIT_TEST(cublas_gets_its_workspace_after_its_stream_and_no_tf32)
{
    gpurun_call *call = NULL;
    assert_ok(fixture_call(GPURUN_BLAS_GEMM_F32, 1, 1, 1, &call));
    assert_contains(standin.calls,
                    "cublasSetStream_v2 cublasSetWorkspace_v2(33554432) cublasSetMathMode(0)");
    assert_string_equal(fixture_property("library"), "cuBLAS");
    assert_string_equal(fixture_property("library_version"), "13.12.11");
}

UNIT_TEST(products_are_row_major)
{
    static const float data[3][8] = {{1, 2, 3, 4, 5, 6}, {1, 0, 2, 0, 0, 1, 1, 3}, {100, 200}};
    static const float gemm[] = {1, 2, 4, 6, 3, 4, 10, 12}, matvec[] = {107, 216};
    assert_memory_equal(call_on(GPURUN_BLAS_GEMM_F32, (uint64_t[]){2, 4, 2}, data), gemm,
                        sizeof gemm);
    assert_memory_equal(call_on(GPURUN_BLAS_MATVEC_F32, (uint64_t[]){2, 1, 3}, data), matvec,
                        sizeof matvec);
    call_on(GPURUN_BLAS_GEMM_F16, (uint64_t[]){1, 2, 3}, data);
    assert_contains(standin.calls, "cublasGemmEx(forms 0 0, 2x1x3, strides 2 3 2, types 2 2 0 68)");
    call_on(GPURUN_BLAS_GEMM_BF16, (uint64_t[]){1, 2, 3}, data);
    assert_contains(standin.calls, "strides 2 3 2, types 14 14 0 68)");
}

UNIT_TEST(products_of_bytes_go_to_cublas_lt_with_both_factors_along_k)
{
    static const float data[3][8];
    call_on(GPURUN_BLAS_GEMM_I8, (uint64_t[]){1, 2, 3}, data);
    assert_contains(standin.calls, "DescCreate(72 10) cublasLtMatmulDescSetAttribute(3=1) "
                                   "cublasLtMatrixLayoutCreate(3, 3x2, 3) "
                                   "cublasLtMatrixLayoutCreate(3, 3x1, 3) "
                                   "cublasLtMatrixLayoutCreate(10, 2x1, 2)");
    assert_contains(standin.calls, "cublasLtMatmul(alpha 0x1)");
    assert_string_equal(fixture_property("library"), "cuBLASLt");
    call_on(GPURUN_BLAS_GEMM_F8, (uint64_t[]){1, 2, 3}, data);
    assert_contains(standin.calls, "(28, 3x1, 3) cublasLtMatrixLayoutCreate(0, 2x1, 2)");
    assert_contains(standin.calls, "cublasLtMatmul(alpha 0x3f800000)");

    gpurun_call *call = NULL;
    fail_calls("cublasLtMatmulAlgoGetHeuristic", 15);
    assert_refused(fixture_call(GPURUN_BLAS_GEMM_F8, 1, 1, 1, &call), GPURUN_UNSUPPORTED,
                   "multiples of 16");
}

UNIT_TEST(cublas_failures_keep_their_cause)
{
    gpurun_call *call = NULL;
    assert_refused(fixture_call(GPURUN_BLAS_GEMM_F32, UINT64_C(1) << 31, 1, 1, &call),
                   GPURUN_UNSUPPORTED, "limit of 2147483647");
    assert_refused(fixture_call(99, 1, 1, 1, &call), GPURUN_UNSUPPORTED, "unknown routine");
    fail_calls("cublasCreate_v2", 3);
    assert_refused(fixture_call(GPURUN_BLAS_GEMM_F32, 1, 1, 1, &call), GPURUN_OUT_OF_MEMORY,
                   "cuBLAS status 3");
    fail_calls("cuCtxSynchronize", 700);
    standin.countdown = 2; /* the workspace, then the handle */
    assert_refused(fixture_call(GPURUN_BLAS_GEMM_F32, 1, 1, 1, &call), GPURUN_DEVICE_LOST,
                   "error 700");
}

UNIT_TEST(a_tensor_map_lists_columns_first_and_goes_to_any_address)
{
    const gpurun_tensor_maps *maps = cuda->extension(gpu, GPURUN_EXT_TENSOR_MAP);
    gpurun_tensor_map_desc desc = {
        sizeof desc, 2, fixture_buffer(480, GPURUN_MEMORY_DEVICE, NULL), 10, 20, 48, 8, 64, 128, 0};
    char map[1 + GPURUN_TENSOR_MAP_BYTES] = "";
    assert_ok(maps->encode(gpu, &desc, map + 1, &error));
    assert_contains(standin.calls, "(type 6, 20x10, stride 48, box 64x8, swizzle 3)");
    assert_int_equal(map[GPURUN_TENSOR_MAP_BYTES], 0x5a);
    desc.row_bytes = 40;
    assert_refused(maps->encode(gpu, &desc, map, &error), GPURUN_INVALID, "multiple of 16");
    desc.swizzle_bytes = 16;
    assert_refused(maps->encode(gpu, &desc, map, &error), GPURUN_UNSUPPORTED, "16-byte swizzle");
    standin.architecture = 89;
    assert_null(cuda->extension(gpu, GPURUN_EXT_TENSOR_MAP));
}

UNIT_TEST(regions_are_markers_that_do_not_nest)
{
    const gpurun_regions *regions = cuda->extension(gpu, GPURUN_EXT_REGIONS);
    gpurun_interval interval = {.size = sizeof interval};
    forget_calls();
    assert_refused(regions->end(gpu, GPURUN_WAIT_SPIN, &interval, &error), GPURUN_INVALID,
                   "no region");
    assert_refused(regions->begin(gpu, GPURUN_SOURCE_COMMAND, &error), GPURUN_UNSUPPORTED,
                   "only markers");
    assert_ok(regions->begin(gpu, GPURUN_SOURCE_MARKER, &error));
    assert_refused(regions->begin(gpu, GPURUN_SOURCE_MARKER, &error), GPURUN_INVALID, "already");
    assert_ok(regions->end(gpu, GPURUN_WAIT_SPIN, &interval, &error));
    assert_calls("cuEventRecordWithFlags(e2, s0) cuEventRecordWithFlags(e3, s0) "
                 "cuStreamSynchronize(s0) cuEventElapsedTime(e2, e3) ");
    assert_true(interval.nanoseconds == 250000);
}

UNIT_TEST(the_monitor_starts_late_and_finds_the_gpu_by_uuid_or_address)
{
    assert_null(strstr(standin.calls, "nvml"));
    fail_calls("nvmlDeviceGetHandleByUUID", 6);
    const gpurun_monitor *monitor = cuda->extension(gpu, GPURUN_EXT_MONITOR);
    assert_contains(standin.calls, "ByUUID(GPU-00010203-0405-0607-0809-0a0b0c0d0e0f) "
                                   "nvmlDeviceGetHandleByPciBusId_v2(0000:3b:00.0)");
    gpurun_reading reading = {.size = sizeof reading};
    assert_ok(monitor->read(gpu, &reading, &error));
    assert_true(reading.clock_mhz == 1500 && reading.max_clock_mhz == 1980);
    assert_true(reading.watts == 650.5);
    assert_int_equal(reading.throttles, GPURUN_THROTTLE_POWER);
    monitor->describe(gpu, &fixture_properties);
    assert_string_equal(fixture_property("power_limit_watts"), "700");
    assert_string_equal(fixture_property("pcie_link"), "PCIe 5 x16");
    assert_string_equal(fixture_property("memory_clock_mhz"), "3201");
    assert_string_equal(fixture_property("memory_bus_bits"), "6144");
    assert_string_equal(fixture_property("f32_lanes"), "16896");
    double joules = 0;
    assert_ok(monitor->energy(gpu, &joules, &error));
    assert_true(joules == 5000000000.25);
    fail_calls("nvmlDeviceGetTotalEnergyConsumption", 3);
    assert_int_equal(monitor->energy(gpu, &joules, &error), GPURUN_UNSUPPORTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED_TEST(a_missing_cublas_is_named),
        SCRIPTED_TEST(cublas_gets_its_workspace_after_its_stream_and_no_tf32),
        SCRIPTED_TEST(products_are_row_major),
        SCRIPTED_TEST(products_of_bytes_go_to_cublas_lt_with_both_factors_along_k),
        SCRIPTED_TEST(cublas_failures_keep_their_cause),
        SCRIPTED_TEST(a_tensor_map_lists_columns_first_and_goes_to_any_address),
        SCRIPTED_TEST(regions_are_markers_that_do_not_nest),
        SCRIPTED_TEST(the_monitor_starts_late_and_finds_the_gpu_by_uuid_or_address),
    };
    standin_cublas();
    standin_cublas_lt();
    standin_nvml();
    fixture_load();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
