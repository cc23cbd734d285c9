/* A layer on packed weights, with seeded operands and what it should come to. */
#ifndef GPURUN_TESTS_SUPPORT_LAYERS_H
#define GPURUN_TESTS_SUPPORT_LAYERS_H

#include "base/memory.h"
#include "base/random.h"
#include "matvec/matvec.h"
#include "program/blocks.h"

#include <math.h>
#include <string.h>

/* Ends with NULL. */
static const char *const layer_types[] = {"f32",  "f16",  "bf16", "q8_0", "q4_0",
                                          "q5_0", "q4_k", "q5_k", "q6_k", NULL};

/* Each option, ragged tiles, and rows that end within a step or cross several slices of x. */
static inline bool layer_to_try(const char *type_name, size_t index, matvec_layer *layer)
{
    const element_type *type = element_named(type_name);
    const uint64_t block = type->block_length, odd = block > 1 ? block : 3;
    const matvec_layer layers[] = {
        {type, 1, block, .biased = true},
        {type, 75, 512 + odd, .normed = true, .epsilon = 0.25F, .residual = true, .offset = 5},
        {type, 19, 8192 + odd, .normed = true, .biased = true, .gated = true},
        {type, 40, 256, .gated = true, .accumulates = true, .offset = 3},
    };
    *layer = layers[index % COUNT_OF(layers)];
    return index < COUNT_OF(layers);
}

typedef struct layer_task {
    void *operands[MATVEC_OPERANDS];
    size_t bytes[MATVEC_OPERANDS];
    double *expected, *tolerance; /* of all of y */
} layer_task;

/* Each run of x times the norm's weights is whole multiples of its own step, with 127 among them,
 * so that rounding it loses nothing. One run is zeros. */
static inline void make_x(const matvec_layer *layer, float *x, float *norm)
{
    for (uint64_t p = 0; p < layer->columns; p++) {
        uint64_t run = p / MATVEC_X_RUN, bits = random_bits(1, p);
        int steps = p % MATVEC_X_RUN == run % MATVEC_X_RUN ? (bits & 1 ? 127 : -127)
                                                           : (int)(bits % 255) - 127;
        norm[p] = (float)(1 + (bits >> 40) % 7) / 4;
        x[p] = run == 5 ? 0
                        : (float)steps * (float)(1 + run % 3) / 256 / (layer->normed ? norm[p] : 1);
    }
}

/* Of a row of W in the format's order, with its share of the norm and its bias. */
static inline double layer_product(const matvec_layer *layer, const layer_task *task,
                                   const char *matrix, uint64_t row, double *tolerance)
{
    const element_type *type = layer->type;
    const float *x = task->operands[MATVEC_X], *norm = task->operands[MATVEC_NORM];
    double weights[ELEMENT_MAX_BLOCK], sum = 0, sizes = 0, squares = 0;
    for (uint64_t p = 0; p < layer->columns; p++) {
        if (p % type->block_length == 0)
            type->decode(type, matrix + element_bytes(type, row * layer->columns + p), weights);
        double term = weights[p % type->block_length] * x[p] * (layer->normed ? norm[p] : 1);
        sum += term;
        sizes += fabs(term);
        squares += (double)x[p] * x[p];
    }
    double scale = layer->normed ? 1 / sqrt(squares / (double)layer->columns + layer->epsilon) : 1;
    *tolerance = 1e-6 * (scale * sizes + layer->biased);
    return scale * sum + (layer->biased ? ((float *)task->operands[MATVEC_BIAS])[row] : 0);
}

/* Real files have scales so small that they are subnormal as halves. */
static inline void shrink_row(const matvec_layer *layer, uint8_t *row)
{
    const block_format *format = layer->type->format;
    for (uint64_t i = 0; format && i < layer->columns / layer->type->block_length; i++)
        for (size_t half = 0; half <= format->has_mins; half++)
            row[i * layer->type->block_bytes + format->scale_at + 2 * half + 1] &= 0x83;
}

static inline layer_task layer_task_of(const matvec_layer *layer, uint32_t tile_rows)
{
    const element_type *type = layer->type;
    const uint64_t sides = layer->gated ? 2 : 1, length = layer->offset + layer->rows;
    matvec_weights one = {type, layer->rows, layer->columns, .tile_rows = tile_rows};
    const uint64_t elements = matvec_packed_elements(&one), side = element_bytes(type, elements);
    layer_task task = {.bytes = {sides * side, 4 * layer->columns, 4 * sides * layer->rows,
                                 4 * length, 4 * layer->columns, 4 * length},
                       .expected = memory_zeroed(length, sizeof(double)),
                       .tolerance = memory_zeroed(length, sizeof(double))};
    for (size_t i = 0; i < MATVEC_OPERANDS; i++) {
        task.operands[i] = memory_zeroed(task.bytes[i], 1);
        if (i != MATVEC_W)
            random_floats(i, 0, task.bytes[i] / 4, task.operands[i]);
    }
    make_x(layer, task.operands[MATVEC_X], task.operands[MATVEC_NORM]);

    char *matrix = memory_zeroed(sides, side);
    element_random(type, 9, 0, sides * layer->rows * layer->columns, matrix);
    shrink_row(layer, (uint8_t *)matrix + element_bytes(type, layer->rows / 2 * layer->columns));
    for (uint64_t i = 0; i < sides; i++) {
        one.data = matrix + element_bytes(type, i * layer->rows * layer->columns);
        matvec_pack(&one, 0, elements, (char *)task.operands[MATVEC_W] + i * side);
    }
    const float *y = task.operands[MATVEC_Y], *residual = task.operands[MATVEC_RESIDUAL];
    for (uint64_t i = 0; i < layer->offset; i++)
        task.expected[i] = y[i];
    for (uint64_t row = 0, at = layer->offset; row < layer->rows; row++, at++) {
        double error, result = layer_product(layer, &task, matrix, row, &error);
        if (layer->gated) {
            double up_error, up = layer_product(layer, &task, matrix, layer->rows + row, &up_error);
            double gate = result / (1 + exp(-result));
            error = 2 * error * fabs(up) + up_error * fabs(gate);
            result = gate * up;
        }
        task.expected[at] =
            result + (layer->residual ? residual[at] : 0) + (layer->accumulates ? y[at] : 0);
        task.tolerance[at] = error + 2e-7 * (layer->residual || layer->accumulates);
    }
    free(matrix);
    return task;
}

/* The first element of y that is wrong, or -1. */
static inline long layer_first_miss(const layer_task *task, const float *y)
{
    for (size_t i = 0; i < task->bytes[MATVEC_Y] / 4; i++)
        if (!(fabs(y[i] - task->expected[i]) <= task->tolerance[i]))
            return (long)i;
    return -1;
}

static inline void layer_task_free(layer_task *task)
{
    for (size_t i = 0; i < MATVEC_OPERANDS; i++)
        free(task->operands[i]);
    free(task->expected);
    free(task->tolerance);
}

#endif
