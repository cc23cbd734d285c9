/* Text to a document. inih parses each entry. Around it is what a stock build can't do: it reads
 * 200 bytes of a line, cuts sections' names and reports no empty section, knows no quotes, joins
 * lines by their indent and not by a comma, and tells of one error only. */
#include "config/document.h"

#include "base/ascii.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "config/load.h"
#include "config/plain_text.h"

#include <ini.h>
#include <string.h>

enum { INIH_REACH = INI_MAX_LINE / 2 - 4 };

typedef struct parser {
    document *doc;
    complaints *log;
    char *rest; /* the lines not yet taken, or NULL */
    unsigned line;
} parser;

size_t document_content_length(const char *line)
{
    const char *at = line;
    while (*at) {
        bool after_gap = at == line || strchr(" \t,]\"", at[-1]);
        if ((*at == ';' || *at == '#') && after_gap)
            break;
        size_t quoted = ascii_quoted(line, at);
        /* After a letter or digit, a lone quote may be an inch sign. */
        if (*at == '"' && !quoted && (at == line || !ascii_is_word(at[-1])))
            return SIZE_MAX;
        at += quoted ? quoted : 1;
    }
    return (size_t)(at - line);
}

static document_section *last_section(const parser *in)
{
    return in->doc->section_count ? &in->doc->sections[in->doc->section_count - 1] : NULL;
}

static void mark_damaged(const parser *in)
{
    if (last_section(in))
        last_section(in)->damaged = true;
}

/* A section's name may hold what would start a comment elsewhere. */
static size_t header_length(const char *line)
{
    const char *close = strchr(line, ']');
    return close && strchr(";#", *ascii_skip_spaces(close + 1)) ? (size_t)(close - line) + 1
                                                                : strlen(line);
}

/* The next line with no indent or comment; empty if it has an error. */
static char *take_line(parser *in)
{
    place at = {.line = ++in->line};
    char *line = strsep(&in->rest, "\n");
    bool too_long = strlen(line) > CONFIG_MAX_LINE_BYTES;
    line += strspn(line, " \t");
    size_t content = *line == '[' ? header_length(line) : document_content_length(line);
    if (too_long || content == SIZE_MAX) {
        complain(in->log, at, "%s",
                 too_long ? "a line may have at most 64 KiB; one that ends in a comma goes on"
                          : "unclosed quote");
        mark_damaged(in);
        content = 0;
    }
    while (content > 0 && ascii_is_space(line[content - 1]))
        content--;
    line[content] = '\0';
    /* Whether a sign that touches a value starts a comment depends on the key's type. */
    plain_text_check(line, *line == '[' ? content : strcspn(line, ";#"), at, in->log);
    return line;
}

static bool starts_statement(const char *line)
{
    const char *at = line = ascii_skip_spaces(line);
    while (ascii_is_word(*at) || *at == '.' || *at == '-')
        at++;
    at += strspn(at, " \t");
    return *line == '[' || (ascii_is_letter(*line) && ((*at == '=' && at[1] != '=') || *at == ':'));
}

static bool goes_on(const parser *in)
{
    const char *at = in->rest ? in->rest + strspn(in->rest, " \t") : "";
    return *at == '\n' || (*at && !starts_statement(at));
}

static bool is_connective(const char *at)
{
    return ascii_prefix(at, "&&") || ascii_prefix(at, "||");
}

static bool is_continued(const parser *in, const char *first, const char *end)
{
    return strchr(",\n", end[-1]) || (end - first > 2 && is_connective(end - 2)) ||
           (in->rest && is_connective(in->rest + strspn(in->rest, " \t")));
}

/* Moves the lines that follow a comma, or that && or || join, up to the end of `first`. */
static void join_lines(parser *in, char *first)
{
    char *end = first + strlen(first);
    while (is_continued(in, first, end) && goes_on(in)) {
        const char *line = take_line(in);
        size_t length = strlen(line);
        *end++ = '\n';
        end = (char *)memmove(end, line, length + 1) + length;
    }
}

static void add_section(const parser *in, const char *line, place at)
{
    size_t length = strcspn(line + 1, "]");
    char *header = ascii_trimmed(line + 1, length);
    if (!line[1 + length])
        complain(in->log, at, "unclosed bracket: " QUOTED " needs a ']'", line);
    else if (line[2 + length])
        complain(in->log, at, QUOTED " follows the ']': put each key on a line of its own",
                 ascii_skip_spaces(line + 2 + length));
    document_add_section(in->doc, header, at);
    free(header);
}

/* The part of an entry that inih gets, between < and > so that it trims no space at a cut. */
typedef struct excerpt {
    const char *text;
    size_t from, length;
    document_entry entry;
} excerpt;

static int take_entry(void *context, const char *section, const char *name, const char *value)
{
    (void)section;
    excerpt *part = context;
    char *key = text_format("%.*s%s", (int)part->from, part->text, name + 1);
    char *whole = text_format("%.*s%s", (int)strlen(value) - 1, value,
                              part->text + part->from + part->length);
    part->entry.key = ascii_trimmed(key, strlen(key));
    part->entry.value = ascii_trimmed(whole, strlen(whole));
    free(whole);
    free(key);
    return 1;
}

static void add_entry(const parser *in, const char *text, place at)
{
    excerpt part = {text, size_max(strcspn(text, "=:\n"), INIH_REACH) - INIH_REACH, .entry.at = at};
    part.length = size_min(strcspn(text + part.from, ";#\n"), 2 * (size_t)INIH_REACH);
    char *line = text_format("<%.*s>", (int)part.length, text + part.from);
    ini_parse_string(line, take_entry, &part);
    free(line);

    document_section *section = last_section(in);
    if (!part.entry.key || !*part.entry.key) {
        complain(in->log, at,
                 "expected 'key = value' or '[section]', not " QUOTED
                 "; a list goes on only after a comma",
                 text);
        mark_damaged(in);
    } else if (!section) {
        complain(in->log, at, "the key " QUOTED " comes before any section, such as [global]",
                 part.entry.key);
    } else {
        *ARRAY_PUSH(section->entries, section->entry_count) = part.entry;
        return;
    }
    free(part.entry.key);
    free(part.entry.value);
}

void document_parse(document *doc, char *text, complaints *log)
{
    *doc = (document){.options = json_array()};
    for (parser in = {doc, log, .rest = text}; in.rest;) {
        char *line = take_line(&in);
        place at = {.line = in.line};
        if (*line == '[') {
            add_section(&in, line, at);
        } else if (*line) {
            join_lines(&in, line);
            add_entry(&in, line, at);
        }
    }
}
