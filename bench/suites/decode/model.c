#include "suites/decode/model.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_CONFIG_BYTES MIB

static const struct {
    const char *name;
    model_shape shape;
    rotary_scaling scaling;
} presets[] = {
    {"tiny", .shape = {2, 256, 512, 4, 2, 64, 512, .epsilon = 1e-5, .rotary_base = 1e4}},
    {"qwen2.5-0.5b", .shape = {24, 896, 4864, 14, 2, 64, 151936, 1e-6, 1e6, .rotates_halves = true,
                               .biased = true, .tied = true}},
    {"llama-3.2-1b",
     {16, 2048, 8192, 32, 8, 64, 128256, 1e-5, 5e5, .tied = true},
     {32, 1, 4, 8192}},
    {"llama-2-7b", .shape = {32, 4096, 11008, 32, 32, 128, 32000, 1e-5, .rotary_base = 1e4}},
    {"llama-3.1-8b",
     {32, 4096, 14336, 32, 8, 128, 128256, 1e-5, .rotary_base = 5e5},
     {8, 1, 4, 8192}},
};

static bool within(uint64_t count, uint64_t most, const char *what, fault *why)
{
    return (count >= 1 && count <= most) ||
           model_refuse(why, "it has %" PRIu64 " %s; the limits are 1 and %" PRIu64, count, what,
                        most);
}

static bool check_shape(const model_shape *shape, fault *why)
{
    if (!within(shape->layers, MODEL_MAX_LAYERS, "layers", why) ||
        !within(shape->hidden, MODEL_MAX_HIDDEN, "elements in its hidden state", why) ||
        !within(shape->inner, MODEL_MAX_INNER, "elements in its feed-forward", why) ||
        !within(shape->heads, MODEL_MAX_HEADS, "heads", why) ||
        !within(shape->kv_heads, MODEL_MAX_HEADS, "key-value heads", why) ||
        !within(shape->head_size, MODEL_MAX_HEAD_SIZE, "elements in a head", why) ||
        !within(shape->vocabulary, MODEL_MAX_VOCABULARY, "tokens in its vocabulary", why))
        return false;
    if (shape->heads % shape->kv_heads)
        return model_refuse(why,
                            "its %" PRIu64 " key-value heads don't divide its %" PRIu64 " heads",
                            shape->kv_heads, shape->heads);
    if ((shape->head_size | shape->hidden | shape->inner) % 8)
        return model_refuse(why,
                            "its head, hidden and feed-forward sizes are %" PRIu64 ", %" PRIu64
                            " and %" PRIu64 "; each must be a multiple of 8",
                            shape->head_size, shape->hidden, shape->inner);
    if (!(shape->epsilon >= 1e-30 && shape->epsilon <= 1))
        return model_refuse(why, "its norms' epsilon is %g; the limits are 1e-30 and 1",
                            shape->epsilon);
    return (shape->rotary_base >= 1 && isfinite(shape->rotary_base)) ||
           model_refuse(why, "its rotary base is %g; it must be finite, and at least 1",
                        shape->rotary_base);
}

bool model_lay_out(model *net, fault *why)
{
    const model_shape *shape = &net->shape;
    if (!check_shape(shape, why))
        return false;
    uint64_t hidden = shape->hidden;
    uint64_t queries = shape->heads * shape->head_size, keys = shape->kv_heads * shape->head_size;
    const tensor outer[OUTER_TENSORS] = {
        [EMBEDDING] = {"token_embd.weight", shape->vocabulary, .columns = hidden},
        [OUTPUT_NORM] = {"output_norm.weight", 1, .columns = hidden},
        [OUTPUT] = {"output.weight", shape->tied ? 0 : shape->vocabulary, .columns = hidden},
    };
    const tensor layer[LAYER_TENSORS] = {
        [ATTENTION_NORM] = {"attn_norm.weight", 1, .columns = hidden},
        [QUERY] = {"attn_q.weight", queries, .columns = hidden},
        [KEY] = {"attn_k.weight", keys, .columns = hidden},
        [VALUE] = {"attn_v.weight", keys, .columns = hidden},
        [QUERY_BIAS] = {"attn_q.bias", shape->biased, .columns = queries},
        [KEY_BIAS] = {"attn_k.bias", shape->biased, .columns = keys},
        [VALUE_BIAS] = {"attn_v.bias", shape->biased, .columns = keys},
        [ATTENTION_OUTPUT] = {"attn_output.weight", hidden, .columns = queries},
        [FEED_NORM] = {"ffn_norm.weight", 1, .columns = hidden},
        [GATE] = {"ffn_gate.weight", shape->inner, .columns = hidden},
        [UP] = {"ffn_up.weight", shape->inner, .columns = hidden},
        [DOWN] = {"ffn_down.weight", hidden, .columns = shape->inner},
    };
    net->tensor_count = OUTER_TENSORS + shape->layers * LAYER_TENSORS;
    net->tensors = memory_zeroed(net->tensor_count, sizeof *net->tensors);
    memcpy(net->tensors, outer, sizeof outer);
    for (size_t i = 0; i < shape->layers * LAYER_TENSORS; i++) {
        tensor *each = &net->tensors[OUTER_TENSORS + i];
        *each = layer[i % LAYER_TENSORS];
        snprintf(each->name, sizeof each->name, "blk.%u.%.20s", (uint8_t)(i / LAYER_TENSORS),
                 layer[i % LAYER_TENSORS].name);
    }
    for (size_t pair = 0; pair < shape->head_size / 2; pair++)
        net->rotary_divisors[pair] = 1;
    return true;
}

