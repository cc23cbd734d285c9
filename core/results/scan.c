#include "results/scan.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#define WINDOW_BYTES ((size_t)48 * 1024)
#define MOST_SHARED 65536
#define ESCAPE_BYTES 6 /* \uXXXX */

static void stop(scanner *scan, scan_error error, const char *message)
{
    if (scan->error)
        return;
    scan->error = error;
    snprintf(scan->message, sizeof scan->message, "%s", message);
    scan->at = scan->end;
}

void scan_refuse(scanner *scan, const char *format, ...)
{
    char message[sizeof scan->message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    stop(scan, SCAN_UNEXPECTED, message);
}

/* Only strings can hold more than ASCII, and there a UTF-16 unit is just a \u escape. */
static size_t read_utf16(scanner *scan)
{
    unsigned char units[WINDOW_BYTES / ESCAPE_BYTES - 1][2];
    size_t count = fread(units, 2, COUNT_OF(units), scan->in);
    size_t high = scan->encoding == SCAN_UTF16_LITTLE;
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned unit = (unsigned)units[i][high] << 8 | units[i][1 - high];
        if (unit < 0x80)
            scan->window[length++] = (unsigned char)unit;
        else
            length += (size_t)sprintf((char *)scan->window + length, "\\u%04x", unit);
    }
    scan->bytes_read += 2 * count;
    return length;
}

static size_t read_utf8(scanner *scan, size_t most)
{
    size_t length = fread(scan->window, 1, most, scan->in);
    scan->bytes_read += length;
    return length;
}

static void show_window(scanner *scan, size_t length)
{
    scan->at = scan->window;
    scan->end = scan->window + length;
    if (ferror(scan->in))
        stop(scan, SCAN_UNREADABLE, strerror(errno));
    if (scan->bytes_read > scan->most_bytes)
        stop(scan, SCAN_TOO_LARGE, "it is over the size limit");
}

static bool refill(scanner *scan)
{
    if (scan->error)
        return false;
    bool narrow = scan->encoding == SCAN_UTF8;
    show_window(scan, narrow ? read_utf8(scan, WINDOW_BYTES) : read_utf16(scan));
    return scan->at < scan->end;
}

static inline int peek(scanner *scan)
{
    return scan->at < scan->end || refill(scan) ? *scan->at : EOF;
}

static inline bool take(scanner *scan, int byte)
{
    bool found = peek(scan) == byte;
    scan->at += found;
    return found;
}

static inline int peek_token(scanner *scan)
{
    int byte;
    while ((byte = peek(scan)) == ' ' || byte == '\n' || byte == '\r' || byte == '\t') {
        scan->line += byte == '\n';
        scan->at++;
    }
    return byte;
}

static void unexpected(scanner *scan, const char *wanted)
{
    int byte = peek(scan);
    if (byte == EOF)
        stop(scan, SCAN_UNREADABLE,
             scan->bytes_read ? "the file is truncated" : "the file is empty");
    else if (byte >= ' ' && byte < 0x7f)
        scan_refuse(scan, "expected %s, found '%c'", wanted, byte);
    else
        scan_refuse(scan, "expected %s, found byte 0x%02x", wanted, (unsigned)byte);
}

static bool expect(scanner *scan, int byte, const char *wanted)
{
    if (peek_token(scan) == byte)
        return take(scan, byte);
    unexpected(scan, wanted);
    return false;
}

scanner scan_begin(FILE *in, uint64_t most_bytes)
{
    scanner scan = {.in = in, .most_bytes = most_bytes, .line = 1, .text_capacity = 256};
    scan.window = memory_resize(NULL, WINDOW_BYTES, 1);
    scan.text = memory_zeroed(scan.text_capacity, 1);
    size_t length = read_utf8(&scan, 2);
    if (length == 2 && memcmp(scan.window, "\xff\xfe", 2) == 0)
        scan.encoding = SCAN_UTF16_LITTLE;
    if (length == 2 && memcmp(scan.window, "\xfe\xff", 2) == 0)
        scan.encoding = SCAN_UTF16_BIG;
    show_window(&scan, scan.encoding == SCAN_UTF8 ? length : 0);
    if (take(&scan, 0xef) && !(take(&scan, 0xbb) && take(&scan, 0xbf)))
        unexpected(&scan, "JSON");
    return scan;
}

bool scan_finish(scanner *scan)
{
    if (peek_token(scan) != EOF)
        unexpected(scan, "the end of the file");
    free(scan->window);
    free(scan->text);
    scan->window = scan->at = scan->end = NULL;
    scan->text = NULL;
    return !scan->error;
}

/* ---- Objects and arrays ---- */

static void open_bracket(scanner *scan, int bracket, const char *wanted)
{
    scan->just_opened = true;
    if (expect(scan, bracket, wanted) && ++scan->depth > SCAN_MAX_DEPTH)
        stop(scan, SCAN_UNREADABLE, "values are nested over the limit of 64 deep");
}

