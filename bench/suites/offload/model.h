/* A device's cost model: a sum of terms, times a correction taken from the nearest measured sizes.
 * It lives in a results file's `models`, which docs/offload.md describes. */
#ifndef GPURUN_SUITES_OFFLOAD_MODEL_H
#define GPURUN_SUITES_OFFLOAD_MODEL_H

#include "suites/offload/call.h"
#include "results/results.h"

/* What each of a model's terms is paid for. */
typedef enum term {
    TERM_WAIT,
    TERM_LAUNCH,
    TERM_UPLOAD,
    TERM_UPLOAD_BYTE,
    TERM_DOWNLOAD,
    TERM_DOWNLOAD_BYTE,
    TERM_MEMORY_BYTE,
    TERM_SHARED_BYTE,
    TERM_FLOP,
    TERM_COUNT,
} term;

typedef struct term_counts {
    double of[TERM_COUNT];
} term_counts;

term_counts terms_of_call(const offload_call *call);

/* `costs` are microseconds for one of each. */
void model_set_terms(json_t *model, const double costs[TERM_COUNT]);

typedef struct prediction {
    double microseconds;
    double plain_microseconds; /* the terms alone */
    const char *dominant;      /* launch, transfer, memory or arithmetic */
    bool known;                /* whether any row of that op and data was measured */
    bool extrapolated;
} prediction;

/* For an offload case's params. */
prediction model_predict(const json_t *model, const json_t *params);
/* Records that a measured case took this long. Add them all after model_set_terms. */
void model_add_correction(json_t *model, const json_t *params, double microseconds);

/* That device's entry of `models`, or NULL. */
const json_t *model_find(const results *record, const char *device_id);
/* Fits and tests a model for each device with enough offload rows, and gives those rows their
 * dominant term. It may be called again. */
void models_fit(results *record);

#endif
