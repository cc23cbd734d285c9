/* A model from a GGUF file. Every tensor in the file must have its place in the model, since one
 * that we ignored would make it another model. */
#include "suites/decode/gguf.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "suites/kernel/source.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define HASHED_BYTES (4 * KIB) /* at each end of a tensor, and in its middle */

typedef struct reader {
    const uint8_t *bytes;
    size_t size;
    gguf file;
    model *net;
    fault *why;
} reader;

static const json_t *setting(const reader *in, const char *name)
{
    char *key = text_format("%s.%s", in->net->family, name);
    const json_t *value = json_object_get(in->file.metadata, key);
    free(key);
    return value;
}

/* Each of these leaves `*out` as it is if the key is missing. */
static bool read_count(const reader *in, const char *name, uint64_t *out)
{
    const json_t *value = setting(in, name);
    if (value && !(json_is_integer(value) && json_integer_value(value) >= 0))
        return model_refuse(in->why, "%s.%s is not a count", in->net->family, name);
    *out = value ? (uint64_t)json_integer_value(value) : *out;
    return true;
}

static bool read_real(const reader *in, const char *name, double *out)
{
    const json_t *value = setting(in, name);
    if (value && !json_is_number(value))
        return model_refuse(in->why, "%s.%s is not a number", in->net->family, name);
    *out = value ? json_number_value(value) : *out;
    return true;
}

static const gguf_tensor *find_tensor(const reader *in, const char *name)
{
    for (size_t i = 0; i < in->file.tensor_count; i++)
        if (text_equal(in->file.tensors[i].name, name))
            return &in->file.tensors[i];
    return NULL;
}

static bool read_family(const reader *in)
{
    const char *family = json_get_text(in->file.metadata, "general.architecture");
    if (json_get_count(in->file.metadata, "split.count") > 1)
        return model_refuse(in->why, "it is one part of a split model; merge the parts first");
    if (!family)
        return model_refuse(in->why, "it has no general.architecture");
    if (!text_equal(family, "llama") && !text_equal(family, "qwen2"))
        return model_refuse(in->why, "its architecture is '%.40s', not llama or qwen2", family);
    snprintf(in->net->family, sizeof in->net->family, "%s", family);
    const char *needed = "block_count embedding_length feed_forward_length attention.head_count "
                         "attention.layer_norm_rms_epsilon";
    for (char name[40]; text_next_word(&needed, name, sizeof name);)
        if (!setting(in, name))
            return model_refuse(in->why, "it has no %s.%s", family, name);
    uint64_t experts = 0;
    return read_count(in, "expert_count", &experts) &&
           (experts == 0 ||
            model_refuse(in->why, "it is a mixture of %" PRIu64 " experts", experts));
}

static bool spans_head(const reader *in, const char *name)
{
    uint64_t size = in->net->shape.head_size, given = size;
    return read_count(in, name, &given) &&
           (given == size || model_refuse(in->why, "%s.%s is %" PRIu64 ", not a head's %" PRIu64,
                                          in->net->family, name, given, size));
}

static bool read_shape(const reader *in)
{
    const gguf_tensor *embedding = find_tensor(in, "token_embd.weight");
    if (!embedding)
        return model_refuse(in->why, "it has no tensor token_embd.weight");
    model_shape *shape = &in->net->shape;
    *shape = (model_shape){
        .vocabulary = embedding->rows,
        .rotary_base = 1e4,
        /* Llama's converter reorders the rows of Q and K so that neighbours turn together. */
        .rotates_halves = text_equal(in->net->family, "qwen2"),
        .biased = find_tensor(in, "blk.0.attn_q.bias"),
        .tied = !find_tensor(in, "output.weight"),
    };
    if (!read_count(in, "embedding_length", &shape->hidden) ||
        !read_count(in, "attention.head_count", &shape->heads))
        return false;
    shape->kv_heads = shape->heads;
    shape->head_size = shape->heads ? shape->hidden / shape->heads : 0;
    return read_count(in, "block_count", &shape->layers) &&
           read_count(in, "feed_forward_length", &shape->inner) &&
           read_count(in, "attention.head_count_kv", &shape->kv_heads) &&
           read_count(in, "attention.key_length", &shape->head_size) &&
           read_count(in, "attention.sliding_window", &shape->window) &&
           read_real(in, "attention.layer_norm_rms_epsilon", &shape->epsilon) &&
           read_real(in, "rope.freq_base", &shape->rotary_base) &&
           model_lay_out(in->net, in->why) && spans_head(in, "attention.value_length") &&
           spans_head(in, "rope.dimension_count");
}

