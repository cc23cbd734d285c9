#include "base/text.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

char *text_copy(const char *text)
{
    size_t size = text ? strlen(text) + 1 : 0;
    return text ? memcpy(memory_resize(NULL, size, 1), text, size) : NULL;
}

char *text_format_list(const char *format, va_list args)
{
    char *text = NULL;
    if (vasprintf(&text, format, args) < 0)
        memory_exhausted();
    return text;
}

char *text_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = text_format_list(format, args);
    va_end(args);
    return text;
}

void text_append(char **text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *more = text_format_list(format, args);
    va_end(args);
    size_t length = *text ? strlen(*text) : 0;
    size_t size = strlen(more) + 1;
    *text = memory_resize(*text, length + size, 1);
    memcpy(*text + length, more, size);
    free(more);
}

size_t text_decode(const char *text, uint32_t *character)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return bytes[0] ? 1 : 0;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    *character = value;
    bool surrogate = value >= 0xd800 && value <= 0xdfff;
    return value < least[length] || value > 0x10ffff || surrogate ? 0 : length;
}

char *text_valid(const char *text)
{
    char *valid = memory_zeroed(strlen(text) + 1, 3);
    for (char *end = valid; *text;) {
        uint32_t character;
        size_t length = text_decode(text, &character);
        end = length ? mempcpy(end, text, length) : mempcpy(end, "\xef\xbf\xbd", 3);
        text += length ? length : 1;
    }
    return valid;
}

static bool steers_terminal(uint32_t character)
{
    bool reorders = (character >= 0x2028 && character <= 0x202e) ||
                    (character >= 0x2066 && character <= 0x2069);
    return character < 0x20 || (character >= 0x7f && character < 0xa0) || reorders;
}

char *text_printable(const char *text, bool multiline)
{
    char *printable = text_valid(text);
    char *end = printable;
    uint32_t character;
    size_t length;
    for (const char *at = printable; (length = text_decode(at, &character)) > 0; at += length) {
        if (character == '\n' || character == '\t') {
            *end++ = character == '\n' && multiline ? '\n' : ' ';
        } else if (steers_terminal(character)) {
            *end++ = '?';
        } else {
            memmove(end, at, length);
            end += length;
        }
    }
    *end = '\0';
    return printable;
}

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_has_word(const char *list, const char *word)
{
    size_t length = strlen(word);
    while (list && *list) {
        size_t span = strcspn(list, " ");
        if (span == length && strncmp(list, word, length) == 0)
            return true;
        list += span + strspn(list + span, " ");
    }
    return false;
}

bool text_next_word(const char **list, char *word, size_t capacity)
{
    if (!*list)
        return false;
    const char *start = *list + strspn(*list, " ");
    size_t length = strcspn(start, " ");
    snprintf(word, capacity, "%.*s", (int)length, start);
    *list = start + length;
    return length > 0;
}

short_text text_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t unit = 0;
    while (value >= 1024) {
        value /= 1024;
        unit++;
    }
    short_text out;
    snprintf(out.text, sizeof out.text, "%.4g %s", value, units[unit]);
    return out;
}

short_text text_seconds(double seconds)
{
    static const char *const units[] = {"s", "ms", "µs", "ns"};
    size_t unit = 0;
    while (seconds > 0 && seconds < 0.9995 && unit + 1 < COUNT_OF(units)) {
        seconds *= 1000;
        unit++;
    }
    short_text out;
    snprintf(out.text, sizeof out.text, seconds < 999.5 ? "%.3g %s" : "%.0f %s", seconds,
             units[unit]);
    return out;
}

void text_complain(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *message = text_format_list(format, args);
    va_end(args);
    char *printable = text_printable(message, true);
    fprintf(stderr, "gpurun: %s\n", printable);
    free(printable);
    free(message);
}
