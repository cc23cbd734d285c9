/* Gives a document its meaning. A section's keys stand before its suite's defaults, and those
 * before [global]'s. */
#include "config/load.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "config/cases.h"
#include "config/named.h"
#include "config/plain_text.h"
#include "base/ascii.h"
#include "config/values.h"

#include <errno.h>
#include <string.h>

#define TOO_LARGE "a config may have at most 1 MiB"

/* A section of the document that runs a suite. */
typedef struct suite_section {
    const suite_keys *suite;
    document_section *section;
    scope keys;
    bool faulty;
} suite_section;

typedef struct loader {
    document doc;
    complaints log;
    plan *made;
    const char *backends;
    document_section *global_section; /* or NULL */
    scope global;
    const suite_keys *suites;
    scope *suite_defaults; /* one for each */
    size_t suite_count;
    suite_section *sections;
    size_t section_count;
} loader;

static bool runs_suite(const char *kind)
{
    return !text_equal(kind, "global") && !text_equal(kind, "backend");
}

static scope *defaults_of(const loader *in, const suite_keys *kind)
{
    return &in->suite_defaults[kind - in->suites];
}

/* Another machine's backend may be named; a name that is nearly one of ours is a typo. */
static void check_backend(loader *in, const char *given, place at)
{
    if (!in->backends || !given || complaints_full(&in->log))
        return;
    char *name = ascii_to_lower(text_copy(given));
    bool known = text_has_word(in->backends, name) || text_has_word("all none", name);
    char *meant = known ? NULL : nearest_word(name, in->backends);
    if (meant)
        complain_unknown(&in->log, at, "backend", given, in->backends);
    free(meant);
    free(name);
}

static void check_backends_in(loader *in, const scope *keys)
{
    for (size_t i = 0; i < keys->count; i++) {
        const setting *key = &keys->settings[i];
        check_backend(in, named_check_part(keys, key, in->backends, &in->log), key->at);
        for (size_t j = 0; j < key->item_count && text_has_word("backend baseline", key->name); j++)
            check_backend(in, json_string_value(key->items[j].value), key->at);
    }
}

static void read_global(loader *in, document_section *section)
{
    if (!text_equal(section->name, "global")) {
        complain(&in->log, section->at, "[global] takes no name");
    } else if (!in->global_section) {
        in->global_section = section;
        scope_read(&in->global, section, (const key_spec *[]){common_keys, global_keys, NULL},
                   in->suites, &in->log);
        check_backends_in(in, &in->global);
        for (size_t i = 0; i < in->global.count; i++)
            in->global.settings[i].inherited = true;
    }
}

static void read_backend(loader *in, document_section *section)
{
    const char *name = ascii_skip_spaces(ascii_to_lower(section->name) + strlen(section->kind));
    value_error why;
    if (!keys_find(global_keys, "backend")->check(name, &why)) {
        complain(&in->log, section->at,
                 "this section needs a backend's name, as in [backend NAME]");
        return;
    }
    check_backend(in, name, section->at);
    scope keys = {0};
    scope_read(&keys, section, (const key_spec *[]){NULL}, NULL, &in->log);
    json_t *options = json_object();
    for (size_t i = 0; i < keys.count; i++) {
        const setting *key = &keys.settings[i];
        if (key->value_count == 1)
            json_object_set(options, key->name, key->items->value);
        else if (key->value_count > 1)
            complain(&in->log, key->at, "%.80s takes one value, not a list", key->name);
    }
    json_object_set_new(in->made->backend_options, name, options);
    scope_clear(&keys);
}

static void read_suite_section(loader *in, document_section *section)
{
    const suite_keys *found = in->suites;
    while (found->name && !ascii_same(found->name, section->kind))
        found++;
    if (!found->name) {
        char *words = NULL;
        for (size_t i = 0; i <= in->suite_count; i++)
            text_append(&words, "%s ", i < in->suite_count ? in->suites[i].name : "global backend");
        complain_unknown(&in->log, section->at, "suite", section->kind, words);
        free(words);
        return;
    }
    size_t errors = in->log.errors;
    suite_section *one = ARRAY_PUSH(in->sections, in->section_count);
    *one = (suite_section){found, section, .keys = {.outer = defaults_of(in, found)}};
    const key_spec *tables[] = {found->keys, common_keys, NULL};
    scope_read(&one->keys, section, found->keys ? tables : tables + 1, NULL, &in->log);
    check_backends_in(in, &one->keys);
    one->faulty = section->damaged || in->log.errors > errors;
}

