#include "config/plain_text.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

/* Stands for every byte that is not UTF-8: no character has it. */
#define STRAY_BYTE '\xff'
#define END_OF_DOS_FILE 0x1a

static bool is_odd_space(uint32_t c)
{
    return c == '\f' || c == '\v' || c == 0xa0 || (c >= 0x2000 && c <= 0x200a) || c == 0x202f ||
           c == 0x3000;
}

/* The first is the byte-order mark. */
static bool is_invisible(uint32_t c)
{
    return c == 0xfeff || c == 0x200b || c == 0x200e || c == 0x200f || c == 0x2060;
}

static bool is_text(uint32_t c)
{
    /* An escape may come with a pasted label; the outputs make it harmless. */
    return c >= ' ' || c == '\t' || c == '\n' || c == '\a' || c == 0x1b;
}

/* `open` is the quote that the line is inside, or 0. Curly quotes inside straight ones stay. */
static uint32_t straighten(uint32_t c, uint32_t *open)
{
    bool is_curly = c == 0x201c || c == 0x201d || c == 0x201e;
    if (c == '"' || (is_curly && *open != '"')) {
        *open = *open ? 0 : c;
        return '"';
    }
    *open = c == '\n' ? 0 : *open;
    return c;
}

char *plain_text(const char *raw, size_t bytes, place origin, complaints *log)
{
    char *text = memcpy(memory_zeroed(bytes + 1, 1), bytes ? raw : "", bytes);
    char *out = text;
    uint32_t open_quote = 0;
    origin.line = 1;
    for (size_t at = 0, length; at < bytes; at += length ? length : 1) {
        uint32_t c;
        length = text_decode(text + at, &c);
        if (!length && text[at]) {
            *out++ = STRAY_BYTE;
            continue;
        }
        if ((c == '\r' && text[at + 1] == '\n') || is_invisible(c) ||
            (c == END_OF_DOS_FILE && at + 1 == bytes))
            continue;
        c = straighten(c == '\r' ? '\n' : is_odd_space(c) ? ' ' : c, &open_quote);
        if (!is_text(c)) {
            complain(log, origin, "this is binary data or UTF-16: save the config as UTF-8");
            free(text);
            return NULL;
        }
        origin.line += c == '\n';
        if (c < 0x80)
            *out++ = (char)c;
        else
            out = (char *)memmove(out, text + at, length) + length;
    }
    *out = '\0';
    return text;
}

bool plain_text_check(const char *text, size_t length, place at, complaints *log)
{
    const char *stray = memchr(text, STRAY_BYTE, length);
    for (; stray && text < stray; text++)
        at.line += *text == '\n';
    if (stray)
        complain(log, at, "%s",
                 at.option ? "this is not UTF-8"
                           : "this line is not UTF-8: save the file as UTF-8");
    return !stray;
}
