#include "webgpu/wgsl.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A wrong type may hold itself. */
enum { DEEPEST_TYPE = 32 };

/* ---- Tokens ---- */

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80;
}

/* Block comments nest. */
static const char *skip_blanks(const char *at, unsigned *line)
{
    for (int depth = 0; *at;) {
        const int change = (strncmp(at, "/*", 2) == 0) - (depth && strncmp(at, "*/", 2) == 0);
        depth += change;
        if (change)
            at += 2;
        else if (!depth && strncmp(at, "//", 2) == 0)
            at += strcspn(at, "\r\n");
        else if (depth || isspace((unsigned char)*at))
            *line += *at++ == '\n';
        else
            break;
    }
    return at;
}

/* Only counts them if `tokens` is NULL. */
static size_t split(const char *at, wgsl_token *tokens)
{
    unsigned line = 1;
    for (size_t count = 0;; count++) {
        at = skip_blanks(at, &line);
        int length = *at != '\0';
        while (is_word(*at) && is_word(at[length]))
            length++;
        if (tokens)
            tokens[count] = (wgsl_token){at, length, line};
        if (!length)
            return count + 1;
        at += length;
    }
}

static token next(token at)
{
    return at + (at->length > 0);
}

static bool is_mark(token at, const char *marks)
{
    return at->length == 1 && strchr(marks, *at->text);
}

static bool same(token a, token b)
{
    return a->length == b->length && memcmp(a->text, b->text, (size_t)a->length) == 0;
}

bool wgsl_is(token at, const char *word)
{
    return same(at, &(wgsl_token){.text = word, .length = (int)strlen(word)});
}

token wgsl_past_brackets(token at)
{
    int depth = 0;
    do {
        depth += is_mark(at, "({[") - is_mark(at, ")}]");
        at = next(at);
    } while (depth > 0 && at->length);
    return at;
}

token wgsl_item_end(token at, bool in_types)
{
    for (int depth = 0; at->length && !is_mark(at, ")}"); at = wgsl_past_brackets(at)) {
        if (!depth && is_mark(at, ","))
            break;
        depth += in_types * (is_mark(at, "<") - (depth && is_mark(at, ">")));
    }
    return at;
}

static token past_attribute(token at)
{
    at = next(next(at));
    return is_mark(at, "(") ? wgsl_past_brackets(at) : at;
}

token wgsl_attribute(token at, const char *name)
{
    for (; is_mark(at, "@"); at = past_attribute(at))
        if (wgsl_is(at + 1, name))
            return at + 2;
    return NULL;
}

token wgsl_past_attributes(token at)
{
    while (is_mark(at, "@"))
        at = past_attribute(at);
    return at;
}

/* ---- Declarations ---- */

static wgsl_declaration declaration_at(token at)
{
    wgsl_declaration found = {.attributes = at, .keyword = wgsl_past_attributes(at)};
    at = next(found.keyword);
    if (is_mark(at, "<")) {
        while (at->length && !is_mark(at, ">"))
            at++;
        at = next(at);
    }
    found.name = at;
    const bool has_body = wgsl_is(found.keyword, "fn") || wgsl_is(found.keyword, "struct");
    for (at = found.keyword; at->length && !is_mark(at, has_body ? "{" : ";");)
        at++;
    found.end = wgsl_past_brackets(at);
    return found;
}

bool wgsl_read(const char *text, wgsl_file *file)
{
    const size_t count = split(text, NULL);
    *file = (wgsl_file){.tokens = calloc(count, sizeof *file->tokens),
                        .declarations = calloc(count, sizeof *file->declarations)};
    if (!file->tokens || !file->declarations)
        return false;
    split(text, file->tokens);
    for (token at = file->tokens; at->length; at = file->declarations[file->count++].end)
        file->declarations[file->count] = declaration_at(at);
    return true;
}

