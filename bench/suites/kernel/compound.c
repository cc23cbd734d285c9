#include "suites/kernel/compound.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "base/ascii.h"
#include "suites/kernel/expression.h"
#include "suites/kernel/macros.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_NUMBERS = 4096, DEEPEST_STRUCT = 16, DEEPEST_DEFINE = 16 };

/* ---- Types ---- */

static const element_type *plain_type(const char *word)
{
    static const char *const aliases[][2] = {
        {"float16_t", "f16"},      {"float32_t", "f32"},
        {"float64_t", "f64"},      {"__half", "f16"},
        {"int8_t", "i8"},          {"int16_t", "i16"},
        {"int32_t", "i32"},        {"int64_t", "i64"},
        {"uint8_t", "u8"},         {"uint16_t", "u16"},
        {"uint32_t", "u32"},       {"uint64_t", "u64"},
        {"unsigned", "u32"},       {"unsigned int", "u32"},
        {"unsigned char", "u8"},   {"signed char", "i8"},
        {"unsigned short", "u16"}, {"unsigned long", "u64"},
        {"long long", "i64"},      {"unsigned long long", "u64"},
    };
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (text_equal(word, aliases[i][0]))
            return element_named(aliases[i][1]);
    const element_type *type = element_named(word);
    return type && type->c_name ? type : NULL;
}

static const element_type *find_type(const char *word, const json_t *names, int depth,
                                     unsigned *lanes);

/* `stem` is what stands before the number of lanes. */
static const element_type *lane_type(char *stem, const json_t *names, int depth)
{
    static const char *const vectors[][2] = {
        {"vec", "f32"}, {"dvec", "f64"}, {"ivec", "i32"}, {"uvec", "u32"}, {"f16vec", "f16"}};
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        if (text_equal(stem, vectors[i][0]))
            return element_named(vectors[i][1]);
    const size_t length = strlen(stem);
    if (!length || ascii_lower(stem[length - 1]) != 'x')
        return plain_type(stem);
    stem[length - 1] = '\0';
    unsigned lanes;
    const element_type *type = find_type(stem, names, depth + 1, &lanes);
    return lanes == 1 ? type : NULL;
}

static const element_type *find_type(const char *word, const json_t *names, int depth,
                                     unsigned *lanes)
{
    *lanes = 1;
    const element_type *type = plain_type(word);
    if (type || depth == DEEPEST_DEFINE)
        return type;
    char *key = text_format("define.%s", word);
    const char *meaning = json_get_text(json_object_get(names, NAMES_PARAMS), key);
    free(key);
    if (meaning)
        return find_type(meaning, names, depth + 1, lanes);
    size_t length = strlen(word);
    while (length && ascii_is_digit(word[length - 1]))
        length--;
    if (!word[length] || !text_has_word("2 3 4 8 16", word + length))
        return NULL;
    *lanes = (unsigned)strtoul(word + length, NULL, 10);
    char *stem = ascii_trimmed(word, length);
    type = lane_type(stem, names, depth);
    free(stem);
    return type;
}

const element_type *type_spelt(const char *word, const json_t *names, unsigned *lanes)
{
    /* To NumPy's users, that is a half and not a vector. */
    const element_type *type =
        ascii_same(word, "float16") ? NULL : find_type(word, names, 0, lanes);
    if (!type)
        *lanes = 1;
    /* Where only the syntax is checked, any name may be a define's. */
    return type || names || !*word ? type : element_named("f64");
}

/* ---- Numbers ---- */

bool number_read(const char *text, const json_t *names, const element_type *type,
                 unsigned char value[8], value_error *why)
{
    bool fits;
    if (type->kind == 'f') {
        double real;
        if (!expression_real(text, names, &real, why))
            return false;
        element_set_real(type, value, real);
        const double stored = element_get(type, value);
        fits = isfinite(stored) && (stored != 0 || real == 0);
    } else {
        int64_t whole;
        if (!expression_whole(text, names, &whole, why))
            return false;
        element_set_bits(type, value, (uint64_t)whole);
        fits = element_holds(type, whole);
    }
    return fits || value_refuse(why, "the value of " QUOTED " does not fit %s", text, type->name);
}

