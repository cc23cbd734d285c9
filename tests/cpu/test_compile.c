/* Users' kernels. Each takes one buffer and then one value. */
#include "cpu/fixture.h"

#define SIGNATURE "KERNEL(user) BUFFER0(OUT, uint, out) VALUES(VALUE(uint, n))\n"

enum { WORDS = 6 * 6 * 8 };

static device *dev;
static uint32_t *out;
static const uint32_t value = 5;
static gpurun_arg args[2] = {[1] = {GPURUN_ARG_VALUE, sizeof value, &value, {0}}};

static int start(void **state)
{
    (void)state;
    dev = open_cpu("threads", "2");
    out = shared_buffer(dev, WORDS * sizeof *out, &args[0].span);
    return 0;
}

static int stop(void **state)
{
    (void)state;
    device_free(dev, args[0].span.buffer);
    device_close(dev);
    return 0;
}

/* Runs 2 x 3 x 4 groups of 3 x 2 x 2 threads. */
static bool run(const char *format, const char *entry, const char *source)
{
    char *aligned = text_copy(source);
    gpurun_kernel_desc desc = {.format = format,
                               .code = aligned,
                               .code_bytes = strlen(source),
                               .entry = entry,
                               .source_name = "mine.kernel",
                               .constants = &(gpurun_pair){"width", "6u"},
                               .constant_count = 1,
                               .args = args,
                               .arg_count = 2,
                               .group = {3, 2, 2}};
    gpurun_kernel *kernel = NULL;
    bool created = device_kernel_create(dev, &desc, &kernel, &why);
    free(aligned);
    if (!created)
        return false;
    memset(out, 0, WORDS * sizeof *out);
    command_list commands = {0};
    commands_add(&commands, (gpurun_command){.kernel = kernel,
                                             .args = args,
                                             .arg_count = 2,
                                             .groups = {2, 3, 4},
                                             .group = {3, 2, 2}});
    assert_done(device_run(dev, &commands, &why));
    commands_clear(&commands);
    device_kernel_destroy(dev, kernel);
    return true;
}

UNIT_TEST(each_thread_knows_its_place_and_may_return_early)
{
    assert_done(run(
        "portable", "user",
        "FUNCTION uint digits(uint x, uint y, uint z) { return x + 8u * y + 64u * z; }\n" SIGNATURE
        "BODY\n"
        "    if (GLOBAL_X >= MIN(n, width)) return;\n"
        "    out[(GLOBAL_Z * 6u + GLOBAL_Y) * width + GLOBAL_X] += digits(LOCAL_X, LOCAL_Y, "
        "LOCAL_Z) +\n"
        "        1000u * digits(GROUP_ID_X, GROUP_ID_Y, GROUP_ID_Z) +\n"
        "        1000000u * digits(GROUP_COUNT_X, GROUP_COUNT_Y, GROUP_COUNT_Z);\n"
        "END\n"));
    for (uint32_t i = 0; i < WORDS; i++) {
        uint32_t x = i % 6, y = i / 6 % 6, z = i / 36;
        uint32_t local = x % 3 + 8 * (y % 2) + 64 * (z % 2),
                 group = x / 3 + 8 * (y / 2) + 64 * (z / 2);
        assert_int_equal(out[i],
                         x < value ? local + 1000 * group + 1000000 * (2 + 8 * 3 + 64 * 4) : 0);
    }
}

UNIT_TEST(the_dialects_functions_give_their_values)
{
    assert_done(
        run("portable", "user",
            SIGNATURE
            "BODY\n"
            "    if (GLOBAL_X + GLOBAL_Y + GLOBAL_Z > 0u) return;\n"
            "    float x = TO_FLOAT(n);\n"
            "    float4 a = FLOAT4(SQRT(x), EXP(x), LOG(x), ABS(SIN(x)));\n"
            "    float b[7];\n"
            "    b[0] = a.x; b[1] = a.y; b[2] = a.z; b[3] = a.w;\n"
            "    b[4] = MAX(COS(x), -1.0f); b[5] = FLOOR(x / 2.0f); b[6] = TO_FLOAT(MAX(-7, "
            "TO_INT(n)));\n"
            "    UNROLLED for (int i = 0; i < 7; i++) out[i] = TO_UINT(TO_DOUBLE(b[i]) * 1000.0);\n"
            "END\n"));
    static const uint32_t expected[] = {2236, 148413, 1609, 958, 283, 2000, 5000};
    assert_memory_equal(out, expected, sizeof expected);
}

UNIT_TEST(a_c_kernel_takes_a_range_of_groups)
{
    assert_done(run("c", "user",
                    "void user(const gpurun_native_range *range) {\n"
                    "    for (uint64_t i = range->first; i < range->first + range->count; i++)\n"
                    "        ((uint32_t *)range->args[0])[i] = i + width;\n"
                    "}\n"));
    for (uint32_t i = 0; i < WORDS; i++)
        assert_int_equal(out[i], i < 24 ? i + 6 : 0);
}

UNIT_TEST(shared_memory_and_barriers_are_skipped_with_the_reason)
{
    static const char *const sources[] = {
        SIGNATURE "SHARED(uint, part, GROUP_X) BODY part[0] = n; out[0] = part[0]; END",
        SIGNATURE "BODY BARRIER(); END"};
    for (size_t i = 0; i < 2; i++) {
        assert_false(run("portable", "user", sources[i]));
        assert_int_equal(why.outcome, OUTCOME_SKIPPED);
        assert_contains(why.text, "shared memory or barriers");
    }
}

UNIT_TEST(mistakes_are_named)
{
    static const char *const cases[][4] = {
        {"portable", "user", SIGNATURE "BODY\nout[0] = nonsense;\nEND", "mine.kernel:3:"},
        {"portable", "other", SIGNATURE "BODY END", "no kernel named 'other'"},
        {"portable", "user",
         "KERNEL(user) BUFFER0(OUT, uint, a) BUFFER1(IN, uint, b) NO_VALUES BODY END",
         "arguments do not match"},
        {"portable", "user", "KERNEL(user) BUFFER0(OUT, uint, a) NO_VALUES BODY END",
         "more arguments"},
        {"c", "exp", "double f(double x) { return __builtin_exp(x); }", "no kernel named 'exp'"},
        {"c", "user", "void absent(void); void user(void) { absent(); }", "absent"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_false(run(cases[i][0], cases[i][1], cases[i][2]));
        assert_int_equal(why.outcome, OUTCOME_FAILED);
        assert_contains(why.text, cases[i][3]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_thread_knows_its_place_and_may_return_early),
        cmocka_unit_test(the_dialects_functions_give_their_values),
        cmocka_unit_test(a_c_kernel_takes_a_range_of_groups),
        cmocka_unit_test(shared_memory_and_barriers_are_skipped_with_the_reason),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, start, stop);
}