void wgsl_clear(wgsl_file *file)
{
    free(file->tokens);
    free(file->declarations);
    *file = (wgsl_file){0};
}

wgsl_declaration *wgsl_find(const wgsl_file *file, const char *keyword, token name)
{
    for (size_t i = 0; i < file->count; i++)
        if (same(file->declarations[i].name, name) &&
            wgsl_is(file->declarations[i].keyword, keyword))
            return &file->declarations[i];
    return NULL;
}

bool wgsl_qualifies(const wgsl_declaration *variable, const char *word)
{
    for (token at = variable->keyword; at < variable->name; at++)
        if (wgsl_is(at, word))
            return true;
    return false;
}

bool wgsl_number(const wgsl_file *file, token parenthesis, uint32_t *value)
{
    token at = next(parenthesis);
    const wgsl_declaration *constant = wgsl_find(file, "const", at);
    if (!is_mark(next(at), ",)") || (constant && !is_mark(constant->end - 3, "=")))
        return false;
    at = constant ? constant->end - 2 : at;
    *value = (uint32_t)strtoul(at->text, NULL, 0);
    return isdigit((unsigned char)*at->text);
}

void wgsl_mark_reached(const wgsl_file *file, wgsl_declaration *declaration)
{
    declaration->is_reached = true;
    for (token at = declaration->attributes; at < declaration->end; at++) {
        /* Not a member, an attribute, or a name that is being declared. */
        if (!is_word(*at->text) || is_mark(next(at), ":") ||
            (at > file->tokens && is_mark(at - 1, ".@")))
            continue;
        for (size_t i = 0; i < file->count; i++)
            if (!file->declarations[i].is_reached && same(file->declarations[i].name, at))
                wgsl_mark_reached(file, &file->declarations[i]);
    }
}

/* ---- Types ---- */

static token resolve(const wgsl_file *file, token type)
{
    const wgsl_declaration *alias;
    for (int depth = 0; depth < DEEPEST_TYPE && (alias = wgsl_find(file, "alias", type)); depth++)
        type = next(next(alias->name));
    return type;
}

static bool begins(token at, const char *prefix)
{
    return strncmp(at->text, prefix, strlen(prefix)) == 0;
}

/* Of f32 and its like, and of vec4f, mat2x2h and theirs. */
static gpurun_parameter scalar_of(token type)
{
    static const struct {
        const char *name;
        char suffix;
        uint32_t number, bytes;
    } scalars[] = {
        {"f32", 'f', GPURUN_NUMBER_FLOAT, 4},
        {"f16", 'h', GPURUN_NUMBER_FLOAT, 2},
        {"i32", 'i', GPURUN_NUMBER_SIGNED, 4},
        {"u32", 'u', GPURUN_NUMBER_UNSIGNED, 4},
    };
    const bool has_suffix = begins(type, "vec") || begins(type, "mat");
    for (size_t i = 0; i < COUNT_OF(scalars); i++)
        if (has_suffix ? type->text[type->length - 1] == scalars[i].suffix
                       : wgsl_is(type, scalars[i].name))
            return (gpurun_parameter){.number = scalars[i].number,
                                      .number_bytes = scalars[i].bytes};
    return (gpurun_parameter){0};
}

static token first_member(const wgsl_declaration *structure)
{
    return next(next(structure->name));
}

/* After the last, it gives the closing brace. */
static token next_member(token member)
{
    token end = wgsl_item_end(member, true);
    return end + is_mark(end, ",");
}

static bool is_member(token at)
{
    return at->length && !is_mark(at, ")}");
}

static token type_of_member(token member)
{
    return next(next(wgsl_past_attributes(member)));
}

gpurun_parameter wgsl_number_of(const wgsl_file *file, token type)
{
    for (int depth = 0; depth < DEEPEST_TYPE; depth++) {
        type = resolve(file, type);
        const wgsl_declaration *structure = wgsl_find(file, "struct", type);
        if (structure && is_member(next_member(first_member(structure))))
            break;
        if (structure)
            type = type_of_member(first_member(structure));
        else if (is_mark(next(type), "<"))
            type = next(next(type));
        else
            return scalar_of(type);
    }
    return (gpurun_parameter){0};
}

