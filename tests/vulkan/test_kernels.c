/* Users' GLSL and SPIR-V: what runs unchanged, and how the rest is refused. */
#include "fixture.h"

#include "common/compiler.h"

#define HEAD "#version 450\n"

/* Its bindings begin at 1, and its local size and shared array follow constants. */
static const char scale[] =
    HEAD "layout(local_size_x_id = 0) in;\n"
         "layout(constant_id = 7) const int SHIFT = 0;\n"
         "layout(constant_id = 8) const float GAIN = 1.0;\n"
         "layout(constant_id = 9) const bool ON = false;\n"
         "layout(binding = 3) buffer Y { float y[]; };\n"
         "layout(binding = 1) readonly buffer X { float x[]; };\n"
         "layout(push_constant) uniform P { uint last; vec2 line; };\n"
         "shared vec3 tile[gl_WorkGroupSize.x * 2];\n"
         "void main() {\n"
         "    uint i = gl_LocalInvocationID.x;\n"
         "    tile[i].x = x[i];\n"
         "    barrier();\n"
         "    if (ON) y[i] = (tile[last - i].x * line.x + line.y) * GAIN + float(SHIFT);\n"
         "}\n";

static compiler_output scale_spirv;

static const gpurun_arg scale_signature[] = {{.kind = GPURUN_ARG_BUFFER},
                                             {.kind = GPURUN_ARG_VALUE, .bytes = 4},
                                             {.kind = GPURUN_ARG_VALUE, .bytes = 8},
                                             {.kind = GPURUN_ARG_BUFFER}};

static gpurun_kernel_desc scale_desc(void)
{
    return (gpurun_kernel_desc){.format = "spirv",
                                .code = scale_spirv.data,
                                .code_bytes = scale_spirv.bytes,
                                .entry = "scale",
                                .args = scale_signature,
                                .arg_count = COUNT_OF(scale_signature),
                                .group = {4, 1, 1}};
}

static gpurun_kernel_desc glsl_desc(const char *source)
{
    return (gpurun_kernel_desc){.format = "glsl",
                                .code = source,
                                .entry = "main",
                                .source_name = "my kernels/own.comp",
                                .group = {1, 1, 1}};
}

static void assert_refused(gpurun_kernel_desc desc, gpurun_status status, const char *words)
{
    gpurun_kernel *kernel = NULL;
    assert_int_equal(vulkan_kernel_create(device, &desc, &kernel, &error), status);
    assert_contains(message, words);
}

/* Runs on x = 1, 2, 3, 4 with last = 3 and line = (10, 1). */
static void assert_scales(gpurun_kernel_desc desc, const float expected[4], uint32_t shared_bytes)
{
    gpurun_kernel *kernel = NULL;
    assert_ok(vulkan_kernel_create(device, &desc, &kernel, &error));
    gpurun_kernel_info info = {.size = sizeof info};
    assert_ok(vulkan_kernel_info(device, kernel, &info, &error));
    assert_int_equal(info.shared_bytes, shared_bytes);

    gpurun_arg args[COUNT_OF(scale_signature)];
    memcpy(args, scale_signature, sizeof args);
    args[0].span = allocate(16, GPURUN_MEMORY_DEVICE);
    args[1].value = &(uint32_t){3};
    args[2].value = (float[]){10, 1};
    args[3].span = allocate(16, GPURUN_MEMORY_SHARED);
    assert_ok(vulkan_upload(device, &args[0].span, (float[]){1, 2, 3, 4}, &error));
    const gpurun_command launch = {.size = sizeof launch,
                                   .kernel = kernel,
                                   .args = args,
                                   .arg_count = COUNT_OF(args),
                                   .groups = {1, 1, 1},
                                   .group = {4, 1, 1}};
    run_batch(&launch, 1, (gpurun_batch_desc){0});
    assert_memory_equal(args[3].span.buffer->host, expected, 16);
    vulkan_free(device, args[0].span.buffer);
    vulkan_free(device, args[3].span.buffer);
    vulkan_kernel_destroy(device, kernel);
}

UNIT_TEST(spirv_takes_constants_by_name_and_number_and_its_local_size_from_the_group)
{
    gpurun_kernel_desc desc = scale_desc();
    desc.constants = (gpurun_pair[]){{"SHIFT", "-2"}, {"8", "0.5"}, {"ON", "true"}};
    desc.constant_count = 3;
    assert_scales(desc, (float[]){18.5F, 13.5F, 8.5F, 3.5F}, 8 * 16);
}

