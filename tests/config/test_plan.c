/* What a config means: combinations, defaults, options and limits. */
#include "fixture.h"

#include "base/memory.h"
#include "base/text.h"

#include "support/unit.h"

static loaded load_with(const char *text, const char *sections, const char *overrides)
{
    return load_bytes(text, strlen(text), sections, overrides);
}

UNIT_TEST(values_multiply_with_the_tables_first_key_slowest)
{
    assert_cases("[copy]\nwait = block\nbatch = 1..6+4\nsize = 1k..3k*2\n",
                 "copy batch=1 size=1000 wait=block\ncopy batch=5 size=1000 wait=block\n"
                 "copy batch=1 size=2000 wait=block\ncopy batch=5 size=2000 wait=block\n");
    assert_cases("[tool]\nidle = 0, 10us..1ms*100\nsize = ? X 4\nsearch = 1k .. 2Ki\n",
                 "tool search=1000..2048 size=?x4\ntool idle=1e-5 search=1000..2048 size=?x4\n"
                 "tool idle=0.001 search=1000..2048 size=?x4\n");
    assert_cases("[copy]\nsize = 4e18..9223372036854775807*2\n",
                 "copy size=4000000000000000000\ncopy size=8000000000000000000\n");
}

UNIT_TEST(senseless_combinations_are_left_out_unless_nothing_remains)
{
    assert_cases("[grid]\nvariant = naive, tensor\nhalf = yes, no\n",
                 "grid half=no size=4x4x4 variant=naive\n"
                 "grid half=yes size=4x4x4 variant=tensor\n"
                 "grid half=no size=4x4x4 variant=tensor\n");
    assert_refused("[grid]\n\nhalf = yes\n", "t.ini:3: ", "half needs tensor");
}

UNIT_TEST(a_section_stands_before_global_and_global_before_defaults)
{
    loaded result = load("[grid]\n[copy]\ntime = 1s\nwarmup = 0\nbaseline = CUDA\n"
                         "[grid b]\nbaseline = None\n[global]\ntime = 50µs\nbackend = Vulkan, cpu\n"
                         "title = Hello, world\nunit = MS\n[Backend CPU]\nThreads = 4\n");
    const plan *made = result.made;
    const plan_case *first = made->sections[0].cases;
    const plan_case *second = made->sections[1].cases;
    assert_true(first->sampling.time == 50e-6 && first->sampling.noise == 0.01);
    assert_true(first->sampling.timeout == 30 && first->sampling.seed == 1);
    assert_true(first->sampling.samples == 0 && first->sampling.warmup == -1);
    assert_true(second->sampling.time == 1 && second->sampling.warmup == 0);
    assert_string_equal(first->baseline, "cpu");
    assert_string_equal(second->baseline, "cuda");
    assert_null(made->sections[2].cases->baseline);
    assert_string_equal(made->title, "Hello, world");
    assert_string_equal(made->unit, "ms");
    assert_string_equal(json_string_value(json_array_get(made->backends, 0)), "vulkan");
    assert_true(json_text_is(json_object_get(made->backend_options, "cpu"), "threads", "4"));
    loaded_clear(&result);
    assert_refused("[grid]\n[backend cpu]\nthreads = 1, 4\n", "t.ini:3: ", "one value");
}

UNIT_TEST(global_takes_a_suites_key_only_where_it_has_one_meaning)
{
    assert_cases(
        "[global]\nsize = 2\nmemory = pinned\n[grid]\n[copy]\nsize = 9\n[tool]\nsize = 3\n",
        "grid size=2x2x2 variant=naive\ncopy memory=pinned size=9\n"
        "tool memory=pinned size=3\n");
    assert_refused("[global]\nsize = 2\n[grid]\n[copy]\n", "t.ini:2: ", "grid and another to copy");
    assert_refused("[global]\nbatch = 2\n[grid]\n", "t.ini:2: ", "no section here takes");
    assert_refused("[global]\nsize = 0\n[copy a]\n[copy b]\n", "t.ini:2: ", "zero");
}

UNIT_TEST(doubtful_values_are_read_with_a_warning)
{
    loaded result = load("[copy]\nbatch = 1kB\n[grid]\nsize = 2 \"q\", 2 \"k\"\n");
    assert_string_equal(result.cases,
                        "copy batch=1000 size=1024\ngrid size=2x2x2 variant=naive <q>\n");
    assert_contains(result.messages, "t.ini:2: warning: batch is a count, not bytes");
    assert_contains(result.messages, "warning: 'k' is the same case");
    loaded_clear(&result);
}

