/* Fits each device's terms to its rows, and tests the model on the rows that were held out. */
#include "suites/offload/model.h"

#include "base/memory.h"
#include "base/text.h"
#include "runner/statistics.h"

#include <math.h>

#define FEWEST_ROWS 4
#define REWEIGHTINGS 12
#define SWEEPS 300

typedef struct observation {
    const result_row *row;
    term_counts used;
    double microseconds;
    bool is_call, held_out;
} observation;

typedef struct observations {
    observation *items;
    size_t count;
    json_t *places;             /* of calls, by op, size and data */
    const char *memory, *cache; /* the settings that the model is for; NULL until a row has one */
} observations;

/* The first row to which a setting matters decides it. */
static bool agrees(const char **setting, const result_row *row, const char *key)
{
    if (!*setting)
        *setting = json_get_text(row->params, key);
    return json_text_is(row->params, key, *setting);
}

static bool is_plain(const result_row *row, const char *device_id)
{
    return row->status == OUTCOME_OK && time_exists(&row->host_us) &&
           text_equal(row->device, device_id) && json_text_is(row->params, "mode", "direct") &&
           json_text_is(row->params, "wait", "spin") && !json_object_get(row->params, "idle");
}

static bool has_settings_of(observations *seen, const result_row *row)
{
    offload_call call = call_of(row->params);
    bool copies = call.copied[call.operand_count - 1];
    return (!copies || agrees(&seen->memory, row, "memory")) &&
           (!call.has_weights || agrees(&seen->cache, row, "cache"));
}

/* Of the rows for one call, ours and a library's, the faster stands for the device. */
static void observe_call(observations *seen, const result_row *row)
{
    if (!has_settings_of(seen, row))
        return;
    offload_call call = call_of(row->params);
    observation made = {row, terms_of_call(&call), row->host_us.median, true,
                        json_text_is(row->chosen, "probe", "test")};
    char *size = json_as_text(json_object_get(row->params, "size"));
    char *key = text_format("%s %s %s", json_get_text(row->params, "op"), size,
                            json_get_text(row->params, "data"));
    free(size);
    const json_t *place = json_object_get(seen->places, key);
    if (!place) {
        json_set_count(seen->places, key, seen->count);
        *ARRAY_PUSH(seen->items, seen->count) = made;
    } else if (seen->items &&
               made.microseconds < seen->items[json_integer_value(place)].microseconds) {
        seen->items[json_integer_value(place)] = made;
    }
    free(key);
}

/* Empty kernels part the launch from the wait, and lone copies part the two directions. */
static void observe_part(observations *seen, const result_row *row)
{
    term_counts used = {{[TERM_WAIT] = 1}};
    bool up = json_text_is(row->params, "direction", "upload");
    if (text_equal(row->suite, "dispatch") && json_text_is(row->params, "order", "dependent")) {
        used.of[TERM_LAUNCH] = row->work.ops;
    } else if (text_equal(row->suite, "transfer") &&
               (up || json_text_is(row->params, "direction", "download")) &&
               json_text_is(row->params, "memory", seen->memory)) {
        used.of[up ? TERM_UPLOAD : TERM_DOWNLOAD] = 1;
        used.of[up ? TERM_UPLOAD_BYTE : TERM_DOWNLOAD_BYTE] = row->work.bytes;
    } else {
        return;
    }
    *ARRAY_PUSH(seen->items, seen->count) = (observation){row, used, row->host_us.median, 0, 0};
}

static double cost_of(const term_counts *used, const double costs[TERM_COUNT])
{
    double total = 0;
    for (term each = 0; each < TERM_COUNT; each++)
        total += used->of[each] * costs[each];
    return total;
}

/* Least squares of the relative errors with no cost below zero, a coordinate at a time. */
static void solve(const observations *seen, const double *weights, double costs[TERM_COUNT])
{
    double normal[TERM_COUNT][TERM_COUNT] = {{0}};
    double right[TERM_COUNT] = {0};
    for (size_t i = 0; i < seen->count; i++) {
        const observation *one = &seen->items[i];
        for (term a = 0; a < TERM_COUNT; a++) {
            double share = weights[i] * one->used.of[a] / one->microseconds;
            right[a] += share;
            for (term b = 0; b < TERM_COUNT; b++)
                normal[a][b] += share * one->used.of[b] / one->microseconds;
        }
    }
    for (int step = 0; step < SWEEPS * TERM_COUNT; step++) {
        term a = (term)(step % TERM_COUNT);
        double residual = right[a];
        for (term b = 0; b < TERM_COUNT; b++)
            residual -= normal[a][b] * costs[b];
        if (normal[a][a] > 0)
            costs[a] = fmax(0, costs[a] + residual / normal[a][a]);
    }
}

