/* The reference: the model's equations in double precision, on the weights as the file or the seed
 * gives them. Each operation starts from what the device gave it, so rounding doesn't pile up. A
 * large model has seeded rows and heads checked, and the rest only held to be finite. */
#include "suites/decode/decoder.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define CHECKED_PRODUCTS (UINT64_C(1) << 25) /* of the matrices, and as many of attention */
#define FEWEST_ROWS 8                        /* that are checked of a matrix */
#define ULP 0x1p-23
#define LEAST_HALF 0x1p-14 /* that every device keeps */
/* Of a step: so near a tie, float arithmetic may round an activation either way. */
#define TIE_MARGIN 5e-4

/* A value, and how far rounding may have moved the device's. */
typedef struct estimate {
    double value, doubt;
} estimate;

/* After a fault, nothing more is read or compared. */
typedef struct checker {
    const decoder *run;
    bool seeded, ok;
    fault *why;
    char place[32]; /* "layer 3's" */
    uint64_t stream, draws;
    double *weights;       /* room for any row */
    estimate *x, *x_bytes; /* the present input; and as kernels round it for quantised weights */
} checker;

static uint64_t draw(checker *on, uint64_t below)
{
    return random_bits(on->stream, on->draws++) % below;
}

static void compare(checker *on, const char *what, uint64_t index, double found, estimate expected)
{
    if (on->ok && !(fabs(found - expected.value) <= expected.doubt + 1e-20))
        on->ok = fault_wrong(on->why, "mismatch",
                             "element %" PRIu64 " of %s %s is %.7g, not %.7g to within %.2g", index,
                             on->place, what, found, expected.value, expected.doubt);
}

/* The caller frees it. */
static void *fetch(checker *on, region from)
{
    void *bytes = memory_zeroed(from.span.bytes, 1);
    on->ok = on->ok && region_read(on->run->exp->device, from, bytes, on->why);
    return bytes;
}

static float *fetch_floats(checker *on, const program_buffer *from, const char *what)
{
    float *floats = fetch(on, from->region);
    for (uint64_t i = 0; on->ok && i < from->bytes / sizeof *floats; i++)
        if (!isfinite(floats[i]))
            on->ok = fault_wrong(on->why, "mismatch", "element %" PRIu64 " of %s %s is not finite",
                                 i, on->place, what);
    return floats;
}

/* ---- Projections ---- */

static void round_to_bytes(const estimate *x, uint64_t count, estimate *out)
{
    for (uint64_t first = 0; first + MATVEC_X_RUN <= count; first += MATVEC_X_RUN) {
        double step = 1e-300;
        for (uint64_t i = first; i < first + MATVEC_X_RUN; i++)
            step = fmax(step, fabs(x[i].value) / MATVEC_X_LEVELS);
        for (uint64_t i = first; i < first + MATVEC_X_RUN; i++) {
            double steps = x[i].value / step, whole = nearbyint(steps);
            out[i] = (estimate){whole * step, fabs(steps - whole) > 0.5 - TIE_MARGIN ? step : 0};
        }
    }
}

/* `gain` is that of an RMS norm, or NULL. */
static void take_input(checker *on, const float *x, uint64_t count, const tensor *gain)
{
    double squares = 0;
    for (uint64_t i = 0; i < count; i++)
        squares += (double)x[i] * x[i];
    double size = sqrt(squares / (double)count + on->run->net.shape.epsilon);
    if (gain)
        tensor_decode_row(gain, 0, on->weights);
    for (uint64_t i = 0; i < count; i++)
        on->x[i].value = gain ? on->weights[i] * x[i] / size : x[i];
    round_to_bytes(on->x, count, on->x_bytes);
}

static estimate product(checker *on, const tensor *matrix, uint64_t row)
{
    const estimate *x = matrix->type->block_length > 1 ? on->x_bytes : on->x;
    const double *w = on->weights;
    tensor_decode_row(matrix, row, on->weights);
    estimate sum = {0};
    double sizes = 0;
    /* A block's codes and its zero point are summed apart, so each term counts as its largest. */
    uint64_t run = size_min(matrix->type->block_length, 32);
    for (uint64_t first = 0; first < matrix->columns; first += run) {
        double largest = 0, inputs = 0;
        for (uint64_t i = first; i < first + run; i++) {
            sum.value += w[i] * x[i].value;
            sum.doubt += fabs(w[i]) * x[i].doubt;
            largest = fabs(w[i]) > largest ? fabs(w[i]) : largest;
            inputs += fabs(x[i].value);
        }
        sizes += largest * inputs;
    }
    sum.doubt += (32 + sqrt((double)matrix->columns)) * ULP * sizes;
    return sum;
}

