/* What the plugin makes of drivers that this machine doesn't have, from their answers to queries.
 */
#include "support/unit.h"

#include "base/sizes.h"
#include "program/buffer.h"

#include "opencl/opencl.h"

#include <stdio.h>

typedef struct answer {
    cl_device_info query;
    uint64_t number;
    const char *text;
} answer;

static const answer *answers; /* ends with query 0 */
static json_t *properties;

static cl_int answer_query(__attribute__((unused)) cl_device_id id, cl_device_info query,
                           size_t capacity, void *value, size_t *bytes)
{
    const answer *one = answers;
    while (one->query && one->query != query)
        one++;
    const size_t length = one->text ? strlen(one->text) + 1 : sizeof one->number;
    if (!one->query || (value && capacity < length))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, one->text ? (const void *)one->text : &one->number, length);
    if (bytes)
        *bytes = length;
    return CL_SUCCESS;
}

/* A platform's handle is its name. */
static cl_int name_platform(cl_platform_id platform, __attribute__((unused)) cl_platform_info query,
                            size_t capacity, void *value, size_t *bytes)
{
    const int length = snprintf(value, capacity, "%s", (const char *)platform);
    if (bytes)
        *bytes = (size_t)length + 1;
    return CL_SUCCESS;
}

static device_traits learn(const char *platform, const answer *given)
{
    answers = given;
    json_object_clear(properties);
    const gpurun_properties out = plugin_properties_into(properties);
    const device_facts facts = properties_learn((cl_platform_id)platform, NULL);
    properties_report(&facts, &out);
    return device_traits_of(properties);
}

#define LEARN(platform, ...)                                                                       \
    learn(platform, (const answer[]){__VA_ARGS__, {CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU}, {0}})

UNIT_TEST(a_device_before_1_2_is_listed_as_unusable)
{
    LEARN("Clover", {CL_DEVICE_VERSION, .text = "OpenCL 1.1 Mesa 22.3.6"});
    assert_contains(json_get_text(properties, "unusable"), "1.2");
    LEARN("rusticl", {CL_DEVICE_VERSION, .text = "OpenCL 3.0 "});
    assert_null(json_get_text(properties, "unusable"));
}

UNIT_TEST(intels_execution_units_are_counted_as_cores)
{
    const device_traits arc =
        LEARN("Intel", {CL_DEVICE_MAX_COMPUTE_UNITS, 512}, {0x4254, 16},
              {CL_DEVICE_EXTENSIONS, .text = "cl_intel_device_attribute_query"});
    assert_int_equal(arc.compute_units, 32);
    assert_int_equal(LEARN("AMD", {CL_DEVICE_MAX_COMPUTE_UNITS, 48}).compute_units, 48);
}

UNIT_TEST(amds_processors_with_graphics_are_integrated_under_rusticl)
{
    LEARN("rusticl", {CL_DEVICE_VENDOR_ID, 0x1002},
          {CL_DEVICE_NAME, .text = "AMD Radeon 780M (radeonsi, phoenix, LLVM 19.1.7, DRM 3.61)"});
    assert_string_equal(json_get_text(properties, "integrated"), "1");
    LEARN("rusticl", {CL_DEVICE_VENDOR_ID, 0x1002},
          {CL_DEVICE_NAME, .text = "AMD Radeon RX 7900 XTX (radeonsi, navi31, LLVM 19.1.7)"});
    assert_string_equal(json_get_text(properties, "integrated"), "0");
}

UNIT_TEST(nvidia_says_whether_it_has_a_watchdog_and_others_are_taken_to)
{
    const answer nvidia = {CL_DEVICE_EXTENSIONS, .text = "cl_nv_device_attribute_query"};
    assert_int_equal(LEARN("NVIDIA", nvidia, {0x4005, 0}).watchdog_ms, 0);
    assert_int_equal(LEARN("NVIDIA", nvidia, {0x4005, 1}).watchdog_ms, 2000);
    assert_int_equal(LEARN("rusticl", {CL_DEVICE_HOST_UNIFIED_MEMORY, 1}).watchdog_ms, 500);
}

UNIT_TEST(a_driver_with_command_buffers_is_not_blamed_for_the_lack_of_replay)
{
    LEARN("PoCL", {CL_DEVICE_EXTENSIONS, .text = "cl_khr_fp64 cl_khr_command_buffer"});
    assert_contains(json_get_text(properties, "no_replay"), "gpurun can't");
    LEARN("PoCL", {CL_DEVICE_EXTENSIONS, .text = "cl_khr_fp64"});
    assert_null(json_get_text(properties, "no_replay"));
}

UNIT_TEST(a_cold_sweep_is_four_times_the_cache_that_a_large_accelerator_may_hide)
{
    const answer large = {CL_DEVICE_GLOBAL_MEM_SIZE, 192 * KIB * MIB};
    const device_traits amd = LEARN("AMD", large, {CL_DEVICE_VENDOR_ID, 0x1002});
    assert_int_equal(buffer_cold_bytes(&amd), 1024 * MIB);
    const device_traits nvidia = LEARN("NVIDIA", large, {CL_DEVICE_VENDOR_ID, 0x10de});
    assert_int_equal(buffer_cold_bytes(&nvidia), 512 * MIB);
}

int main(void)
{
    cl.GetDeviceInfo = answer_query;
    cl.GetPlatformInfo = name_platform;
    properties = json_object();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_device_before_1_2_is_listed_as_unusable),
        cmocka_unit_test(intels_execution_units_are_counted_as_cores),
        cmocka_unit_test(amds_processors_with_graphics_are_integrated_under_rusticl),
        cmocka_unit_test(nvidia_says_whether_it_has_a_watchdog_and_others_are_taken_to),
        cmocka_unit_test(a_driver_with_command_buffers_is_not_blamed_for_the_lack_of_replay),
        cmocka_unit_test(a_cold_sweep_is_four_times_the_cache_that_a_large_accelerator_may_hide),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    json_decref(properties);
    return failures;
}
