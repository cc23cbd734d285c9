/* Files as people save and type them. */
#include "fixture.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"

#include "support/unit.h"

#include <uchar.h>

static const char two_cases[] = "grid size=8x8x8 variant=tuned\ngrid size=2x3x4 variant=tuned\n";

UNIT_TEST(typing_habits_change_nothing)
{
    static const char *const texts[] = {
        "[grid]\nsize = 8, 2x3x4\nvariant = tuned\n",
        "[grid]\r\nsize=8,2x3x4\rvariant=tuned",
        "\xef\xbb\xbf[grid]\nsize = 8, 2x3x4\nvariant = tuned\n\x1a",
        "  [ GRID ] ; it's \"big\n\tSizes = 8, 2X3X4\n    VARIANT: Tuned\n",
        "# a\n[grid]#b\nsize = 8, 2 x 3 x 4 # c, d\nvariant = tuned; fast, \n",
        "[grid]\nsize\u00a0=\u00a08,\u202f2 × 3 × 4\u200b\nvariant = “tuned”\n",
        "; \xf6\n[grid] # \xe9\nsize = 8, ; \xc2\n2x3x4;\xff\xfe\nvariant = tuned #\x93\n",
        "[grid]\nsize = \"8, 2x3x4\"\nvariant = 'tuned'\n",
        "[grid]\nsize = 8, ; first\n\n  ; second\n2x3x4,\n\nvariants = tuned,\n[global]\n",
        "[grid]\nvariant = tuned, tuned\nsize = 8, 2x3x4, 8x8x8,",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_cases(texts[i], two_cases);
}

UNIT_TEST(utf16_is_refused_in_either_order_with_or_without_a_mark)
{
    static const char16_t text[] = u"\ufeff[grid]\r\nsize = 2×3×4 \"é😀\"\r\n";
    for (size_t form = 0; form < 4; form++) {
        char bytes[sizeof text];
        size_t count = 0;
        for (size_t i = form / 2; text[i]; i++, count += 2) {
            bytes[count + form % 2] = (char)(text[i] & 0xff);
            bytes[count + 1 - form % 2] = (char)(text[i] >> 8);
        }
        loaded result = load_bytes(bytes, count, NULL, NULL);
        assert_null(result.made);
        assert_contains(result.messages, "UTF-16: save the config as UTF-8");
        loaded_clear(&result);
    }
}

UNIT_TEST(other_bytes_outside_a_comment_are_refused_at_their_line)
{
    static const char *const texts[] = {
        "[grid]\n\nsize = 1 \"caf\xe9\"\n",   "[grid]\n\nsize = 1 \"a; \xcf\xf0\xe8\"\n",
        "[grid]\nsize = 1,\n 2 \"# \xe9\"\n", "[grid]\n\nvariant = \x93tuned\x94\n",
        "[grid]\n[global]\ntitle = C#\xb5\n", "[grid]\n[global]\ntitle = \xc2\xe2\x80\x8b\xb5\n",
        "[grid]\n\n[copy #\xe9]\n",           "[global]\n\nsize = 1 \"\xe9\"\n[grid]\nsize = 2\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_refused(texts[i], "t.ini:3: ", "save the file as UTF-8");
    loaded result = load("[tool]\ndefine.\xe9 = 1\n");
    assert_null(result.made);
    assert_contains(result.messages, "t.ini:2: this line is not UTF-8");
    loaded_clear(&result);
}

UNIT_TEST(labels_paths_and_names_keep_their_text)
{
    assert_cases("[Grid  Run #2]\nsize = 1 \"A ; b, # “c”\", '2' 'say \"x\"'\n",
                 "grid Run #2 size=1x1x1 variant=naive <A ; b, # “c”>\n"
                 "grid Run #2 size=2x2x2 variant=naive <say \"x\">\n");
    assert_cases("[tool]\nPATH = ../C#/Bob's,1;2.CL ; gone\nDEFINE.Tile = F(1, 2), 2..4*2\n",
                 "tool define.Tile=\"F(1, 2)\" path=../C#/Bob's,1;2.CL\n"
                 "tool define.Tile=2 path=../C#/Bob's,1;2.CL\n"
                 "tool define.Tile=4 path=../C#/Bob's,1;2.CL\n");
}

UNIT_TEST(names_and_values_of_any_length_arrive_whole)
{
    for (int length = 1; length < 420; length++) {
        char *word = text_format("w%0*d", length, 7);
        char *text = text_format(";%s memory = pinned\n[tool %s]\ndefine.%s%*s=%*s%s\n", word, word,
                                 word, length % 130, "", length % 7, "", word);
        char *cases = text_format("tool %s define.%s=%s\n", word, word, word);
        assert_cases(text, cases);
        free(cases);
        free(text);
        free(word);
    }
}

UNIT_TEST(each_fault_is_refused_at_its_line_with_its_cause)
{
    static const char *const lines[][2] = {
        {"size = 1,000,000", "ambiguous"},
        {"size = 4,194,304", "ambiguous"},
        {"size = 16,777,216", "ambiguous"},
        {"size = 4, 262,144", "ambiguous"},
        {"size = 1,5M", "ambiguous"},
        {"size = 64;128", "ambiguous"},
        {"time = 0,5s", "ambiguous"},
        {"idle = 0,5ms", "ambiguous"},
        {"time = 20", "needs a unit"},
        {"time = 0s", "zero"},
        {"time = 1s, 2s", "one value"},
        {"size = 0", "zero"},
        {"size = -4", "negative"},
        {"size = 1e30", "too large"},
        {"batch = 1000001", "the most is 1000000"},
        {"size = 1..8*1", "never ends"},
        {"size = 1..8+0", "never ends"},
        {"idle = 0..1s*2", "never ends"},
        {"size = 8..1*2", "backwards"},
        {"size = 1..8", "needs a step"},
        {"size = 1,,2", "missing"},
        {"size =", "no value"},
        {"size = 1 \"a\"", "label"},
        {"size = \"1", "unclosed quote"},
        {"size", "key = value"},
        {"= 4", "key = value"},
        {"[grid", "unclosed bracket"},
        {"[grid] size = 4", "line of its own"},
        {"[COPY]", "twice, first on line 1"},
        {"[gird]", "did you mean 'grid'"},
        {"[backend]", "backend's name"},
        {"sise = 4", "did you mean 'size'"},
        {"memory = pined", "did you mean 'pinned'"},
        {"title = x", "belongs in [global]"},
        {"\x01\x02", "binary"},
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        char *text = text_format("[copy]\r\n\r%s\nseed = 2\n", lines[i][0]);
        assert_refused(text, "t.ini:3: ", lines[i][1]);
        free(text);
    }
    assert_refused("[copy]\nsize = 1\nSizes = 2\n", "t.ini:3: ", "twice, first on line 2");
    assert_refused("size = 1\n[copy]\n", "t.ini:1: ", "before any section");
    assert_refused("[grid]\nsize = 1,\n\n 2,\n 3x4\n", "t.ini:5: ", "give 1 or 3");
    assert_refused("[global]\ntime = 1s\n", "t.ini:1: ", "selects nothing");
    assert_refused("", "t.ini:1: ", "selects nothing");
}

UNIT_TEST(all_errors_come_at_once_in_order)
{
    loaded result = load("[copy]\nsize = 0, -1\noops\n[grid]\nhalf = yes\n[global]\ntime = 1\n");
    const char *at = result.messages;
    for (const char *line = "22357"; *line; line++, at = strchr(at, '\n') + 1)
        assert_true(strncmp(at, "t.ini:", 6) == 0 && at[6] == *line);
    assert_string_equal(at, "");
    loaded_clear(&result);
}

UNIT_TEST(messages_cannot_steer_a_terminal)
{
    assert_refused("[copy]\nmemory = \x1b[2J%s\n", "t.ini:2: ", "'?[2J%s'");
}

/* Whatever loads must load again from its own text, to the same cases. */
UNIT_TEST(mangled_configs_are_refused_or_round_trip)
{
    static const char sample[] = "[global]\nmemory = pinned\ntitle = 'a # b'\n[backend x]\nk = v\n"
                                 "[grid a]\nsize = 2..8*2 \"s\", ; c\n 2x3x4\n[copy]\nidle = 1ms\n"
                                 "[tool]\nsize = ?x4\nsearch = 1..9\ndefine.A = (1, 2), 'x'\n";
    static const char alphabet[] = " \n\r\t\"';#,=:[]().*+x?_0e1\xc2\xa0\x93\x91\x92";
    size_t accepted = 0;
    for (uint64_t round = 0; round < 5000; round++) {
        char text[sizeof sample];
        memcpy(text, sample, sizeof text);
        for (uint64_t edit = 0; edit <= round % 3; edit++)
            text[random_bits(round, edit) % (sizeof text - 1)] =
                alphabet[random_bits(round, edit + 8) % (sizeof alphabet - 1)];
        loaded first = load(text);
        if (first.made) {
            loaded second = load(first.made->text);
            if (!second.made || !text_equal(first.cases, second.cases) ||
                !text_equal(first.made->title, second.made->title))
                fail_msg("%s\nbecame\n%s\n%s", text, first.made->text, second.messages);
            loaded_clear(&second);
            accepted++;
        }
        loaded_clear(&first);
    }
    assert_in_range(accepted, 200, 4000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(typing_habits_change_nothing),
        cmocka_unit_test(utf16_is_refused_in_either_order_with_or_without_a_mark),
        cmocka_unit_test(other_bytes_outside_a_comment_are_refused_at_their_line),
        cmocka_unit_test(labels_paths_and_names_keep_their_text),
        cmocka_unit_test(names_and_values_of_any_length_arrive_whole),
        cmocka_unit_test(each_fault_is_refused_at_its_line_with_its_cause),
        cmocka_unit_test(all_errors_come_at_once_in_order),
        cmocka_unit_test(messages_cannot_steer_a_terminal),
        cmocka_unit_test(mangled_configs_are_refused_or_round_trip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