/* From row 0 to the last by seeded strides, and then past it. */
static uint64_t next_row(checker *on, uint64_t row, uint64_t rows)
{
    uint64_t stride =
        size_min(model_parameters(&on->run->net) / CHECKED_PRODUCTS, rows / FEWEST_ROWS);
    return row + 1 >= rows ? rows : size_min(row + 1 + draw(on, 2 * stride + 1), rows - 1);
}

/* `addend` may be NULL. */
static void check_rows(checker *on, const char *what, const tensor *matrix, const double *addend,
                       const float *found)
{
    for (uint64_t row = 0; on->ok && row < matrix->rows; row = next_row(on, row, matrix->rows)) {
        estimate sum = product(on, matrix, row);
        if (addend)
            sum = (estimate){sum.value + addend[row], sum.doubt + 2 * ULP * fabs(addend[row])};
        compare(on, what, row, found[row], sum);
    }
}

static void check_qkv(checker *on, const tensor *layer, const float *x, const float *qkv)
{
    static const char *const names[] = {"query projection", "key projection", "value projection"};
    take_input(on, x, layer[QUERY].columns, &layer[ATTENTION_NORM]);
    for (size_t i = 0; i < COUNT_OF(names); qkv += layer[QUERY + i++].rows) {
        double *bias = memory_zeroed(layer[QUERY + i].rows, sizeof *bias);
        if (on->run->net.shape.biased)
            tensor_decode_row(&layer[QUERY_BIAS + i], 0, bias);
        check_rows(on, names[i], &layer[QUERY + i], bias, qkv);
        free(bias);
    }
}

static void check_residual(checker *on, const char *what, const tensor *matrix, const float *x,
                           const float *residual, const float *found)
{
    double *addend = memory_zeroed(matrix->rows, sizeof *addend);
    for (uint64_t i = 0; i < matrix->rows; i++)
        addend[i] = residual[i];
    take_input(on, x, matrix->columns, NULL);
    check_rows(on, what, matrix, addend, found);
    free(addend);
}

static void check_gate(checker *on, const tensor *layer, const float *x, const float *found)
{
    const uint64_t rows = layer[GATE].rows;
    take_input(on, x, layer[GATE].columns, &layer[FEED_NORM]);
    for (uint64_t row = 0; on->ok && row < rows; row = next_row(on, row, rows)) {
        estimate gate = product(on, &layer[GATE], row), up = product(on, &layer[UP], row);
        /* SiLU's slope stays under 1.1, and an API's exp loses two ulps for each unit. */
        double silu = gate.value / (1 + exp(-gate.value));
        double doubt = 1.1 * gate.doubt + (16 + 2 * fabs(gate.value)) * ULP * fabs(silu);
        compare(on, "gated product", row, found[row],
                (estimate){silu * up.value,
                           doubt * (fabs(up.value) + up.doubt) + fabs(silu) * up.doubt});
    }
}

/* ---- Attention ---- */

/* Each pair is a complex number, turned by the position times the pair's frequency. */
static void rotate(const checker *on, const float *head, estimate *out)
{
    const model *net = &on->run->net;
    const uint64_t pairs = net->shape.head_size / 2;
    for (uint64_t pair = 0; pair < pairs; pair++) {
        uint64_t real = net->shape.rotates_halves ? pair : 2 * pair;
        uint64_t imaginary = net->shape.rotates_halves ? pair + pairs : 2 * pair + 1;
        double frequency = exp(-log(net->shape.rotary_base) * (double)pair / (double)pairs);
        double angle = (double)on->run->position * frequency / net->rotary_divisors[pair];
        double a = head[real], b = head[imaginary], doubt = 2 * ULP * (fabs(a) + fabs(b));
        out[real] = (estimate){a * cos(angle) - b * sin(angle), doubt};
        out[imaginary] = (estimate){a * sin(angle) + b * cos(angle), doubt};
    }
}

/* The token's own row of every head, in order. The caller frees them. */
static uint16_t *fetch_own_rows(checker *on, const program_buffer *cache)
{
    const cache_layout *layout = cache->context;
    const uint64_t count = on->run->net.shape.kv_heads * on->run->net.shape.head_size;
    const uint64_t bytes = 2 * layout->run;
    uint16_t *halves = memory_zeroed(count, sizeof *halves);
    command_list reads = {0};
    for (uint64_t first = 0; first < count; first += layout->run) {
        uint64_t offset = 2 * first * layout->capacity + on->run->position * bytes;
        commands_download(&reads, region_part(cache->region, offset, bytes).span, halves + first);
    }
    on->ok = on->ok && device_run(on->run->exp->device, &reads, on->why);
    commands_clear(&reads);
    return halves;
}