UNIT_TEST(portable_source_is_compiled_with_its_constants)
{
    gpurun_kernel_desc desc = scale_desc();
    desc.format = "portable";
    desc.code = "KERNEL(scale) BUFFER0(IN, float, x) BUFFER1(OUT, float, y)\n"
                "VALUES(VALUE(uint, last) VALUE(vec2, line)) BODY\n"
                "y[GLOBAL_X] = x[last - GLOBAL_X] * line.x + TO_FLOAT(GROUP_X * MORE); END";
    desc.constants = &(gpurun_pair){"MORE", "2"};
    desc.constant_count = 1;
    assert_scales(desc, (float[]){48, 38, 28, 18}, 0);
}

UNIT_TEST(constants_that_the_module_cannot_take_are_refused)
{
    const struct {
        gpurun_pair constant;
        const char *words;
    } cases[] = {{{"SHIFTS", "1"}, "no specialization constant 'SHIFTS'"},
                 {{"SHIFT", "1.5"}, "whole number"},
                 {{"SHIFT", "2147483648"}, "whole number"},
                 {{"GAIN", "1e39"}, "finite number"},
                 {{"ON", "2"}, "true or false"},
                 {{"0", "8"}, "local size is 8x1x1, and the group is 4x1x1"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        gpurun_kernel_desc desc = scale_desc();
        desc.constants = &cases[i].constant;
        desc.constant_count = 1;
        assert_refused(desc, GPURUN_INVALID, cases[i].words);
    }
}

UNIT_TEST(arguments_that_do_not_match_the_shader_are_refused)
{
    gpurun_kernel_desc desc = scale_desc();
    desc.arg_count = 3;
    assert_refused(desc, GPURUN_INVALID, "2 buffers");
    desc.arg_count = 2;
    assert_refused(desc, GPURUN_INVALID, "16 bytes of push constants, and the scalar arguments");
    desc = scale_desc();
    desc.group[1] = 2;
    assert_refused(desc, GPURUN_INVALID, "local size is 4x1x1, and the group is 4x2x1");
}

UNIT_TEST(limits_hold_even_where_the_driver_ignores_them)
{
    assert_refused(glsl_desc(HEAD "shared float s[1 << 20]; void main() { s[1] = 0.0; }"),
                   GPURUN_UNSUPPORTED, "4194304 bytes of shared memory");
    gpurun_kernel_desc desc = scale_desc();
    desc.group[0] = device->gpu->properties.limits.maxComputeWorkGroupSize[0] + 1;
    assert_refused(desc, GPURUN_UNSUPPORTED, "the device allows");
}

UNIT_TEST(other_resources_than_single_buffers_are_refused)
{
    assert_refused(glsl_desc(HEAD "layout(binding = 2, r32f) uniform image2D p; void main() {}"),
                   GPURUN_UNSUPPORTED, "binding 2 is an image");
    assert_refused(glsl_desc(HEAD "layout(binding = 0) buffer B { int n; } b[2]; void main() {}"),
                   GPURUN_UNSUPPORTED, "binding 0 is an array of buffers");
}

UNIT_TEST(a_feature_that_the_device_lacks_is_named)
{
    const VkPhysicalDeviceFeatures real = device->features.chain.features;
    device->features.chain.features.shaderFloat64 = VK_FALSE;
    assert_refused(glsl_desc(HEAD "shared double d; void main() { d = 1.0; }"), GPURUN_UNSUPPORTED,
                   "shaderFloat64");
    device->features.chain.features = real;
}

UNIT_TEST(a_compile_error_names_the_users_file_and_line)
{
    assert_refused(glsl_desc("// first\n" HEAD "void main() {\n    oops = 1;\n}\n"), GPURUN_COMPILE,
                   "my kernels/own.comp:4: 'oops'");
}

UNIT_TEST(a_missing_compiler_is_named)
{
    const char *old = getenv("PATH");
    char *path = strdup(old ? old : "");
    setenv("PATH", "/nonexistent", 1);
    assert_refused(glsl_desc(scale), GPURUN_UNAVAILABLE, "glslangValidator");
    setenv("PATH", path, 1);
    free(path);
}

UNIT_TEST(a_module_cut_short_anywhere_is_refused)
{
    gpurun_kernel_desc desc = scale_desc();
    for (desc.code_bytes = 0; desc.code_bytes < scale_spirv.bytes; desc.code_bytes++)
        assert_refused(desc, GPURUN_COMPILE, "SPIR-V");
}

/* The copy has no slack, so that a sanitizer sees any read past its end. */
UNIT_TEST(reflection_survives_damage_to_any_word)
{
    gpurun_kernel_desc desc = scale_desc();
    uint32_t *words = malloc(scale_spirv.bytes);
    assert_non_null(words);
    desc.code = memcpy(words, scale_spirv.data, scale_spirv.bytes);
    size_t refusals = 0;
    for (size_t i = 0; i < scale_spirv.bytes / sizeof *words; i++) {
        const uint32_t whole = words[i];
        const uint32_t damaged[] = {0, UINT32_MAX, whole + 1, whole - 0x10000, whole + 0x10000};
        for (size_t j = 0; j < COUNT_OF(damaged); j++) {
            words[i] = damaged[j];
            spirv_interface shader;
            if (spirv_reflect(&desc, &shader, &error))
                refusals++;
            else
                assert_string_equal(shader.entry, "main");
        }
        words[i] = whole;
    }
    assert_true(refusals > 100);
    free(words);
}

/* Two entry points: "a" uses the buffer at binding 5, and "b" none. */
/* clang-format off */
static const uint32_t two_entries[] = {
    0x07230203, 0x00010300, 0, 20, 0,                                  /* header */
    2 << 16 | 17, 1, 3 << 16 | 14, 0, 1,                               /* Shader, GLSL450 */
    4 << 16 | 15, 5, 10, 'a', 4 << 16 | 15, 5, 11, 'b',                /* entry points */
    6 << 16 | 16, 10, 17, 1, 1, 1, 6 << 16 | 16, 11, 17, 2, 1, 1,      /* local sizes */
    4 << 16 | 71, 6, 33, 5,                                            /* binding */
    2 << 16 | 19, 1, 3 << 16 | 33, 2, 1, 3 << 16 | 22, 3, 32,          /* void, function, float */
    3 << 16 | 30, 4, 3, 4 << 16 | 32, 5, 12, 4, 4 << 16 | 59, 5, 6, 12, /* the buffer */
    5 << 16 | 54, 1, 10, 0, 2, 2 << 16 | 248, 12, 4 << 16 | 61, 4, 13, 6, /* a loads it */
    1 << 16 | 253, 1 << 16 | 56,                                       /* and ends */
    5 << 16 | 54, 1, 11, 0, 2, 2 << 16 | 248, 14, 1 << 16 | 253, 1 << 16 | 56, /* b */
};
/* clang-format on */

UNIT_TEST(each_entry_point_has_its_own_buffers_and_local_size)
{
    gpurun_kernel_desc desc = {
        .code = two_entries, .code_bytes = sizeof two_entries, .entry = "a", .group = {1, 1, 1}};
    spirv_interface shader;
    assert_ok(spirv_reflect(&desc, &shader, &error));
    assert_int_equal(shader.binding_count, 1);
    assert_int_equal(shader.bindings[0], 5);
    desc.entry = "b";
    desc.group[0] = 2;
    assert_ok(spirv_reflect(&desc, &shader, &error));
    assert_int_equal(shader.binding_count, 0);
    desc.entry = "c";
    assert_int_equal(spirv_reflect(&desc, &shader, &error), GPURUN_COMPILE);
    assert_contains(message, "no entry point 'c'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            spirv_takes_constants_by_name_and_number_and_its_local_size_from_the_group),
        cmocka_unit_test(portable_source_is_compiled_with_its_constants),
        cmocka_unit_test(constants_that_the_module_cannot_take_are_refused),
        cmocka_unit_test(arguments_that_do_not_match_the_shader_are_refused),
        cmocka_unit_test(limits_hold_even_where_the_driver_ignores_them),
        cmocka_unit_test(other_resources_than_single_buffers_are_refused),
        cmocka_unit_test(a_feature_that_the_device_lacks_is_named),
        cmocka_unit_test(a_compile_error_names_the_users_file_and_line),
        cmocka_unit_test(a_missing_compiler_is_named),
        cmocka_unit_test(a_module_cut_short_anywhere_is_refused),
        cmocka_unit_test(reflection_survives_damage_to_any_word),
        cmocka_unit_test(each_entry_point_has_its_own_buffers_and_local_size),
    };
    const char *const argv[] = {"glslangValidator", "-V",           "-o",
                                COMPILER_OUTPUT,    COMPILER_INPUT, NULL};
    const compiler_job job = {argv, "glslang-tools", scale, "scale.comp", "scale.spv"};
    open_or_exit("fence");
    gpurun_status status = compiler_run(&job, &scale_spirv, &error);
    int result = status == GPURUN_UNAVAILABLE ? UNIT_SKIPPED : 1;
    if (status) {
        puts(message);
    } else {
        result = cmocka_run_group_tests(tests, NULL, NULL);
        compiler_release(&scale_spirv);
    }
    vulkan_close(device);
    return result;
}