static bool next_before(scanner *scan, int bracket, const char *wanted)
{
    bool first = scan->just_opened;
    scan->just_opened = false;
    if (peek_token(scan) == bracket) {
        scan->at++;
        scan->depth--;
        return false;
    }
    return first ? !scan->error : expect(scan, ',', wanted);
}

void scan_object(scanner *scan)
{
    open_bracket(scan, '{', "an object");
}

bool scan_member(scanner *scan)
{
    if (!next_before(scan, '}', "',' or '}'"))
        return false;
    scan_text(scan);
    return expect(scan, ':', "':'");
}

void scan_array(scanner *scan)
{
    open_bracket(scan, '[', "an array");
}

bool scan_item(scanner *scan)
{
    return next_before(scan, ']', "',' or ']'");
}

/* ---- Strings ---- */

static void append(scanner *scan, const void *bytes, size_t length)
{
    if (scan->text_length + length >= scan->text_capacity) {
        scan->text_capacity = 2 * (scan->text_length + length);
        scan->text = memory_resize(scan->text, scan->text_capacity, 1);
    }
    memcpy(scan->text + scan->text_length, bytes, length);
    scan->text_length += length;
    scan->text[scan->text_length] = '\0';
}

static void append_character(scanner *scan, uint32_t character)
{
    static const unsigned char leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    unsigned char bytes[4];
    for (size_t i = length - 1; i > 0; i--, character >>= 6)
        bytes[i] = (unsigned char)(0x80 | (character & 0x3f));
    bytes[0] = (unsigned char)(leads[length] | character);
    append(scan, bytes, length);
}

/* Takes the next byte if it is in `set`, and gives its place there; else -1. */
static int take_one_of(scanner *scan, const char *set, const char *wanted)
{
    int byte = peek(scan);
    const char *found = byte > 0 ? strchr(set, byte) : NULL;
    if (!found) {
        unexpected(scan, wanted);
        return -1;
    }
    scan->at++;
    return (int)(found - set);
}

static uint32_t read_unit(scanner *scan)
{
    uint32_t unit = 0;
    for (int i = 0; i < 4; i++) {
        int place = take_one_of(scan, "0123456789abcdefABCDEF", "a hexadecimal digit");
        unit = unit << 4 | ((uint32_t)(place < 16 ? place : place - 6) & 15);
    }
    return unit;
}

static void read_escape(scanner *scan)
{
    if (!take(scan, 'u')) {
        int place = take_one_of(scan, "\"\\/bfnrt", "an escape");
        if (place >= 0)
            append(scan, &"\"\\/\b\f\n\r\t"[place], 1);
        return;
    }
    uint32_t character = read_unit(scan);
    if (character >> 10 == 0xd800 >> 10 && take(scan, '\\') && take(scan, 'u')) {
        uint32_t low = read_unit(scan);
        if (low >> 10 == 0xdc00 >> 10)
            character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
    }
    if (character >= 0xd800 && character <= 0xdfff)
        scan_refuse(scan, "a string holds half of a UTF-16 pair");
    append_character(scan, character ? character : 0xfffd); /* a C string can't hold NUL */
}

static void check_utf8(scanner *scan)
{
    uint32_t character;
    size_t length;
    const char *at = scan->text;
    while ((length = text_decode(at, &character)) > 0)
        at += length;
    if (*at)
        scan_refuse(scan, "a string is not UTF-8; save the file in that encoding");
}

const char *scan_text(scanner *scan)
{
    scan->text_length = 0;
    unsigned all_bits = 0;
    bool open = expect(scan, '"', "a string");
    while (open && !scan->error) {
        unsigned char *plain = scan->at;
        while (plain < scan->end && *plain >= ' ' && *plain != '"' && *plain != '\\')
            all_bits |= *plain++;
        append(scan, scan->at, (size_t)(plain - scan->at));
        scan->at = plain;
        if (take(scan, '"'))
            open = false;
        else if (take(scan, '\\'))
            read_escape(scan);
        else if (peek(scan) < ' ')
            unexpected(scan, "the end of the string");
    }
    if (all_bits >= 0x80)
        check_utf8(scan);
    if (scan->error)
        scan->text[0] = '\0';
    return scan->text;
}

/* ---- Numbers and words ---- */

typedef struct numeral {
    char text[400]; /* room for the largest double, written out */
    size_t length;
    bool whole;
} numeral;

static inline bool keep(scanner *scan, numeral *number, int first, int last)
{
    int byte = peek(scan);
    if (byte < first || byte > last || number->length + 1 == sizeof number->text)
        return false;
    number->text[number->length++] = (char)*scan->at++;
    return true;
}

static void keep_digits(scanner *scan, numeral *number)
{
    size_t before = number->length;
    while (keep(scan, number, '0', '9'))
        continue;
    if (number->length == before)
        unexpected(scan, "a number");
}

