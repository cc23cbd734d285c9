/* A key with its values. Ranges stay folded, so that cases can be counted before any is made. */
#ifndef GPURUN_CONFIG_SETTING_H
#define GPURUN_CONFIG_SETTING_H

#include "base/json.h"
#include "config/complaints.h"
#include "config/keys.h"

/* One value, or one range. */
typedef struct setting_item {
    json_t *value;               /* NULL for a range */
    uint64_t first, step, count; /* a range of durations is in nanoseconds */
    bool multiplies;
    bool quoted;
    json_t *label; /* or NULL */
    place at;
} setting_item;

typedef struct setting {
    const key_spec *spec;
    char *name; /* as it stands in params: "size", "PREFIX.name" */
    place at;
    bool given;     /* by the user; else it is the default */
    bool inherited; /* written in [global], for every section that lacks the key */
    setting_item *items;
    size_t item_count;
    uint64_t value_count; /* sticks at UINT64_MAX */
} setting;

/* Reads `text` into a setting that has all but its items. */
void setting_read(setting *key, const char *text, complaints *log);
/* A new reference to the nth value of an item. */
json_t *setting_value(const setting *key, const setting_item *item, uint64_t n);
void setting_clear(setting *key);

/* One item with no label or quotes: a value, or a range. */
bool setting_item_read(const key_spec *spec, const char *text, setting_item *item,
                       value_error *why);

#endif
