/* Splits a value into items: commas, quotes, labels, and what could be read in two ways. */
#include "config/setting.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/ascii.h"
#include "base/text.h"
#include "config/load.h"
#include "config/plain_text.h"
#include "config/values.h"

#include <string.h>

typedef struct splitter {
    setting *key;
    complaints *log;
    place at; /* of the item in hand */
} splitter;

/* The first of `stops` outside quotes and brackets, or the end. */
static const char *find_outside(const char *text, const char *from, const char *stops)
{
    size_t depth = 0;
    const char *at = from;
    while (*at && (depth || !strchr(stops, *at))) {
        depth += *at == '(' || *at == '[';
        depth -= (*at == ')' || *at == ']') && depth;
        size_t quoted = ascii_quoted(text, at);
        at += quoted ? quoted : 1;
    }
    return at;
}

/* Whether this comma may as well be part of a number: 1,000 or 0,5s or 1,5M. */
static bool is_ambiguous(const key_spec *spec, const char *text, const char *comma)
{
    if (*comma != ',' || comma == text || !ascii_is_digit(comma[-1]) || !ascii_is_digit(comma[1]))
        return false;
    if (spec->type == KEY_DURATION || spec->type == KEY_FRACTION)
        return true;
    if (comma[1] == '0' && ascii_is_digit(comma[2]))
        return true;
    if (comma - 1 != text && !ascii_is_space(comma[-2]))
        return false;
    const char *unit = ascii_skip_spaces(comma + 1 + strspn(comma + 1, "0123456789"));
    return *unit && strchr("kmgt", ascii_lower(*unit));
}

typedef enum grouping { GROUPING_LIST, GROUPING_MAYBE, GROUPING_LIKELY } grouping;

/* How much the item at `start` and those that touch it look like one number in thousands. Sizes in
 * a list mostly rise, or are powers of two; and such a number is often one itself. */
static grouping grouping_of(const key_spec *spec, const char *text, const char *start)
{
    size_t digits = strspn(start, "0123456789");
    if (spec->type == KEY_TEXT || digits < 1 || digits > 3 || start[digits] != ',' ||
        (start != text && start[-1] == ',' && start - 1 != text && ascii_is_digit(start[-2])))
        return GROUPING_LIST;
    bool rising = true, powers = true;
    uint64_t last = 0, whole = 0;
    for (const char *at = start;; at += digits + 1, digits = strspn(at, "0123456789")) {
        if (at != start && digits != 3)
            return GROUPING_LIST;
        uint64_t part = strtoul(at, NULL, 10);
        rising = rising && part > last;
        powers = powers && (part & (part - 1)) == 0;
        last = part;
        whole = whole * 1000 + part;
        bool plausible = rising && (whole & (whole - 1)) != 0;
        if (at[digits] != ',' || !ascii_is_digit(at[digits + 1]))
            return at == start || powers ? GROUPING_LIST
                   : plausible           ? GROUPING_MAYBE
                                         : GROUPING_LIKELY;
    }
}

static void warn_of_bytes(const splitter *in, const char *body)
{
    key_type type = in->key->spec->type;
    if ((type == KEY_COUNT || type == KEY_SHAPE) && strpbrk(body, "bB"))
        complain_mildly(in->log, in->at,
                        "%.80s is a count, not bytes: the B in " QUOTED " is ignored",
                        in->key->name, body);
}

static void add_item(splitter *in, const char *body, bool quoted, const char *label)
{
    setting *key = in->key;
    setting_item item;
    value_error why;
    if (!setting_item_read(key->spec, body, &item, &why)) {
        complain(in->log, in->at, "%.80s: %s", key->name, why.text);
        return;
    }
    warn_of_bytes(in, body);
    item.quoted = quoted;
    item.at = in->at;
    char *name = ascii_unquoted(label, strlen(label));
    item.label = *name ? json_text(name) : NULL;
    free(name);
    key->value_count = size_add(key->value_count, item.count);
    *ARRAY_PUSH(key->items, key->item_count) = item;
}

