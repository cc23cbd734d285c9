#include "cli/anonymize.h"

#include "base/memory.h"
#include "base/text.h"
#include "cli/anonymize_paths.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

typedef struct secret {
    char *text;
    const char *stand_in;
} secret;

typedef struct secrets {
    secret *items;
    size_t count;
    const char *config;
    bool from_vendor;
    bool spare_keys;          /* the words before a '=' in a case's name */
    const char *clean_config; /* for a compiler's messages: see folder_to_hide; else NULL */
} secrets;

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || (unsigned char)byte >= 0x80;
}

static size_t uuid_length(const char *text)
{
    static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    for (size_t i = 0; shape[i]; i++) {
        if (shape[i] == '-' ? text[i] != '-' : !isxdigit((unsigned char)text[i]))
            return 0;
    }
    return sizeof shape - 1;
}

/* The length of the secret that starts `text`, or 0. */
static size_t word_to_hide(const char *text, const secrets *known, const char **stand_in)
{
    for (size_t i = 0; i < known->count; i++) {
        size_t length = strlen(known->items[i].text);
        if (strncasecmp(text, known->items[i].text, length) == 0 && !is_word_byte(text[length]) &&
            !(known->spare_keys && text[length] == '=')) {
            *stand_in = known->items[i].stand_in;
            return length;
        }
    }
    *stand_in = "<uuid>";
    return uuid_length(text);
}

static bool has_identifier(const char *text, const char *name, size_t length)
{
    for (const char *at = text; (at = memmem(at, strlen(at), name, length)); at++)
        if (!is_word_byte(at[length]) && (at == text || !is_word_byte(at[-1])))
            return true;
    return false;
}

/* A compiler takes a define's path apart, and quotes each folder as an unknown name. This gives the
 * length of such a name, which the config has only in its paths; else 0. */
static size_t folder_to_hide(const char *text, const char *at, const secrets *known)
{
    if (!known->clean_config || at == text ||
        !(strchr("'\"`", at[-1]) || (at - text >= 3 && strncmp(at - 3, "‘", 3) == 0)))
        return 0;
    size_t length = 0;
    while ((is_word_byte(at[length]) && strncmp(at + length, "’", strlen("’")) != 0) ||
           at[length] == '_')
        length++;
    return length && has_identifier(known->config, at, length) &&
                   !has_identifier(known->clean_config, at, length)
               ? length
               : 0;
}

static bool may_tell(const char *text, const secrets *known)
{
    for (size_t i = 0; i < known->count; i++) {
        if (strcasestr(text, known->items[i].text))
            return true;
    }
    /* In a config's lines, a folder needs no slash. */
    return known->clean_config || strpbrk(text, "/\\-\n");
}

static char *scrubbed(const char *text, const secrets *known)
{
    if (!may_tell(text, known))
        return text_copy(text);
    char *clean = NULL;
    const char *rest = text;
    const path_context in = {text, known->config, known->from_vendor};
    for (const char *at = text; *at;) {
        const char *stand_in = "<path>";
        size_t hidden = path_to_hide(&in, at);
        hidden = hidden ? hidden : folder_to_hide(text, at, known);
        if (!hidden && (at == text || !is_word_byte(at[-1])))
            hidden = word_to_hide(at, known, &stand_in);
        if (hidden) {
            text_append(&clean, "%.*s%s", (int)(at - rest), rest, stand_in);
            rest = at + hidden;
        }
        at += hidden ? hidden : 1;
    }
    text_append(&clean, "%s", rest);
    return clean;
}

static void scrub_text(char **text, const secrets *known)
{
    char *old = *text;
    *text = old ? scrubbed(old, known) : NULL;
    free(old);
}

/* A new tree, since a row may share its params with the plan. */
static json_t *scrubbed_json(json_t *value, const secrets *known)
{
    json_t *clean, *member;
    if (json_is_string(value)) {
        char *text = scrubbed(json_string_value(value), known);
        clean = json_text(text);
        free(text);
    } else if (json_is_array(value)) {
        size_t index;
        clean = json_array();
        json_array_foreach (value, index, member)
            json_array_append_new(clean, scrubbed_json(member, known));
    } else if (json_is_object(value)) {
        const char *key;
        clean = json_object();
        json_object_foreach (value, key, member) {
            /* Keywords stay, even on a host that is called "gpu". */
            secrets own = *known;
            own.from_vendor = text_has_word("name driver", key);
            if (text_has_word("id device backend kind code", key))
                json_object_set(clean, key, member);
            else if (!strstr(key, "uuid") && !text_equal(key, "config_folder"))
                json_object_set_new(clean, key, scrubbed_json(member, &own));
        }
    } else {
        clean = json_incref(value);
    }
    return clean;
}

static void scrub_json(json_t **value, const secrets *known)
{
    json_t *old = *value;
    *value = scrubbed_json(old, known);
    json_decref(old);
}

static void learn(secrets *known, const char *text, const char *ends, const char *stand_in)
{
    int length = text ? (int)strcspn(text, ends) : 0;
    /* The start of an address such as 10.0.0.7 is only a number. */
    if (length > 0 && strspn(text, "0123456789") >= (size_t)length && text[length])
        return;
    for (size_t i = 0; length > 0 && i < known->count; i++)
        if (strncmp(known->items[i].text, text, (size_t)length) == 0 &&
            !known->items[i].text[length])
            return;
    if (length > 0)
        *ARRAY_PUSH(known->items, known->count) =
            (secret){text_format("%.*s", length, text), stand_in};
}