char *number_text(const element_type *type, const unsigned char *value)
{
    if (type->kind == 'f')
        return text_format("%.*g", type->block_bytes == 8 ? 17 : 9, element_get(type, value));
    const uint64_t bits = element_get_bits(type, value);
    return type->kind == 'i' ? text_format("%" PRId64, (int64_t)bits)
                             : text_format("%" PRIu64, bits);
}

/* ---- Reading ---- */

typedef struct reader {
    const json_t *names;
    size_t numbers;
    value_error *why;
} reader;

/* The items of a text that is one list in parentheses, or else the text alone. */
static json_t *items_of(const char *text)
{
    const char *rest = text;
    json_t *items = *text == '(' ? macros_take_list(&rest) : NULL;
    if (items && !*ascii_skip_spaces(rest))
        return items;
    json_decref(items);
    return json_pack("[o]", json_string_nocheck(text));
}

/* One value stands for all `count`. Each has `lanes` numbers. */
static bool read_values(reader *in, const char *text, const element_type *type, uint64_t count,
                        unsigned lanes, compound *out)
{
    json_t *items = items_of(text);
    const size_t given = json_array_size(items);
    bool ok = given == 1 || given == count || !in->names ||
              value_refuse(in->why, QUOTED " has %zu values: give %" PRIu64 ", or one for all",
                           text, given, count);
    for (size_t i = 0; ok && i < count; i++) {
        const char *item = json_string_value(json_array_get(items, i % given));
        compound *part = ARRAY_PUSH(out->parts, out->count);
        part->is_vector = lanes > 1;
        part->type = lanes > 1 ? NULL : type;
        if (lanes > 1)
            ok = read_values(in, item, type, lanes, 1, part);
        else if (++in->numbers > MOST_NUMBERS)
            ok = value_refuse(in->why, "a value may hold %d numbers: use a buffer", MOST_NUMBERS);
        else
            ok = number_read(item, in->names, type, part->value, in->why);
    }
    json_decref(items);
    return ok;
}

static bool read_array(reader *in, const char *text, const element_type *type, unsigned lanes,
                       compound *out)
{
    const char *close = strchr(text, ']');
    if (!close)
        return value_refuse(in->why, "unclosed bracket in " QUOTED, text);
    char *length = ascii_trimmed(text + 1, (size_t)(close - text - 1));
    int64_t count;
    bool ok =
        expression_whole(length, in->names, &count, in->why) &&
        (count > 0 || value_refuse(in->why, "the length " QUOTED " must be above zero", length));
    free(length);
    return ok && read_values(in, ascii_skip_spaces(close + 1), type, (uint64_t)count, lanes, out);
}

static bool read_part(reader *in, const char *text, int depth, compound *out);

static bool read_struct(reader *in, const char *text, int depth, compound *out)
{
    const char *rest = text;
    json_t *members = *text == '(' ? macros_take_list(&rest) : NULL;
    bool ok = (members && !*ascii_skip_spaces(rest)) ||
              value_refuse(in->why, "write a struct's members in parentheses, as in "
                                    "struct(f32 0.5, u32 size)");
    ok = ok && (depth < DEEPEST_STRUCT ||
                value_refuse(in->why, "structs may be nested %d deep", DEEPEST_STRUCT));
    for (size_t i = 0; ok && i < json_array_size(members); i++)
        ok = read_part(in, json_string_value(json_array_get(members, i)), depth + 1,
                       ARRAY_PUSH(out->parts, out->count));
    json_decref(members);
    return ok;
}

