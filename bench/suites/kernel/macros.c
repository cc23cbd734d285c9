#include "suites/kernel/macros.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/ascii.h"

#include <string.h>

/* These end the search through a macro that names itself. */
enum { MOST_TEXTS = 4096, LONGEST_TEXT = 1024 };

size_t macros_word_length(const char *text)
{
    size_t length = 0;
    while (ascii_is_word(text[length]))
        length++;
    return length;
}

/* Of a word, a string or one character. */
static size_t token_length(const char *at)
{
    const size_t word = macros_word_length(at);
    if (word)
        return word;
    if (strncmp(at, "'\"'", 3) == 0)
        return 3;
    size_t length = 1;
    while (*at == '"' && at[length] && !strchr("\"\n", at[length]))
        length += at[length] == '\\' && at[length + 1] ? 2 : 1;
    return length + (*at == '"' && at[length] == '"');
}

void macros_blank_comments(char *code)
{
    for (char *at = code; *at;) {
        const char *close = strncmp(at, "/*", 2) == 0 ? strstr(at + 2, "*/") : NULL;
        const char *end = close ? close + 2 : strncmp(at, "//", 2) == 0 ? strchrnul(at, '\n') : at;
        if (end == at)
            at += token_length(at);
        for (; at < end; at++)
            *at = *at == '\n' ? '\n' : ' ';
    }
}

void macros_define(json_t *macros, const char *definition)
{
    const size_t length = macros_word_length(definition);
    if (!json_object_getn(macros, definition, length))
        json_object_setn_new_nocheck(macros, definition, length, json_object());
    json_object_set_new_nocheck(json_object_getn(macros, definition, length), definition + length,
                                json_true());
}

json_t *macros_take_list(const char **at)
{
    json_t *items = json_array();
    const char *start = *at + 1;
    int depth = 0;
    for (const char *c = start; *c; c += token_length(c)) {
        if (depth == 0 && (*c == ',' || *c == ')')) {
            char *item = ascii_trimmed(start, (size_t)(c - start));
            json_array_append_new(items, json_string_nocheck(item));
            free(item);
            start = c + 1;
        }
        depth += (*c == '(' || *c == '[') - (*c == ')' || *c == ']');
        if (depth < 0) {
            *at = c + 1;
            return items;
        }
    }
    json_decref(items);
    return NULL;
}

static const char *value_of(const char *word, size_t length, const json_t *names,
                            const json_t *values)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        name = text_equal(name, "...") ? "__VA_ARGS__" : name;
        if (strlen(name) == length && strncmp(name, word, length) == 0)
            return json_string_value(json_array_get(values, i));
    }
    return NULL;
}

static void append_body(char **text, const char *body, const json_t *names, const json_t *values)
{
    const char *quote = "";
    for (const char *at = ascii_skip_spaces(body); *at;) {
        const char *next = ascii_skip_spaces(at);
        if (*next == '#' && (next[1] == '#' || next == at)) {
            quote = next[1] == '#' ? "" : "\"";
            at = ascii_skip_spaces(next + strspn(next, "#"));
            continue;
        }
        const size_t length = token_length(at);
        const char *value = value_of(at, length, names, values);
        if (value)
            text_append(text, "%s%s%s", quote, value, quote);
        else
            text_append(text, "%.*s", (int)length, at);
        quote = "";
        at += length;
    }
}

/* Adds the text with one definition in place of the macro whose name runs from `word` to `rest`. */
static void add_expansion(json_t *texts, const char *text, const char *word, const char *rest,
                          const char *definition)
{
    json_t *names = NULL, *values = NULL;
    if (*definition == '(') {
        rest = ascii_skip_spaces(rest);
        values = *rest == '(' ? macros_take_list(&rest) : NULL;
        if (!values)
            return;
        names = macros_take_list(&definition);
    }
    char *expanded = text_format("%.*s", (int)(word - text), text);
    append_body(&expanded, definition, names, values);
    text_append(&expanded, "%s", rest);
    if (strlen(expanded) <= LONGEST_TEXT && json_object_size(texts) < MOST_TEXTS)
        json_object_set_new_nocheck(texts, expanded, json_true());
    free(expanded);
    json_decref(names);
    json_decref(values);
}

/* Macros are expanded in every order, of which the compiler's is one. */
json_t *macros_header_names(const json_t *macros, const char *text)
{
    json_t *headers = json_object();
    json_t *texts = json_object();
    json_object_set_new_nocheck(texts, text, json_true());
    for (void *next = json_object_iter(texts); next; next = json_object_iter_next(texts, next)) {
        text = ascii_skip_spaces(json_object_iter_key(next));
        if (*text == '"' || *text == '<')
            json_object_set_new_nocheck(headers, text, json_true());
        for (const char *at = text; *at; at += token_length(at)) {
            json_t *definitions = json_object_getn(macros, at, token_length(at));
            for (void *one = json_object_iter(definitions); one;
                 one = json_object_iter_next(definitions, one))
                add_expansion(texts, text, at, at + token_length(at), json_object_iter_key(one));
        }
    }
    json_decref(texts);
    return headers;
}
