/* Splits a value into items: commas, quotes, labels, and what could be read in two ways. */
#include "config/setting.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/ascii.h"
#include "config/plain_text.h"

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
