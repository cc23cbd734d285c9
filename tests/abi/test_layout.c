/* The ABI as numbers, on 64-bit targets. A plugin that someone has built depends on each of them:
 * add lines, and change none. */
#include "support/unit.h"

#include <gpurun/backend.h>

#define FIELD(type, field, offset, bytes)                                                          \
    (assert_int_equal(offsetof(type, field), offset),                                              \
     assert_int_equal(sizeof(__typeof__(((type *)0)->field)), bytes))
/* A struct that doesn't begin with `size` can't grow. */
#define FIXED(type, bytes) assert_int_equal(sizeof(type), bytes)
#define VALUE(name, value) assert_int_equal(name, value)
#define NAME(name, text) assert_string_equal(name, text)

UNIT_TEST(every_field_keeps_its_offset_and_width)
{
    FIELD(gpurun_error, text, 0, 8);
    FIELD(gpurun_error, capacity, 8, 8);
    FIXED(gpurun_error, 16);

    FIELD(gpurun_host, size, 0, 4);
    FIELD(gpurun_host, abi_version, 4, 4);
    FIELD(gpurun_host, log, 8, 8);

    FIELD(gpurun_properties, context, 0, 8);
    FIELD(gpurun_properties, set, 8, 8);
    FIXED(gpurun_properties, 16);

    FIELD(gpurun_device_list, context, 0, 8);
    FIELD(gpurun_device_list, add, 8, 8);
    FIXED(gpurun_device_list, 16);

    FIELD(gpurun_pair, name, 0, 8);
    FIELD(gpurun_pair, value, 8, 8);
    FIXED(gpurun_pair, 16);

    FIELD(gpurun_device_desc, size, 0, 4);
    FIELD(gpurun_device_desc, flags, 4, 4);
    FIELD(gpurun_device_desc, index, 8, 4);
    FIELD(gpurun_device_desc, option_count, 12, 4);
    FIELD(gpurun_device_desc, options, 16, 8);

    FIELD(gpurun_buffer_desc, size, 0, 4);
    FIELD(gpurun_buffer_desc, flags, 4, 4);
    FIELD(gpurun_buffer_desc, bytes, 8, 8);
    FIELD(gpurun_buffer_desc, memory, 16, 4);
    FIELD(gpurun_buffer_desc, reserved, 20, 4);

    FIELD(gpurun_span, buffer, 0, 8);
    FIELD(gpurun_span, offset, 8, 8);
    FIELD(gpurun_span, bytes, 16, 8);
    FIXED(gpurun_span, 24);

    FIELD(gpurun_arg, kind, 0, 4);
    FIELD(gpurun_arg, bytes, 4, 4);
    FIELD(gpurun_arg, value, 8, 8);
    FIELD(gpurun_arg, span, 16, 24);
    FIXED(gpurun_arg, 40);

    FIELD(gpurun_kernel_desc, size, 0, 4);
    FIELD(gpurun_kernel_desc, flags, 4, 4);
    FIELD(gpurun_kernel_desc, format, 8, 8);
    FIELD(gpurun_kernel_desc, code, 16, 8);
    FIELD(gpurun_kernel_desc, code_bytes, 24, 8);
    FIELD(gpurun_kernel_desc, entry, 32, 8);
    FIELD(gpurun_kernel_desc, source_name, 40, 8);
    FIELD(gpurun_kernel_desc, constants, 48, 8);
    FIELD(gpurun_kernel_desc, constant_count, 56, 4);
    FIELD(gpurun_kernel_desc, arg_count, 60, 4);
    FIELD(gpurun_kernel_desc, args, 64, 8);
    FIELD(gpurun_kernel_desc, group, 72, 12);
    FIELD(gpurun_kernel_desc, reserved, 84, 4);
    FIELD(gpurun_kernel_desc, parameters, 88, 8);
    FIELD(gpurun_kernel_desc, subgroup_size, 96, 4);
    FIELD(gpurun_kernel_desc, variable_count, 100, 4);
    FIELD(gpurun_kernel_desc, variables, 104, 8);

    FIELD(gpurun_variable, name, 0, 8);
    FIELD(gpurun_variable, data, 8, 8);
    FIELD(gpurun_variable, bytes, 16, 8);
    FIXED(gpurun_variable, 24);

    FIELD(gpurun_parameter, size, 0, 4);
    FIELD(gpurun_parameter, flags, 4, 4);
    FIELD(gpurun_parameter, kind, 8, 4);
    FIELD(gpurun_parameter, number, 12, 4);
    FIELD(gpurun_parameter, number_bytes, 16, 4);
    FIELD(gpurun_parameter, value_bytes, 20, 4);
    FIELD(gpurun_parameter, type, 24, 8);
    FIELD(gpurun_parameter, members, 32, 8);
    FIELD(gpurun_parameter, member_count, 40, 4);
    FIELD(gpurun_parameter, reserved, 44, 4);
    FIELD(gpurun_member, offset, 0, 4);
    FIELD(gpurun_member, number, 4, 4);
    FIELD(gpurun_member, number_bytes, 8, 4);

    FIXED(gpurun_parameter_check, 16);
    FIELD(gpurun_parameter_check, context, 0, 8);
    FIELD(gpurun_parameter_check, check, 8, 8);

    FIELD(gpurun_kernel_info, size, 0, 4);
    FIELD(gpurun_kernel_info, max_group_threads, 4, 4);
    FIELD(gpurun_kernel_info, shared_bytes, 8, 4);
    FIELD(gpurun_kernel_info, registers, 12, 4);
    FIELD(gpurun_kernel_info, known, 16, 4);
    FIELD(gpurun_kernel_info, private_bytes, 20, 4);
    FIELD(gpurun_kernel_info, spills, 24, 4);
    FIELD(gpurun_kernel_info, subgroup_size, 28, 4);
    FIELD(gpurun_kernel_info, flags, 32, 4);
    FIELD(gpurun_kernel_info, launch_threads, 36, 4);
    FIELD(gpurun_kernel_info, launch_shared_bytes, 40, 4);
    FIELD(gpurun_kernel_info, resident_threads, 44, 4);
    FIELD(gpurun_kernel_info, max_resident_threads, 48, 4);
    FIELD(gpurun_kernel_info, reserved, 52, 4);
    VALUE(GPURUN_INFO_THOROUGH, 1);
    VALUE(GPURUN_KNOWS_PRIVATE_BYTES, 1);
    VALUE(GPURUN_KNOWS_SPILLS, 2);

    FIELD(gpurun_native_range, size, 0, 4);
    FIELD(gpurun_native_range, groups, 4, 12);
    FIELD(gpurun_native_range, first, 16, 8);
    FIELD(gpurun_native_range, count, 24, 8);
    FIELD(gpurun_native_range, args, 32, 8);
    FIELD(gpurun_native_range, shared, 40, 8);

    FIELD(gpurun_native_kernel, run, 0, 8);
    FIXED(gpurun_native_kernel, 8);

    FIELD(gpurun_command, size, 0, 4);
    FIELD(gpurun_command, flags, 4, 4);
    FIELD(gpurun_command, kind, 8, 4);
    FIELD(gpurun_command, arg_count, 12, 4);
    FIELD(gpurun_command, args, 16, 8);
    FIELD(gpurun_command, kernel, 24, 8);
    FIELD(gpurun_command, call, 32, 8);
    FIELD(gpurun_command, groups, 40, 12);
    FIELD(gpurun_command, group, 52, 12);
    FIELD(gpurun_command, cluster, 64, 12);
    FIELD(gpurun_command, shared_bytes, 76, 4);
    FIELD(gpurun_command, source, 80, 24);
    FIELD(gpurun_command, target, 104, 24);
    FIELD(gpurun_command, host, 128, 8);
    FIELD(gpurun_command, pattern, 136, 4);
    FIELD(gpurun_command, reserved, 140, 4);

    FIELD(gpurun_batch_desc, size, 0, 4);
    FIELD(gpurun_batch_desc, flags, 4, 4);
    FIELD(gpurun_batch_desc, commands, 8, 8);
    FIELD(gpurun_batch_desc, command_count, 16, 4);
    FIELD(gpurun_batch_desc, repeat, 20, 4);
    FIELD(gpurun_batch_desc, mode, 24, 4);
    FIELD(gpurun_batch_desc, reserved, 28, 4);

    FIELD(gpurun_interval, size, 0, 4);
    FIELD(gpurun_interval, source, 4, 4);
    FIELD(gpurun_interval, nanoseconds, 8, 8);
    FIELD(gpurun_interval, flags, 16, 4);
    FIELD(gpurun_interval, reserved, 20, 4);
    VALUE(GPURUN_INTERVAL_STARVED, 1);

    FIELD(gpurun_backend, size, 0, 4);
    FIELD(gpurun_backend, abi_version, 4, 4);
    FIELD(gpurun_backend, name, 8, 8);
    FIELD(gpurun_backend, version, 16, 8);
    FIELD(gpurun_backend, enumerate, 24, 8);
    FIELD(gpurun_backend, open, 32, 8);
    FIELD(gpurun_backend, close, 40, 8);
    FIELD(gpurun_backend, alloc, 48, 8);
    FIELD(gpurun_backend, free, 56, 8);
    FIELD(gpurun_backend, upload, 64, 8);
    FIELD(gpurun_backend, download, 72, 8);
    FIELD(gpurun_backend, kernel_create, 80, 8);
    FIELD(gpurun_backend, kernel_info, 88, 8);
    FIELD(gpurun_backend, kernel_destroy, 96, 8);
    FIELD(gpurun_backend, batch_create, 104, 8);
    FIELD(gpurun_backend, batch_destroy, 112, 8);
    FIELD(gpurun_backend, dispatch, 120, 8);
    FIELD(gpurun_backend, sync, 128, 8);
    FIELD(gpurun_backend, timestamps, 136, 8);
    FIELD(gpurun_backend, extension, 144, 8);

    FIELD(gpurun_blas_desc, size, 0, 4);
    FIELD(gpurun_blas_desc, routine, 4, 4);
    FIELD(gpurun_blas_desc, m, 8, 8);
    FIELD(gpurun_blas_desc, n, 16, 8);
    FIELD(gpurun_blas_desc, k, 24, 8);

    FIELD(gpurun_blas, size, 0, 4);
    FIELD(gpurun_blas, call_create, 8, 8);
    FIELD(gpurun_blas, call_destroy, 16, 8);

    FIELD(gpurun_tensor_map_desc, size, 0, 4);
    FIELD(gpurun_tensor_map_desc, element_bytes, 4, 4);
    FIELD(gpurun_tensor_map_desc, span, 8, 24);
    FIELD(gpurun_tensor_map_desc, rows, 32, 8);
    FIELD(gpurun_tensor_map_desc, columns, 40, 8);
    FIELD(gpurun_tensor_map_desc, row_bytes, 48, 8);
    FIELD(gpurun_tensor_map_desc, box_rows, 56, 4);
    FIELD(gpurun_tensor_map_desc, box_columns, 60, 4);
    FIELD(gpurun_tensor_map_desc, swizzle_bytes, 64, 4);
    FIELD(gpurun_tensor_map_desc, reserved, 68, 4);

    FIELD(gpurun_tensor_maps, size, 0, 4);
    FIELD(gpurun_tensor_maps, encode, 8, 8);

    FIELD(gpurun_reading, size, 0, 4);
    FIELD(gpurun_reading, throttles, 4, 4);
    FIELD(gpurun_reading, clock_mhz, 8, 8);
    FIELD(gpurun_reading, max_clock_mhz, 16, 8);
    FIELD(gpurun_reading, watts, 24, 8);

    FIELD(gpurun_monitor, size, 0, 4);
    FIELD(gpurun_monitor, read, 8, 8);
    FIELD(gpurun_monitor, describe, 16, 8);
    FIELD(gpurun_monitor, energy, 24, 8);

    FIELD(gpurun_kernels, size, 0, 4);
    FIELD(gpurun_kernels, create, 8, 8);

    FIELD(gpurun_regions, size, 0, 4);
    FIELD(gpurun_regions, begin, 8, 8);
    FIELD(gpurun_regions, end, 16, 8);
}

