/* Using a model. Fitting one is model_fit.c's job. */
#include "suites/offload/model.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>

typedef enum cause { CAUSE_LAUNCH, CAUSE_TRANSFER, CAUSE_MEMORY, CAUSE_ARITHMETIC, CAUSES } cause;

/* A rate is stored as billions a second, and is null where the term costs nothing. */
static const struct {
    const char *key;
    bool is_rate;
    cause cause;
} terms[TERM_COUNT] = {
    [TERM_WAIT] = {"wait_us", false, CAUSE_LAUNCH},
    [TERM_LAUNCH] = {"launch_us", false, CAUSE_LAUNCH},
    [TERM_UPLOAD] = {"upload_us", false, CAUSE_TRANSFER},
    [TERM_UPLOAD_BYTE] = {"upload_gb_per_s", true, CAUSE_TRANSFER},
    [TERM_DOWNLOAD] = {"download_us", false, CAUSE_TRANSFER},
    [TERM_DOWNLOAD_BYTE] = {"download_gb_per_s", true, CAUSE_TRANSFER},
    [TERM_MEMORY_BYTE] = {"memory_gb_per_s", true, CAUSE_MEMORY},
    [TERM_SHARED_BYTE] = {"shared_gb_per_s", true, CAUSE_TRANSFER},
    [TERM_FLOP] = {"gflop_per_s", true, CAUSE_ARITHMETIC},
};

term_counts terms_of_call(const offload_call *call)
{
    term_counts used = {{[TERM_WAIT] = 1, [TERM_LAUNCH] = 1}};
    used.of[call->shared ? TERM_SHARED_BYTE : TERM_MEMORY_BYTE] = call->bytes;
    used.of[TERM_FLOP] = call->flops;
    size_t count = call->operand_count;
    for (size_t i = 0; i < count; i++) {
        if (!call->copied[i])
            continue;
        bool up = i + 1 < count;
        used.of[up ? TERM_UPLOAD : TERM_DOWNLOAD]++;
        used.of[up ? TERM_UPLOAD_BYTE : TERM_DOWNLOAD_BYTE] += call->operand_bytes[i];
    }
    return used;
}

void model_set_terms(json_t *model, const double costs[TERM_COUNT])
{
    for (term each = 0; each < TERM_COUNT; each++)
        json_set_real(model, terms[each].key,
                      terms[each].is_rate ? 1e-3 / costs[each] : costs[each]);
}

static prediction predict_plain(const json_t *model, const offload_call *call)
{
    static const char *const names[CAUSES] = {"launch", "transfer", "memory", "arithmetic"};
    term_counts used = terms_of_call(call);
    double by_cause[CAUSES] = {0};
    prediction made = {0};
    cause largest = CAUSE_LAUNCH;
    for (term each = 0; each < TERM_COUNT; each++) {
        double value = json_get_real(model, terms[each].key);
        double cost = value <= 0 ? 0 : used.of[each] * (terms[each].is_rate ? 1e-3 / value : value);
        made.plain_microseconds += cost;
        by_cause[terms[each].cause] += cost;
        if (by_cause[terms[each].cause] > by_cause[largest])
            largest = terms[each].cause;
    }
    made.dominant = names[largest];
    return made;
}

/* The caller frees it. */
static char *correction_key(const json_t *params)
{
    return text_format("%s %s", json_get_text(params, "op"), json_get_text(params, "data"));
}

void model_add_correction(json_t *model, const json_t *params, double microseconds)
{
    offload_call call = call_of(params);
    double plain = predict_plain(model, &call).plain_microseconds;
    if (!(plain > 0))
        return;
    char *key = correction_key(params);
    json_array_append_new(
        json_ensure(json_ensure(model, "corrections", JSON_OBJECT), key, JSON_ARRAY),
        json_pack("{sOsfsfsf}", "size", json_object_get(params, "size"), "flops", call.flops,
                  "bytes", call.bytes, "factor", microseconds / plain));
    free(key);
}

/* How far apart two cases are: in the logarithms of their operations and of their bytes. */
static double distance_squared(const json_t *measured, const offload_call *call)
{
    return pow(log(call->flops / json_get_real(measured, "flops")), 2) +
           pow(log(call->bytes / json_get_real(measured, "bytes")), 2);
}

prediction model_predict(const json_t *model, const json_t *params)
{
    /* A factor of 4 in both operations and bytes; any size within a measured ladder is nearer. */
    const double far = 2 * pow(log(4), 2);
    offload_call call = call_of(params);
    prediction made = predict_plain(model, &call);
    char *key = correction_key(params);
    const json_t *measured = json_object_get(json_object_get(model, "corrections"), key);
    free(key);

    double weights = 0;
    double logarithm = 0;
    double nearest = INFINITY;
    bool has_smaller = false;
    bool has_larger = false;
    for (size_t i = 0; i < json_array_size(measured); i++) {
        const json_t *each = json_array_get(measured, i);
        double squared = distance_squared(each, &call);
        double factor = json_get_real(each, "factor");
        if (!isfinite(squared) || !(factor > 0))
            continue;
        double weight = 1 / pow(squared + 0.02, 1.5);
        weights += weight;
        logarithm += weight * log(factor);
        nearest = fmin(nearest, squared);
        has_smaller |= json_get_real(each, "flops") <= call.flops;
        has_larger |= json_get_real(each, "flops") >= call.flops &&
                      json_get_real(each, "bytes") >= call.bytes;
    }
    made.known = weights > 0 && made.plain_microseconds > 0 && isfinite(made.plain_microseconds);
    made.extrapolated = !has_smaller || !has_larger || nearest > 2 * far;
    made.microseconds = made.plain_microseconds * (made.known ? exp(logarithm / weights) : 1);
    return made;
}

const json_t *model_find(const results *record, const char *device_id)
{
    for (size_t i = 0; i < json_array_size(record->models); i++)
        if (json_text_is(json_array_get(record->models, i), "device", device_id))
            return json_array_get(record->models, i);
    return NULL;
}