/* An API may round a half toward zero. */
static estimate as_half(estimate of)
{
    return (estimate){of.value, of.doubt + fmax(0x1p-10 * fabs(of.value), LEAST_HALF)};
}

static void check_stored(checker *on, const decoder_layer *layer, const float *qkv)
{
    const model_shape *shape = &on->run->net.shape;
    const uint64_t size = shape->head_size, count = shape->kv_heads * size;
    const float *given_keys = qkv + shape->heads * size, *given_values = given_keys + count;
    uint16_t *keys = fetch_own_rows(on, layer->keys), *values = fetch_own_rows(on, layer->values);
    estimate key[MODEL_MAX_HEAD_SIZE] = {0};
    for (uint64_t first = 0; first < count; first += size) {
        rotate(on, given_keys + first, key);
        for (uint64_t i = first; i < first + size; i++) {
            compare(on, "cached keys", i, half_to_float(keys[i]), as_half(key[i - first]));
            compare(on, "cached values", i, half_to_float(values[i]),
                    as_half((estimate){given_values[i], 0}));
        }
    }
    free(keys);
    free(values);
}

/* One head's rows up to the token's own. The caller frees them. */
static float *fetch_cache(checker *on, const char *what, const program_buffer *cache,
                          uint64_t kv_head)
{
    const cache_layout *layout = cache->context;
    const uint64_t size = on->run->net.shape.head_size, position = on->run->position;
    const uint64_t count = layout->capacity * size;
    uint16_t *halves = fetch(on, region_part(cache->region, 2 * kv_head * count, 2 * count));
    uint16_t *seeded = memory_zeroed(count, sizeof *seeded);
    cache->fill(cache, kv_head * count, count, seeded);
    float *rows = memory_zeroed((position + 1) * size, sizeof *rows);
    uint64_t at = 0;
    for (uint64_t first = 0; first < size; first += layout->run) {
        for (uint64_t row = 0; row < layout->capacity; row++, at += layout->run) {
            for (uint64_t i = 0; row <= position && i < layout->run; i++)
                rows[row * size + first + i] = half_to_float(halves[at + i]);
            if (on->ok && on->seeded && row != position &&
                memcmp(halves + at, seeded + at, 2 * layout->run) != 0)
                on->ok = fault_wrong(on->why, "mismatch",
                                     "%s %s changed at position %" PRIu64
                                     ", and the token's is %" PRIu64,
                                     on->place, what, row, position);
        }
    }
    free(halves);
    free(seeded);
    return rows;
}

/* A device may read a half this small as zero. */
static double flushed(double half)
{
    return fabs(half) < LEAST_HALF ? fabs(half) : 0;
}

static void check_head(checker *on, uint64_t head, const float *qkv, const float *keys,
                       const float *values, const float *found)
{
    const uint64_t size = on->run->net.shape.head_size, seen = on->run->position + 1;
    const double root = sqrt((double)size);
    estimate query[MODEL_MAX_HEAD_SIZE] = {0}, mixed[MODEL_MAX_HEAD_SIZE] = {0};
    rotate(on, qkv + head * size, query);
    estimate *scores = memory_zeroed(seen, sizeof *scores);
    double top = -INFINITY, total = 0, total_doubt = 0;
    for (uint64_t at = 0; at < seen; at++) {
        estimate sum = {0};
        for (uint64_t i = 0; i < size; i++) {
            double key = keys[at * size + i], term = query[i].value * key;
            sum.value += term;
            sum.doubt += (8 + root) * ULP * fabs(term) + query[i].doubt * fabs(key) +
                         fabs(query[i].value) * flushed(key);
        }
        scores[at] = (estimate){sum.value / root, sum.doubt / root};
        top = fmax(top, scores[at].value);
    }
    for (uint64_t at = 0; at < seen; at++) {
        double below = top - scores[at].value, weight = exp(-below);
        double relative = scores[at].doubt + (32 + 4 * below + sqrt((double)seen)) * ULP;
        total += weight;
        total_doubt += weight * relative;
        for (uint64_t i = 0; i < size; i++) {
            double value = values[at * size + i];
            mixed[i].value += weight * value;
            mixed[i].doubt += weight * (relative * fabs(value) + flushed(value));
        }
    }
    for (uint64_t i = 0; i < size; i++) {
        double value = mixed[i].value / total;
        compare(on, "attention", head * size + i, found[head * size + i],
                (estimate){value, (mixed[i].doubt + total_doubt * fabs(value)) / total});
    }
    free(scores);
}