/* Reweighting turns the squares into absolute errors, so that rows served from a cache, which no
 * straight line fits, don't drag the rest. */
static void fit_terms(const observations *seen, double costs[TERM_COUNT])
{
    double *weights = memory_zeroed(seen->count, sizeof *weights);
    for (int round = 0; round < REWEIGHTINGS; round++) {
        for (size_t i = 0; i < seen->count; i++) {
            const observation *one = &seen->items[i];
            double error = fabs(cost_of(&one->used, costs) / one->microseconds - 1);
            weights[i] = one->held_out ? 0 : 1 / fmax(error, 0.02);
        }
        solve(seen, weights, costs);
    }
    free(weights);
}

/* A term that is under a thousandth of every row is noise from the solver, not a measurement. */
static void drop_idle_terms(const observations *seen, double costs[TERM_COUNT])
{
    for (term each = 0; each < TERM_COUNT; each++) {
        double share = 0;
        for (const observation *one = seen->items; one < seen->items + seen->count; one++)
            share = fmax(share, one->used.of[each] * costs[each] / one->microseconds);
        costs[each] = share < 1e-3 ? 0 : costs[each];
    }
}

static void test_model(json_t *model, const observations *seen)
{
    series errors = {0};
    series plain_errors = {0};
    double worst = 0;
    for (size_t i = 0; i < seen->count; i++) {
        const observation *one = &seen->items[i];
        if (!one->held_out)
            continue;
        prediction made = model_predict(model, one->row->params);
        double error = fabs(made.microseconds / one->microseconds - 1);
        series_add(&errors, error);
        series_add(&plain_errors, fabs(made.plain_microseconds / one->microseconds - 1));
        worst = fmax(worst, error);
    }
    json_set_count(model, "tested_shapes", errors.count);
    json_set_real(model, "median_error", series_median(&errors));
    json_set_real(model, "worst_error", errors.count ? worst : NAN);
    json_set_real(model, "median_error_uncorrected", series_median(&plain_errors));
    free(errors.values);
    free(plain_errors.values);
}

static json_t *model_from(const observations *seen, const char *device_id)
{
    double costs[TERM_COUNT] = {0};
    fit_terms(seen, costs);
    drop_idle_terms(seen, costs);
    json_t *model = json_object();
    json_set_text(model, "device", device_id);
    json_set_text(model, "memory", seen->memory);
    json_set_text(model, "cache", seen->cache);
    model_set_terms(model, costs);
    size_t fitted = 0;
    for (size_t i = 0; i < seen->count; i++) {
        const observation *one = &seen->items[i];
        fitted += !one->held_out;
        if (one->is_call && !one->held_out)
            model_add_correction(model, one->row->params, one->microseconds);
    }
    json_set_count(model, "fitted_rows", fitted);
    test_model(model, seen);
    return model;
}

static bool is_calibration(const result_row *row)
{
    return text_equal(row->suite, "offload") && (json_text_is(row->chosen, "probe", "fit") ||
                                                 json_text_is(row->chosen, "probe", "test"));
}

static void fit_device(results *record, const char *device_id)
{
    observations seen = {.places = json_object()};
    /* The section that calibrated decides the settings, whichever ran first. */
    for (const result_row *row = record->rows; row < record->rows + record->row_count; row++)
        if (is_calibration(row) && is_plain(row, device_id))
            has_settings_of(&seen, row);
    for (size_t i = 0; i < record->row_count; i++)
        if (text_equal(record->rows[i].suite, "offload") && is_plain(&record->rows[i], device_id))
            observe_call(&seen, &record->rows[i]);
    if (seen.count >= FEWEST_ROWS) {
        for (size_t i = 0; i < record->row_count; i++)
            if (is_plain(&record->rows[i], device_id))
                observe_part(&seen, &record->rows[i]);
        json_array_append_new(record->models, model_from(&seen, device_id));
    }
    json_decref(seen.places);
    free(seen.items);
}

void models_fit(results *record)
{
    json_array_clear(record->models);
    for (size_t i = 0; i < json_array_size(record->devices); i++)
        fit_device(record, json_get_text(json_array_get(record->devices, i), "id"));
    for (result_row *row = record->rows; row < record->rows + record->row_count; row++) {
        const json_t *model = model_find(record, row->device);
        if (model && row->status == OUTCOME_OK && text_equal(row->suite, "offload"))
            json_set_text(row->chosen, "dominant", model_predict(model, row->params).dominant);
    }
}
