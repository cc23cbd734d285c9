#include "config/decode.h"

#include "base/memory.h"
#include "base/text.h"
#include "config/load.h"

#include <errno.h>
#include <string.h>

enum { NOT_A_CHARACTER = 0xffff, END_OF_DOS_FILE = 0x1a };

typedef struct source {
    const unsigned char *at, *end;
    unsigned width; /* of a code unit: 1, 2 or 4 bytes */
    bool big_endian;
} source;

/* A config begins with a byte-order mark or with ASCII, so the zeros tell the encoding. */
static source source_of(const char *raw, size_t bytes)
{
    unsigned char head[4] = {1, 1, 1, 1};
    memcpy(head, raw, bytes < 4 ? bytes : 4);
    source in = {(const unsigned char *)raw, (const unsigned char *)raw + bytes, 1, false};
    in.big_endian = !head[0] || (head[0] == 0xfe && head[1] == 0xff);
    if (in.big_endian || !head[1] || (head[0] == 0xff && head[1] == 0xfe))
        in.width = (!head[0] && !head[1]) || (!head[2] && !head[3]) ? 4 : 2;
    return in;
}

static uint32_t next_unit(source *in)
{
    if ((size_t)(in->end - in->at) < in->width) {
        in->at = in->end;
        return NOT_A_CHARACTER;
    }
    uint32_t unit = 0;
    for (unsigned i = 0; i < in->width; i++)
        unit = unit << 8 | in->at[in->big_endian ? i : in->width - 1 - i];
    in->at += in->width;
    return unit;
}

static uint32_t next_wide(source *in)
{
    uint32_t unit = next_unit(in);
    if (unit < 0xd800 || unit > 0xdfff)
        return unit <= 0x10ffff ? unit : NOT_A_CHARACTER;
    uint32_t low = next_unit(in);
    if (unit > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return NOT_A_CHARACTER;
    return 0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00);
}

/* A byte that is not UTF-8 is read as Windows-1252, which is what "ANSI" files mostly are. */
static uint32_t next_narrow(source *in)
{
    static const uint16_t from_0x80[32] = {
        0x20ac, 0xfffd, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0xfffd, 0x017d, 0xfffd, 0xfffd, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0xfffd, 0x017e, 0x0178,
    };
    if (*in->at < 0x80)
        return *in->at++;
    char window[5] = {0};
    size_t left = (size_t)(in->end - in->at);
    memcpy(window, in->at, left < 4 ? left : 4);
    uint32_t character;
    size_t length = text_decode(window, &character);
    if (!length)
        character = *in->at < 0xa0 ? from_0x80[*in->at - 0x80] : *in->at;
    in->at += length ? length : 1;
    return character;
}

static char *put_utf8(char *out, uint32_t character)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    *out++ = (char)(leads[more] | character >> (6 * more));
    while (more--)
        *out++ = (char)(0x80 | (character >> (6 * more) & 0x3f));
    return out;
}

static bool is_odd_space(uint32_t c)
{
    return c == '\f' || c == '\v' || c == 0xa0 || (c >= 0x2000 && c <= 0x200a) || c == 0x202f ||
           c == 0x3000;
}

static bool is_invisible(uint32_t c)
{
    return c == 0xfeff || c == 0x200b || c == 0x200e || c == 0x200f || c == 0x2060;
}

static bool is_text(uint32_t c)
{
    /* An escape may come with a pasted label; the outputs make it harmless. */
    return (c >= ' ' && c != NOT_A_CHARACTER) || c == '\t' || c == '\n' || c == '\a' || c == 0x1b;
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

char *decode_text(const char *raw, size_t bytes, place origin, complaints *log)
{
    if (bytes > CONFIG_MAX_BYTES) {
        complain(log, origin, "a config may have at most 1 MiB");
        return NULL;
    }
    char *text = memory_zeroed(bytes + 1, 3);
    char *out = text;
    uint32_t previous = 0;
    uint32_t open_quote = 0;
    origin.line = 1;
    for (source in = source_of(bytes ? raw : "", bytes); in.at < in.end;) {
        uint32_t c = in.width == 1 ? next_narrow(&in) : next_wide(&in);
        bool ends_pair = c == '\n' && previous == '\r';
        previous = c;
        if (ends_pair || is_invisible(c) || (c == END_OF_DOS_FILE && in.at == in.end))
            continue;
        c = c == '\r' ? '\n' : is_odd_space(c) ? ' ' : c;
        if (!is_text(c)) {
            complain(log, origin, "this is binary data, not the text of a config");
            free(text);
            return NULL;
        }
        origin.line += c == '\n';
        out = put_utf8(out, straighten(c, &open_quote));
    }
    return text;
}

bool config_read_file(const char *path, char **text, size_t *bytes, FILE *errors)
{
    bool is_stdin = strcmp(path, "-") == 0;
    /* One byte over the limit shows that it was passed, however long the input goes on. */
    *text = memory_zeroed(CONFIG_MAX_BYTES + 2, 1);
    FILE *in = is_stdin ? stdin : fopen(path, "rbe");
    *bytes = in ? fread(*text, 1, CONFIG_MAX_BYTES + 1, in) : 0;
    int cause = !in || ferror(in) ? errno : 0;
    if (in && !is_stdin)
        fclose(in);

    complaints log = {.file = is_stdin ? "<stdin>" : path};
    if (cause == EISDIR)
        complain(&log, (place){0}, "this is a folder, not a config file");
    else if (cause)
        complain(&log, (place){0}, "can't read the config: %s", strerror(cause));
    else if (*bytes > CONFIG_MAX_BYTES)
        complain(&log, (place){0}, "a config may have at most 1 MiB");
    if (!log.errors)
        return true;
    complaints_flush(&log, errors);
    free(*text);
    *text = NULL;
    return false;
}
