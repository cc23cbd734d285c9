#include "base/ascii.h"

#include "base/memory.h"

#include <string.h>

const char *ascii_skip_spaces(const char *text)
{
    return text + strspn(text, " \t\n");
}

const char *ascii_prefix(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool ascii_same(const char *a, const char *b)
{
    return strcasecmp(a, b) == 0;
}

char *ascii_to_lower(char *text)
{
    for (char *at = text; *at; at++)
        *at = ascii_lower(*at);
    return text;
}

size_t ascii_quoted(const char *start, const char *at)
{
    if (*at != '"' && *at != '\'')
        return 0;
    const char *end = at + 1 + strcspn(at + 1, *at == '"' ? "\"\n" : "'\n");
    if (*end != *at)
        return 0;
    bool in_word = (at > start && ascii_is_word(at[-1])) || ascii_is_word(end[1]);
    return *at == '\'' && in_word ? 0 : (size_t)(end - at) + 1;
}

char *ascii_trimmed(const char *text, size_t length)
{
    for (; length > 0 && ascii_is_space(*text); length--)
        text++;
    while (length > 0 && ascii_is_space(text[length - 1]))
        length--;
    return memcpy(memory_zeroed(length + 1, 1), text, length);
}

char *ascii_unquoted(const char *text, size_t length)
{
    char *copy = ascii_trimmed(text, length);
    size_t quoted = ascii_quoted(copy, copy);
    if (quoted && !copy[quoted]) {
        memmove(copy, copy + 1, quoted - 2);
        copy[quoted - 2] = '\0';
    }
    for (char *end = copy; (end = strchr(end, '\n'));)
        *end = ' ';
    return copy;
}