static void read_sections(loader *in)
{
    json_t *lines = json_object();
    for (size_t i = 0; i < in->doc.section_count; i++) {
        document_section *section = &in->doc.sections[i];
        char *folded = ascii_to_lower(text_copy(section->name));
        uint64_t first = json_get_count(lines, folded);
        if (first)
            complain(&in->log, section->at,
                     "the section [%.80s] is given twice, first on line %u%s", section->name,
                     (unsigned)first,
                     runs_suite(section->kind) ? "; give each a name of its own" : "");
        else
            json_set_count(lines, folded, section->at.line);
        free(folded);

        if (runs_suite(section->kind))
            read_suite_section(in, section);
        else if (text_equal(section->kind, "global"))
            read_global(in, section);
        else
            read_backend(in, section);
    }
    json_decref(lines);
}

static bool mean_the_same(const key_spec *a, const key_spec *b)
{
    return a == b || (a->choices && text_equal(a->choices, b->choices));
}

static bool has_earlier_taker(const loader *in, const char *key)
{
    for (size_t i = 0; i < in->section_count; i++) {
        const key_spec *spec = keys_find(in->sections[i].suite->keys, key);
        if (spec && !(spec->flags & KEY_LATECOMER))
            return true;
    }
    return false;
}

/* Hands a suite's key in [global] to the suites whose sections would take it. */
static void inherit_entry(loader *in, document_entry *entry)
{
    const suite_section *heir = NULL;
    bool known = false;
    bool needed = false;
    for (size_t i = 0; i < in->section_count; i++) {
        const suite_section *one = &in->sections[i];
        const key_spec *spec = keys_find(one->suite->keys, entry->key);
        if (!spec || spec->flags & KEY_PREFIX ||
            (spec->flags & KEY_LATECOMER && has_earlier_taker(in, entry->key)))
            continue;
        known = true;
        needed |= !one->section->dropped;
        if (scope_find(&one->keys, spec->name))
            continue;
        if (heir && !mean_the_same(spec, keys_find(heir->suite->keys, entry->key))) {
            complain(&in->log, entry->at,
                     "%s means one thing to %s and another to %s: set it in their sections",
                     spec->name, heir->suite->name, one->suite->name);
            return;
        }
        heir = one;
        scope *defaults = defaults_of(in, one->suite);
        if (!scope_find(defaults, spec->name))
            scope_inherit(defaults, spec, entry, &in->log);
    }
    if (!known && !complain_if_option(&in->log, entry->at, entry->key))
        complain(&in->log, entry->at,
                 "no section here takes " QUOTED " from [global]: set it in its suite's section",
                 entry->key);
    entry->dropped = !needed;
}

static void read_defaults(loader *in)
{
    for (size_t i = 0; in->global_section && i < in->global_section->entry_count; i++) {
        document_entry *entry = &in->global_section->entries[i];
        if (!entry->dropped && !scope_find(&in->global, entry->key))
            inherit_entry(in, entry);
    }
    scope_add_defaults(&in->global, common_keys, &in->log);
    scope_add_defaults(&in->global, global_keys, &in->log);
    for (size_t i = 0; i < in->suite_count; i++) {
        scope_add_defaults(&in->suite_defaults[i], in->suites[i].keys, &in->log);
        in->suite_defaults[i].outer = &in->global;
    }
}

