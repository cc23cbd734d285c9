/* y = W x + b, where W is m by k and of any floating or quantised type. */
#ifndef GPURUN_KERNELS_MATVEC_MATVEC_H
#define GPURUN_KERNELS_MATVEC_MATVEC_H

#include "operation.h"

#define MATVEC_TYPES "f32 f16 bf16 q8_0 q4_0 q5_0 q4_k q5_k q6_k"

extern const operation op_matvec;

/* A library's does not read b but adds to y, so put b in y before a run that is checked. */
static inline bool matvec_accumulates(const op_problem *problem)
{
    return problem->op == &op_matvec && problem->variant == VARIANT_LIBRARY;
}

/* Whether its kernels take W packed. Only f32's take it as it is. */
static inline bool matvec_is_packed(const op_problem *problem)
{
    return problem->op == &op_matvec && problem->type != ELEMENT_F32;
}

/* A dot product with operand 1 for each row of operand 0. The result is operand 2, or 3 if that is
 * a bias. */
typedef struct matvec_rows {
    uint64_t count, length;
    bool has_bias;
} matvec_rows;

/* The portable candidates, which other operations borrow. */
void matvec_plan_rows(const device_traits *traits, matvec_rows rows, candidate_list *out);

/* ---- Packed weights ----
 *
 * The same bits in the order that a device reads best: see pack.c. They take as many bytes as in
 * the format, but that zeros fill the last tile of rows, and a row of floats to 16 bytes. */

typedef struct matvec_weights {
    const element_type *type; /* one of MATVEC_TYPES */
    uint64_t rows, columns;   /* the type's blocks divide `columns` */
    uint32_t tile_rows;       /* matvec_tile_rows */
    /* Row-major, as a GGUF file has them; or NULL for element_random's, from `skipped` on. */
    const void *data;
    uint64_t stream, skipped;
} matvec_weights;

/* 8 or 16. Packed matrices end to end are one, if this divides the rows of all but the last. */
uint32_t matvec_tile_rows(const device_traits *traits);
/* With the zeros. element_bytes of this many is their size. */
uint64_t matvec_packed_elements(const matvec_weights *weights);
/* Writes `count` elements of the packed order, from `first` on. Either end of the piece is an end
 * of the matrix, or a multiple of 4096 from the start of it or of a stack that it is in. */
void matvec_pack(const matvec_weights *weights, uint64_t first, size_t count, void *out);
/* A buffer that fills itself so. `weights` must outlive it. */
program_buffer matvec_packed_buffer(const char *name, const matvec_weights *weights);

/* ---- A network's layer in one launch ---- */

/* With a quantised type, the kernels round each run of this many of x (times the norm's weights) to
 * the nearest whole multiple of the run's largest magnitude over MATVEC_X_LEVELS. All else, and
 * everything with the other types, is float arithmetic. */
enum { MATVEC_X_RUN = 16, MATVEC_X_LEVELS = 127 };

/* All but W are f32. One that a layer doesn't use is never looked at, and may be NULL. */
enum {
    MATVEC_W,
    MATVEC_X,
    MATVEC_BIAS,
    MATVEC_Y,
    MATVEC_NORM,
    MATVEC_RESIDUAL,
    MATVEC_OPERANDS,
};

typedef struct matvec_layer {
    const element_type *type; /* of W, which is packed, even as f32 */
    uint64_t rows, columns;   /* results, and elements of x */
    bool normed;              /* x becomes norm * x / sqrt(mean(x * x) + epsilon) */
    float epsilon;
    bool biased;
    /* W is two packed matrices end to end, Wg then Wu, of `rows` each, and so is any bias. The
     * result is silu(Wg x + bg) * (Wu x + bu). */
    bool gated;
    bool residual;    /* adds that operand, which is not y */
    bool accumulates; /* adds what y held */
    uint64_t offset;  /* of the first result in y, and in the residual */
} matvec_layer;

/* The candidates within the device's limits, the likeliest first: one launch each, on the operands
 * above. Else a skip. It needs no open device. */
bool matvec_layer_candidates(const device_traits *traits, const matvec_layer *layer,
                             candidate_list *out, fault *why);
/* Adds them all, whatever the limits. */
void matvec_plan_layer(const device_traits *traits, const matvec_layer *layer, candidate_list *out);

#endif
