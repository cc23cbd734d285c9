/* A Llama-family model: its shape, and where each tensor's bytes come from. */
#ifndef GPURUN_SUITES_DECODE_MODEL_H
#define GPURUN_SUITES_DECODE_MODEL_H

#include "base/fault.h"
#include "base/json.h"
#include "program/element.h"

enum {
    MODEL_MAX_LAYERS = 128,
    MODEL_MAX_HEADS = 256,
    MODEL_MAX_HEAD_SIZE = 256,
    MODEL_MAX_HIDDEN = 1 << 15,
    MODEL_MAX_INNER = 1 << 17,
    MODEL_MAX_VOCABULARY = 1 << 20,
};

#define MODEL_PRESETS "tiny qwen2.5-0.5b llama-3.2-1b llama-2-7b llama-3.1-8b"

/* Llama 3's stretching of the slow rotations; all 0 for none. */
typedef struct rotary_scaling {
    double factor, low, high, trained_length;
} rotary_scaling;

typedef struct model_shape {
    uint64_t layers, hidden, inner, heads, kv_heads, head_size, vocabulary;
    double epsilon, rotary_base;
    bool rotates_halves; /* element i turns with i + head_size / 2; else 2i turns with 2i + 1 */
    bool biased;         /* its queries, keys and values */
    bool tied;           /* the embedding is the output projection too */
    uint64_t window;     /* the most tokens that attention sees; 0 is all */
} model_shape;

typedef struct tensor {
    char name[32];          /* as in a GGUF file */
    uint64_t rows, columns; /* no rows: the model has no such tensor */
    const element_type *type;
    const uint8_t *data; /* in a file; or the pool that seeded rows are cut from */
    bool seeded;
    uint64_t stream;
} tensor;

typedef enum layer_tensor {
    ATTENTION_NORM,
    QUERY,
    KEY,
    VALUE,
    QUERY_BIAS,
    KEY_BIAS,
    VALUE_BIAS,
    ATTENTION_OUTPUT,
    FEED_NORM,
    GATE,
    UP,
    DOWN,
    LAYER_TENSORS,
} layer_tensor;

/* These come before the layers'. */
enum { EMBEDDING, OUTPUT_NORM, OUTPUT, OUTER_TENSORS };

typedef struct model {
    model_shape shape;
    char family[16];
    /* What each pair's frequency is divided by. */
    double rotary_divisors[MODEL_MAX_HEAD_SIZE / 2];
    tensor *tensors;
    size_t tensor_count;
    uint64_t hash; /* of a file: what tells it from others */

    void *mapping; /* of a GGUF file */
    size_t mapping_bytes;
    struct weight_pool *pools;
    size_t pool_count;
} model;

/* Each fills a zeroed model. Close it even if they fail; a refusal names its cause. */
bool model_from_preset(const char *name, model *out, fault *why);
bool model_from_config(const char *text, size_t bytes, model *out, fault *why);
/* It borrows the bytes. */
bool model_from_gguf(const uint8_t *bytes, size_t size, model *out, fault *why);
/* A GGUF file, a config.json or its folder. */
bool model_from_path(const char *path, model *out, fault *why);
void model_close(model *net);

/* For those readers: holds the shape to the limits, and lists its tensors, still without types. */
bool model_lay_out(model *net, fault *why);
void model_scale_rotary(model *net, rotary_scaling scaling);
#define model_refuse(why, ...) fault_fail(why, "input", __VA_ARGS__)

static inline const tensor *model_layer(const model *net, uint64_t layer)
{
    return net->tensors + OUTER_TENSORS + layer * LAYER_TENSORS;
}

static inline const tensor *model_output(const model *net)
{
    return &net->tensors[net->shape.tied ? EMBEDDING : OUTPUT];
}

uint64_t model_parameters(const model *net);

/* ---- Contents: weights.c ---- */

/* Gives a model that has no weights of its own seeded ones. Returns a sentence about the matrices
 * that had to take another type, or NULL; the caller frees it. */
char *model_seed(model *net, const element_type *type, uint64_t seed);
void model_free_pools(model *net);

uint64_t tensor_row_bytes(const tensor *of);
/* In the tensor's own format. */
void tensor_read(const tensor *of, uint64_t first_row, uint64_t rows, void *out);
void tensor_decode_row(const tensor *of, uint64_t row, double *out);
/* Lets the system take back the pages of the file that have been read. */
void model_drop_pages(const model *net);

#endif