/* Up to 15 digits and their power of ten are exact doubles, so one division rounds rightly. */
static double numeral_value(const numeral *number)
{
    if (number->length > 15 || number->text[0] == '-')
        return strtod(number->text, NULL);
    uint64_t digits = 0, scale = 0;
    for (const char *at = number->text; *at; at++) {
        if (*at > '9')
            return strtod(number->text, NULL);
        digits = *at == '.' ? digits : 10 * digits + (uint64_t)(*at - '0');
        scale = *at == '.' ? 1 : 10 * scale;
    }
    return (double)digits / (double)(scale ? scale : 1);
}

static double read_numeral(scanner *scan, numeral *number)
{
    peek_token(scan);
    number->length = 0;
    keep(scan, number, '-', '-');
    if (!keep(scan, number, '0', '0'))
        keep_digits(scan, number);
    size_t whole_length = number->length;
    if (keep(scan, number, '.', '.'))
        keep_digits(scan, number);
    if (keep(scan, number, 'e', 'e') || keep(scan, number, 'E', 'E')) {
        if (!keep(scan, number, '+', '+'))
            keep(scan, number, '-', '-');
        keep_digits(scan, number);
    }
    number->whole = number->length == whole_length;
    number->text[number->length] = '\0';
    double value = numeral_value(number);
    if (!isfinite(value))
        scan_refuse(scan, "the number %.40s is too large", number->text);
    return scan->error ? 0 : value;
}

double scan_number(scanner *scan)
{
    numeral number;
    return read_numeral(scan, &number);
}

static json_t *number_value(scanner *scan)
{
    numeral number;
    double value = read_numeral(scan, &number);
    if (number.whole && fabs(value) <= 0x1p63)
        return json_integer(strtoll(number.text, NULL, 10));
    return json_real(value);
}

static bool take_word(scanner *scan, const char *word)
{
    if (peek_token(scan) != word[0])
        return false;
    for (const char *at = word; *at; at++) {
        if (!take(scan, *at))
            unexpected(scan, word);
    }
    return !scan->error;
}

bool scan_null(scanner *scan)
{
    return take_word(scan, "null");
}

bool scan_bool(scanner *scan)
{
    if (take_word(scan, "true"))
        return true;
    if (!take_word(scan, "false"))
        unexpected(scan, "true or false");
    return false;
}

/* ---- Whole values ---- */

static json_t *object_value(scanner *scan)
{
    json_t *object = json_object();
    scan_object(scan);
    while (scan_member(scan)) {
        char *name = text_copy(scan->text);
        size_t size = json_object_size(object);
        if (json_object_set_new_nocheck(object, name, scan_value(scan)) != 0)
            memory_exhausted();
        if (json_object_size(object) == size)
            scan_refuse(scan, "\"%.60s\" is given twice", name);
        free(name);
    }
    return object;
}

static json_t *array_value(scanner *scan)
{
    json_t *array = json_array();
    scan_array(scan);
    while (scan_item(scan)) {
        if (json_array_append_new(array, scan_value(scan)) != 0)
            memory_exhausted();
    }
    return array;
}

json_t *scan_value(scanner *scan)
{
    switch (peek_token(scan)) {
    case '{':
        return object_value(scan);
    case '[':
        return array_value(scan);
    case '"':
        return json_string_nocheck(scan_text(scan));
    case 't':
    case 'f':
        return scan_bool(scan) ? json_true() : json_false();
    default:
        return scan_null(scan) ? json_null() : number_value(scan);
    }
}

/* Of the object or array that is next, by its brackets alone; 0 if it runs past the window. */
static size_t bracketed_length(const scanner *scan, uint64_t *lines)
{
    bool in_string = false;
    size_t depth = 0;
    for (size_t i = 0; i < (size_t)(scan->end - scan->at); i++) {
        unsigned char byte = scan->at[i];
        if (byte == '"')
            in_string = !in_string;
        else if (in_string)
            i += byte == '\\';
        else if (byte == '\n')
            ++*lines;
        else if (byte == '{' || byte == '[')
            depth++;
        else if ((byte == '}' || byte == ']') && --depth == 0)
            return i + 1;
    }
    return 0;
}

json_t *scan_shared(scanner *scan, json_t *seen)
{
    int first = peek_token(scan);
    uint64_t lines = 0;
    size_t length = seen && (first == '{' || first == '[') ? bracketed_length(scan, &lines) : 0;
    const char *spelling = (const char *)scan->at;
    json_t *value = length ? json_object_getn(seen, spelling, length) : NULL;
    if (value) {
        scan->at += length;
        scan->line += lines;
        return json_incref(value);
    }
    value = scan_value(scan);
    if (length && !scan->error && json_object_size(seen) < MOST_SHARED)
        json_object_setn_nocheck(seen, spelling, length, value);
    return value;
}

void scan_skip(scanner *scan)
{
    int first = peek_token(scan);
    if (first == '{') {
        for (scan_object(scan); scan_member(scan);)
            scan_skip(scan);
    } else if (first == '[') {
        for (scan_array(scan); scan_item(scan);)
            scan_skip(scan);
    } else if (first == '"') {
        scan_text(scan);
    } else if (first == 't' || first == 'f') {
        scan_bool(scan);
    } else if (!scan_null(scan)) {
        scan_number(scan);
    }
}