/* The axes of "(8..64*2, ROWS)" or "8..64*2 x 4", as a new array. */
static json_t *split_axes(const char *body)
{
    const bool tuple = *body == '(' && find_outside(body, body + 1, ")") == body + strlen(body) - 1;
    char *inside = ascii_trimmed(body + tuple, strlen(body) - 2 * (size_t)tuple);
    const char *stops = tuple ? "," : ascii_is_digit(*body) && strstr(body, "..") ? "xX" : "";
    json_t *axes = json_array();
    for (const char *at = inside, *end = ""; at; at = *end ? end + 1 : NULL) {
        end = find_outside(inside, at, stops);
        char *axis = ascii_trimmed(at, (size_t)(end - at));
        json_array_append_new(axes, json_text(axis));
        free(axis);
    }
    free(inside);
    return axes;
}

static void add_joined(splitter *in, const json_t *axes, const char *label)
{
    bool numbers = true;
    for (size_t i = 0; i < json_array_size(axes); i++) {
        uint64_t count;
        value_error ignored;
        numbers &= value_count(json_string_value(json_array_get(axes, i)), &count, &ignored);
    }
    const bool formula = !numbers && in->key->spec->check;
    char *shape = text_copy(formula ? "(" : "");
    for (size_t i = 0; i < json_array_size(axes); i++)
        text_append(&shape, "%s%s%s",
                    !i        ? ""
                    : formula ? ", "
                              : "x",
                    json_string_value(json_array_get(axes, i)),
                    formula && i + 1 == json_array_size(axes) ? ")" : "");
    add_item(in, shape, false, label);
    free(shape);
}

/* An item for each combination of the values of the axes from `first` on. */
static void add_shapes(splitter *in, json_t *axes, size_t first, const char *label)
{
    if (first == json_array_size(axes)) {
        add_joined(in, axes, label);
        return;
    }
    json_t *written = json_incref(json_array_get(axes, first));
    setting_item range = {.count = 1};
    value_error why;
    const size_t errors = in->log->errors;
    const bool is_range = strstr(json_string_value(written), "..");
    if (is_range && !setting_item_read(in->key->spec, json_string_value(written), &range, &why))
        complain(in->log, in->at, "%.80s: %s", in->key->name, why.text);
    for (uint64_t n = 0; n < range.count && in->log->errors == errors; n++) {
        if (is_range)
            json_array_set_new(axes, first, setting_value(in->key, &range, n));
        if (in->key->value_count < CONFIG_MAX_CASES)
            add_shapes(in, axes, first + 1, label);
        else
            complain(in->log, in->at, "%.80s has over 100,000 shapes", in->key->name);
    }
    json_array_set_new(axes, first, written);
}

static void add_loose_shape(splitter *in, const char *body, const char *label)
{
    json_t *axes = split_axes(body);
    if (json_array_size(axes) > in->key->spec->dimensions)
        complain(in->log, in->at, "%.80s: " QUOTED " has more than %u dimensions", in->key->name,
                 body, in->key->spec->dimensions);
    else if (json_array_size(axes) > 1)
        add_shapes(in, axes, 0, label);
    else
        add_item(in, body, false, label);
    json_decref(axes);
}

/* The quoted run that ends the item and is not all of it, or the item's end. */
static const char *find_label(const char *item)
{
    const char *at = item + ascii_quoted(item, item);
    while (*at) {
        size_t quoted = ascii_quoted(item, at);
        if (quoted && !at[quoted])
            break;
        at += quoted ? quoted : 1;
    }
    return at;
}

static void split_list(splitter *in, const char *text);

static void read_item(splitter *in, const char *item)
{
    const key_spec *spec = in->key->spec;
    const char *label = spec->type == KEY_TEXT ? item + strlen(item) : find_label(item);
    char *body = ascii_unquoted(item, (size_t)(label - item));
    const bool quoted = ascii_quoted(item, item) == strlen(item);
    if (*label && !(spec->flags & KEY_LABELLED))
        complain(in->log, in->at, "%.80s: " QUOTED " has a label, which this key doesn't take",
                 in->key->name, item);
    else if (spec->type != KEY_TEXT && !*label && quoted)
        split_list(in, body);
    else if (spec->flags & KEY_LOOSE_SHAPE)
        add_loose_shape(in, body, label);
    else
        add_item(in, body, quoted, label);
    free(body);
}

