/* Feeds inih. Left to itself it splits long lines, cuts section names, joins indented lines, knows
 * no quotes and reports one error. So it gets one whole entry at a time, with no indent or comment,
 * and what its buffer can't hold is held back here and joined on again. */
#include "config/document.h"

#include "base/memory.h"
#include "base/text.h"
#include "config/load.h"
#include "base/ascii.h"

#include <ini.h>
#include <string.h>

typedef struct reader {
    document *doc;
    complaints *log;
    const char *next; /* the first line not yet taken */
    unsigned next_line;

    char *statement; /* what inih is working on, until it reports it */
    place at;
    size_t shown_from, shown_to; /* the part of it that inih got */
} reader;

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

static void mark_damaged(reader *in)
{
    if (in->doc->section_count)
        in->doc->sections[in->doc->section_count - 1].damaged = true;
}

/* A section's name may hold what would start a comment elsewhere. */
static size_t header_length(const char *line)
{
    const char *close = strchr(line, ']');
    return close && strchr(";#", *ascii_skip_spaces(close + 1)) ? (size_t)(close - line) + 1
                                                                : strlen(line);
}

/* The next line with no indent or comment; empty if it has an error. */
static char *take_line(reader *in)
{
    place at = {.line = in->next_line++};
    size_t length = strcspn(in->next, "\n");
    char *line = ascii_trimmed(in->next, length);
    in->next += length + (in->next[length] == '\n');

    size_t content = *line == '[' ? header_length(line) : document_content_length(line);
    if (length > CONFIG_MAX_LINE_BYTES || content == SIZE_MAX) {
        complain(in->log, at, "%s",
                 length > CONFIG_MAX_LINE_BYTES
                     ? "a line may have at most 64 KiB; one that ends in a comma goes on"
                     : "unclosed quote");
        mark_damaged(in);
        content = 0;
    }
    while (content > 0 && ascii_is_space(line[content - 1]))
        content--;
    line[content] = '\0';
    return line;
}

static bool starts_statement(const char *line)
{
    const char *at = line = ascii_skip_spaces(line);
    while (ascii_is_word(*at) || *at == '.' || *at == '-')
        at++;
    at += strspn(at, " \t");
    return *line == '[' || (ascii_is_letter(*line) && (*at == '=' || *at == ':'));
}

static bool goes_on(const reader *in)
{
    const char *at = in->next + strspn(in->next, " \t");
    return *at == '\n' || (*at && !starts_statement(at));
}

/* Adds the lines that follow a comma. Takes over `first`. */
static char *join_lines(reader *in, char *first)
{
    size_t length = strlen(first);
    if (first[length - 1] != ',')
        return first;
    char *joined = NULL;
    FILE *out = open_memstream(&joined, &length);
    if (!out)
        memory_exhausted();
    fputs(first, out);
    free(first);
    for (bool open = true; open && goes_on(in);) {
        char *line = take_line(in);
        fprintf(out, "\n%s", line);
        open = !*line || line[strlen(line) - 1] == ',';
        free(line);
    }
    if (fclose(out) != 0)
        memory_exhausted();
    return joined;
}

static void begin_section(reader *in, const char *line)
{
    size_t length = strcspn(line + 1, "]");
    char *header = ascii_trimmed(line + 1, length);
    if (!line[1 + length])
        complain(in->log, in->at, "unclosed bracket: " QUOTED " needs a ']'", line);
    else if (line[2 + length])
        complain(in->log, in->at, QUOTED " follows the ']': put each key on a line of its own",
                 ascii_skip_spaces(line + 2 + length));
    document_add_section(in->doc, header, in->at);
    free(header);
}

/* Shows inih the key, or the end of a long one, and the value up to where it could be misread. */
static void show_statement(reader *in, char *buffer, size_t room)
{
    const char *text = in->statement;
    size_t separator = strcspn(text, "=:\n");
    size_t from = separator > room / 2 ? separator - room / 2 : 0;
    size_t to = from + strcspn(text + from, ";#\n");
    if (to > from + room - 4)
        to = from + room - 4;
    while (to > from && ascii_is_space(text[to - 1]))
        to--;
    snprintf(buffer, room, "%s%.*s\n", from ? "_" : "", (int)(to - from), text + from);
    in->shown_from = from;
    in->shown_to = to;
}

static void drop_unreported(reader *in)
{
    if (!in->statement)
        return;
    complain(in->log, in->at,
             "expected 'key = value' or '[section]', not " QUOTED
             "; a list goes on only after a comma",
             in->statement);
    mark_damaged(in);
    free(in->statement);
    in->statement = NULL;
}

static char *give_line(char *buffer, int room, void *context)
{
    reader *in = context;
    drop_unreported(in);
    if (!*in->next)
        return NULL;
    in->at = (place){.line = in->next_line};
    char *line = take_line(in);
    if (*line && *line != '[') {
        in->statement = join_lines(in, line);
        show_statement(in, buffer, (size_t)room);
        return buffer;
    }
    if (*line)
        begin_section(in, line);
    snprintf(buffer, (size_t)room, "%s\n", *line ? "[section]" : "");
    free(line);
    return buffer;
}

static int take_entry(void *context, const char *section, const char *name, const char *value)
{
    reader *in = context;
    if (!in->statement || !name || !*name || !value)
        return 1;
    char *key =
        text_format("%.*s%s", (int)in->shown_from, in->statement, in->shown_from ? name + 1 : name);
    char *whole = text_format("%s%s", value, in->statement + in->shown_to);
    if (*section) {
        document_section *last = &in->doc->sections[in->doc->section_count - 1];
        *ARRAY_PUSH(last->entries, last->entry_count) = (document_entry){
            .key = ascii_trimmed(key, strlen(key)),
            .value = ascii_trimmed(whole, strlen(whole)),
            .at = in->at,
        };
    } else {
        complain(in->log, in->at, "the key " QUOTED " comes before any section, such as [global]",
                 key);
    }
    free(key);
    free(whole);
    free(in->statement);
    in->statement = NULL;
    return 1;
}

void document_read(document *doc, const char *text, complaints *log)
{
    *doc = (document){.options = json_array()};
    reader in = {.doc = doc, .log = log, .next = text, .next_line = 1};
    /* A line that inih rejects is one that it did not report, and has its complaint already. */
    if (ini_parse_stream(give_line, &in, take_entry, &in) < 0)
        memory_exhausted();
    drop_unreported(&in);
}
