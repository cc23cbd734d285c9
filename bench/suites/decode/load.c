/* Puts a model's weights, caches and activations on the device. */
#include "suites/decode/decoder.h"

#include "argmax/argmax.h"
#include "attention/attention.h"
#include "base/host.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"
#include "runner/child.h"

#include <math.h>
#include <string.h>

#define GUARDS_BYTES (8 * KIB)
/* No launch may be long, since devices have watchdogs. */
#define GPU_PIECE_BYTES GIB
#define SOFTWARE_PIECE_BYTES (128 * MIB)
#define BINDING_ALIGNMENT (4 * KIB)
#define UPLOAD_BYTES (16 * MIB)
#define THREAD_BYTES (512 * KIB)
#define MOST_STACKED 3
#define CACHE_STREAMS UINT64_C(0x6361636865)

/* After a fault, nothing more is done and each buffer is NULL. */
typedef struct loader {
    decoder *run;
    const device_traits *traits;
    bool ok;
    fault *why;
} loader;

/* The same rows of some tensors, end to end; or all of each, if `rows` is 0. */
typedef struct stack {
    const tensor *parts, *biases; /* `count` neighbours; `biases` may be NULL */
    size_t count;
    uint64_t first_row, rows;
} stack;

static const program_buffer *add_buffer(loader *in, program_buffer buffer)
{
    const program_buffer *added = in->ok ? experiment_buffer(in->run->exp, buffer, in->why) : NULL;
    in->ok = added != NULL;
    return added;
}

static const program_buffer *add_floats(loader *in, const char *name, uint64_t count)
{
    return add_buffer(in, (program_buffer){name, ELEMENT_F32, 4 * count, .output = true});
}

/* Of tensors of one row each, as floats. */
static const program_buffer *add_vector(loader *in, stack of)
{
    float *floats = NULL;
    uint64_t count = 0;
    for (const tensor *part = of.parts; part < of.parts + of.count; part++) {
        uint64_t length = of.rows ? of.rows : part->columns;
        double *values = memory_zeroed(part->columns, sizeof *values);
        tensor_decode_row(part, 0, values);
        floats = memory_resize(floats, count + length, sizeof *floats);
        for (uint64_t i = 0; i < length; i++)
            floats[count++] = (float)values[of.first_row + i];
        free(values);
    }
    const program_buffer *added =
        add_buffer(in, (program_buffer){of.parts->name, ELEMENT_F32, .bytes = 4 * count});
    in->ok = added && region_write(in->run->exp->device, added->region, floats, in->why);
    free(floats);
    return added;
}

/* ---- Matrices ---- */

static matvec_weights rows_of(const loader *in, const tensor *of, uint64_t rows)
{
    return (matvec_weights){of->type, rows, of->columns, .tile_rows = matvec_tile_rows(in->traits)};
}

static uint64_t packed_bytes(const loader *in, const tensor *of, uint64_t rows)
{
    matvec_weights weights = rows_of(in, of, rows);
    return element_bytes(of->type, matvec_packed_elements(&weights));
}

/* Whole tiles of rows that take at most so many bytes; or one tile. */
static uint64_t rows_within(const loader *in, const tensor *of, uint64_t bytes)
{
    return size_max(bytes / packed_bytes(in, of, 1), 1) * matvec_tile_rows(in->traits);
}

static uint64_t piece_bytes(const device_traits *traits)
{
    uint64_t buffer = traits->max_buffer_bytes - size_min(traits->max_buffer_bytes, GUARDS_BYTES);
    return size_min(size_min(buffer, traits->max_binding_bytes),
                    traits->is_gpu ? GPU_PIECE_BYTES : SOFTWARE_PIECE_BYTES);
}

typedef struct packing {
    const loader *in;
    const tensor *of;
    uint64_t first_row;
    char *packed;
} packing;

/* A tile at a time, which stays in the core's cache. */
static void pack_rows(const void *context, size_t first, size_t count)
{
    const packing *job = context;
    uint64_t tile = matvec_tile_rows(job->in->traits);
    void *plain = memory_resize(NULL, tile, tensor_row_bytes(job->of));
    for (uint64_t row = first; row < first + count; row += tile) {
        matvec_weights some = rows_of(job->in, job->of, size_min(tile, first + count - row));
        some.data = plain;
        tensor_read(job->of, job->first_row + row, some.rows, plain);
        matvec_pack(&some, 0, matvec_packed_elements(&some),
                    job->packed + packed_bytes(job->in, job->of, row));
    }
    free(plain);
}

