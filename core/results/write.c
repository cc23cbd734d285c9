/* Results as JSON: a row a line, so that files diff and grep well. */
#include "results/results.h"

#include "base/memory.h"
#include "results/emit.h"

/* `lead` is all that stands before the value: its name, and the comma or bracket before that. */
static void put_text(const char *lead, const char *text, FILE *out)
{
    fputs_unlocked(lead, out);
    emit_text(text, out);
}

static void put_number(const char *lead, double value, FILE *out)
{
    fputs_unlocked(lead, out);
    emit_number(amount_in_range(value) ? value : 0, out);
}

static void put_value(const char *lead, const json_t *value, const char *empty, FILE *out)
{
    fputs_unlocked(lead, out);
    if (value)
        emit_value(value, out);
    else
        fputs_unlocked(empty, out);
}

static void put_unknown(const char *lead, const json_t *unknown, const char *part, FILE *out)
{
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(unknown, part), name, value) {
        put_text(lead, name, out);
        put_value(": ", value, "null", out);
    }
}

static void put_time(const char *name, const result_row *row, const time_summary *time, FILE *out)
{
    put_text(", ", name, out);
    fputs_unlocked(": ", out);
    if (row->status != OUTCOME_OK || !time_exists(time)) {
        fputs_unlocked("null", out);
        return;
    }
    put_number("{\"median\": ", time->median, out);
    put_number(", \"mean\": ", time->mean, out);
    put_number(", \"min\": ", time->min, out);
    put_number(", \"p95\": ", time->p95, out);
    if (time->workers == 1 && time->samples > 1) {
        fputs_unlocked(", \"ci_low\": null, \"ci_high\": null", out);
    } else {
        put_number(", \"ci_low\": ", time->ci_low, out);
        put_number(", \"ci_high\": ", time->ci_high, out);
    }
    put_number(", \"samples\": ", (double)time->samples, out);
    if (time->workers)
        put_number(", \"workers\": ", (double)time->workers, out);
    fputs_unlocked(", \"runs\": [", out);
    for (size_t i = 0, written = 0; i < time->run_count; i++) {
        if (amount_in_range(time->runs[i]))
            put_number(written++ ? ", " : "", time->runs[i], out);
    }
    putc_unlocked(']', out);
    put_unknown(", ", row->unknown, name, out);
    putc_unlocked('}', out);
}

static void put_row(const result_row *row, FILE *out)
{
    put_text("{\"device\": ", row->device, out);
    put_text(", \"section\": ", row->section, out);
    put_text(", \"label\": ", row->label, out);
    put_text(", \"suite\": ", row->suite, out);
    put_number(", \"method\": ", row->method, out);
    put_text(", \"case\": ", row->case_name, out);
    put_value(", \"params\": ", row->params, "{}", out);
    put_text(", \"status\": ", outcome_name(row->status), out);
    put_text(", \"reason\": ", row->reason, out);
    put_text(", \"reason_code\": ", row->reason_code, out);
    put_text(", \"check\": ", row->check ? row->check : "none", out);
    put_value(", \"notes\": ", row->notes, "[]", out);
    put_value(", \"chosen\": ", row->chosen, "{}", out);
    put_number(", \"work\": {\"ops\": ", row->work.ops, out);
    put_number(", \"flops\": ", row->work.flops, out);
    put_number(", \"bytes\": ", row->work.bytes, out);
    put_unknown(", ", row->unknown, "work", out);
    putc_unlocked('}', out);
    put_time("host_us", row, &row->host_us, out);
    put_time("submit_us", row, &row->submit_us, out);
    put_time("device_us", row, &row->device_us, out);
    put_value(", \"metrics\": ", row->status == OUTCOME_OK ? row->metrics : NULL, "{}", out);
    if (row->baseline_device && row->baseline_case) {
        put_text(", \"baseline\": {\"device\": ", row->baseline_device, out);
        put_text(", \"case\": ", row->baseline_case, out);
        put_unknown(", ", row->unknown, "baseline", out);
        putc_unlocked('}', out);
    } else {
        fputs_unlocked(", \"baseline\": null", out);
    }
    if (row->unfinished)
        put_value(", \"unfinished\": ", row->unfinished, "{}", out);
    put_unknown(", ", row->unknown, "", out);
    putc_unlocked('}', out);
}

json_t *row_to_json(const result_row *row)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        memory_exhausted();
    put_row(row, out);
    json_t *object = fclose(out) == 0 ? json_loadb(text, size, 0, NULL) : NULL;
    free(text);
    if (!object)
        memory_exhausted();
    return object;
}

static void put_list(const char *key, const json_t *array, FILE *out)
{
    fprintf(out, ",\n  \"%s\": [", key);
    for (size_t i = 0; i < json_array_size(array); i++)
        put_value(i ? ",\n    " : "\n    ", json_array_get(array, i), "null", out);
    fputs(json_array_size(array) ? "\n  ]" : "]", out);
}

bool results_write(const results *record, FILE *out)
{
    put_text("{\n  \"format\": ", RESULTS_FORMAT, out);
    put_number(",\n  \"format_version\": ", RESULTS_FORMAT_VERSION, out);
    put_value(",\n  \"complete\": ", json_boolean(record->complete), "false", out);
    put_text(",\n  \"gpurun_version\": ", record->gpurun_version, out);
    put_text(",\n  \"started\": ", record->started, out);
    put_text(",\n  \"title\": ", record->title, out);
    put_text(",\n  \"unit\": ", record->unit ? record->unit : "auto", out);
    if (record->repeat)
        put_number(",\n  \"repeat\": ", (double)record->repeat, out);
    put_value(",\n  \"host\": ", record->host, "{}", out);
    put_text(",\n  \"config\": ", record->config, out);
    put_list("devices", record->devices, out);
    put_list("unavailable", record->unavailable, out);
    fputs(",\n  \"results\": [", out);
    for (size_t i = 0; i < record->row_count && !ferror(out); i++) {
        fputs(i ? ",\n    " : "\n    ", out);
        put_row(&record->rows[i], out);
    }
    fputs(record->row_count ? "\n  ]" : "]", out);
    put_list("crossovers", record->crossovers, out);
    put_list("models", record->models, out);
    put_unknown(",\n  ", record->unknown, "", out);
    fputs("\n}\n", out);
    return fflush(out) == 0 && !ferror(out);
}