/* A pair that turned `high` times or more over the trained length keeps its speed, one that turned
 * `low` times or fewer is slowed by `factor`, and those between get a blend. */
void model_scale_rotary(model *net, rotary_scaling scaling)
{
    double size = (double)net->shape.head_size;
    for (size_t pair = 0; scaling.factor > 0 && pair < net->shape.head_size / 2; pair++) {
        double frequency = pow(net->shape.rotary_base, -2 * (double)pair / size);
        double turns = scaling.trained_length * frequency / (2 * M_PI);
        double kept = fmin(fmax((turns - scaling.low) / (scaling.high - scaling.low), 0), 1);
        net->rotary_divisors[pair] = 1 / (kept + (1 - kept) / scaling.factor);
    }
}

bool model_from_preset(const char *name, model *out, fault *why)
{
    for (size_t i = 0; i < COUNT_OF(presets); i++) {
        if (strcasecmp(name, presets[i].name) != 0)
            continue;
        out->shape = presets[i].shape;
        snprintf(out->family, sizeof out->family, "%s", presets[i].name);
        if (!model_lay_out(out, why))
            return false;
        model_scale_rotary(out, presets[i].scaling);
        return true;
    }
    return model_refuse(why, "it is no preset");
}

static bool map_file(int file, model *out, fault *why)
{
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return model_refuse(why, "it is not a regular file");
    if (status.st_size == 0)
        return model_refuse(why, "it is empty");
    void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (mapping == MAP_FAILED)
        return model_refuse(why, "it can't be mapped: %s", strerror(errno));
    out->mapping = mapping;
    out->mapping_bytes = (size_t)status.st_size;
    return true;
}

static void unmap(model *net)
{
    if (net->mapping)
        munmap(net->mapping, net->mapping_bytes);
    net->mapping = NULL;
}

static bool map_path(const char *path, model *out, fault *why)
{
    struct stat status;
    bool folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    char *name = text_format("%s%s", path, folder ? "/config.json" : "");
    int file = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int cause = errno;
    free(name);
    if (file < 0 && cause == ENOENT)
        return model_refuse(why, folder ? "the folder has no config.json"
                                        : "there is no such file; the presets are " MODEL_PRESETS);
    if (file < 0)
        return model_refuse(why, "%s", strerror(cause));
    bool mapped = map_file(file, out, why);
    close(file);
    return mapped;
}

bool model_from_path(const char *path, model *out, fault *why)
{
    if (!map_path(path, out, why))
        return false;
    const char *ending = strrchr(path, '.');
    if ((ending && strcasecmp(ending, ".gguf") == 0) ||
        (out->mapping_bytes >= 4 && memcmp(out->mapping, "GGUF", 4) == 0))
        return model_from_gguf(out->mapping, out->mapping_bytes, out, why);
    bool read = out->mapping_bytes <= MAX_CONFIG_BYTES
                    ? model_from_config(out->mapping, out->mapping_bytes, out, why)
                    : model_refuse(why, "it is no GGUF file, and a config.json may have at most %s",
                                   text_bytes(MAX_CONFIG_BYTES).text);
    unmap(out);
    return read;
}

void model_close(model *net)
{
    unmap(net);
    model_free_pools(net);
    free(net->tensors);
    *net = (model){0};
}

uint64_t model_parameters(const model *net)
{
    uint64_t count = 0;
    for (size_t i = 0; i < net->tensor_count; i++)
        count += net->tensors[i].rows * net->tensors[i].columns;
    return count;
}
