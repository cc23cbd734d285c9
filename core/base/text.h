/* Strings: building them, comparing them, and keeping foreign ones harmless. */
#ifndef GPURUN_BASE_TEXT_H
#define GPURUN_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The caller frees what these return. text_copy(NULL) is NULL. */
char *text_copy(const char *text);
__attribute__((format(printf, 1, 2), returns_nonnull)) char *text_format(const char *format, ...);
__attribute__((format(printf, 1, 0), returns_nonnull)) char *text_format_list(const char *format,
                                                                              va_list args);
/* Grows `*text`, which the caller frees; NULL starts empty. An argument may point into it.
 * Each call walks the text, so write what has 100,000 parts to a stream. */
__attribute__((format(printf, 2, 3))) void text_append(char **text, const char *format, ...);
/* Bytes that are not UTF-8 become U+FFFD. */
__attribute__((returns_nonnull)) char *text_valid(const char *text);
/* Valid, and with '?' for what could steer a terminal; line ends stay only if `multiline`. */
__attribute__((returns_nonnull)) char *text_printable(const char *text, bool multiline);

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);
/* Whether `word` is in the space-separated `list`, which may be NULL. */
bool text_has_word(const char *list, const char *word);
/* Copies the next word of the space-separated `*list` and steps past it; false at the end. */
bool text_next_word(const char **list, char *word, size_t capacity);
/* The length of the UTF-8 character at `text`, or 0 if it is malformed or the end. */
size_t text_decode(const char *text, uint32_t *character);

/* For messages: "1.5 GiB", "12.3 ms". */
typedef struct short_text {
    char text[32];
} short_text;
short_text text_bytes(uint64_t bytes);
short_text text_seconds(double seconds);

/* Prints "gpurun: " and a printable line on standard error. */
__attribute__((format(printf, 1, 2))) void text_complain(const char *format, ...);

#endif