static uint32_t aligned(uint32_t offset, uint32_t alignment)
{
    return alignment ? (offset + alignment - 1) / alignment * alignment : offset;
}

/* Adds the type's scalars at offsets within it, and sets its `bytes` and `alignment`. */
static bool flatten(const wgsl_file *file, token type, wgsl_fields *out, int depth)
{
    type = resolve(file, type);
    const wgsl_declaration *structure = wgsl_find(file, "struct", type);
    if (!structure) {
        const gpurun_parameter scalar = wgsl_number_of(file, type);
        const uint32_t lanes = begins(type, "vec") ? (uint32_t)(type->text[3] - '0') : 1;
        if (!scalar.number || wgsl_is(type, "array") || begins(type, "mat") || lanes > 4 ||
            out->count + lanes > WGSL_MAX_FIELDS)
            return false;
        for (uint32_t lane = 0; lane < lanes; lane++, out->count++) {
            out->items[out->count].declared = scalar;
            out->items[out->count].offset = lane * scalar.number_bytes;
        }
        out->bytes = lanes * scalar.number_bytes;
        out->alignment = (lanes + (lanes == 3)) * scalar.number_bytes;
        return true;
    }
    uint32_t end = 0, alignment = 1;
    for (token member = first_member(structure); is_member(member); member = next_member(member)) {
        const uint32_t first = out->count;
        token align = wgsl_attribute(member, "align"), size = wgsl_attribute(member, "size");
        if (depth == DEEPEST_TYPE || !flatten(file, type_of_member(member), out, depth + 1) ||
            (align && !wgsl_number(file, align, &out->alignment)) ||
            (size && !wgsl_number(file, size, &out->bytes)))
            return false;
        end = aligned(end, out->alignment);
        for (uint32_t i = first; i < out->count; i++)
            out->items[i].offset += end;
        end += out->bytes;
        alignment = out->alignment > alignment ? out->alignment : alignment;
    }
    out->alignment = alignment;
    out->bytes = aligned(end, alignment);
    return true;
}

bool wgsl_flatten(const wgsl_file *file, token type, wgsl_fields *fields)
{
    fields->count = 0;
    return flatten(file, type, fields, 0);
}

static void write_size(const wgsl_file *file, token type, FILE *out, int depth)
{
    type = resolve(file, type);
    const wgsl_declaration *structure = wgsl_find(file, "struct", type);
    wgsl_fields fields;
    if (depth == DEEPEST_TYPE) {
        fputs("0f", out);
    } else if (wgsl_flatten(file, type, &fields)) {
        fprintf(out, "%uf", aligned(fields.bytes, fields.alignment));
    } else if (structure) {
        fputs("(0f", out);
        for (token member = first_member(structure); is_member(member);
             member = next_member(member)) {
            fputs(" + ", out);
            write_size(file, type_of_member(member), out, depth + 1);
        }
        fputs(")", out);
    } else if (wgsl_is(type, "array")) {
        token element = next(next(type));
        token count = next(wgsl_item_end(element, true)), end = count;
        while (end->length && !is_mark(end, ",>"))
            end = wgsl_past_brackets(end);
        fprintf(out, "f32(%.*s) * ", (int)(end->text - count->text), count->text);
        write_size(file, element, out, depth + 1);
    } else {
        const int numbers = begins(type, "mat") && type->length >= 6
                                ? (type->text[3] - '0') * (type->text[5] - '0')
                                : 0;
        fprintf(out, "%df", numbers * (int)wgsl_number_of(file, type).number_bytes);
    }
}

void wgsl_write_size(const wgsl_file *file, token type, FILE *out)
{
    write_size(file, type, out, 0);
}
