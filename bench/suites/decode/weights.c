/* A tensor's contents. Encoding billions of seeded weights would take minutes in every worker, so
 * their rows are runs of blocks, each copied from a seeded place in a small encoded pool. */
#include "suites/decode/model.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#define POOL_ELEMENTS (UINT64_C(1) << 17)
#define RUN_ELEMENTS 512
#define SIZE_RUN 16 /* neighbours of one size, as in the smallest part of a block with a scale */

typedef struct weight_pool {
    const element_type *type;
    double middle, spread;
    uint8_t *blocks;
} weight_pool;

/* Sizes vary from block to block, so that a neighbour's scale gives another answer. */
static void fill_pool(weight_pool *pool, uint64_t stream)
{
    const element_type *type = pool->type;
    uint8_t *block = pool->blocks = memory_zeroed(element_bytes(type, POOL_ELEMENTS), 1);
    for (uint64_t first = 0; first < POOL_ELEMENTS; first += ELEMENT_MAX_BLOCK) {
        float uniform[ELEMENT_MAX_BLOCK], sizes[ELEMENT_MAX_BLOCK / SIZE_RUN + 1];
        double values[ELEMENT_MAX_BLOCK];
        random_floats(stream, first, COUNT_OF(uniform), uniform);
        random_floats(~stream, first, COUNT_OF(sizes), sizes);
        double whole = pool->spread * (1 + 0.5 * sizes[COUNT_OF(sizes) - 1]);
        for (size_t i = 0; i < ELEMENT_MAX_BLOCK; i++)
            values[i] = pool->middle + whole * (1 + 0.5 * sizes[i / SIZE_RUN]) * uniform[i];
        for (size_t i = 0; i < ELEMENT_MAX_BLOCK; i += type->block_length) {
            type->encode(type, values + i, block);
            block += type->block_bytes;
        }
    }
}

static const uint8_t *pool_of(model *net, weight_pool wanted, uint64_t seed)
{
    for (const weight_pool *pool = net->pools; pool && pool < net->pools + net->pool_count; pool++)
        if (pool->type == wanted.type && pool->middle == wanted.middle &&
            pool->spread == wanted.spread)
            return pool->blocks;
    fill_pool(&wanted, random_stream(~seed, net->pool_count));
    *ARRAY_PUSH(net->pools, net->pool_count) = wanted;
    return wanted.blocks;
}

/* As llama.cpp chooses, but for q5_k: it takes q5_1, which we lack. */
static const element_type *type_for_rows(const element_type *type, uint64_t columns)
{
    if (columns % type->block_length)
        type = element_named(text_equal(type->name, "q4_k") ? "q5_0" : "q8_0");
    return columns % type->block_length ? ELEMENT_F16 : type;
}

char *model_seed(model *net, const element_type *type, uint64_t seed)
{
    char *changes = NULL;
    for (size_t i = 0; i < net->tensor_count; i++) {
        tensor *each = &net->tensors[i];
        if (!each->rows)
            continue;
        /* A matrix keeps its input's size, and a norm's gains lie around 1. */
        weight_pool wanted = {type_for_rows(type, each->columns),
                              .spread = sqrt(3 / (double)each->columns)};
        if (strstr(each->name, "norm") || strstr(each->name, "bias"))
            wanted = (weight_pool){ELEMENT_F32, strstr(each->name, "norm") ? 1 : 0, .spread = 0.25};
        size_t known = net->pool_count;
        each->data = pool_of(net, wanted, seed);
        each->type = wanted.type;
        each->seeded = true;
        each->stream = random_stream(seed, i);
        if (net->pool_count > known && each->type != type && each->type != ELEMENT_F32)
            text_append(&changes, "%srows of %" PRIu64 " are %s", changes ? " and " : "",
                        each->columns, each->type->name);
    }
    if (changes)
        text_append(&changes, ", since %s's blocks of %u don't divide them", type->name,
                    type->block_length);
    return changes;
}

void model_free_pools(model *net)
{
    for (size_t i = 0; i < net->pool_count; i++)
        free(net->pools[i].blocks);
    free(net->pools);
}

uint64_t tensor_row_bytes(const tensor *of)
{
    return element_bytes(of->type, of->columns);
}

/* The blocks of a row from element `column`, a multiple of RUN_ELEMENTS, for as many again. */
static const uint8_t *run_at(const tensor *of, uint64_t row, uint64_t column)
{
    uint64_t at = row * of->columns + column;
    if (of->seeded)
        at = random_bits(of->stream, at) % (POOL_ELEMENTS - RUN_ELEMENTS);
    return of->data + at / of->type->block_length * of->type->block_bytes;
}

void tensor_read(const tensor *of, uint64_t first_row, uint64_t rows, void *out)
{
    uint8_t *to = out;
    uint64_t run_bytes = element_bytes(of->type, RUN_ELEMENTS), row_bytes = tensor_row_bytes(of);
    for (uint64_t row = first_row; row < first_row + rows; row++, to += row_bytes)
        for (uint64_t at = 0, column = 0; at < row_bytes; at += run_bytes, column += RUN_ELEMENTS)
            memcpy(to + at, run_at(of, row, column), size_min(run_bytes, row_bytes - at));
}

void tensor_decode_row(const tensor *of, uint64_t row, double *out)
{
    const element_type *type = of->type;
    const uint8_t *block = NULL;
    for (uint64_t column = 0; column < of->columns; column += type->block_length) {
        block = column % RUN_ELEMENTS ? block + type->block_bytes : run_at(of, row, column);
        type->decode(type, block, out + column);
    }
}

void model_drop_pages(const model *net)
{
    if (net->mapping)
        madvise(net->mapping, net->mapping_bytes, MADV_DONTNEED);
}
