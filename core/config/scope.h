/* The settings of one section, or the defaults that stand behind it. */
#ifndef GPURUN_CONFIG_SCOPE_H
#define GPURUN_CONFIG_SCOPE_H

#include "config/document.h"
#include "config/load.h"
#include "config/setting.h"

typedef struct scope {
    setting *settings;
    size_t count;
    const struct scope *outer; /* or NULL */
} scope;

/* The row for `key` as a user spells it, in any case or in the plural; or NULL. */
const key_spec *keys_find(const key_spec *table, const char *key);
/* Any key of a backend's, and any value: the plugin judges them. */
extern const key_spec backend_option;

/* Reads a section's entries. `tables` ends with NULL; with none, the keys are a backend's options.
 * An entry that --set replaces takes its value. Keys that only the `others` know, if they are
 * given, get their proper names and are left unread. */
void scope_read(scope *keys, document_section *section, const key_spec *const *tables,
                const suite_keys *others, complaints *log);
/* Adds an entry of [global]. */
void scope_inherit(scope *keys, const key_spec *spec, const document_entry *entry, complaints *log);
/* Adds the default of each key of `table` that has one and is not set here. */
void scope_add_defaults(scope *keys, const key_spec *table, complaints *log);

/* These look in the outer scopes too, and give NULL if the key has no value. */
const setting *scope_find(const scope *keys, const char *name);
const json_t *scope_value(const scope *keys, const char *name);
void scope_clear(scope *keys);

#endif
