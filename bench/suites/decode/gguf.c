#include "suites/decode/gguf.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "matvec/matvec.h"

#include <inttypes.h>
#include <string.h>

#define LONGEST_TEXT 255 /* that is kept */
#define MAX_SIDES 4

enum { VALUE_TEXT = 8, VALUE_ARRAY = 9 };

/* By the format's codes. */
static const char *const value_types[] = {"u8", "i8", "u16", "i16", "u32", "i32", "f32",
                                          "u8", NULL, NULL,  "u64", "i64", "f64"};
static const char *const tensor_types[] = {
    "f32",     "f16",    "q4_0",    "q4_1",  NULL,     NULL,    "q5_0",  "q5_1",
    "q8_0",    "q8_1",   "q2_k",    "q3_k",  "q4_k",   "q5_k",  "q6_k",  "q8_k",
    "iq2_xxs", "iq2_xs", "iq3_xxs", "iq1_s", "iq4_nl", "iq3_s", "iq2_s", "iq4_xs",
    "i8",      "i16",    "i32",     "i64",   "f64",    "iq1_m", "bf16"};

typedef struct cursor {
    const uint8_t *bytes;
    uint64_t size, at;
    const char *part; /* that is being read */
    fault *why;
} cursor;

static const uint8_t *take(cursor *in, uint64_t count)
{
    uint64_t end = size_add(in->at, count);
    if (end > in->size)
        (void)model_refuse(in->why, "it is cut short, in %s", in->part);
    else if (end > GGUF_MAX_HEADER_MIB * MIB)
        (void)model_refuse(in->why, "its header passes the limit of %d MiB", GGUF_MAX_HEADER_MIB);
    else
        return in->bytes + (in->at = end) - count;
    return NULL;
}

static bool take_count(cursor *in, size_t bytes, uint64_t *out)
{
    const uint8_t *at = take(in, bytes);
    *out = 0;
    if (at)
        memcpy(out, at, bytes);
    return at;
}

/* `out` gets as much as it has room for. */
static bool take_text(cursor *in, char *out, size_t capacity, uint64_t *length)
{
    const uint8_t *at = take_count(in, 8, length) ? take(in, *length) : NULL;
    size_t kept = at ? size_min(*length, capacity - 1) : 0;
    if (at)
        memcpy(out, at, kept);
    out[kept] = '\0';
    return at;
}

static const element_type *number_type(const cursor *in, uint64_t code, const char *key)
{
    const element_type *type =
        code < COUNT_OF(value_types) ? element_named(value_types[code]) : NULL;
    if (!type)
        (void)model_refuse(in->why, "the key %.80s has a value of the unknown type %" PRIu64, key,
                           code);
    return type;
}

static bool skip_array(cursor *in, const char *key)
{
    uint64_t code, count, length;
    if (!take_count(in, 4, &code) || !take_count(in, 8, &count))
        return false;
    if (code == VALUE_ARRAY)
        return model_refuse(in->why, "the key %.80s has arrays within an array", key);
    if (code != VALUE_TEXT) {
        const element_type *type = number_type(in, code, key);
        return type && take(in, size_mul(count, type->block_bytes));
    }
    for (; count > 0; count--)
        if (!take_count(in, 8, &length) || !take(in, length))
            return false;
    return true;
}

static json_t *take_value(cursor *in, uint64_t code, const char *key)
{
    char text[LONGEST_TEXT + 1];
    uint64_t length;
    if (code == VALUE_ARRAY)
        return skip_array(in, key) ? json_null() : NULL;
    if (code == VALUE_TEXT)
        return take_text(in, text, sizeof text, &length) ? json_text(text) : NULL;
    const element_type *type = number_type(in, code, key);
    const uint8_t *at = type ? take(in, type->block_bytes) : NULL;
    if (!at)
        return NULL;
    json_t *number = type->kind == 'f' ? json_real(element_get(type, at))
                                       : json_integer((json_int_t)element_get_bits(type, at));
    return number ? number : json_null();
}

static bool take_pair(cursor *in, json_t *metadata)
{
    char key[LONGEST_TEXT + 1];
    uint64_t length, code;
    if (!take_text(in, key, sizeof key, &length) || !take_count(in, 4, &code))
        return false;
    if (length <= LONGEST_TEXT && json_object_get(metadata, key))
        return model_refuse(in->why, "it has the key %.80s twice", key);
    json_t *value = take_value(in, code, key);
    return value && json_object_set_new_nocheck(metadata, key, value) == 0;
}

