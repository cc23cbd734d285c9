/* ggml's block formats, bit for bit. element.h's table is the way to them; this is for those who
 * need a block's own fields. */
#ifndef GPURUN_PROGRAM_BLOCKS_H
#define GPURUN_PROGRAM_BLOCKS_H

#include "program/element.h"

enum { BLOCK_RUN = 16 }; /* elements that share a scale in every format */

/* Element i, of run r, is scale * scales[r] * (codes[i] - zero) - min_scale * mins[r]. */
typedef struct block_fields {
    uint8_t codes[ELEMENT_MAX_BLOCK];
    int8_t scales[ELEMENT_MAX_BLOCK / BLOCK_RUN]; /* 1 in a format without */
    uint8_t mins[ELEMENT_MAX_BLOCK / BLOCK_RUN];  /* 0 in a format without */
    uint16_t scale, min_scale;                    /* halves */
} block_fields;

struct block_format {
    int code_bits, zero;
    int most_scale; /* that `scales` can hold */
    bool has_mins;  /* then runs have their scale and min in pairs, and min_scale follows scale */
    uint32_t scale_at; /* a byte's place in the block */
    /* The codes, scales and mins. `pack` takes a zeroed block. */
    void (*unpack)(const uint8_t *restrict block, block_fields *restrict fields);
    void (*pack)(const block_fields *fields, uint8_t *block);
};

extern const block_format block_q8_0, block_q4_0, block_q5_0, block_q4_k, block_q5_k, block_q6_k;

void block_unpack(const element_type *type, const void *block, block_fields *fields);

/* For the table's rows. */
void block_encode(const element_type *type, const double *values, void *block);
void block_decode(const element_type *type, const void *block, double *values);
void block_random(const element_type *type, uint64_t stream, uint64_t first, size_t count,
                  void *out);

#endif