static void upload_rows(loader *in, const tensor *of, uint64_t first_row, uint64_t rows, region to)
{
    uint64_t each = size_min(rows_within(in, of, UPLOAD_BYTES), rows);
    char *packed = memory_scratch(packed_bytes(in, of, each));
    for (uint64_t done = 0; in->ok && done < rows; done += each) {
        uint64_t count = size_min(each, rows - done);
        parallel_for(count, rows_within(in, of, THREAD_BYTES), pack_rows,
                     &(packing){in, of, first_row + done, packed});
        model_drop_pages(&in->run->net);
        region part = region_part(to, packed_bytes(in, of, done), packed_bytes(in, of, count));
        in->ok = region_write(in->run->exp->device, part, packed, in->why);
    }
}

static void add_piece(loader *in, projection *to, stack of, bool gated, uint64_t offset)
{
    uint64_t bytes = 0, rows = 0, heights[MOST_STACKED];
    for (size_t i = 0; i < of.count; i++) {
        rows += heights[i] = of.rows ? of.rows : of.parts[i].rows;
        bytes += packed_bytes(in, &of.parts[i], heights[i]);
    }
    piece *added = ARRAY_PUSH(to->pieces, to->count);
    added->layer = (matvec_layer){of.parts->type,      gated ? of.rows : rows, of.parts->columns,
                                  .biased = of.biases, .gated = gated,         .offset = offset};
    added->weights =
        add_buffer(in, (program_buffer){of.parts->name, of.parts->type, .bytes = bytes});
    for (uint64_t i = 0, at = 0; in->ok && i < of.count; i++) {
        uint64_t size = packed_bytes(in, &of.parts[i], heights[i]);
        upload_rows(in, &of.parts[i], of.first_row, heights[i],
                    region_part(added->weights->region, at, size));
        at += size;
    }
    if (of.biases)
        added->bias = add_vector(in, (stack){of.biases, NULL, of.count, of.first_row, of.rows});
}

/* One matrix, or a gated pair, cut into pieces that fit. */
static void add_cut(loader *in, projection *to, stack of, uint64_t offset)
{
    uint64_t each = rows_within(in, of.parts, piece_bytes(in->traits) / of.count);
    for (; of.first_row < of.parts->rows; of.first_row += each) {
        of.rows = size_min(each, of.parts->rows - of.first_row);
        add_piece(in, to, of, of.count == 2, offset + of.first_row);
    }
}

static projection add_matrix(loader *in, const tensor *first, size_t count)
{
    projection made = {0};
    add_cut(in, &made, (stack){first, .count = count}, 0);
    return made;
}

/* How many of these matrices one launch can take as one. */
static size_t stackable(const loader *in, const tensor *first, size_t most)
{
    size_t count = 1;
    for (uint64_t rows = first->rows; in->run->fused && count < most; count++) {
        if (first[count].type != first->type || rows % matvec_tile_rows(in->traits))
            break;
        rows += first[count].rows;
        if (packed_bytes(in, first, rows) > piece_bytes(in->traits))
            break;
    }
    return count;
}

static projection add_qkv(loader *in, const tensor *layer)
{
    projection made = {0};
    for (uint64_t done = 0, offset = 0; done < MOST_STACKED;) {
        const tensor *first = &layer[QUERY + done];
        stack of = {first, in->run->net.shape.biased ? &layer[QUERY_BIAS + done] : NULL,
                    .count = stackable(in, first, MOST_STACKED - done)};
        if (of.count > 1)
            add_piece(in, &made, of, false, offset);
        else
            add_cut(in, &made, of, offset);
        for (size_t i = 0; i < of.count; i++, done++)
            offset += first[i].rows;
    }
    return made;
}

/* ---- Caches ---- */

