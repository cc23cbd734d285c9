#include "support/unit.h"

#include "common/compiler.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char message[512];
static char folder[] = "/tmp/gpurun test; XXXXXX";

static void assert_joined(const char *format, const char *prelude, const char *source,
                          const char *expected)
{
    const gpurun_kernel_desc desc = {.format = format,
                                     .code = source,
                                     .source_name = "a\"b\n.k",
                                     .constants = &(gpurun_pair){"N", "4"},
                                     .constant_count = 1,
                                     .group = {8, 2, 1}};
    char *text = compiler_join("head", prelude, &desc, "tail");
    assert_string_equal(text, expected);
    free(text);
}

UNIT_TEST(constants_come_before_the_prelude_and_the_source_starts_at_line_one)
{
    assert_joined("portable", "#version 450\nprelude", "\xef\xbb\xbfsource",
                  "#version 450\nhead\n#define N 4\n#define GROUP_X 8\n#define GROUP_Y 2\n"
                  "#define GROUP_Z 1\n\nprelude\n#line 1 \"a\\\"b?.k\"\nsource\ntail\n");
}

UNIT_TEST(a_users_version_line_moves_to_the_top_and_leaves_a_blank)
{
    assert_joined(
        "glsl", NULL, "// mine\n # version 460\nthird",
        " # version 460\nhead\n#define N 4\n#line 1 \"a\\\"b?.k\"\n// mine\n\nthird\ntail\n");
}

static gpurun_status run(const char *const *argv, compiler_output *output)
{
    const compiler_job job = {argv, "some-package", "$(the source)", "in.c", "out.o"};
    return compiler_run(&job, output, &(gpurun_error){message, sizeof message});
}

UNIT_TEST(the_output_is_returned_and_its_file_lasts_until_release)
{
    compiler_output output;
    assert_int_equal(run((const char *[]){"cp", COMPILER_INPUT, COMPILER_OUTPUT, NULL}, &output),
                     GPURUN_OK);
    assert_string_equal(output.data, "$(the source)");
    assert_int_equal(output.bytes, 13);
    assert_contains(output.path, folder);
    assert_int_equal(access(output.path, R_OK), 0);
    compiler_release(&output);
}

UNIT_TEST(each_way_to_fail_has_its_status_and_cause)
{
    compiler_output output;
    assert_int_equal(run((const char *[]){"no-such-compiler", NULL}, &output), GPURUN_UNAVAILABLE);
    assert_string_equal(message, "no-such-compiler is not on PATH: install some-package");
    assert_int_equal(
        run((const char *[]){"sh", "-c", "echo one; echo two >&2; exit 1", NULL}, &output),
        GPURUN_COMPILE);
    assert_string_equal(message, "one\ntwo");
    assert_int_equal(run((const char *[]){"true", NULL}, &output), GPURUN_COMPILE);
    assert_contains(message, "wrote nothing");
    assert_int_equal(run((const char *[]){"sh", "-c", "kill -9 $$", NULL}, &output), GPURUN_FAILED);
    assert_contains(message, "signal 9");
}

UNIT_TEST(options_split_at_spaces_outside_quotes)
{
    gpurun_error error = {message, sizeof message};
    compiler_options options;
    assert_int_equal(compiler_read_options(" -I \"my lib\"  -DA=1\t-O3 ", &options, &error),
                     GPURUN_OK);
    const char *argv[2 + COMPILER_MOST_OPTIONS] = {"cc"};
    assert_int_equal(compiler_add_options(argv, &options), 4);
    assert_string_equal(argv[1], "-Imy lib");
    assert_string_equal(argv[2], "-DA=1");
    assert_string_equal(argv[3], "-O3");
    assert_int_equal(compiler_read_options("-I \"my lib", &options, &error), GPURUN_INVALID);
    assert_contains(message, "unclosed quote");

    char many[2 * (COMPILER_MOST_OPTIONS + 1) + 1] = "";
    for (size_t i = 0; i + 1 < sizeof many; i++)
        many[i] = i % 2 ? ' ' : 'x';
    assert_int_equal(compiler_read_options(many, &options, &error), GPURUN_INVALID);
    assert_contains(message, "64 words");
}

int main(void)
{
    if (!mkdtemp(folder) || setenv("TMPDIR", folder, 1) != 0)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_come_before_the_prelude_and_the_source_starts_at_line_one),
        cmocka_unit_test(a_users_version_line_moves_to_the_top_and_leaves_a_blank),
        cmocka_unit_test(the_output_is_returned_and_its_file_lasts_until_release),
        cmocka_unit_test(each_way_to_fail_has_its_status_and_cause),
        cmocka_unit_test(options_split_at_spaces_outside_quotes),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (rmdir(folder) == 0)
        return failures;
    perror("a temporary folder was left behind");
    return 1;
}
