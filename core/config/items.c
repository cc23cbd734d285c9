/* One item of a list, by its key's type: a value or a range. */
#include "config/setting.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "base/ascii.h"
#include "config/values.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool within_bounds(const key_spec *spec, const char *text, uint64_t number, value_error *why)
{
    if (number == 0 && !spec->allow_zero)
        return value_refuse(why, QUOTED " is zero, and must be above it", text);
    if (spec->max && number > spec->max)
        return value_refuse(why, QUOTED " is too large: the most is %" PRIu64, text, spec->max);
    return true;
}

static bool read_count(const key_spec *spec, const char *text, uint64_t *count, value_error *why)
{
    return value_count(text, count, why) && within_bounds(spec, text, *count, why);
}

static json_t *shape_text(const key_spec *spec, const uint64_t numbers[3], unsigned count)
{
    unsigned shown = spec->flags & KEY_LOOSE_SHAPE ? count : spec->dimensions;
    char *text = NULL;
    for (unsigned i = 0; i < shown && i < 3; i++) {
        uint64_t number = numbers[count == 1 ? 0 : i];
        text_append(&text, number ? "%s%" PRIu64 : "%s?", i ? "x" : "", number);
    }
    json_t *value = json_text(text);
    free(text);
    return value;
}

static bool read_shape(const key_spec *spec, const char *text, json_t **value, value_error *why)
{
    uint64_t numbers[3] = {0};
    unsigned count;
    if (spec->check && (!ascii_is_digit(*text) || strpbrk(text, "*/%+-("))) {
        *value = spec->check(text, why) ? json_text(text) : NULL;
        return *value != NULL;
    }
    if (!value_shape(text, spec->flags & KEY_SEARCHABLE, numbers, &count, why))
        return false;
    bool loose = spec->flags & KEY_LOOSE_SHAPE;
    if (count > spec->dimensions || (!loose && count != 1 && count != spec->dimensions))
        return value_refuse(why, QUOTED " has %u dimensions: give 1 %s %u", text, count,
                            loose ? "to" : "or", spec->dimensions);
    for (unsigned i = 0; i < count; i++)
        if (numbers[i] && !within_bounds(spec, text, numbers[i], why))
            return false;
    *value = shape_text(spec, numbers, count);
    return true;
}

static bool read_choice(const key_spec *spec, const char *text, json_t **value, value_error *why)
{
    char *word = ascii_to_lower(text_copy(text));
    if (text_has_word(spec->choices, word)) {
        *value = json_text(word);
    } else {
        char *hint = nearest_hint(text, spec->choices);
        value_error_set(why, "unknown value " QUOTED "; %s", text, hint);
        free(hint);
    }
    free(word);
    return *value != NULL;
}

/* An end or the step of a range. */
static bool read_part(const key_spec *spec, const char *text, size_t length, uint64_t *number,
                      value_error *why)
{
    char *part = ascii_trimmed(text, length);
    double seconds = 0;
    bool ok = spec->type == KEY_DURATION ? value_duration(part, &seconds, why)
                                         : value_count(part, number, why);
    if (spec->type == KEY_DURATION)
        *number = ok ? (uint64_t)llround(seconds * 1e9) : 0;
    free(part);
    return ok;
}

static bool read_ends(const key_spec *spec, const char *text, const char *end, uint64_t *first,
                      uint64_t *last, value_error *why)
{
    const char *dots = strstr(text, "..");
    if (!dots)
        return value_refuse(why, QUOTED " is not an interval such as 16..4096", text);
    if (!read_part(spec, text, (size_t)(dots - text), first, why) ||
        !read_part(spec, dots + 2, (size_t)(end - dots - 2), last, why))
        return false;
    if (*last < *first)
        return value_refuse(why, QUOTED " runs backwards: put the smaller end first", text);
    if (*first == 0 && !spec->allow_zero && spec->type != KEY_TEXT)
        return value_refuse(why, QUOTED " starts at zero, and must be above it", text);
    return *last == 0 || within_bounds(spec, text, *last, why);
}

