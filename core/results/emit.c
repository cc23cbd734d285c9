#include "results/emit.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void emit_text(const char *text, FILE *out)
{
    if (!text) {
        fputs("null", out);
        return;
    }
    putc_unlocked('"', out);
    while (*text) {
        uint32_t character = (unsigned char)*text;
        size_t length = character < 0x80 ? 1 : text_decode(text, &character);
        if (length == 0)
            fputs("\\ufffd", out);
        else if (character == '"' || character == '\\' || character == '\n')
            fprintf(out, "\\%c", character == '\n' ? 'n' : *text);
        else if (character < ' ' || (character >= 0x7f && character < 0xa0))
            fprintf(out, "\\u%04x", (unsigned)character);
        else if (length == 1)
            putc_unlocked(*text, out);
        else
            fwrite(text, 1, length, out);
        text += length ? length : 1;
    }
    putc_unlocked('"', out);
}

/* The digits, with a point before the last `decimals` of them and no zeros at its end. */
static void emit_fixed(uint64_t digits, int decimals, FILE *out)
{
    for (; decimals > 0 && digits % 10 == 0; decimals--)
        digits /= 10;
    char text[32], *at = text + sizeof text;
    for (int place = 0; digits > 0 || place <= decimals; place++, digits /= 10) {
        if (place == decimals && place > 0)
            *--at = '.';
        *--at = (char)('0' + digits % 10);
    }
    fwrite_unlocked(at, 1, (size_t)(text + sizeof text - at), out);
}

/* printf's exact arithmetic would be most of the time that writing takes. */
void emit_number(double value, FILE *out)
{
    if (!isfinite(value)) {
        fputs("null", out);
    } else if (value >= 0 && value < 0x1p63 && value == floor(value)) {
        emit_fixed((uint64_t)value, 0, out);
    } else if (value >= 1e-4 && value < 1e9) {
        int decimals = 0;
        double scale = 1;
        for (; value * scale < 1e8; decimals++)
            scale *= 10;
        emit_fixed((uint64_t)llround(value * scale), decimals, out);
    } else {
        fprintf(out, "%.9g", value);
    }
}

/* In as few digits as read back the same, and never as an integer. */
static void emit_real(double value, FILE *out)
{
    char text[40];
    snprintf(text, sizeof text, "%.15g", value);
    if (strtod(text, NULL) != value)
        snprintf(text, sizeof text, "%.17g", value);
    fputs(text, out);
    if (!strpbrk(text, ".e"))
        fputs(".0", out);
}

static void emit_object(json_t *object, FILE *out)
{
    const char *before = "";
    putc_unlocked('{', out);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        fputs_unlocked(before, out);
        emit_text(json_object_iter_key(at), out);
        fputs_unlocked(": ", out);
        emit_value(json_object_iter_value(at), out);
        before = ", ";
    }
    putc_unlocked('}', out);
}

void emit_value(const json_t *value, FILE *out)
{
    if (json_is_object(value)) {
        emit_object((json_t *)value, out);
    } else if (json_is_array(value)) {
        putc_unlocked('[', out);
        for (size_t i = 0; i < json_array_size(value); i++) {
            fputs_unlocked(i ? ", " : "", out);
            emit_value(json_array_get(value, i), out);
        }
        putc_unlocked(']', out);
    } else if (json_is_integer(value)) {
        fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    } else if (json_is_real(value)) {
        emit_real(json_real_value(value), out);
    } else if (json_is_boolean(value)) {
        fputs(json_is_true(value) ? "true" : "false", out);
    } else {
        emit_text(json_string_value(value), out);
    }
}