static bool take_tensor(cursor *in, gguf_tensor *entry)
{
    uint64_t length, sides, side, code;
    if (!take_text(in, entry->name, sizeof entry->name, &length) || !take_count(in, 4, &sides))
        return false;
    if (length != strlen(entry->name))
        return model_refuse(in->why, "the name of the tensor %s is not a text of at most 64 bytes",
                            entry->name);
    if (sides < 1 || sides > MAX_SIDES)
        return model_refuse(in->why, "the tensor %s has %" PRIu64 " sides; the limits are 1 and %d",
                            entry->name, sides, MAX_SIDES);
    if (!take_count(in, 8, &entry->columns))
        return false;
    for (entry->rows = 1; sides > 1; sides--) {
        if (!take_count(in, 8, &side))
            return false;
        entry->rows = size_mul(entry->rows, side);
    }
    bool whole = take_count(in, 4, &code) && take_count(in, 8, &entry->offset);
    entry->type_code = (uint32_t)code;
    return whole;
}

static bool take_counts(cursor *in, uint64_t *tensors, uint64_t *keys)
{
    uint64_t version;
    if (in->size < 4 || memcmp(take(in, 4), "GGUF", 4) != 0)
        return model_refuse(in->why, "it doesn't begin with GGUF");
    if (!take_count(in, 4, &version))
        return false;
    if (version && version % (1 << 24) == 0)
        return model_refuse(in->why, "it is big-endian");
    if (version != 2 && version != 3)
        return model_refuse(in->why, "it is GGUF version %" PRIu64 ", not 2 or 3", version);
    if (!take_count(in, 8, tensors) || !take_count(in, 8, keys))
        return false;
    if (*tensors > GGUF_MAX_TENSORS)
        return model_refuse(in->why, "it has %" PRIu64 " tensors; the limit is %d", *tensors,
                            GGUF_MAX_TENSORS);
    return *keys <= GGUF_MAX_KEYS ||
           model_refuse(in->why, "it has %" PRIu64 " keys; the limit is %d", *keys, GGUF_MAX_KEYS);
}

bool gguf_read(const uint8_t *bytes, size_t size, gguf *out, fault *why)
{
    cursor in = {bytes, size, 0, "its header", why};
    uint64_t tensors, keys;
    if (!take_counts(&in, &tensors, &keys))
        return false;
    in.part = "its metadata";
    out->metadata = json_object();
    for (; keys > 0; keys--)
        if (!take_pair(&in, out->metadata))
            return false;
    in.part = "its list of tensors";
    for (; tensors > 0; tensors--)
        if (!take_tensor(&in, ARRAY_PUSH(out->tensors, out->tensor_count)))
            return false;

    const char *key = "general.alignment";
    out->alignment = json_object_get(out->metadata, key) ? json_get_count(out->metadata, key) : 32;
    if (out->alignment == 0 || (out->alignment & (out->alignment - 1)))
        return model_refuse(why, "%s is not a power of two", key);
    out->header_bytes = in.at;
    out->data_start = size_round_up(in.at, out->alignment);
    return true;
}

bool gguf_locate(const gguf *file, size_t size, const gguf_tensor *entry, const element_type **type,
                 uint64_t *start, fault *why)
{
    const char *name =
        entry->type_code < COUNT_OF(tensor_types) ? tensor_types[entry->type_code] : NULL;
    if (!name)
        return model_refuse(why, "the tensor %s has the unknown type %u", entry->name,
                            entry->type_code);
    *type = text_has_word(MATVEC_TYPES, name) ? element_named(name) : NULL;
    if (!*type)
        return model_refuse(why, "the tensor %s has the type %s, which is none of " MATVEC_TYPES,
                            entry->name, name);
    if (entry->columns % (*type)->block_length)
        return model_refuse(
            why, "the tensor %s has rows of %" PRIu64 ", which %s's blocks of %u don't divide",
            entry->name, entry->columns, name, (*type)->block_length);
    if (entry->offset % file->alignment)
        return model_refuse(why, "the tensor %s is not aligned to %" PRIu64 " bytes", entry->name,
                            file->alignment);
    *start = size_add(file->data_start, entry->offset);
    uint64_t end = size_add(*start, size_mul(entry->rows, element_bytes(*type, entry->columns)));
    return end <= size ||
           model_refuse(why, "it is cut short: the tensor %s ends at byte %" PRIu64 " of %zu",
                        entry->name, end, size);
}

void gguf_clear(gguf *file)
{
    json_decref(file->metadata);
    free(file->tensors);
    *file = (gguf){0};
}
