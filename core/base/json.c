#include "base/json.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

bool json_text_is(const json_t *object, const char *key, const char *text)
{
    return text_equal(json_get_text(object, key), text);
}

double json_get_real(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

uint64_t json_get_count(const json_t *object, const char *key)
{
    json_int_t value = json_integer_value(json_object_get(object, key));
    return value < 0 ? 0 : (uint64_t)value;
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    char *valid = text_valid(text);
    json_t *string = json_string_nocheck(valid);
    free(valid);
    return string;
}

void json_set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_text(text));
}

void json_set_real(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, isfinite(value) ? json_real(value) : json_null());
}

void json_set_count(json_t *object, const char *key, uint64_t value)
{
    json_object_set_new(object, key, json_integer(value > INT64_MAX ? INT64_MAX : (int64_t)value));
}

char *json_as_text(const json_t *value)
{
    if (!value || json_is_null(value))
        return NULL;
    if (json_is_string(value))
        return text_copy(json_string_value(value));
    return json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

json_t *json_ensure(json_t *object, const char *key, json_type type)
{
    const json_t *member = json_object_get(object, key);
    if (!member || json_typeof(member) != type)
        json_object_set_new(object, key, type == JSON_ARRAY ? json_array() : json_object());
    return json_object_get(object, key);
}

typedef struct cursor {
    const char *at, *end;
} cursor;

/* Steps over spaces, and then over `mark` if that is next. EOF stands for the end. */
static bool next_is(cursor *in, int mark)
{
    while (in->at < in->end && *in->at && strchr(" \t\r\n", *in->at))
        in->at++;
    if (in->at == in->end || (unsigned char)*in->at != mark)
        return in->at == in->end && mark == EOF;
    in->at++;
    return true;
}

static json_t *next_value(cursor *in)
{
    json_error_t error;
    json_t *value =
        json_loadb(in->at, (size_t)(in->end - in->at),
                   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);
    in->at += value ? error.position : 0;
    return value;
}

static json_t *next_items(cursor *in, void (*take)(const json_t *item, void *context),
                          void *context)
{
    for (bool first = true; !next_is(in, ']'); first = false) {
        json_t *item = first || next_is(in, ',') ? next_value(in) : NULL;
        if (!item)
            return NULL;
        take(item, context);
        json_decref(item);
    }
    return json_array();
}

json_t *json_parse_long(const char *text, size_t bytes, const char *list,
                        void (*take)(const json_t *item, void *context), void *context,
                        json_error_t *error)
{
    cursor in = {text, text + bytes};
    json_t *object = json_object();
    bool valid = next_is(&in, '{');
    for (bool first = true; valid && !next_is(&in, '}'); first = false) {
        json_t *key = first || next_is(&in, ',') ? next_value(&in) : NULL;
        const char *name = json_string_value(key);
        valid = name && !json_object_get(object, name) && next_is(&in, ':');
        if (valid) {
            bool is_list = text_equal(name, list) && next_is(&in, '[');
            json_t *value = is_list ? next_items(&in, take, context) : next_value(&in);
            valid = json_object_set_new(object, name, value) == 0;
        }
        json_decref(key);
    }
    if (valid && next_is(&in, EOF))
        return object;
    json_decref(object);
    /* For Jansson's account of what is wrong, and where. */
    json_t *whole = json_loadb(text, bytes, JSON_REJECT_DUPLICATES, error);
    object = whole ? json_object() : NULL;
    json_decref(whole);
    return object;
}

/* Jansson escapes no control character above the space. Returns the end of the string. */
static const char *write_string(const char *text, FILE *out)
{
    const unsigned char *at = (const unsigned char *)text;
    do {
        if (*at == '\\')
            putc_unlocked(*at++, out);
        bool is_c1 = at[0] == 0xc2 && at[1] < 0xa0;
        at += is_c1;
        if (is_c1 || *at == 0x7f)
            fprintf(out, "\\u%04x", *at);
        else
            putc_unlocked(*at, out);
    } while (*++at != '"');
    putc_unlocked('"', out);
    return (const char *)at + 1;
}

/* Jansson has one precision for all reals: at 15 it loses bits, and at 17 it writes 0.1 as
 * 0.10000000000000001. Returns the end of the number. */
static const char *write_number(const char *text, FILE *out)
{
    size_t length = strspn(text, "0123456789.e+-");
    char brief[32] = "";
    double value = length > 16 && memchr(text, '.', length) ? strtod(text, NULL) : 0;
    if (value != 0)
        snprintf(brief, sizeof brief, "%.15g", value);
    if (strpbrk(brief, ".e") && strtod(brief, NULL) == value)
        fputs_unlocked(brief, out);
    else
        fwrite_unlocked(text, 1, length, out);
    return text + length;
}

void json_write(const json_t *value, FILE *out)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY);
    if (!text)
        memory_exhausted();
    for (const char *at = text; *at;) {
        if (*at == '"')
            at = write_string(at, out);
        else if (*at >= '0' && *at <= '9')
            at = write_number(at, out);
        else
            putc_unlocked(*at++, out);
    }
    free(text);
}