/* Halves between 1/8 and 2 in size. `first` and `count` are multiples of 4. */
static void fill_cache(const program_buffer *buffer, uint64_t first, size_t count, void *out)
{
    const cache_layout *layout = buffer->context;
    uint16_t *halves = out;
    for (size_t i = 0; i < count; i += 4) {
        uint64_t bits = random_bits(buffer->stream, (first + i) / 4);
        bits = (bits & 0x8fff8fff8fff8fff) | 0x3000300030003000;
        memcpy(halves + i, &bits, sizeof bits);
    }
    uint64_t stripe = layout->capacity * layout->run;
    for (uint64_t start = first - first % stripe; start < first + count; start += stripe) {
        uint64_t from = size_max(start + layout->filled * layout->run, first);
        uint64_t to = size_min(start + stripe, first + count);
        if (from < to)
            memset(halves + (from - first), POISON_BYTE, 2 * (to - from));
    }
}

static uint64_t cache_elements(const decoder *run)
{
    return run->capacity * run->net.shape.kv_heads * run->net.shape.head_size;
}

static const program_buffer *add_cache(loader *in, const char *name, const cache_layout *layout,
                                       uint64_t number)
{
    uint64_t stream = random_stream(in->run->exp->seed ^ CACHE_STREAMS, number);
    return add_buffer(in,
                      (program_buffer){name, ELEMENT_F16, 2 * cache_elements(in->run),
                                       .fill = fill_cache, .stream = stream, .context = layout});
}

bool decoder_reset_caches(const decoder *run, fault *why)
{
    for (uint64_t i = 0; i < run->net.shape.layers; i++)
        if (!buffer_restore(run->exp->device, run->layers[i].keys, why) ||
            !buffer_restore(run->exp->device, run->layers[i].values, why))
            return false;
    return true;
}

/* The angles are worked out here, in double precision: a GPU's sine of thousands is rough. */
void decoder_move_to(decoder *run, uint64_t position)
{
    const model_shape *shape = &run->net.shape;
    const uint64_t size = shape->head_size;
    for (uint64_t i = 0; i < size; i++) {
        uint64_t pair = shape->rotates_halves ? i % (size / 2) : i / 2;
        bool leads = shape->rotates_halves ? i < size / 2 : i % 2 == 0;
        double angle = (double)position / run->net.rotary_divisors[pair] /
                       pow(shape->rotary_base, (double)(2 * pair) / (double)size);
        run->factors[i] = (float)cos(angle);
        run->factors[size + i] = (float)(leads ? -sin(angle) : sin(angle));
    }
    run->position = position;
}

/* ---- The whole ---- */

static bool has_room(const loader *in)
{
    const decoder *run = in->run;
    uint64_t bytes = 2 * run->net.shape.layers * 2 * cache_elements(run);
    for (const tensor *each = run->net.tensors; each < run->net.tensors + run->net.tensor_count;
         each++)
        if (each->rows && (each != &run->net.tensors[EMBEDDING] || run->net.shape.tied))
            bytes += each->rows * tensor_row_bytes(each);
    uint64_t on_host = decoder_check_bytes(run) + (in->traits->unified_memory ? bytes : 0);
    if (!device_has_room(run->exp->device, bytes, GPURUN_MEMORY_DEVICE, in->why) ||
        !host_has_room(on_host, in->why))
        return false;
    if (op_array_fits(in->traits, ELEMENT_F16, cache_elements(run), in->why))
        return true;
    char *cause = text_copy(in->why->text);
    fault_set(in->why, OUTCOME_SKIPPED, "device_limit", "a layer's cache %s", cause);
    free(cause);
    return false;
}

static uint64_t qkv_count(const model_shape *shape)
{
    return (shape->heads + 2 * shape->kv_heads) * shape->head_size;
}