/* The '*' or '+' before a range's step, or NULL. The sign in 1e+6 is neither. */
static const char *find_step(const char *text)
{
    for (const char *at = strstr(text, "..") + 2; *at; at++)
        if (*at == '*' || (*at == '+' && ascii_lower(at[-1]) != 'e'))
            return at;
    return NULL;
}

static bool read_range(const key_spec *spec, const char *text, setting_item *item, value_error *why)
{
    const char *sign = find_step(text);
    if (!sign)
        return value_refuse(why, "the range " QUOTED " needs a step: A..B*FACTOR or A..B+STEP",
                            text);
    uint64_t last;
    item->multiplies = *sign == '*';
    if (!read_ends(spec, text, sign, &item->first, &last, why) ||
        !(item->multiplies ? value_count(sign + 1, &item->step, why)
                           : read_part(spec, sign + 1, strlen(sign + 1), &item->step, why)))
        return false;
    if (item->multiplies ? item->step < 2 || item->first == 0 : item->step == 0)
        return value_refuse(why, "the range " QUOTED " never ends: its values don't grow", text);
    item->count = item->multiplies ? 0 : (last - item->first) / item->step + 1;
    for (uint64_t at = item->first; item->multiplies && at <= last; at = size_mul(at, item->step))
        item->count++;
    return true;
}

static bool is_range(const key_spec *spec, const char *text)
{
    if (spec->type == KEY_CHOICE || spec->type == KEY_INTERVAL || spec->type == KEY_FRACTION)
        return false;
    if (spec->type == KEY_TEXT && (spec->flags & KEY_SINGLE || !ascii_is_digit(*text)))
        return false;
    return strstr(text, "..") != NULL;
}

static bool read_interval(const key_spec *spec, const char *text, json_t **value, value_error *why)
{
    uint64_t first;
    uint64_t last;
    if (strstr(text, "..") && find_step(text))
        return value_refuse(why, QUOTED " takes no step: write its two ends, as in 16..4096", text);
    if (!read_ends(spec, text, text + strlen(text), &first, &last, why))
        return false;
    *value = json_sprintf("%" PRIu64 "..%" PRIu64, first, last);
    return true;
}

static bool read_real(const key_spec *spec, const char *text, json_t **value, value_error *why)
{
    double real;
    if (!(spec->type == KEY_DURATION ? value_duration : value_fraction)(text, &real, why) ||
        !within_bounds(spec, text, real > 0, why))
        return false;
    *value = json_real(real);
    return true;
}

bool setting_item_read(const key_spec *spec, const char *text, setting_item *item, value_error *why)
{
    *item = (setting_item){.count = 1};
    if (is_range(spec, text))
        return read_range(spec, text, item, why);
    uint64_t count;
    switch (spec->type) {
    case KEY_CHOICE:
        return read_choice(spec, text, &item->value, why);
    case KEY_COUNT:
    case KEY_BYTES:
        if (!read_count(spec, text, &count, why))
            return false;
        item->value = json_integer((json_int_t)count);
        return true;
    case KEY_SHAPE:
        return read_shape(spec, text, &item->value, why);
    case KEY_INTERVAL:
        return read_interval(spec, text, &item->value, why);
    case KEY_DURATION:
    case KEY_FRACTION:
        return read_real(spec, text, &item->value, why);
    case KEY_TEXT:
        break;
    }
    if (spec->check && !spec->check(text, why))
        return false;
    item->value = json_text(text);
    return true;
}

json_t *setting_value(const setting *key, const setting_item *item, uint64_t n)
{
    if (item->value)
        return json_incref(item->value);
    uint64_t number = item->multiplies ? item->first : item->first + n * item->step;
    for (; item->multiplies && n > 0; n--)
        number *= item->step;
    switch (key->spec->type) {
    case KEY_SHAPE:
        return shape_text(key->spec, (uint64_t[3]){number}, 1);
    case KEY_DURATION:
        return json_real((double)number / 1e9);
    case KEY_TEXT:
        return json_sprintf("%" PRIu64, number);
    default:
        return json_integer((json_int_t)number);
    }
}
