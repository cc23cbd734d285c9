#include "suites/kernel/headers.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/ascii.h"
#include "suites/kernel/launch.h"
#include "suites/kernel/macros.h"

#include <string.h>

enum { MOST_HEADERS = 4096, DEEPEST_HEADER = 200 };

typedef struct walk {
    kernel_source *source;
    json_t *folders;  /* that the options add */
    json_t *macros;   /* of the config, the options and the files so far */
    json_t *seen;     /* real paths */
    json_t *computed; /* the #include lines that name a macro, as [file, text] */
    unsigned depth;
    bool failed;
    value_error *why;
} walk;

/* Where the reader of one file stands. */
typedef struct reading {
    const char *path;
    bool certain;    /* the compiler reads this file, whatever any #if says */
    int conditions;  /* that are open, but for an include guard */
    size_t count;    /* of the directives so far */
    char guard[128]; /* the name in the first, if that is #ifndef */
} reading;

static void read_text(walk *in, const char *path, const char *code, bool certain);

/* NULL if there is no such file. */
static char *find_in(const char *folder, const char *name)
{
    char *path = launch_path(folder, name);
    char *found = realpath(path, NULL);
    free(path);
    return found;
}

static char *find_beside(const char *neighbour, const char *name)
{
    char *folder = file_folder(neighbour);
    char *found = find_in(folder, name);
    free(folder);
    return found;
}

/* NULL if it can't be read: it may be under an #if, so that is the compiler's concern. */
static char *read_header(const char *path, size_t *bytes)
{
    char *text;
    fault ignored;
    return path && !file_is_stream(path) &&
                   file_read(path, MOST_SOURCE_BYTES, &text, bytes, &ignored)
               ? text
               : NULL;
}

static void add_header(walk *in, const char *path, bool certain)
{
    size_t bytes;
    char *text =
        path && !in->failed && !json_object_get(in->seen, path) ? read_header(path, &bytes) : NULL;
    if (!text)
        return;
    json_object_set_new_nocheck(in->seen, path, json_true());
    in->source->headers = hash_bytes(in->source->headers ^ HASH_START, text, bytes);
    in->failed = json_object_size(in->seen) > MOST_HEADERS || in->depth == DEEPEST_HEADER;
    in->depth++;
    if (in->failed)
        value_error_set(in->why, "%.300s includes over %d headers, or nests them over %d deep",
                        in->source->path, MOST_HEADERS, DEEPEST_HEADER);
    else
        read_text(in, path, text, certain);
    in->depth--;
    free(text);
}

static bool files_differ(const char *a, const char *b)
{
    size_t bytes;
    char *first = read_header(a, &bytes), *second = read_header(b, &bytes);
    const bool differ = first && second && !text_equal(first, second);
    free(first);
    free(second);
    return differ;
}

/* An OpenCL driver may look in the current folder, and PoCL does so first. */
static void search_current_folder(walk *in, const char *name, const char *meant)
{
    char *here = find_in(NULL, name);
    if (!meant) {
        add_header(in, here, false);
    } else if (!in->failed && files_differ(here, meant)) {
        in->failed = true;
        value_error_set(in->why,
                        "the driver may take the current folder's %.100s for %.300s: run gpurun "
                        "from another folder, or rename one",
                        name, meant);
    }
    free(here);
}

/* `spelling` is "name" or <name>. Where compilers differ in which file they take, all count. */
static void include(walk *in, const char *includer, const char *spelling, bool certain)
{
    char *name = ascii_trimmed(spelling + 1, strcspn(spelling + 1, "\">\n"));
    char *beside = find_beside(includer, name);
    char *first = find_beside(in->source->path, name);
    const bool settled = *spelling == '"' && beside;
    add_header(in, beside, certain && settled);
    if (!settled)
        add_header(in, first, certain);
    for (size_t i = 0; !settled && !(*spelling == '"' && first) && i < json_array_size(in->folders);
         i++) {
        char *found = find_in(json_string_value(json_array_get(in->folders, i)), name);
        add_header(in, found, false);
        if (first)
            free(found);
        else
            first = found;
    }
    if (text_equal(in->source->format, "opencl-c") &&
        (!settled || text_equal(includer, in->source->path)))
        search_current_folder(in, name, first);
    free(first);
    free(beside);
    free(name);
}

static void include_computed(walk *in, const char *includer, const char *text)
{
    json_t *spellings = macros_header_names(in->macros, text);
    for (void *at = json_object_iter(spellings); at; at = json_object_iter_next(spellings, at))
        include(in, includer, json_object_iter_key(at), false);
    json_decref(spellings);
}

/* What follows the line's directive, if it is that one; else NULL. */
static const char *after_directive(const char *line, const char *word)
{
    line += strspn(line, " \t\f");
    const char *rest = *line == '#' ? ascii_prefix(ascii_skip_spaces(line + 1), word) : NULL;
    return rest ? ascii_skip_spaces(rest) : NULL;
}

static void read_define(walk *in, reading *file, const char *text)
{
    const size_t length = macros_word_length(text);
    json_t *own = in->source->own_macros;
    macros_define(in->macros, text);
    if (file->count == 2 && strlen(file->guard) == length && !text[length] &&
        strncmp(file->guard, text, length) == 0)
        file->conditions--;
    else if (file->certain && file->conditions <= 0 && !json_object_getn(own, text, length))
        json_object_setn_new_nocheck(own, text, length,
                                     json_string_nocheck(ascii_skip_spaces(text + length)));
}

static void read_include(walk *in, const reading *file, const char *text)
{
    const char *next = ascii_prefix(text, "_next");
    text = next ? ascii_skip_spaces(next) : text;
    if (*text == '"' || *text == '<') {
        include(in, file->path, text, file->certain && file->conditions <= 0);
    } else {
        json_array_append_new(in->computed, json_pack("[oo]", json_string_nocheck(file->path),
                                                      json_string_nocheck(text)));
        include_computed(in, file->path, text);
    }
}