static void add_layer(loader *in, uint64_t index, const program_buffer *input)
{
    decoder *run = in->run;
    const model_shape *shape = &run->net.shape;
    const tensor *own = model_layer(&run->net, index);
    decoder_layer *layer = &run->layers[index];
    layer->attention_gain = add_vector(in, (stack){&own[ATTENTION_NORM], .count = 1});
    layer->to_qkv = add_qkv(in, own);
    layer->keys = add_cache(in, "the cached keys", &run->key_layout, 2 * index);
    layer->values = add_cache(in, "the cached values", &run->value_layout, 2 * index + 1);
    layer->from_heads = add_matrix(in, &own[ATTENTION_OUTPUT], 1);
    layer->feed_gain = add_vector(in, (stack){&own[FEED_NORM], .count = 1});
    bool paired = run->fused && own[GATE].type == own[UP].type;
    layer->gate = add_matrix(in, &own[GATE], paired ? 2 : 1);
    if (!paired)
        layer->up = add_matrix(in, &own[UP], 1);
    layer->down = add_matrix(in, &own[DOWN], 1);

    layer->input = input;
    layer->qkv = add_floats(in, "the queries, keys and values", qkv_count(shape));
    layer->attended = add_floats(in, "attention's result", shape->heads * shape->head_size);
    layer->middle = add_floats(in, "the state after attention", shape->hidden);
    layer->gated = add_floats(in, "the gated product", shape->inner);
    layer->output = add_floats(in, "a layer's result", shape->hidden);
    child_renew_timeout();
}

static const program_buffer *add_host_floats(loader *in, const char *name, uint64_t count)
{
    bool pinned = text_has_word(device_property(in->run->exp->device, "memories"), "pinned");
    return add_buffer(in, (program_buffer){name, ELEMENT_F32, 4 * count,
                                           pinned ? GPURUN_MEMORY_PINNED : MEMORY_PAGEABLE,
                                           .output = true});
}

static program_buffer part_of(const program_buffer *whole, uint64_t offset, uint64_t bytes)
{
    return (program_buffer){whole->name, whole->type, bytes,
                            .region = region_part(whole->region, offset, bytes)};
}

static void add_input(loader *in)
{
    decoder *run = in->run;
    const model_shape *shape = &run->net.shape;
    uint64_t turns_at = size_round_up(4 * shape->hidden, BINDING_ALIGNMENT);
    uint64_t count = turns_at / 4 + 2 * shape->head_size;
    run->input = add_floats(in, "the embedding and the rotary factors", count);
    run->host_input = add_host_floats(in, "the host's embedding and rotary factors", count);
    if (!in->ok)
        return;
    run->embedding = part_of(run->input, 0, 4 * shape->hidden);
    run->turns = part_of(run->input, turns_at, 8 * shape->head_size);
}

bool decoder_load(decoder *run, fault *why)
{
    loader in = {run, &run->exp->device->traits, true, why};
    const model_shape *shape = &run->net.shape;
    run->key_layout = run->value_layout =
        (cache_layout){shape->head_size, run->capacity, run->context};
    run->key_layout.run = attention_key_run(in.traits, shape->head_size);
    run->layers = memory_zeroed(shape->layers, sizeof *run->layers);
    run->row = memory_zeroed(shape->hidden, sizeof *run->row);
    if (!has_room(&in))
        return false;

    add_input(&in);
    const program_buffer *state = &run->embedding;
    for (uint64_t i = 0; in.ok && i < shape->layers; state = run->layers[i++].output)
        add_layer(&in, i, state);
    run->output_gain = add_vector(&in, (stack){&run->net.tensors[OUTPUT_NORM], .count = 1});
    run->to_logits = add_matrix(&in, model_output(&run->net), 1);
    child_renew_timeout();
    run->logits = add_floats(&in, "the logits", shape->vocabulary);
    uint64_t leaders = 2 * argmax_leader_count(shape->vocabulary);
    run->leaders = add_floats(&in, "the leading logits", leaders);
    run->host_leaders = add_host_floats(&in, "the host's leading logits", leaders);
    run->normed = add_floats(&in, "a norm's result", shape->hidden);
    for (size_t i = 0; i < COUNT_OF(run->scratch); i++)
        run->scratch[i] =
            add_floats(&in, "an operation's result",
                       size_max(size_max(shape->hidden, shape->inner), qkv_count(shape)));
    decoder_move_to(run, run->context);
    return in.ok;
}

void decoder_clear(decoder *run)
{
    for (uint64_t i = 0; run->layers && i < run->net.shape.layers; i++) {
        decoder_layer *layer = &run->layers[i];
        const projection *all[] = {&layer->to_qkv, &layer->from_heads, &layer->gate, &layer->up,
                                   &layer->down};
        for (size_t p = 0; p < COUNT_OF(all); p++)
            free(all[p]->pieces);
    }
    free(run->to_logits.pieces);
    free(run->layers);
    free(run->row);
    model_close(&run->net);
}
