#include "config/unused.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/ascii.h"

typedef struct value_use {
    bool runs;
    char *reason; /* the first that a case gave for going without it */
} value_use;

typedef struct key_use {
    const setting *key;
    value_use *values;
} key_use;

static bool written_together(const setting *a, const setting *b)
{
    return a->inherited && b->inherited && text_equal(a->name, b->name) &&
           a->value_count == b->value_count;
}

size_t unused_track(unused_values *record, const setting *key)
{
    for (size_t i = 0; key->inherited && i < record->count; i++)
        if (written_together(record->keys[i].key, key))
            return i;
    *ARRAY_PUSH(record->keys, record->count) =
        (key_use){key, memory_zeroed(key->value_count, sizeof(value_use))};
    return record->count - 1;
}

void unused_note(unused_values *record, size_t key, uint64_t nth, const char *reason)
{
    value_use *value = &record->keys[key].values[nth];
    if (!reason)
        value->runs = true;
    else if (!value->runs && !value->reason)
        value->reason = text_copy(reason);
}

static void report_item(const setting *key, const setting_item *item, const value_use *values,
                        complaints *log)
{
    for (uint64_t step = 0; step < item->count; step++) {
        if (values[step].runs || !values[step].reason)
            continue;
        json_t *value = setting_value(key, item, step);
        char *text = json_as_text(value);
        complain_mildly(log, item->at, "%.80s: " QUOTED " runs in no case: %s", key->name, text,
                        values[step].reason);
        free(text);
        json_decref(value);
    }
}

void unused_report(const unused_values *record, complaints *log)
{
    for (size_t i = 0; i < record->count; i++) {
        const setting *key = record->keys[i].key;
        const value_use *values = record->keys[i].values;
        for (size_t j = 0; j < key->item_count; values += key->items[j++].count)
            report_item(key, &key->items[j], values, log);
    }
}

void unused_clear(unused_values *record)
{
    for (size_t i = 0; i < record->count; i++) {
        for (uint64_t j = 0; j < record->keys[i].key->value_count; j++)
            free(record->keys[i].values[j].reason);
        free(record->keys[i].values);
    }
    free(record->keys);
    *record = (unused_values){0};
}