UNIT_TEST(options_apply_and_the_plans_text_repeats_them)
{
    loaded first = load_with(
        "[global]\nbatch = 2\n[grid a]\nSizes = 0\n[grid b]\n[copy]\n[tool x]\n[tool y]\n",
        "[\"GRID\", \"tool  y\"]",
        "[\"grid.size=3\", \"grid b.size=5\", \"tool y.define.N=a=b\", \"global.title=Run #3\","
        " \"backend cpu.threads=2\"]");
    assert_string_equal(first.messages, "");
    assert_string_equal(first.cases, "grid a size=3x3x3 variant=naive\n"
                                     "grid b size=5x5x5 variant=naive\ntool y define.N=\"a=b\"\n");
    loaded second = load(first.made->text);
    assert_string_equal(second.cases, first.cases);
    assert_string_equal(second.made->title, "Run #3");
    assert_true(json_text_is(json_object_get(second.made->backend_options, "cpu"), "threads", "2"));
    loaded_clear(&first);
    loaded_clear(&second);
}

UNIT_TEST(a_bad_option_is_named)
{
    loaded result =
        load_with("[grid]\n", "[\"copy\"]",
                  "[\"copy.size=1\", \"grid.size=0\", \"size=1\", \"grid.size=1\\n2\"]");
    assert_null(result.made);
    assert_contains(result.messages, "--section copy: the config has no such section");
    assert_contains(result.messages, "--set copy.size=1: the config has no such section");
    assert_contains(result.messages, "--set grid.size=0: size: a size can't be zero");
    assert_contains(result.messages, "--set size=1: expected SECTION.KEY=VALUE");
    assert_contains(result.messages, "--set grid.size=1 2: expected");
    loaded_clear(&result);
}

UNIT_TEST(the_case_limit_is_exact_and_spans_sections)
{
    loaded result = load("[copy]\nsize = 1..1000+1\nbatch = 1..100+1\n");
    assert_int_equal(result.made->sections[0].case_count, CONFIG_MAX_CASES);
    loaded_clear(&result);
    assert_refused("[grid]\n[copy]\nsize = 1..1000+1\nbatch = 1..100+1\n", "t.ini:3: ", "100001");
    assert_refused("[copy]\nsize = 1..9e18+1\nbatch = 1..1M+1\n", "t.ini:2: ", "too many cases");
}

UNIT_TEST(the_line_and_file_limits_are_exact)
{
    char *text = text_format("[grid]\n;%*s\n", CONFIG_MAX_LINE_BYTES - 1, "");
    assert_cases(text, "grid size=4x4x4 variant=naive\n");
    free(text);
    text = text_format("[grid]\n;%*s\n", CONFIG_MAX_LINE_BYTES, "");
    assert_refused(text, "t.ini:2: ", "64 KiB");
    free(text);

    text = memory_zeroed(CONFIG_MAX_BYTES + 2, 1);
    memset(stpcpy(text, "[grid]"), '\n', CONFIG_MAX_BYTES - strlen("[grid]"));
    assert_cases(text, "grid size=4x4x4 variant=naive\n");
    text[CONFIG_MAX_BYTES] = '\n';
    assert_refused(text, "t.ini: ", "1 MiB");
    free(text);
}

UNIT_TEST(what_is_no_config_file_is_named)
{
    static const char *const paths[][2] = {
        {"/", "folder"}, {"/dev/zero", "1 MiB"}, {"/no/such.ini", "No such file"}};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        char message[200] = "";
        FILE *errors = fmemopen(message, sizeof message, "w");
        char *text;
        size_t bytes;
        assert_false(config_read_file(paths[i][0], &text, &bytes, errors));
        fclose(errors);
        assert_contains(message, paths[i][0]);
        assert_contains(message, paths[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_multiply_with_the_tables_first_key_slowest),
        cmocka_unit_test(senseless_combinations_are_left_out_unless_nothing_remains),
        cmocka_unit_test(a_section_stands_before_global_and_global_before_defaults),
        cmocka_unit_test(global_takes_a_suites_key_only_where_it_has_one_meaning),
        cmocka_unit_test(doubtful_values_are_read_with_a_warning),
        cmocka_unit_test(options_apply_and_the_plans_text_repeats_them),
        cmocka_unit_test(a_bad_option_is_named),
        cmocka_unit_test(the_case_limit_is_exact_and_spans_sections),
        cmocka_unit_test(the_line_and_file_limits_are_exact),
        cmocka_unit_test(what_is_no_config_file_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