static void advance_lines(place *at, const char *from, const char *to)
{
    for (; from < to; from++)
        at->line += *from == '\n';
}

static const char *find_item_end(const key_spec *spec, const char *text, const char *start)
{
    const char *end = find_outside(text, start, spec->flags & KEY_TEMPLATED ? ",<" : ",");
    for (int depth = 0; *end && (depth || *end != ','); end = find_outside(text, end + 1, ",<>"))
        depth += (*end == '<') - (*end == '>' && depth);
    return end;
}

static void split_list(splitter *in, const char *text)
{
    for (const char *at = text;;) {
        const char *start = ascii_skip_spaces(at);
        if (!*start)
            return;
        advance_lines(&in->at, at, start);
        const char *end = find_item_end(in->key->spec, text, start);
        grouping grouped = grouping_of(in->key->spec, text, start);
        bool ambiguous = grouped == GROUPING_LIKELY || is_ambiguous(in->key->spec, text, end);
        if (grouped == GROUPING_MAYBE && !ambiguous)
            complain_mildly(in->log, in->at,
                            "%.80s: '%.*s' is read as a list; if it is one number, leave out the "
                            "commas, and if not, put a space after them",
                            in->key->name, (int)size_min(strspn(start, "0123456789,"), 80), start);
        while (ambiguous && *end == ',' && ascii_is_digit(end[1]))
            end = find_outside(text, end + 1, ",");

        char *item = ascii_trimmed(start, (size_t)(end - start));
        if (ambiguous)
            complain(in->log, in->at,
                     "%.80s: the comma in " QUOTED " is ambiguous: write one number as 1000 or "
                     "0.5, with no leading zero, and a list with a space after each comma",
                     in->key->name, item);
        else if (!*item)
            complain(in->log, in->at, "%.80s: a value is missing before a comma", in->key->name);
        else
            read_item(in, item);
        free(item);
        at = *end ? end + 1 : end;
    }
}

/* In "64;fast" a comment touches the value. In "64;128" it may be a second value. */
static void cut_touching_comment(splitter *in, char *text)
{
    size_t length = (size_t)(find_outside(text, text, ";#") - text);
    if (!text[length])
        return;
    char *next = ascii_unquoted(text + length + 1, strcspn(text + length + 1, ",;#"));
    setting_item item;
    value_error why;
    if (setting_item_read(in->key->spec, next, &item, &why) || strchr(text + length, '\n'))
        complain(in->log, in->at,
                 "%.80s: the '%c' in " QUOTED " is ambiguous: put a comma between values, or a "
                 "space before a comment",
                 in->key->name, text[length], text);
    json_decref(item.value);
    free(next);
    text[length] = '\0';
}

void setting_read(setting *key, const char *text, complaints *log)
{
    size_t errors = log->errors;
    splitter in = {key, log, key->at};
    size_t length = strlen(text);
    char *value = ascii_trimmed(text, length - (length && text[length - 1] == ','));
    bool is_text = key->spec->type == KEY_TEXT;
    if (!is_text)
        cut_touching_comment(&in, value);
    if (!plain_text_check(value, strlen(value), key->at, log))
        *value = '\0';
    if (!is_text || !(key->spec->flags & KEY_SINGLE))
        split_list(&in, value);
    else if (*value)
        read_item(&in, value);
    free(value);

    if (log->errors == errors && key->value_count == 0)
        complain(log, key->at, "%.80s has no value", key->name);
    if (key->spec->flags & KEY_SINGLE && key->value_count > 1)
        complain(log, key->at, "%.80s takes one value, not a list", key->name);
    /* A range of one value is that value. */
    if (key->value_count == 1 && !key->items->value)
        key->items->value = setting_value(key, key->items, 0);
}

void setting_clear(setting *key)
{
    for (size_t i = 0; i < key->item_count; i++) {
        json_decref(key->items[i].value);
        json_decref(key->items[i].label);
    }
    free(key->items);
    free(key->name);
    *key = (setting){0};
}
