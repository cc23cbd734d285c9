/* A config as sections of keys and values, before any of them has a meaning. */
#ifndef GPURUN_CONFIG_DOCUMENT_H
#define GPURUN_CONFIG_DOCUMENT_H

#include "base/json.h"
#include "config/complaints.h"

typedef struct document_entry {
    char *key;
    /* With no comments, and a '\n' for each line that it went on over. */
    char *value;
    place at;
    bool dropped; /* left out of document_write */
} document_entry;

typedef struct document_section {
    char *kind; /* the first word, in lower case: a suite, global or backend */
    char *name; /* "SUITE my name" */
    place at;
    document_entry *entries; /* those of the file, then those of --set */
    size_t entry_count;
    bool damaged; /* one of its lines could not be read */
    bool dropped;
} document_section;

typedef struct document {
    document_section *sections;
    size_t section_count;
    json_t *options; /* the text that places point to */
} document;

/* `text` is from plain_text, and is overwritten. */
void document_parse(document *doc, char *text, complaints *log);
/* Applies one --set. */
void document_override(document *doc, const char *setting, complaints *log);
/* Drops each section for which `selectable` is true and that no --section value names. */
void document_select(document *doc, const json_t *names, bool (*selectable)(const char *kind),
                     complaints *log);
/* INI text that reads as the same document. The caller frees it. */
char *document_write(const document *doc);
void document_clear(document *doc);

/* For the parser. */
document_section *document_add_section(document *doc, const char *header, place at);
/* The length of `line` without its comment; SIZE_MAX if a quote is never closed. */
size_t document_content_length(const char *line);

#endif
