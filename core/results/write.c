/* Results as JSON: a row a line, so that files diff and grep well and no whole tree is built. */
#include "results/results.h"

#include <math.h>

#define DUMP_FLAGS (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

static json_t *time_to_json(const result_row *row, const time_summary *time)
{
    if (row->status != OUTCOME_OK || !time_exists(time))
        return json_null();
    json_t *object = json_object();
    json_set_real(object, "median", time->median);
    json_set_real(object, "mean", time->mean);
    json_set_real(object, "min", time->min);
    json_set_real(object, "p95", time->p95);
    json_set_real(object, "ci_low", time->ci_low);
    json_set_real(object, "ci_high", time->ci_high);
    json_set_count(object, "samples", time->samples);
    json_t *runs = json_array();
    for (size_t i = 0; i < time->run_count; i++) {
        if (isfinite(time->runs[i]) && time->runs[i] > 0)
            json_array_append_new(runs, json_real(time->runs[i]));
    }
    json_object_set_new(object, "runs", runs);
    return object;
}

static void set_amount(json_t *object, const char *key, double amount)
{
    if (!isfinite(amount) || amount < 0)
        amount = 0;
    if (amount < 0x1p63 && amount == floor(amount))
        json_set_count(object, key, (uint64_t)amount);
    else
        json_set_real(object, key, amount);
}

static json_t *work_to_json(work_count work)
{
    json_t *object = json_object();
    set_amount(object, "ops", work.ops);
    set_amount(object, "flops", work.flops);
    set_amount(object, "bytes", work.bytes);
    return object;
}

static json_t *baseline_to_json(const result_row *row)
{
    if (!row->baseline_device || !row->baseline_case)
        return json_null();
    json_t *object = json_object();
    json_set_text(object, "device", row->baseline_device);
    json_set_text(object, "case", row->baseline_case);
    return object;
}

static json_t *object_or_empty(json_t *object)
{
    return object ? json_incref(object) : json_object();
}

static json_t *array_or_empty(json_t *array)
{
    return array ? json_incref(array) : json_array();
}

json_t *row_to_json(const result_row *row)
{
    json_t *object = json_object();
    json_set_text(object, "device", row->device);
    json_set_text(object, "section", row->section);
    json_set_text(object, "label", row->label);
    json_set_text(object, "suite", row->suite);
    json_object_set_new(object, "method", json_integer(row->method));
    json_set_text(object, "case", row->case_name);
    json_object_set_new(object, "params", object_or_empty(row->params));
    json_set_text(object, "status", outcome_name(row->status));
    json_set_text(object, "reason", row->reason);
    json_set_text(object, "reason_code", row->reason_code);
    json_set_text(object, "check", row->check ? row->check : "none");
    json_object_set_new(object, "notes", array_or_empty(row->notes));
    json_object_set_new(object, "chosen", object_or_empty(row->chosen));
    json_object_set_new(object, "work", work_to_json(row->work));
    json_object_set_new(object, "host_us", time_to_json(row, &row->host_us));
    json_object_set_new(object, "submit_us", time_to_json(row, &row->submit_us));
    json_object_set_new(object, "device_us", time_to_json(row, &row->device_us));
    json_object_set_new(object, "metrics",
                        object_or_empty(row->status == OUTCOME_OK ? row->metrics : NULL));
    json_object_set_new(object, "baseline", baseline_to_json(row));
    return object;
}

/* Takes over `value`. */
static void write_value(json_t *value, FILE *out)
{
    json_dumpf(value, out, DUMP_FLAGS);
    json_decref(value);
}

static void write_member(const char *key, json_t *value, FILE *out)
{
    fprintf(out, ",\n  \"%s\": ", key);
    write_value(value, out);
}

static void write_item(size_t index, json_t *value, FILE *out)
{
    fputs(index ? ",\n    " : "\n    ", out);
    write_value(value, out);
}

static void write_list(const char *key, const json_t *array, FILE *out)
{
    fprintf(out, ",\n  \"%s\": [", key);
    for (size_t i = 0; i < json_array_size(array); i++)
        write_item(i, json_incref(json_array_get(array, i)), out);
    fputs(json_array_size(array) ? "\n  ]" : "]", out);
}

bool results_write(const results *record, FILE *out)
{
    fputs("{\n  \"format\": \"" RESULTS_FORMAT "\"", out);
    write_member("format_version", json_integer(RESULTS_FORMAT_VERSION), out);
    write_member("complete", json_boolean(record->complete), out);
    write_member("gpurun_version", json_text(record->gpurun_version), out);
    write_member("started", json_text(record->started), out);
    write_member("title", json_text(record->title), out);
    write_member("unit", json_text(record->unit ? record->unit : "auto"), out);
    write_member("host", object_or_empty(record->host), out);
    write_member("config", json_text(record->config), out);
    write_list("devices", record->devices, out);
    write_list("unavailable", record->unavailable, out);
    fputs(",\n  \"results\": [", out);
    for (size_t i = 0; i < record->row_count && !ferror(out); i++)
        write_item(i, row_to_json(&record->rows[i]), out);
    fputs(record->row_count ? "\n  ]" : "]", out);
    write_list("crossovers", record->crossovers, out);
    write_list("models", record->models, out);
    fputs("\n}\n", out);
    return fflush(out) == 0 && !ferror(out);
}