/* By its name, with or without the suite's. */
static suite_section *find_sibling(loader *in, const suite_section *from, const setting *key)
{
    const char *wanted = json_string_value(key->items->value);
    char *names = NULL;
    for (suite_section *one = in->sections; one < in->sections + in->section_count; one++) {
        const char *name = ascii_skip_spaces(one->section->name + strlen(one->section->kind));
        if (one == from || one->suite != from->suite || !*name)
            continue;
        if (ascii_same(name, wanted) || ascii_same(one->section->name, wanted)) {
            free(names);
            return one;
        }
        text_append(&names, "%s ", name);
    }
    if (names)
        complain_unknown(&in->log, key->at, "section", wanted, names);
    else
        complain(&in->log, key->at, "%s: there is no other section [%s %.80s]", key->name,
                 from->suite->name, wanted);
    free(names);
    return NULL;
}

/* Visits the KEY_SECTION keys of a selected section. Before the defaults are read, it selects what
 * they name; after, it gives them their values. */
static void follow_sections(loader *in, suite_section *from, bool has_defaults)
{
    for (setting *key = from->keys.settings; key < from->keys.settings + from->keys.count; key++) {
        if (!(key->spec->flags & KEY_SECTION) || from->faulty || from->section->dropped)
            continue;
        suite_section *other = find_sibling(in, from, key);
        from->faulty = !other || other->faulty;
        if (!from->faulty && has_defaults) {
            const size_t errors = in->log.errors;
            json_decref(key->items->value);
            key->items->value =
                named_section(other->section, other->suite->keys, &other->keys, &in->log);
            from->faulty = other->faulty = in->log.errors > errors;
        } else if (other && other->section->dropped) {
            other->section->dropped = false;
            follow_sections(in, other, has_defaults);
        }
    }
}

/* Marks what can't be expanded. False if the rest is too much. */
static bool count_cases(loader *in)
{
    uint64_t total = 0;
    for (size_t i = 0; i < in->section_count; i++) {
        suite_section *one = &in->sections[i];
        if (one->faulty || one->section->dropped)
            continue;
        const setting *longest;
        uint64_t count = cases_count(one->suite, &one->keys, &longest);
        one->faulty = count == 0;
        total = size_add(total, count);
        if (total > CONFIG_MAX_CASES) {
            complain(&in->log, longest->given ? longest->at : one->section->at,
                     "too many cases: [%.80s] brings them to %s%llu, and the most is 100,000",
                     one->section->name, total == UINT64_MAX ? "over " : "",
                     (unsigned long long)total);
            return false;
        }
    }
    return true;
}

static bool runs_all_sections(const loader *in)
{
    for (size_t i = 0; i < in->section_count; i++)
        if (in->sections[i].section->dropped)
            return false;
    return true;
}

/* Of the keys that make cases, since a default for sampling is there to be overridden. */
static void check_global_reaches_a_case(loader *in, const document_entry *entry)
{
    const key_spec *common = keys_find(common_keys, entry->key);
    bool overridden = false;
    for (size_t i = 0; i < in->section_count; i++) {
        const suite_section *one = &in->sections[i];
        const setting *key = scope_find(&one->keys, entry->key);
        if (!key || (common && common->flags & KEY_SINGLE))
            continue;
        if (key->inherited)
            return;
        overridden = true;
    }
    if (overridden)
        complain_mildly(&in->log, entry->at,
                        "%.80s: " QUOTED
                        " runs in no case: each section that takes the key has a value of its own",
                        entry->key, entry->value);
}

static void make_sections(loader *in, const char *folder)
{
    unused_values values = {0};
    const case_context context = {folder, in->made->backend_options, runs_all_sections(in), &values,
                                  &in->log};
    for (size_t i = 0; i < in->section_count; i++) {
        const suite_section *one = &in->sections[i];
        if (one->faulty || one->section->dropped)
            continue;
        plan_section *section = ARRAY_PUSH(in->made->sections, in->made->section_count);
        section->name = text_copy(one->section->name);
        cases_make(section, one->suite, &one->keys, one->section->at, &context);
    }
    if (in->log.errors == 0)
        unused_report(&values, &in->log);
    unused_clear(&values);
    for (size_t i = 0; in->global_section && i < in->global_section->entry_count; i++)
        if (in->log.errors == 0 && context.all_sections && !in->global_section->entries[i].dropped)
            check_global_reaches_a_case(in, &in->global_section->entries[i]);
    if (in->made->section_count == 0 && in->log.errors == 0)
        complain(&in->log, (place){.line = 1},
                 "the config selects nothing: add a suite's section, such as [%s]",
                 in->suites->name);
}