UNIT_TEST(every_enumerator_keeps_its_value)
{
    VALUE(GPURUN_OK, 0);
    VALUE(GPURUN_UNAVAILABLE, 1);
    VALUE(GPURUN_UNSUPPORTED, 2);
    VALUE(GPURUN_INVALID, 3);
    VALUE(GPURUN_OUT_OF_MEMORY, 4);
    VALUE(GPURUN_COMPILE, 5);
    VALUE(GPURUN_TIMEOUT, 6);
    VALUE(GPURUN_DEVICE_LOST, 7);
    VALUE(GPURUN_FAILED, 8);
    VALUE(GPURUN_LOG_DEBUG, 0);
    VALUE(GPURUN_LOG_WARNING, 1);
    VALUE(GPURUN_MEMORY_DEVICE, 0);
    VALUE(GPURUN_MEMORY_PINNED, 1);
    VALUE(GPURUN_MEMORY_SHARED, 2);
    VALUE(GPURUN_ARG_BUFFER, 0);
    VALUE(GPURUN_ARG_VALUE, 1);
    VALUE(GPURUN_ARG_LOCAL, 2);
    VALUE(GPURUN_PARAMETER_UNKNOWN, 0);
    VALUE(GPURUN_PARAMETER_BUFFER, 1);
    VALUE(GPURUN_PARAMETER_VALUE, 2);
    VALUE(GPURUN_PARAMETER_LOCAL, 3);
    VALUE(GPURUN_PARAMETER_OPAQUE, 4);
    VALUE(GPURUN_PARAMETER_INFERRED, 1);
    VALUE(GPURUN_KERNEL_COUNT_FINISHED, 1);
    VALUE(GPURUN_KERNEL_VARIABLES, 2);
    VALUE(GPURUN_NUMBER_UNKNOWN, 0);
    VALUE(GPURUN_NUMBER_FLOAT, 1);
    VALUE(GPURUN_NUMBER_SIGNED, 2);
    VALUE(GPURUN_NUMBER_UNSIGNED, 3);
    VALUE(GPURUN_NUMBER_INTEGER, 4);
    VALUE(GPURUN_COMMAND_LAUNCH, 0);
    VALUE(GPURUN_COMMAND_COPY, 1);
    VALUE(GPURUN_COMMAND_UPLOAD, 2);
    VALUE(GPURUN_COMMAND_DOWNLOAD, 3);
    VALUE(GPURUN_COMMAND_FILL, 4);
    VALUE(GPURUN_COMMAND_CALL, 5);
    VALUE(GPURUN_MODE_DIRECT, 0);
    VALUE(GPURUN_MODE_REPLAY, 1);
    VALUE(GPURUN_BATCH_INDEPENDENT, 1);
    VALUE(GPURUN_BATCH_TIMED, 2);
    VALUE(GPURUN_BATCH_GATED, 4);
    VALUE(GPURUN_WAIT_SPIN, 0);
    VALUE(GPURUN_WAIT_BLOCK, 1);
    VALUE(GPURUN_SOURCE_MARKER, 0);
    VALUE(GPURUN_SOURCE_COMMAND, 1);
    VALUE(GPURUN_BLAS_GEMM_F32, 0);
    VALUE(GPURUN_BLAS_GEMM_F16, 1);
    VALUE(GPURUN_BLAS_MATVEC_F32, 2);
    VALUE(GPURUN_BLAS_GEMM_BF16, 3);
    VALUE(GPURUN_BLAS_GEMM_I8, 4);
    VALUE(GPURUN_BLAS_GEMM_F8, 5);
    VALUE(GPURUN_THROTTLE_POWER, 1);
    VALUE(GPURUN_THROTTLE_HEAT, 2);
    VALUE(GPURUN_ABI_VERSION, 1);
    VALUE(GPURUN_TENSOR_MAP_BYTES, 128);
}

UNIT_TEST(every_extension_keeps_its_name)
{
    NAME(GPURUN_EXT_BLAS, "gpurun.blas/1");
    NAME(GPURUN_EXT_TENSOR_MAP, "gpurun.tensor_map/1");
    NAME(GPURUN_EXT_MONITOR, "gpurun.monitor/1");
    NAME(GPURUN_EXT_KERNELS, "gpurun.kernels/1");
    NAME(GPURUN_EXT_REGIONS, "gpurun.regions/1");
}

int main(void)
{
    if (sizeof(void *) != 8)
        return UNIT_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_keeps_its_offset_and_width),
        cmocka_unit_test(every_enumerator_keeps_its_value),
        cmocka_unit_test(every_extension_keeps_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
