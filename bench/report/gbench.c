/* Google Benchmark's JSON, for the dashboards that read it. */
#include "report/report.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/grid.h"

#include <math.h>
#include <string.h>

#define DUMP_FLAGS JSON_REAL_PRECISION(9)

static json_t *context_of(const results *record)
{
    const char *host = json_get_text(record->host, "name");
    json_t *context = json_object();
    json_set_text(context, "date", record->started ? record->started : "");
    json_set_text(context, "host_name", host ? host : "");
    json_set_text(context, "executable", "gpurun");
    json_set_count(context, "num_cpus", json_get_count(record->host, "cpus"));
    json_object_set_new(context, "caches", json_array());
    json_set_text(context, "library_version", record->gpurun_version);
    json_set_text(context, "library_build_type", "release");
    json_set_count(context, "json_schema_version", 1);
    json_object_set_new(context, "complete", json_boolean(record->complete));
    for (size_t i = 0; i < json_array_size(record->devices); i++) {
        const json_t *device = json_array_get(record->devices, i);
        char *key = text_format("device %s", json_get_text(device, "id"));
        json_set_text(context, key, json_get_text(device, "name"));
        free(key);
    }
    return context;
}

static void set_rate(json_t *run, const char *key, double billions)
{
    if (isfinite(billions))
        json_set_real(run, key, billions * 1e9);
}

/* `real_time` is the clock that tables show; `cpu_time` is always the host's. */
static json_t *run_of(const result_row *row, size_t index, const report_options *options)
{
    const time_summary *time = row_time(row, row_clock(row, options));
    double real = time_figure(time, options->stat);
    double host = time_figure(row_time(row, METRIC_HOST), options->stat);
    if (!time || isnan(real))
        return NULL;
    char *name = text_format("%s/%s", row->device, row->case_name);
    for (char *at = name; (at = strchr(at, ' '));)
        *at = '/';
    json_t *run = json_object();
    json_set_text(run, "name", name);
    json_set_count(run, "family_index", index);
    json_set_count(run, "per_family_instance_index", 0);
    json_set_text(run, "run_name", name);
    json_set_text(run, "run_type", "iteration");
    json_set_count(run, "repetitions", 1);
    json_set_count(run, "repetition_index", 0);
    json_set_count(run, "threads", 1);
    json_set_count(run, "iterations", time->samples);
    json_set_real(run, "real_time", real);
    json_set_real(run, "cpu_time", isnan(host) ? real : host);
    json_set_text(run, "time_unit", "us");
    set_rate(run, "bytes_per_second", rate_figure(row->work.bytes, real));
    set_rate(run, "flops_per_second", rate_figure(row->work.flops, real));
    if (row->label)
        json_set_text(run, "label", row->label);
    free(name);
    return run;
}

/* Google Benchmark gives a skipped or failed run times of zero, which a dashboard would plot as a
 * record. Such rows are listed apart, where none looks. */
static json_t *omission_of(const result_row *row)
{
    json_t *omitted = json_object();
    json_set_text(omitted, "device", row->device);
    json_set_text(omitted, "case", row->case_name);
    json_set_text(omitted, "status", outcome_name(row->status));
    json_set_text(omitted, "reason", row->reason);
    return omitted;
}

static void gbench_write(const results *record, const report_options *options, FILE *out)
{
    json_t *context = context_of(record), *omitted = json_array();
    fputs("{\n  \"context\": ", out);
    json_dumpf(context, out, DUMP_FLAGS);
    fputs(",\n  \"benchmarks\": [", out);
    row_index named = {0};
    for (size_t i = 0; i < record->row_count && !ferror(out); i++) {
        const result_row *row = &record->rows[i];
        json_t *run = run_of(row, named.count, options);
        size_t before = named.count;
        if (!run) {
            json_array_append_new(omitted, omission_of(row));
        } else if (row_index_add(&named, row_key(row->device, row->case_name), row) == before) {
            fputs(before ? ",\n    " : "\n    ", out);
            json_dumpf(run, out, DUMP_FLAGS);
        }
        json_decref(run);
    }
    fputs("\n  ],\n  \"not_measured\": ", out);
    json_dumpf(omitted, out, DUMP_FLAGS);
    fputs("\n}\n", out);
    row_index_clear(&named);
    json_decref(omitted);
    json_decref(context);
}

const report_format format_gbench = {
    .name = "gbench",
    .extensions = "gbench gbench.json",
    .write = gbench_write,
};