static char *global_text(const loader *in, const char *name)
{
    return text_copy(json_string_value(scope_value(&in->global, name)));
}

static void apply_global(loader *in)
{
    plan *made = in->made;
    made->title = global_text(in, "title");
    made->device = global_text(in, "device");
    made->unit = global_text(in, "unit");
    if (text_equal(made->unit, "µs"))
        memcpy(made->unit, "us", sizeof "us");

    const setting *backends = scope_find(&in->global, "backend");
    json_t *seen = json_object();
    for (size_t i = 0; backends && i < backends->item_count; i++) {
        const char *given = json_string_value(backends->items[i].value);
        char *name = ascii_to_lower(text_copy(given ? given : ""));
        if (!given)
            complain(&in->log, backends->at, "backend takes names, not a range");
        else if (!json_object_get(seen, name))
            json_array_append_new(made->backends, json_text(name));
        json_object_set_new(seen, name, json_true());
        free(name);
    }
    if (json_object_get(seen, "all"))
        json_array_clear(made->backends);
    json_decref(seen);
}

static void loader_clear(loader *in)
{
    for (size_t i = 0; i < in->section_count; i++)
        scope_clear(&in->sections[i].keys);
    for (size_t i = 0; i < in->suite_count; i++)
        scope_clear(&in->suite_defaults[i]);
    free(in->sections);
    free(in->suite_defaults);
    scope_clear(&in->global);
    document_clear(&in->doc);
    plan_destroy(in->made);
}

static void load_text(loader *in, const plan_request *request, char *text)
{
    document_parse(&in->doc, text, &in->log);
    for (size_t i = 0; i < json_array_size(request->overrides); i++)
        document_override(&in->doc, json_string_value(json_array_get(request->overrides, i)),
                          &in->log);
    document_select(&in->doc, request->sections, runs_suite, &in->log);
    read_sections(in);
    for (size_t i = 0; i < in->section_count; i++)
        follow_sections(in, &in->sections[i], false);
    read_defaults(in);
    for (size_t i = 0; i < in->section_count; i++)
        follow_sections(in, &in->sections[i], true);
    apply_global(in);
    if (count_cases(in))
        make_sections(in, request->folder ? request->folder : ".");
}

bool plan_load(const plan_request *request, plan **made, FILE *errors)
{
    loader in = {.log = {.file = request->name}, .made = memory_zeroed(1, sizeof(plan))};
    in.backends = request->backends;
    in.made->backends = json_array();
    in.made->backend_options = json_object();
    in.suites = request->suites;
    while (in.suites[in.suite_count].name)
        in.suite_count++;
    in.suite_defaults = memory_zeroed(in.suite_count, sizeof(scope));

    char *text = NULL;
    if (request->bytes > CONFIG_MAX_BYTES)
        complain(&in.log, (place){0}, TOO_LARGE);
    else
        text = plain_text(request->text, request->bytes, (place){0}, &in.log);
    if (text)
        load_text(&in, request, text);
    free(text);

    *made = NULL;
    if (in.log.errors == 0) {
        in.made->text = document_write(&in.doc);
        *made = in.made;
        in.made = NULL;
    }
    complaints_flush(&in.log, errors);
    loader_clear(&in);
    return *made != NULL;
}

bool config_read_file(const char *path, char **text, size_t *bytes, FILE *errors)
{
    int cause = file_load(path, CONFIG_MAX_BYTES, text, bytes);
    complaints log = {.file = text_equal(path, "-") ? "<stdin>" : path};
    if (cause == EISDIR)
        complain(&log, (place){0}, "this is a folder, not a config file");
    else if (cause == EFBIG)
        complain(&log, (place){0}, TOO_LARGE);
    else if (cause)
        complain(&log, (place){0}, "can't read the config: %s", strerror(cause));
    complaints_flush(&log, errors);
    return !cause;
}