static bool bind_tensor(const reader *in, const gguf_tensor *entry, tensor *place)
{
    if (place->data)
        return model_refuse(in->why, "it has the tensor %s twice", entry->name);
    if (entry->rows != place->rows || entry->columns != place->columns)
        return model_refuse(in->why,
                            "the tensor %s is %" PRIu64 "x%" PRIu64
                            ", but the metadata make it %" PRIu64 "x%" PRIu64,
                            entry->name, entry->rows, entry->columns, place->rows, place->columns);
    uint64_t start;
    if (!gguf_locate(&in->file, in->size, entry, &place->type, &start, in->why))
        return false;
    place->data = in->bytes + start;
    return true;
}

static const uint8_t *end_of(const tensor *of)
{
    return of->data + of->rows * tensor_row_bytes(of);
}

static bool check_apart(const reader *in, const tensor *added)
{
    const model *net = in->net;
    for (const tensor *other = net->tensors; other < net->tensors + net->tensor_count; other++)
        if (other != added && other->data && other->data < end_of(added) &&
            added->data < end_of(other))
            return model_refuse(in->why, "the tensors %s and %s overlap", other->name, added->name);
    return true;
}

static bool bind_tensors(const reader *in, tensor *divisors)
{
    model *net = in->net;
    for (size_t i = 0; i < in->file.tensor_count; i++) {
        const gguf_tensor *entry = &in->file.tensors[i];
        tensor *place = text_equal(entry->name, divisors->name) ? divisors : NULL;
        for (size_t t = 0; !place && t < net->tensor_count; t++)
            if (net->tensors[t].rows && text_equal(net->tensors[t].name, entry->name))
                place = &net->tensors[t];
        if (!place)
            return model_refuse(in->why,
                                "the tensor %s has no place in a %s model of %" PRIu64 " layers",
                                entry->name, net->family, net->shape.layers);
        if (!bind_tensor(in, entry, place) || !check_apart(in, place))
            return false;
    }
    for (size_t t = 0; t < net->tensor_count; t++)
        if (net->tensors[t].rows && !net->tensors[t].data)
            return model_refuse(in->why, "it has no tensor %s", net->tensors[t].name);
    return true;
}

static bool read_scaling(const reader *in, const tensor *divisors)
{
    const char *kind = json_string_value(setting(in, "rope.scaling.type"));
    if (kind && !text_equal(kind, "none") && !text_equal(kind, "linear"))
        return model_refuse(in->why, "its rotary scaling is '%.40s', not none or linear", kind);
    double factor = 0, attention_factor = 1;
    if (!read_real(in, "rope.scale_linear", &factor) ||
        !read_real(in, "rope.scaling.factor", &factor) ||
        !read_real(in, "rope.scaling.attn_factor", &attention_factor))
        return false;
    if (attention_factor != 1)
        return model_refuse(in->why, "%s.rope.scaling.attn_factor is not 1", in->net->family);
    double *each = in->net->rotary_divisors;
    if (divisors->data)
        tensor_decode_row(divisors, 0, each);
    for (size_t pair = 0; pair < divisors->columns; pair++) {
        each[pair] *= factor == 0 || text_equal(kind, "none") ? 1 : factor;
        if (!(each[pair] > 0 && isfinite(each[pair])))
            return model_refuse(in->why, "a rotary frequency is divided by %g", each[pair]);
    }
    return true;
}

/* Not of every byte: a plan should not wait for gigabytes, and no time depends on them. */
static uint64_t hash_of(const reader *in)
{
    uint64_t hash = hash_bytes(HASH_START, in->bytes, in->file.header_bytes);
    for (size_t t = 0; t < in->net->tensor_count; t++) {
        const tensor *each = &in->net->tensors[t];
        uint64_t bytes = each->data ? (uint64_t)(end_of(each) - each->data) : 0;
        uint64_t length = size_min(bytes, HASHED_BYTES);
        for (uint64_t half = 0; length && half <= 2; half++)
            hash = hash_bytes(hash, each->data + (bytes - length) * half / 2, length);
    }
    return hash_bytes(hash, in->net->rotary_divisors, sizeof in->net->rotary_divisors);
}

bool model_from_gguf(const uint8_t *bytes, size_t size, model *out, fault *why)
{
    reader in = {bytes, size, .net = out, .why = why};
    bool read = gguf_read(bytes, size, &in.file, why) && read_family(&in) && read_shape(&in);
    tensor divisors = {"rope_freqs.weight", 1, .columns = out->shape.head_size / 2};
    read = read && bind_tensors(&in, &divisors) && read_scaling(&in, &divisors);
    if (read)
        out->hash = hash_of(&in);
    gguf_clear(&in.file);
    return read;
}