/* Nothing says what such members hold. */
static void drop_unknown(json_t **unknown)
{
    json_decref(*unknown);
    *unknown = NULL;
}

static void scrub_row(result_row *row, const secrets *known)
{
    /* Files are joined on these, which must not depend on what the host was called, unless it is
     * the user who wrote them: a case that is built from a user's files has their hash. */
    secrets joined = *known;
    joined.count = json_object_get(row->params, "hash") ? known->count : 0;
    joined.spare_keys = true;
    scrub_text(&row->case_name, &joined);
    scrub_text(&row->baseline_case, &joined);
    scrub_json(&row->params, &joined);
    scrub_text(&row->section, known);
    scrub_text(&row->label, known);
    secrets compiled = *known;
    const bool has_messages = row->reason || json_array_size(row->notes);
    char *clean_config = json_object_get(row->params, "hash") && has_messages && known->config
                             ? scrubbed(known->config, known)
                             : NULL;
    compiled.clean_config = clean_config;
    scrub_text(&row->reason, &compiled);
    scrub_json(&row->notes, &compiled);
    free(clean_config);
    scrub_json(&row->chosen, known);
    drop_unknown(&row->unknown);
}

static void learn_host(secrets *known, const char *name)
{
    learn(known, name, "", "<host>");
    learn(known, name, ".", "<host>");
}

bool results_are_anonymous(const results *record)
{
    return !json_get_text(record->host, "name");
}

/* It borrows the record's config. */
static secrets secrets_of(const results *record)
{
    secrets known = {.config = record->config};
    learn_host(&known, json_get_text(record->host, "name"));
    /* A resumed run's record no longer says what to look for in its new rows. */
    struct utsname system;
    if (record->config && results_are_anonymous(record) && uname(&system) == 0)
        learn_host(&known, system.nodename);
    for (size_t i = 0; i < json_array_size(record->devices); i++) {
        const json_t *device = json_array_get(record->devices, i);
        learn_host(&known, json_get_text(json_object_get(device, "host"), "name"));
        learn(&known, json_get_text(device, "uuid"), "", "<uuid>");
    }
    return known;
}

static void secrets_clear(secrets *known)
{
    for (size_t i = 0; i < known->count; i++)
        free(known->items[i].text);
    free(known->items);
}

result_row row_anonymized(const results *record, const result_row *row)
{
    secrets known = secrets_of(record);
    result_row copy = row_copy(row);
    scrub_row(&copy, &known);
    secrets_clear(&known);
    return copy;
}

char *text_anonymized(const results *record, const char *text)
{
    secrets known = secrets_of(record);
    char *clean = scrubbed(text, &known);
    secrets_clear(&known);
    return clean;
}

/* A merged file's ids begin with the names of files, which often name hosts. Those are numbered,
 * so that ids stay apart. Gives {old id: new id}. */
static json_t *new_ids(const json_t *devices)
{
    json_t *ids = json_object(), *numbers = json_object();
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const char *id = json_get_text(json_array_get(devices, i), "id");
        const char *own = id ? strrchr(id, '/') : NULL;
        if (!own)
            continue;
        char *label = text_format("%.*s", (int)(own - id), id);
        if (!json_object_get(numbers, label))
            json_set_count(numbers, label, json_object_size(numbers) + 1);
        json_object_set_new(ids, id,
                            json_sprintf("run%" PRIu64 "%s", json_get_count(numbers, label), own));
        free(label);
    }
    json_decref(numbers);
    return ids;
}

static void rename_id(char **id, const json_t *ids)
{
    const char *new_id = *id ? json_get_text(ids, *id) : NULL;
    if (new_id) {
        free(*id);
        *id = text_copy(new_id);
    }
}

static void rename_members(json_t *objects, const char *key, const json_t *ids)
{
    for (size_t i = 0; i < json_array_size(objects); i++) {
        const char *id = json_get_text(json_array_get(objects, i), key);
        if (id && json_object_get(ids, id))
            json_object_set(json_array_get(objects, i), key, json_object_get(ids, id));
    }
}

static void rename_devices(results *record)
{
    json_t *ids = new_ids(record->devices);
    rename_members(record->devices, "id", ids);
    rename_members(record->crossovers, "device", ids);
    rename_members(record->models, "device", ids);
    for (size_t i = 0; i < record->row_count; i++) {
        rename_id(&record->rows[i].device, ids);
        rename_id(&record->rows[i].baseline_device, ids);
    }
    json_decref(ids);
}

void results_anonymize(results *record)
{
    secrets known = secrets_of(record);
    scrub_text(&record->title, &known);
    json_t **trees[] = {&record->host, &record->devices, &record->unavailable, &record->crossovers,
                        &record->models};
    for (size_t i = 0; i < COUNT_OF(trees); i++)
        scrub_json(trees[i], &known);
    json_object_del(record->host, "name");
    for (size_t i = 0; i < json_array_size(record->devices); i++)
        json_object_del(json_object_get(json_array_get(record->devices, i), "host"), "name");
    rename_devices(record);
    drop_unknown(&record->unknown);
    for (size_t i = 0; i < record->row_count; i++)
        scrub_row(&record->rows[i], &known);
    scrub_text(&record->config, &known);
    secrets_clear(&known);
}
