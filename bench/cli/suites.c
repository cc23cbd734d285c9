/* gpurun suites: the key tables, for a terminal or as the manual's page. */
#include "cli/cli.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/ascii.h"
#include "config/values.h"
#include "suites/registry.h"

#include <string.h>

enum { WIDTH = 100, KEY_COLUMN = 17 };

static const char usage[] = "usage: gpurun suites [--format=table|markdown] [NAME]\n"
                            "Lists the suites, or explains one: its keys, defaults and columns.\n";

/* Wraps at spaces. The first line has `indent` columns on it already. */
static void print_wrapped(const char *text, int indent)
{
    int column = indent;
    while (*text) {
        int gap = (int)strspn(text, " ");
        int word = (int)strcspn(text + gap, " \n");
        if (column > indent && column + gap + word > WIDTH) {
            column = printf("\n%*s", indent, "") - 1;
            text += gap;
            gap = 0;
        }
        column += printf("%.*s", gap + word, text);
        text += gap + word;
        if (*text == '\n' && *++text)
            column = printf("\n%*s", indent, "") - 1;
    }
    putchar('\n');
}

static char *describe_type(const key_spec *spec)
{
    static const char *const shapes[] = {"N", "N", "N or AxB", "N or AxBxC"};
    static const char *const names[] = {
        [KEY_COUNT] = "a count",       [KEY_BYTES] = "bytes",         [KEY_INTERVAL] = "A..B",
        [KEY_DURATION] = "a duration", [KEY_FRACTION] = "a fraction", [KEY_TEXT] = "text",
    };
    if (spec->type == KEY_SHAPE && spec->flags & KEY_LOOSE_SHAPE && spec->dimensions == 3)
        return text_copy("N, AxB or AxBxC");
    if (spec->type != KEY_CHOICE)
        return text_copy(spec->type == KEY_SHAPE ? shapes[spec->dimensions] : names[spec->type]);
    char *list = NULL;
    for (const char *at = spec->choices; *at; at++)
        text_append(&list, "%s%c", *at == ' ' ? "," : "", *at);
    return list;
}

static void print_key(const key_spec *spec, bool markdown)
{
    char *name = text_format("%s%s", spec->name, spec->flags & KEY_PREFIX ? "NAME" : "");
    char *type = describe_type(spec);
    const char *note = spec->flags & KEY_SINGLE     ? " (one value)"
                       : spec->flags & KEY_LABELLED ? " (may have a \"label\")"
                                                    : "";
    const char *fallback = spec->fallback ? spec->fallback : "";
    const char *help = spec->help ? spec->help : "";
    if (markdown) {
        const char *tick = *fallback ? "`" : "";
        printf("| `%s` | %s%s | %s%s%s | %s |\n", name, type, note, tick, fallback, tick, help);
    } else {
        char *text =
            text_format("%s\n%s%s%s%s", help, type, note, *fallback ? "; default: " : "", fallback);
        printf("  %-*s", KEY_COLUMN - 2, name);
        print_wrapped(text, KEY_COLUMN);
        free(text);
    }
    free(type);
    free(name);
}

static void print_keys(const char *heading, const key_spec *table, bool markdown)
{
    if (markdown)
        printf("\n%s\n\n| key | values | default | meaning |\n|---|---|---|---|\n", heading);
    else
        printf("\n%s\n", heading);
    for (const key_spec *spec = table; spec && spec->name; spec++)
        print_key(spec, markdown);
}

static void print_suite(const suite *one, bool markdown)
{
    printf(markdown ? "## %s\n\n%s\n\n```text\n" : "%s: %s\n\n", one->name, one->summary);
    print_wrapped(one->details ? one->details : "", 0);
    if (markdown)
        puts("```");
    print_keys("Keys:", one->keys, markdown);
    if (one->baseline)
        printf("\nUnless `baseline` says otherwise, %s is shown beside each row.\n", one->baseline);
}

static void print_overview(bool markdown)
{
    puts(markdown ? "# Suites\n\n"
                    "Made by `gpurun suites --format=markdown`. [Configs](config.md) explains the "
                    "syntax.\n\n| suite | measures |\n|---|---|"
                  : "Suites (`gpurun suites NAME` explains one):");
    for (size_t i = 0; suite_at(i); i++) {
        const suite *one = suite_at(i);
        if (markdown) {
            printf("| [`%s`](#%s) | %s |\n", one->name, one->name, one->summary);
        } else {
            printf("  %-*s", KEY_COLUMN - 2, one->name);
            print_wrapped(one->summary, KEY_COLUMN);
        }
    }
    print_keys("Keys of any section:", common_keys, markdown);
    print_keys("Keys of [global] alone:", global_keys, markdown);
    for (size_t i = 0; markdown && suite_at(i); i++) {
        putchar('\n');
        print_suite(suite_at(i), true);
    }
}

static const suite *find_or_complain(const char *name)
{
    char *words = NULL;
    const suite *found = NULL;
    for (size_t i = 0; suite_at(i); i++) {
        if (ascii_same(name, suite_at(i)->name))
            found = suite_at(i);
        text_append(&words, " %s", suite_at(i)->name);
    }
    if (!found) {
        char *hint = nearest_hint(name, words);
        text_complain("unknown suite " QUOTED "; %s", name, hint);
        free(hint);
    }
    free(words);
    return found;
}

int cli_suites(int argc, char **argv)
{
    const char *name = NULL;
    bool markdown = false;
    for (int i = 1; i < argc; i++) {
        if (text_equal(argv[i], "--help") || text_equal(argv[i], "-h")) {
            fputs(usage, stdout);
            return EXIT_OK;
        }
        if (text_equal(argv[i], "--format=markdown") || text_equal(argv[i], "--format=table")) {
            markdown = text_equal(argv[i], "--format=markdown");
        } else if (argv[i][0] == '-' || name) {
            text_complain("unexpected argument " QUOTED, argv[i]);
            fputs(usage, stderr);
            return EXIT_USAGE;
        } else {
            name = argv[i];
        }
    }
    const suite *one = name ? find_or_complain(name) : NULL;
    if (name && !one)
        return EXIT_USAGE;
    if (one)
        print_suite(one, markdown);
    else
        print_overview(markdown);
    if (one && !markdown)
        puts("\n`gpurun suites` lists the keys that every section takes.");
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_OK;
    text_complain("can't write to standard output");
    return EXIT_FAILED;
}
