/* A user's source file. The plugins compile it; little is read from it here. */
#ifndef GPURUN_SUITES_KERNEL_SOURCE_H
#define GPURUN_SUITES_KERNEL_SOURCE_H

#include "base/json.h"
#include "base/sizes.h"
#include "config/values.h"

#define MOST_SOURCE_BYTES (64 * MIB)

typedef struct kernel_source {
    char *path;
    char *format;
    char *entry; /* may be NULL if the section has steps */
    char *code;  /* followed by a NUL */
    size_t bytes;
    uint64_t headers;       /* a hash of its own headers; 0 if there are none */
    bool checked;           /* against the arguments, with the config; the worker sets it */
    bool computes_includes; /* so that its headers may differ from case to case */
    bool asks_length;       /* it or a header has `length()` */
    /* The text of each macro that it defines under no #if; null for one that it first undefines. */
    json_t *own_macros;
} kernel_source;

/* Reads the file at `path` for `key`: source, or source and a step or a backend. `options` are
 * those of the backends that compile it, or NULL. Clear it even if this fails. */
bool kernel_source_read(const json_t *params, const char *key, const char *path,
                        const char *options, kernel_source *source, value_error *why);
/* Of its text and its headers'. */
uint64_t kernel_source_hash(const kernel_source *source);
void kernel_source_clear(kernel_source *source);
/* Whether the kernel asks how long a buffer is, so that binding more would change its work. */
bool kernel_source_measures_buffers(const kernel_source *source);
bool source_text_asks_length(const char *code);
/* Whether any name for its entry point would run the same code. */
bool kernel_source_has_one_entry(const kernel_source *source);
/* False for a constant that a module lacks, and for a constant's number in a language with none. */
bool kernel_source_may_take(const kernel_source *source, const char *define);

/* FNV-1a, which tells versions of a file apart and is no defence against forgery. */
#define HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count);

#endif
