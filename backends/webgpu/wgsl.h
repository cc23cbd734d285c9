/* Reads a WGSL file's declarations, since WebGPU can't be asked what a shader takes. It is no
 * validator: on wrong source it gives nonsense, but stays within the text. */
#ifndef GPURUN_WEBGPU_WGSL_H
#define GPURUN_WEBGPU_WGSL_H

#include "common/plugin.h"

#include <stdio.h>

/* A word, a number or one mark. The last has no length. */
typedef struct wgsl_token {
    const char *text;
    int length;
    unsigned line;
} wgsl_token;

typedef const wgsl_token *token;

typedef struct wgsl_declaration {
    token attributes, keyword, name, end;
    bool is_reached;
} wgsl_declaration;

typedef struct wgsl_file {
    wgsl_token *tokens;
    wgsl_declaration *declarations;
    size_t count;
} wgsl_file;

/* False: out of memory. The text is borrowed. Clear the file either way. */
bool wgsl_read(const char *text, wgsl_file *file);
void wgsl_clear(wgsl_file *file);

bool wgsl_is(token at, const char *word);
/* The declaration of that kind, such as "fn", and name; or NULL. */
wgsl_declaration *wgsl_find(const wgsl_file *file, const char *keyword, token name);
/* Whether the word is among a variable's, as in var<storage, read>. */
bool wgsl_qualifies(const wgsl_declaration *variable, const char *word);
/* The token after the name of the attribute, if it is among those at `at`; else NULL. */
token wgsl_attribute(token at, const char *name);
token wgsl_past_attributes(token at);
/* Past the bracket that closes the one at `at`. */
token wgsl_past_brackets(token at);
/* The comma after the item of a list that begins at `at`, or the list's closing bracket. Angle
 * brackets nest only `in_types`: elsewhere they may be operators. */
token wgsl_item_end(token at, bool in_types);
/* The value in an attribute's parentheses: a literal, or a constant that is one. */
bool wgsl_number(const wgsl_file *file, token parenthesis, uint32_t *value);
/* Sets `is_reached` on all that the declaration may mention, at any remove. */
void wgsl_mark_reached(const wgsl_file *file, wgsl_declaration *declaration);

/* The one kind of number that a type holds, if there is just one. */
gpurun_parameter wgsl_number_of(const wgsl_file *file, token type);

/* Writes a WGSL expression, in f32, for the type's bytes, less any padding around arrays. */
void wgsl_write_size(const wgsl_file *file, token type, FILE *out);

enum { WGSL_MAX_FIELDS = 256 };

/* A type's scalars, each lane of a vector apart. */
typedef struct wgsl_fields {
    struct {
        gpurun_parameter declared;
        uint32_t offset;
    } items[WGSL_MAX_FIELDS];
    uint32_t count, bytes, alignment;
} wgsl_fields;

/* False if the type holds an array or a matrix, or too many scalars. */
bool wgsl_flatten(const wgsl_file *file, token type, wgsl_fields *fields);

#endif
