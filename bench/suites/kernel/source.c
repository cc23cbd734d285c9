#include "suites/kernel/source.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "base/ascii.h"
#include "suites/kernel/headers.h"
#include "suites/kernel/macros.h"
#include "suites/kernel/steps.h"

#include <string.h>

enum { SPIRV_MAGIC = 0x07230203, SPIRV_HEADER_WORDS = 5, SPIRV_SPEC_ID = 1 };
enum { SPIRV_OP_NAME = 5, SPIRV_OP_ENTRY = 15, SPIRV_OP_ARRAY_LENGTH = 68, SPIRV_OP_DECORATE = 71 };

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* What follows the parenthesis of the first `name(` at or after `from`, or NULL. */
static const char *find_call(const char *code, const char *from, const char *name)
{
    for (const char *at = from; (at = strstr(at, name)); at++) {
        const char *after = ascii_skip_spaces(at + strlen(name));
        if (*after == '(' && (at == code || !ascii_is_word(at[-1])))
            return ascii_skip_spaces(after + 1);
    }
    return NULL;
}

static char *format_of(const char *path, bool for_any_backend, const char *code)
{
    static const char *const formats[][2] = {
        {"cl", "opencl-c"}, {"cu", "cuda-c"}, {"ptx", "ptx"},         {"comp", "glsl"},
        {"glsl", "glsl"},   {"spv", "spirv"}, {"kernel", "portable"},
    };
    if (for_any_backend && find_call(code, code, "KERNEL"))
        return text_copy("portable");
    const char *dot = strrchr(path, '.');
    const char *ending = dot && !strchr(dot, '/') ? dot + 1 : "";
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (ascii_same(ending, formats[i][0]))
            return text_copy(formats[i][1]);
    return ascii_to_lower(text_copy(for_any_backend || !*ending ? "portable" : ending));
}

/* NULL if the source doesn't tell. */
static char *default_entry(const kernel_source *source)
{
    if (text_has_word("glsl spirv wgsl", source->format))
        return text_copy("main");
    const char *name = text_equal(source->format, "portable")
                           ? find_call(source->code, source->code, "KERNEL")
                           : NULL;
    return name ? ascii_trimmed(name, strcspn(name, ")\n")) : NULL;
}

static uint32_t word_at(const kernel_source *source, size_t index)
{
    uint32_t word;
    memcpy(&word, source->code + index * sizeof word, sizeof word);
    return word;
}

static bool check_content(kernel_source *source, value_error *why)
{
    if (text_equal(source->format, "spirv"))
        return (source->bytes >= SPIRV_HEADER_WORDS * sizeof(uint32_t) && source->bytes % 4 == 0 &&
                word_at(source, 0) == SPIRV_MAGIC) ||
               value_refuse(why, "%.300s is not a SPIR-V module", source->path);
    if (!text_has_word("portable opencl-c cuda-c ptx glsl wgsl", source->format))
        return true;
    /* Some tools end PTX with a NUL. */
    source->bytes -= source->bytes && !source->code[source->bytes - 1];
    if (strlen(source->code) != source->bytes)
        return value_refuse(why, "%.300s is binary or UTF-16: save it as UTF-8", source->path);
    /* After a prelude, a byte-order mark would be a syntax error. */
    const char *rest = ascii_prefix(source->code, "\xef\xbb\xbf");
    if (rest) {
        source->bytes = strlen(rest);
        memmove(source->code, rest, source->bytes + 1);
    }
    return source->bytes > 0 || value_refuse(why, "%.300s is empty", source->path);
}

uint64_t kernel_source_hash(const kernel_source *source)
{
    return hash_bytes(HASH_START, source->code, source->bytes) + source->headers;
}

bool kernel_source_read(const json_t *params, const char *key, const char *path,
                        const char *options, kernel_source *source, value_error *why)
{
    *source = (kernel_source){.path = text_copy(path), .own_macros = json_object()};
    fault cause;
    if (!file_read(source->path, MOST_SOURCE_BYTES, &source->code, &source->bytes, &cause)) {
        source->code = NULL;
        return value_refuse(why, "%s", cause.text);
    }
    source->format = format_of(source->path, !source_key_backend(params, key), source->code);
    if (!check_content(source, why))
        return false;
    if (!text_has_word("spirv ptx wgsl", source->format) &&
        !headers_follow(source, params, options, why))
        return false;
    const char *entry = json_get_text(params, "entry");
    source->entry = entry ? text_copy(entry) : default_entry(source);
    return source->entry || steps_are_listed(params) ||
           value_refuse(why, "name the kernel in %.300s with 'entry = NAME'", source->path);
}

void kernel_source_clear(kernel_source *source)
{
    free(source->path);
    free(source->format);
    free(source->entry);
    free(source->code);
    json_decref(source->own_macros);
    *source = (kernel_source){0};
}

/* The word at which the next such instruction after the one at `from` begins, or 0. */
static size_t find_instruction(const kernel_source *source, size_t from, uint32_t opcode)
{
    const size_t words = source->bytes / sizeof(uint32_t);
    size_t at = from ? from + size_max(1, word_at(source, from) >> 16) : SPIRV_HEADER_WORDS;
    while (at < words && (word_at(source, at) & 0xffff) != opcode)
        at += size_max(1, word_at(source, at) >> 16);
    return at + 3 < words ? at : 0;
}

bool source_text_asks_length(const char *code)
{
    for (const char *at = code; (at = find_call(code, at, "length"));)
        if (*at == ')')
            return true;
    return false;
}

bool kernel_source_measures_buffers(const kernel_source *source)
{
    if (text_equal(source->format, "wgsl"))
        return find_call(source->code, source->code, "arrayLength") != NULL;
    if (text_equal(source->format, "spirv"))
        return find_instruction(source, 0, SPIRV_OP_ARRAY_LENGTH);
    return text_equal(source->format, "glsl") && source->asks_length;
}

bool kernel_source_has_one_entry(const kernel_source *source)
{
    if (text_equal(source->format, "spirv")) {
        const size_t first = find_instruction(source, 0, SPIRV_OP_ENTRY);
        return first && !find_instruction(source, first, SPIRV_OP_ENTRY);
    }
    if (!text_has_word("glsl portable", source->format))
        return false;
    char *code = text_copy(source->code);
    macros_blank_comments(code);
    const bool is_glsl = text_equal(source->format, "glsl");
    const char *first = find_call(code, code, is_glsl ? "main" : "KERNEL");
    const bool one = first && (is_glsl || !find_call(code, first, "KERNEL"));
    free(code);
    return one;
}

bool kernel_source_may_take(const kernel_source *source, const char *define)
{
    const bool is_number = ascii_is_digit(*define);
    if (!text_equal(source->format, "spirv"))
        return !is_number || text_equal(source->format, "glsl");
    for (size_t at = 0;
         (at = find_instruction(source, at, is_number ? SPIRV_OP_DECORATE : SPIRV_OP_NAME));)
        if (is_number ? word_at(source, at + 2) == SPIRV_SPEC_ID &&
                            word_at(source, at + 3) == strtoull(define, NULL, 10)
                      : text_equal(source->code + (at + 2) * sizeof(uint32_t), define))
            return true;
    return false;
}
