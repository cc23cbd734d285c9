/* Small steps over text, by ASCII rules: the program never leaves the C locale. */
#ifndef GPURUN_BASE_ASCII_H
#define GPURUN_BASE_ASCII_H

#include <stdbool.h>
#include <stddef.h>

/* How much of a user's text a message quotes. */
#define QUOTED "'%.80s'"

static inline bool ascii_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool ascii_is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool ascii_is_word(char c)
{
    return ascii_is_letter(c) || ascii_is_digit(c) || c == '_';
}

static inline bool ascii_is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\n';
}

static inline char ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

const char *ascii_skip_spaces(const char *text);
/* What follows `prefix` in `text`, ignoring case; NULL if it doesn't begin so. */
const char *ascii_prefix(const char *text, const char *prefix);
bool ascii_same(const char *a, const char *b);
/* Changes `text` and returns it. */
char *ascii_to_lower(char *text);
/* The length of the quoted run that opens at `at`, quotes included, or 0. It ends on its line, and
 * an apostrophe in a word opens none. `start` is where the text begins. */
size_t ascii_quoted(const char *start, const char *at);

/* The caller frees these copies. Both drop the spaces at the ends; the second then drops a pair of
 * quotes around the whole, and makes line ends spaces. */
__attribute__((returns_nonnull)) char *ascii_trimmed(const char *text, size_t length);
__attribute__((returns_nonnull)) char *ascii_unquoted(const char *text, size_t length);

#endif