/* A head's keys and values as floats, with two copies of halves or else the scores. */
uint64_t decoder_check_bytes(const decoder *run)
{
    const uint64_t size = run->net.shape.head_size;
    return run->capacity * (8 * size + size_max(4 * size, sizeof(estimate)));
}

static void check_attention(checker *on, const decoder_layer *layer, const float *qkv,
                            const float *found)
{
    const model_shape *shape = &on->run->net.shape;
    const uint64_t size = shape->head_size, share = shape->heads / shape->kv_heads;
    uint64_t left = size_max(CHECKED_PRODUCTS / (shape->layers * 2 * size * on->run->capacity), 1);
    uint64_t first_kv_head = draw(on, shape->kv_heads), first_in_share = draw(on, share);
    for (uint64_t n = 0; on->ok && left && n < shape->kv_heads; n++) {
        uint64_t kv_head = (first_kv_head + n) % shape->kv_heads;
        float *keys = fetch_cache(on, "cached keys", layer->keys, kv_head);
        float *values = fetch_cache(on, "cached values", layer->values, kv_head);
        for (uint64_t i = 0; on->ok && left && i < share; i++, left--)
            check_head(on, kv_head * share + (first_in_share + i) % share, qkv, keys, values,
                       found);
        free(keys);
        free(values);
    }
}

/* ---- The token ---- */

/* Returns its result, for the caller to free. */
static float *check_layer(checker *on, uint64_t index, const float *x)
{
    const decoder_layer *layer = &on->run->layers[index];
    const tensor *own = model_layer(&on->run->net, index);
    snprintf(on->place, sizeof on->place, "layer %" PRIu64 "'s", index);
    float *qkv = fetch_floats(on, layer->qkv, "queries, keys and values");
    check_qkv(on, own, x, qkv);
    float *attended = fetch_floats(on, layer->attended, "attention");
    check_stored(on, layer, qkv);
    check_attention(on, layer, qkv, attended);
    float *middle = fetch_floats(on, layer->middle, "output projection");
    check_residual(on, "output projection", &own[ATTENTION_OUTPUT], attended, x, middle);
    float *gated = fetch_floats(on, layer->gated, "gated product");
    check_gate(on, own, middle, gated);
    float *result = fetch_floats(on, layer->output, "down projection");
    check_residual(on, "down projection", &own[DOWN], gated, middle, result);
    free(qkv);
    free(attended);
    free(middle);
    free(gated);
    return result;
}

static void check_choice(checker *on, const float *x)
{
    const decoder *run = on->run;
    const tensor *output = model_output(&run->net);
    snprintf(on->place, sizeof on->place, "the");
    float *logits = fetch_floats(on, run->logits, "logits");
    take_input(on, x, output->columns, &run->net.tensors[OUTPUT_NORM]);
    check_rows(on, "logits", output, NULL, logits);
    uint64_t best = 0;
    for (uint64_t i = 1; i < output->rows; i++)
        best = logits[i] > logits[best] ? i : best;
    compare(on, "logits", best, logits[best], product(on, output, best));
    free(fetch_floats(on, run->host_leaders, "leading logits"));
    if (on->ok && run->token != best)
        on->ok = fault_wrong(on->why, "mismatch", "the greedy token is %" PRIu64 ", not %" PRIu64,
                             run->token, best);
    free(logits);
}

bool decoder_check(const decoder *run, bool seeded, fault *why)
{
    const model_shape *shape = &run->net.shape;
    uint64_t widest =
        size_max(size_max(shape->hidden, shape->inner), shape->heads * shape->head_size);
    checker on = {run,
                  seeded,
                  true,
                  why,
                  "the",
                  random_stream(run->exp->seed, run->taken),
                  .weights = memory_zeroed(widest, sizeof *on.weights),
                  .x = memory_zeroed(widest, sizeof *on.x),
                  .x_bytes = memory_zeroed(widest, sizeof *on.x_bytes)};
    float *x = fetch_floats(&on, run->layers[0].input, "embedding");
    tensor_decode_row(&run->net.tensors[EMBEDDING], run->taken, on.weights);
    for (uint64_t i = 0; i < shape->hidden; i++)
        compare(&on, "embedding", i, x[i], (estimate){on.weights[i], ULP * fabs(on.weights[i])});
    for (uint64_t i = 0; on.ok && i < shape->layers; i++) {
        float *next = check_layer(&on, i, x);
        free(x);
        x = next;
        model_drop_pages(&run->net);
    }
    check_choice(&on, x);
    free(x);
    free(on.weights);
    free(on.x);
    free(on.x_bytes);
    return on.ok;
}
