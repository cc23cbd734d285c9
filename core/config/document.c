/* What --set and --section do to a document, and its text afterwards. */
#include "config/document.h"

#include "base/memory.h"
#include "base/text.h"
#include "config/plain_text.h"
#include "base/ascii.h"

#include <string.h>

enum { MOST_LISTED_BYTES = 400 };

/* "Suite   My Name" is "suite My Name". */
static char *section_name(const char *header)
{
    char *name = ascii_trimmed(header, strlen(header));
    char *out = name;
    bool in_kind = true;
    for (const char *at = name; *at;) {
        bool gap = ascii_is_space(*at);
        in_kind &= !gap;
        char c = (char)(gap ? ' ' : in_kind ? ascii_lower(*at) : *at);
        at = gap ? ascii_skip_spaces(at) : at + 1;
        *out++ = c;
    }
    *out = '\0';
    return name;
}

document_section *document_add_section(document *doc, const char *header, place at)
{
    document_section *section = ARRAY_PUSH(doc->sections, doc->section_count);
    section->name = section_name(header);
    section->kind = ascii_trimmed(section->name, strcspn(section->name, " "));
    section->at = at;
    return section;
}

/* A suite's name stands for all its sections. */
static bool is_named(const document_section *section, const char *name)
{
    return ascii_same(section->name, name) ||
           (ascii_same(section->kind, name) && !ascii_same(name, "backend"));
}

static place place_of_option(document *doc, const char *option, const char *value)
{
    char *text = text_format("%s%s", option, value);
    json_t *kept = json_text(text);
    free(text);
    json_array_append_new(doc->options, kept);
    return (place){.option = json_string_value(kept)};
}

static void complain_no_section(const document *doc, place at, const char *name, complaints *log)
{
    char *list = text_copy(doc->section_count ? "" : " none");
    size_t listed = 0;
    for (; listed < doc->section_count && strlen(list) < MOST_LISTED_BYTES; listed++)
        text_append(&list, " [%.80s]", doc->sections[listed].name);
    complain(log, at, "the config has no such section as " QUOTED " to run; it has%s%s", name, list,
             listed < doc->section_count ? " and more" : "");
    free(list);
}

/* No comment starts on a command line, so a value that seems to hold one is quoted. NULL if that
 * can't be done. */
static char *protect_value(const char *value)
{
    char *plain = ascii_trimmed(value, strlen(value));
    if (document_content_length(plain) == strlen(plain))
        return plain;
    char quote = strchr(plain, '"') ? '\'' : '"';
    char *quoted = strchr(plain, quote) ? NULL : text_format("%c%s%c", quote, plain, quote);
    free(plain);
    return quoted;
}

static void set_entry(document *doc, const char *name, document_entry entry, complaints *log)
{
    bool found = false;
    for (size_t i = 0; i < doc->section_count; i++)
        found |= is_named(&doc->sections[i], name);
    if (!found && (text_equal(name, "global") || ascii_prefix(name, "backend ")))
        document_add_section(doc, name, entry.at);
    else if (!found)
        complain_no_section(doc, entry.at, name, log);
    for (size_t i = 0; i < doc->section_count; i++) {
        document_section *section = &doc->sections[i];
        if (is_named(section, name))
            *ARRAY_PUSH(section->entries, section->entry_count) = (document_entry){
                .key = text_copy(entry.key), .value = text_copy(entry.value), .at = entry.at};
    }
}

void document_override(document *doc, const char *setting, complaints *log)
{
    /* `--backend=x` is `--set global.backend=x`, but is quoted as it was typed. */
    const char *flag = ascii_prefix(setting, "--");
    place at = place_of_option(doc, flag ? "" : "--set ", setting);
    char *whole = text_format("%s%s", flag ? "global." : "", flag ? flag : setting);
    char *text = plain_text(whole, strlen(whole), at, log);
    free(whole);
    if (!text)
        return;
    char *dot = strchr(text, '.');
    char *equals = dot ? strchr(dot, '=') : NULL;
    if (!equals || strchr(text, '\n')) {
        complain(log, at, "expected SECTION.KEY=VALUE on one line, such as global.time=50ms");
        free(text);
        return;
    }
    *dot = '\0';
    char *name = section_name(text);
    document_entry entry = {
        .key = ascii_trimmed(dot + 1, (size_t)(equals - dot - 1)),
        .value = protect_value(equals + 1),
        .at = at,
    };
    if (entry.value)
        set_entry(doc, name, entry, log);
    else
        complain(log, at, "the value's quotes don't pair up");
    free(entry.key);
    free(entry.value);
    free(name);
    free(text);
}

void document_select(document *doc, const json_t *names, bool (*selectable)(const char *kind),
                     complaints *log)
{
    for (size_t i = 0; i < doc->section_count && json_array_size(names); i++)
        doc->sections[i].dropped = selectable(doc->sections[i].kind);
    for (size_t n = 0; n < json_array_size(names); n++) {
        const char *given = json_string_value(json_array_get(names, n));
        char *name = section_name(given);
        bool found = false;
        for (size_t i = 0; i < doc->section_count; i++) {
            document_section *section = &doc->sections[i];
            if (is_named(section, name) && selectable(section->kind)) {
                section->dropped = false;
                found = true;
            }
        }
        if (!found)
            complain_no_section(doc, place_of_option(doc, "--section ", given), name, log);
        free(name);
    }
}

char *document_write(const document *doc)
{
    char *text = text_copy("");
    for (size_t i = 0; i < doc->section_count; i++) {
        const document_section *section = &doc->sections[i];
        if (section->dropped)
            continue;
        text_append(&text, "%s[%s]\n", *text ? "\n" : "", section->name);
        for (size_t e = 0; e < section->entry_count; e++) {
            const document_entry *entry = &section->entries[e];
            /* After a space, the value of title=#1 would be a comment. */
            const char *equals = strchr(";#", *entry->value) ? "=" : " = ";
            if (!entry->dropped)
                text_append(&text, "%s%s%s\n", entry->key, equals, entry->value);
        }
    }
    /* A comment that touches its value is still there, and may hold any bytes. */
    char *valid = text_valid(text);
    free(text);
    return valid;
}

void document_clear(document *doc)
{
    for (size_t i = 0; i < doc->section_count; i++) {
        document_section *section = &doc->sections[i];
        for (size_t e = 0; e < section->entry_count; e++) {
            free(section->entries[e].key);
            free(section->entries[e].value);
        }
        free(section->entries);
        free(section->kind);
        free(section->name);
    }
    free(doc->sections);
    json_decref(doc->options);
    *doc = (document){0};
}