static bool read_part(reader *in, const char *text, int depth, compound *out)
{
    char *word = ascii_trimmed(text, macros_word_length(text));
    const char *rest = ascii_skip_spaces(text + strlen(word));
    unsigned lanes;
    const element_type *type = type_spelt(word, in->names, &lanes);
    const bool is_struct = ascii_same(word, "struct");
    free(word);
    if (is_struct)
        return read_struct(in, rest, depth, out);
    if (!type || !*rest)
        return value_refuse(in->why,
                            QUOTED " is not a type and a value, such as f32 0.5, f32x2(1, 0) or "
                                   "i32[4] 0",
                            text);
    if (*rest == '[')
        return read_array(in, rest, type, lanes, out);
    /* Where only the syntax is checked, a define may be a vector. */
    out->is_vector = lanes > 1 || !in->names;
    if (out->is_vector)
        return read_values(in, rest, type, lanes, 1, out);
    out->type = type;
    in->numbers++;
    return number_read(rest, in->names, type, out->value, in->why);
}

bool compound_read(const char *text, const json_t *names, compound *out, value_error *why)
{
    *out = (compound){0};
    reader in = {names, 0, why};
    return read_part(&in, ascii_skip_spaces(text), 0, out);
}

void compound_clear(compound *whole)
{
    for (size_t i = 0; i < whole->count; i++)
        compound_clear(&whole->parts[i]);
    free(whole->parts);
    *whole = (compound){0};
}

char *compound_text(const compound *whole)
{
    char *text = NULL;
    if (whole->type) {
        char *number = number_text(whole->type, whole->value);
        text = text_format("%s %s", whole->type->name, number);
        free(number);
        return text;
    }
    text = whole->is_vector ? text_format("%sx%zu", whole->parts->type->name, whole->count)
                            : text_copy("struct");
    for (const compound *part = whole->parts; part < whole->parts + whole->count; part++) {
        char *inner = whole->is_vector ? number_text(part->type, part->value) : compound_text(part);
        text_append(&text, "%s%s", part == whole->parts ? "(" : ", ", inner);
        free(inner);
    }
    text_append(&text, ")");
    return text;
}

/* ---- Layout ---- */

static void size_vector(const compound *vector, const char *format, compound_layout *out)
{
    const uint32_t lane = vector->parts->type->block_bytes;
    out->alignment = lane * (uint32_t)(vector->count + (vector->count == 3));
    if (text_equal(format, "opencl-c"))
        out->bytes = out->alignment;
    else if (!text_has_word("glsl spirv wgsl", format))
        out->alignment = vector->count == 3 ? lane : (uint32_t)size_min(out->alignment, 16);
}

/* Adds its numbers at their offsets within it, and sets its own `bytes` and `alignment`. */
static void lay_out(const compound *whole, const char *format, compound_layout *out)
{
    if (whole->type) {
        *ARRAY_PUSH(out->numbers, out->count) = (placed_number){whole, 0};
        out->bytes = out->alignment = whole->type->block_bytes;
        return;
    }
    uint32_t end = 0, alignment = 1;
    for (size_t i = 0; i < whole->count; i++) {
        const size_t first = out->count;
        lay_out(&whole->parts[i], format, out);
        end = (uint32_t)size_round_up(end, out->alignment);
        for (size_t k = first; k < out->count; k++)
            out->numbers[k].offset += end;
        end += out->bytes;
        alignment = (uint32_t)size_max(alignment, out->alignment);
    }
    out->alignment = alignment;
    out->bytes = (uint32_t)size_round_up(end, alignment);
    if (whole->is_vector && whole->count)
        size_vector(whole, format, out);
}

compound_layout compound_lay_out(const compound *whole, const char *format)
{
    compound_layout layout = {0};
    lay_out(whole, format, &layout);
    return layout;
}

void compound_write(const compound_layout *layout, unsigned char *out)
{
    for (const placed_number *at = layout->numbers; at < layout->numbers + layout->count; at++)
        memcpy(out + at->offset, at->number->value, at->number->type->block_bytes);
}
