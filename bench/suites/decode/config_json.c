/* A model's shape from a Hugging Face config.json. */
#include "suites/decode/model.h"

#include "base/text.h"
#include "suites/kernel/source.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* NULL for null too, which such files write for "none". */
static const json_t *member(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

/* Each of these leaves `*out` as it is if the key is missing. */
static bool read_count(const json_t *config, const char *key, uint64_t *out, fault *why)
{
    const json_t *value = member(config, key);
    if (value && !(json_is_integer(value) && json_integer_value(value) >= 0))
        return model_refuse(why, "%s is not a count", key);
    *out = value ? (uint64_t)json_integer_value(value) : *out;
    return true;
}

static bool read_real(const json_t *config, const char *key, double *out, fault *why)
{
    const json_t *value = member(config, key);
    if (value && !(json_number_value(value) > 0))
        return model_refuse(why, "%s is not a positive number", key);
    *out = value ? json_number_value(value) : *out;
    return true;
}

static bool read_flag(const json_t *config, const char *key, bool *out, fault *why)
{
    const json_t *value = member(config, key);
    if (value && !json_is_boolean(value))
        return model_refuse(why, "%s is neither true nor false", key);
    *out = value ? json_is_true(value) : *out;
    return true;
}

static bool has_all(const json_t *config, const char *keys, fault *why)
{
    for (char key[40]; text_next_word(&keys, key, sizeof key);)
        if (!member(config, key))
            return model_refuse(why, "it has no %s", key);
    return true;
}

static bool check_family(const json_t *config, fault *why)
{
    const char *family = json_get_text(config, "model_type");
    if (!family)
        return model_refuse(why, "it has no model_type");
    if (!text_equal(family, "llama") && !text_equal(family, "mistral") &&
        !text_equal(family, "qwen2"))
        return model_refuse(why, "its architecture is '%.40s', not llama, mistral or qwen2",
                            family);
    if (member(config, "hidden_act") && !json_text_is(config, "hidden_act", "silu"))
        return model_refuse(why, "hidden_act is not silu");
    bool attention_bias = false, mlp_bias = false;
    double rotated = 1;
    if (!read_flag(config, "attention_bias", &attention_bias, why) ||
        !read_flag(config, "mlp_bias", &mlp_bias, why) ||
        !read_real(config, "partial_rotary_factor", &rotated, why))
        return false;
    if (mlp_bias || (attention_bias && !text_equal(family, "qwen2")))
        return model_refuse(why, "%s is set, and only Qwen2's biases are supported",
                            mlp_bias ? "mlp_bias" : "attention_bias");
    return rotated == 1 || model_refuse(why, "partial_rotary_factor is not 1");
}

static bool read_shape(const json_t *config, model_shape *shape, fault *why)
{
    bool qwen = json_text_is(config, "model_type", "qwen2");
    bool slides = json_text_is(config, "model_type", "mistral");
    *shape =
        (model_shape){.epsilon = 1e-6, .rotary_base = 1e4, .rotates_halves = qwen, .biased = qwen};
    if (!has_all(config,
                 "num_hidden_layers hidden_size intermediate_size num_attention_heads vocab_size",
                 why) ||
        !read_count(config, "hidden_size", &shape->hidden, why) ||
        !read_count(config, "num_attention_heads", &shape->heads, why))
        return false;
    shape->kv_heads = shape->heads;
    shape->head_size = shape->heads ? shape->hidden / shape->heads : 0;
    if (shape->heads && shape->hidden % shape->heads && !member(config, "head_dim"))
        return model_refuse(why, "num_attention_heads doesn't divide hidden_size");
    return read_count(config, "num_hidden_layers", &shape->layers, why) &&
           read_count(config, "intermediate_size", &shape->inner, why) &&
           read_count(config, "num_key_value_heads", &shape->kv_heads, why) &&
           read_count(config, "head_dim", &shape->head_size, why) &&
           read_count(config, "vocab_size", &shape->vocabulary, why) &&
           read_real(config, "rms_norm_eps", &shape->epsilon, why) &&
           read_real(config, "rope_theta", &shape->rotary_base, why) &&
           read_real(member(config, "rope_parameters"), "rope_theta", &shape->rotary_base, why) &&
           read_flag(config, "tie_word_embeddings", &shape->tied, why) &&
           read_flag(config, "use_sliding_window", &slides, why) &&
           (!slides || read_count(config, "sliding_window", &shape->window, why));
}

static bool read_scaling(const json_t *config, model *net, fault *why)
{
    const json_t *given = member(config, "rope_scaling");
    given = given ? given : member(config, "rope_parameters");
    const char *kind = json_get_text(given, member(given, "rope_type") ? "rope_type" : "type");
    if (text_equal(kind, "default") || !given || (!kind && member(given, "rope_theta")))
        return true;
    bool linear = text_equal(kind, "linear");
    if (!linear && !text_equal(kind, "llama3"))
        return model_refuse(why, "its rotary scaling is '%.40s', not llama3 or linear",
                            kind ? kind : "unnamed");
    /* Linear scaling is Llama 3's with every pair among the slow ones. */
    rotary_scaling scaling = {.low = 1, .high = 2};
    if (!has_all(given, "factor", why) || !read_real(given, "factor", &scaling.factor, why))
        return false;
    if (!linear &&
        !(has_all(given, "low_freq_factor high_freq_factor original_max_position_embeddings",
                  why) &&
          read_real(given, "low_freq_factor", &scaling.low, why) &&
          read_real(given, "high_freq_factor", &scaling.high, why) &&
          read_real(given, "original_max_position_embeddings", &scaling.trained_length, why)))
        return false;
    if (scaling.factor < 1 || scaling.high <= scaling.low)
        return model_refuse(why, "its rotary scaling needs a factor of at least 1, and "
                                 "high_freq_factor above low_freq_factor");
    model_scale_rotary(net, scaling);
    return true;
}

/* Of what the file means, so that its layout and its other keys don't count. */
static uint64_t hash_of(const model *net)
{
    const model_shape *s = &net->shape;
    const uint64_t counts[] = {s->layers,    s->hidden,     s->inner,  s->heads, s->kv_heads,
                               s->head_size, s->vocabulary, s->biased, s->tied,  s->window};
    uint64_t hash = hash_bytes(HASH_START, counts, sizeof counts);
    hash = hash_bytes(hash, (const double[]){s->epsilon, s->rotary_base}, 2 * sizeof(double));
    for (size_t pair = 0; pair < s->head_size / 2; pair++)
        hash = hash_bytes(hash, &(float){(float)net->rotary_divisors[pair]}, sizeof(float));
    return hash;
}

bool model_from_config(const char *text, size_t bytes, model *out, fault *why)
{
    size_t mark = bytes >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t error;
    json_t *config = json_loadb(text + mark, bytes - mark, 0, &error);
    if (!config)
        return model_refuse(why, "it is neither GGUF nor JSON: line %d: %s", error.line,
                            error.text);
    bool read = check_family(config, why) && read_shape(config, &out->shape, why) &&
                model_lay_out(out, why) && read_scaling(config, out, why);
    if (read) {
        snprintf(out->family, sizeof out->family, "%s", json_get_text(config, "model_type"));
        out->hash = hash_of(out);
    }
    json_decref(config);
    return read;
}
