/* A model on a device. Each layer keeps its own activations, so that the very program that was
 * timed can be checked layer by layer. */
#ifndef GPURUN_SUITES_DECODE_DECODER_H
#define GPURUN_SUITES_DECODE_DECODER_H

#include "matvec/matvec.h"
#include "runner/experiment.h"
#include "suites/decode/model.h"

/* Rows that one launch takes: of one type, and within one buffer's limit. */
typedef struct piece {
    matvec_layer layer; /* but for its norm and residual */
    const program_buffer *weights, *bias;
} piece;

typedef struct projection {
    piece *pieces;
    size_t count;
} projection;

typedef struct decoder_layer {
    const program_buffer *attention_gain, *feed_gain, *keys, *values;
    /* `up` is empty where `gate` has both. */
    projection to_qkv, from_heads, gate, up, down;
    const program_buffer *input, *qkv, *attended, *middle, *gated, *output;
} decoder_layer;

/* Of a layer's keys or values: see attention.h. Positions from `filled` on start as NaN. */
typedef struct cache_layout {
    uint64_t run, capacity, filled;
} cache_layout;

typedef struct decoder {
    /* Given, with `net` open and its weights typed. */
    experiment *exp; /* its program owns the buffers, and has the timed steps */
    model net;
    bool fused;
    uint64_t context, capacity; /* positions: seeded, and in all */

    cache_layout key_layout, value_layout;
    decoder_layer *layers;
    const program_buffer *output_gain, *logits, *leaders;
    projection to_logits;
    const program_buffer *host_input, *input, *host_leaders;
    program_buffer embedding, turns;  /* parts of `input`, so that they take one upload */
    const program_buffer *scratch[2]; /* between launches that fusing would join */
    const program_buffer *normed;
    double *row; /* room for one of the embedding */

    float factors[2 * MODEL_MAX_HEAD_SIZE]; /* that each step uploads to `turns` */
    uint64_t position;                      /* that they are for */
    uint64_t taken, token;                  /* what the last step began with, and what it chose */
} decoder;

/* ---- load.c ---- */

/* A skip with both numbers if it doesn't fit. Clear the decoder even if this fails. */
bool decoder_load(decoder *run, fault *why);
void decoder_clear(decoder *run);
void decoder_move_to(decoder *run, uint64_t position);
/* Makes the caches as they were when loaded. */
bool decoder_reset_caches(const decoder *run, fault *why);

/* ---- token.c ---- */

/* Adds the steps of a token at the decoder's position: a copy, launches and a copy. Kernels are
 * those that the case's row or its first worker has chosen, else those that a trial finds. */
bool decoder_add_steps(decoder *run, program *steps, fault *why);
/* The same, with an empty kernel for each launch, or for each but attention's. */
bool decoder_add_hollow_steps(decoder *run, bool attends, program *steps, fault *why);
/* One token: the host embeds `token`, the batch runs, and the host reads the next one. */
bool decoder_step(decoder *run, const stopwatch *batch, sample *out, fault *why);

/* ---- split.c ---- */

/* Gives the row `attention`, and either `weights` or `launch_and_wait`. The token must have run. */
bool decoder_measure_split(decoder *run, fault *why);

/* ---- check.c ---- */

/* Holds what the last step wrote to the reference. Unless `seeded`, the caches' other positions
 * are taken as they are. */
bool decoder_check(const decoder *run, bool seeded, fault *why);
/* Of the host's memory, that the check takes for the caches. */
uint64_t decoder_check_bytes(const decoder *run);

#endif
