#include "config/named.h"

#include "base/text.h"
#include "base/ascii.h"

#include <stdlib.h>
#include <string.h>

#define MOST_VALUES 1024 /* of one key of a named section */

static const char *own_name(const setting *key)
{
    return key->name + strlen(key->spec->name);
}

/* The caller frees them. */
static char *part_names(const scope *keys)
{
    char *names = text_copy("");
    for (const setting *key = keys->settings; key < keys->settings + keys->count; key++)
        if (key->spec->flags & KEY_PART)
            text_append(&names, "%s ", own_name(key));
    return names;
}

const char *named_check_part(const scope *keys, const setting *key, const char *backends,
                             complaints *log)
{
    const unsigned flags = key->spec->flags;
    const char *own = own_name(key);
    if (flags & KEY_PART &&
        (text_has_word(backends, own) || text_has_word(key->spec->choices, own)))
        complain(log, key->at, "%.80s: " QUOTED " is a backend's name: choose another", key->name,
                 own);
    if (!(flags & KEY_PER_PART))
        return flags & KEY_PER_BACKEND ? own : NULL;
    const char *dot = strchr(own, '.');
    char *part = ascii_trimmed(own, strcspn(own, "."));
    char *parts = part_names(keys);
    const bool is_part = text_has_word(parts, part);
    const bool is_backend = !is_part && !dot && flags & KEY_PER_BACKEND &&
                            (!*parts || !backends || text_has_word(backends, own) ||
                             text_has_word(key->spec->choices, own));
    if (!is_part && !is_backend && *parts)
        complain_unknown(log, key->at, "step", part, parts);
    else if (!is_part && !is_backend)
        complain(log, key->at, "unknown step " QUOTED ": the section has no steps", part);
    free(parts);
    free(part);
    return dot ? dot + 1 : is_backend ? own : NULL;
}

static void add_values(json_t *values, const setting *key, complaints *log)
{
    if (key && key->value_count > MOST_VALUES) {
        complain(log, key->at,
                 "%.80s: in a section that another names, a key has at most %d values", key->name,
                 MOST_VALUES);
        return;
    }
    json_t *list = key ? json_ensure(values, key->name, JSON_ARRAY) : NULL;
    for (size_t i = 0; key && i < key->item_count; i++) {
        const setting_item *item = &key->items[i];
        for (uint64_t n = 0; n < item->count; n++)
            json_array_append_new(list, json_pack("{sosbsb}", "value", setting_value(key, item, n),
                                                  "quoted", item->quoted, "given", key->given));
    }
}

json_t *named_section(const document_section *section, const key_spec *table, const scope *keys,
                      complaints *log)
{
    json_t *values = json_object();
    for (const key_spec *spec = table; spec->name; spec++) {
        if (!(spec->flags & (KEY_PREFIX | KEY_SECTION)))
            add_values(values, scope_find(keys, spec->name), log);
        for (size_t i = 0; spec->flags & KEY_PREFIX && i < keys->count; i++)
            if (keys->settings[i].spec == spec)
                add_values(values, &keys->settings[i], log);
    }
    return json_pack("{sososo}", "section", json_text(section->name), "name",
                     json_text(ascii_skip_spaces(section->name + strlen(section->kind))), "keys",
                     values);
}