static void read_directive(walk *in, reading *file, const char *line)
{
    const char *rest = after_directive(line, "ifndef");
    if (file->count++ == 0 && rest)
        snprintf(file->guard, sizeof file->guard, "%s", rest);
    if (after_directive(line, "if"))
        file->conditions++;
    else if (after_directive(line, "endif"))
        file->conditions -= file->conditions > 0;
    else if ((rest = after_directive(line, "undef")) &&
             !json_object_get(in->source->own_macros, rest))
        json_object_set_new_nocheck(in->source->own_macros, rest, json_null());
    else if ((rest = after_directive(line, "define")))
        read_define(in, file, rest);
    else if ((rest = after_directive(line, "include")))
        read_include(in, file, rest);
}

/* A copy with one '\n' after each line, however it ends or goes on. */
static char *plain_lines(const char *code)
{
    const char *marked = ascii_prefix(code, "\xef\xbb\xbf");
    char *copy = text_copy(marked ? marked : code);
    char *out = copy;
    for (const char *at = copy; *at; at++) {
        at += at[0] == '\r' && at[1] == '\n';
        if (*at != '\r' && *at != '\n')
            *out++ = *at;
        else if (out > copy && out[-1] == '\\')
            out--;
        else
            *out++ = '\n';
    }
    *out = '\0';
    return copy;
}

static void read_text(walk *in, const char *path, const char *code, bool certain)
{
    reading file = {.path = path, .certain = certain};
    char *written = plain_lines(code);
    char *bare = text_copy(written);
    macros_blank_comments(bare);
    in->source->asks_length |= source_text_asks_length(written);
    for (size_t at = 0, length; bare[at] && !in->failed; at += length + (bare[at + length] != 0)) {
        length = strcspn(bare + at, "\n");
        const bool live = bare[at + strspn(bare + at, " \t\f")] == '#';
        char *line = ascii_trimmed((live ? bare : written) + at, length);
        /* One inside a comment counts too, or such sources' hashes would change. */
        const char *name = live ? NULL : after_directive(line, "include");
        if (live)
            read_directive(in, &file, line);
        else if (name && (*name == '"' || *name == '<'))
            include(in, path, name, false);
        free(line);
    }
    free(bare);
    free(written);
}

/* Takes the next word of a command line, with its quotes. The caller frees it. */
static char *take_word(const char **at)
{
    const char *start = ascii_skip_spaces(*at);
    const char *end = start;
    for (bool quoted = false; *end && (quoted || !ascii_is_space(*end)); end++)
        quoted ^= *end == '"';
    *at = end;
    return ascii_trimmed(start, (size_t)(end - start));
}

/* The value of the option at `*at` if it is one of these, attached or as the next word; or NULL. */
static char *take_option(const char **at, const char *flags)
{
    char flag[32];
    while (text_next_word(&flags, flag, sizeof flag)) {
        if (strncmp(*at, flag, strlen(flag)) != 0)
            continue;
        *at += strlen(flag);
        *at += **at == '=';
        char *word = take_word(at);
        char *value = ascii_unquoted(word, strlen(word));
        free(word);
        return value;
    }
    return NULL;
}

static void define_from_option(walk *in, char *setting)
{
    char *out = setting;
    for (const char *at = setting; *at; at++)
        if (*at != '\\')
            *out++ = *at;
    *out = '\0';
    char *equals = strchr(setting, '=');
    if (equals)
        *equals = ' ';
    macros_define(in->macros, setting);
}

/* Gives the headers that the options put before the source, as a new array. */
static json_t *read_options(walk *in, const char *options)
{
    json_t *forced = json_array();
    for (const char *at = options ? options : ""; *(at = ascii_skip_spaces(at));) {
        char *value =
            take_option(&at, "-I -isystem -iquote -idirafter --include-path --include-directory");
        if (value)
            json_array_append_new(in->folders, json_string_nocheck(value));
        else if ((value = take_option(&at, "-include -imacros --pre-include")))
            json_array_append_new(forced, json_sprintf("<%s>", value));
        else if ((value = take_option(&at, "-D")))
            define_from_option(in, value);
        else
            value = take_word(&at);
        free(value);
    }
    return forced;
}

static void define_from_params(walk *in, const json_t *params)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)params, key, value) {
        if (!ascii_prefix(key, "define."))
            continue;
        char *text = json_as_text(value);
        char *definition = text_format("%s %s", ascii_prefix(key, "define."), text);
        macros_define(in->macros, definition);
        free(definition);
        free(text);
    }
}

bool headers_follow(kernel_source *source, const json_t *params, const char *options,
                    value_error *why)
{
    walk in = {source, json_array(), json_object(), json_object(), json_array(), .why = why};
    define_from_params(&in, params);
    json_t *forced = read_options(&in, options);
    for (size_t i = 0; i < json_array_size(forced); i++)
        include(&in, ".", json_string_value(json_array_get(forced, i)), false);
    read_text(&in, source->path, source->code, true);
    /* A header is read once here, but may be included again with its macro set anew. */
    for (size_t i = 0; i < json_array_size(in.computed); i++) {
        const json_t *line = json_array_get(in.computed, i);
        include_computed(&in, json_string_value(json_array_get(line, 0)),
                         json_string_value(json_array_get(line, 1)));
    }
    source->computes_includes = json_array_size(in.computed) > 0;
    json_decref(forced);
    json_decref(in.folders);
    json_decref(in.macros);
    json_decref(in.seen);
    json_decref(in.computed);
    return !in.failed;
}
