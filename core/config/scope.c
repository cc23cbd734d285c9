#include "config/scope.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/ascii.h"

#include <string.h>

static bool is_plural_of(const char *key, const char *name)
{
    size_t shared = 0;
    while (name[shared] && ascii_lower(key[shared]) == name[shared])
        shared++;
    if (text_equal(name + shared, "y"))
        return ascii_same(key + shared, "ies");
    return !name[shared] && (ascii_same(key + shared, "s") || ascii_same(key + shared, "es"));
}

const key_spec *keys_find(const key_spec *table, const char *key)
{
    for (const key_spec *spec = table; spec && spec->name; spec++)
        if (spec->flags & KEY_PREFIX ? ascii_prefix(key, spec->name) != NULL
                                     : ascii_same(key, spec->name))
            return spec;
    for (const key_spec *spec = table; spec && spec->name; spec++)
        if (is_plural_of(key, spec->name))
            return spec;
    return NULL;
}

static void complain_unknown_key(const document_entry *entry, const key_spec *const *tables,
                                 complaints *log)
{
    char *words = text_copy("");
    for (; *tables && !complaints_full(log); tables++)
        for (const key_spec *spec = *tables; spec->name; spec++)
            text_append(&words, "%s%s ", spec->name, spec->flags & KEY_PREFIX ? "NAME" : "");
    if (keys_find(global_keys, entry->key))
        complain(log, entry->at, "the key " QUOTED " belongs in [global]", entry->key);
    else if (!complain_if_option(log, entry->at, entry->key))
        complain_unknown(log, entry->at, "key", entry->key, words);
    free(words);
}

static const key_spec *find_in_tables(const key_spec *const *tables, const char *key)
{
    const key_spec *spec = *tables ? NULL : &backend_option;
    for (; *tables && !spec; tables++)
        spec = keys_find(*tables, key);
    return spec;
}

/* The key as params spell it; NULL if the user's part of it is no name. */
static char *proper_name(const key_spec *spec, const char *key)
{
    if (!(spec->flags & KEY_PREFIX))
        return text_copy(spec->name);
    const char *own = key + strlen(spec->name);
    const char *end = own;
    const unsigned both = KEY_PER_BACKEND | KEY_PER_PART;
    const char *dot = (spec->flags & both) == both ? strchr(own, '.') : NULL;
    while (ascii_is_word(*end) || *end == '-' || (*end == '.' && spec == &backend_option) ||
           (end == dot && end[1]))
        end++;
    if (end == own || *end)
        return NULL;
    char *name = text_format("%s%s", spec->name, own);
    return spec->flags & (both | KEY_PART) ? ascii_to_lower(name) : name;
}

/* Gives the entry its proper name. False if it is no key of this section. */
static bool name_entry(document_entry *entry, const key_spec *const *tables,
                       const suite_keys *others, complaints *log)
{
    const key_spec *spec = find_in_tables(tables, entry->key);
    for (; !spec && others && others->name; others++)
        spec = keys_find(others->keys, entry->key);
    if (!spec) {
        complain_unknown_key(entry, tables, log);
        return false;
    }
    char *name = proper_name(spec, entry->key);
    if (!name) {
        complain(log, entry->at, "the key " QUOTED " needs a name of letters, digits and '_'",
                 entry->key);
        return false;
    }
    free(entry->key);
    entry->key = name;
    return true;
}

static void merge_entries(document_entry *first, document_entry *second, complaints *log)
{
    if (second->at.option) {
        char *replaced = first->value;
        first->value = second->value;
        first->at = second->at;
        second->value = replaced;
    } else {
        complain(log, second->at, "the key " QUOTED " is given twice, first on line %u",
                 second->key, first->at.line);
    }
    second->dropped = true;
}

/* Leaves one entry for each key, and drops the rest. */
static void settle_entries(document_section *section, const key_spec *const *tables,
                           const suite_keys *others, complaints *log)
{
    document_entry *kept[CONFIG_MAX_SECTION_KEYS];
    size_t count = 0;
    for (size_t i = 0; i < section->entry_count; i++) {
        document_entry *entry = &section->entries[i];
        entry->dropped = !name_entry(entry, tables, others, log);
        for (size_t k = 0; k < count && !entry->dropped; k++)
            if (text_equal(kept[k]->key, entry->key))
                merge_entries(kept[k], entry, log);
        if (!entry->dropped && count == COUNT_OF(kept)) {
            complain(log, entry->at, "a section may have at most %zu keys", count);
            entry->dropped = true;
        }
        if (!entry->dropped)
            kept[count++] = entry;
    }
}

static void add_setting(scope *keys, setting key, const char *text, complaints *log)
{
    setting_read(&key, text, log);
    *ARRAY_PUSH(keys->settings, keys->count) = key;
}

void scope_read(scope *keys, document_section *section, const key_spec *const *tables,
                const suite_keys *others, complaints *log)
{
    settle_entries(section, tables, others, log);
    for (size_t i = 0; i < section->entry_count; i++) {
        const document_entry *entry = &section->entries[i];
        const key_spec *spec = entry->dropped ? NULL : find_in_tables(tables, entry->key);
        if (!spec)
            continue;
        setting key = {.spec = spec, .name = text_copy(entry->key), .at = entry->at, .given = true};
        add_setting(keys, key, entry->value, log);
    }
}

void scope_inherit(scope *keys, const key_spec *spec, const document_entry *entry, complaints *log)
{
    setting key = {spec, text_copy(spec->name), entry->at, .given = true, .inherited = true};
    add_setting(keys, key, entry->value, log);
}

static const setting *find_here(const scope *keys, const char *name)
{
    for (size_t i = 0; i < keys->count; i++)
        if (text_equal(keys->settings[i].name, name))
            return &keys->settings[i];
    return NULL;
}

void scope_add_defaults(scope *keys, const key_spec *table, complaints *log)
{
    for (const key_spec *spec = table; spec && spec->name; spec++)
        if (spec->fallback && !find_here(keys, spec->name))
            add_setting(keys, (setting){spec, .name = text_copy(spec->name)}, spec->fallback, log);
}

const setting *scope_find(const scope *keys, const char *name)
{
    const setting *found = NULL;
    for (; keys && !found; keys = keys->outer)
        found = find_here(keys, name);
    return found;
}

const json_t *scope_value(const scope *keys, const char *name)
{
    const setting *found = scope_find(keys, name);
    return found && found->item_count ? found->items->value : NULL;
}

void scope_clear(scope *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        setting_clear(&keys->settings[i]);
    free(keys->settings);
    *keys = (scope){0};
}
