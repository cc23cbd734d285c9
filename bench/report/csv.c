/* RFC 4180, a line for each row. Times are always microseconds. */
#include "report/report.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/view.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* The columns that are members of the JSON, under their own names. */
#define DEVICE_MEMBERS "backend name kind driver"
#define ROW_MEMBERS "section label suite method case status reason_code reason check"
#define WORK_MEMBERS "ops flops bytes"
#define TIME_MEMBERS "median mean min p95 ci_low ci_high samples"

typedef struct csv {
    FILE *out;
    bool in_line;
} csv;

static void next_field(csv *file)
{
    if (file->in_line)
        putc_unlocked(',', file->out);
    file->in_line = true;
}

static void end_line(csv *file)
{
    fputs("\r\n", file->out);
    file->in_line = false;
}

static bool is_plain(const char *text)
{
    for (const char *at = text; *at; at++) {
        if (*at < ' ' || *at > '~' || *at == ',' || *at == ';' || *at == '"')
            return false;
    }
    return isalnum((unsigned char)text[0]);
}

static void put_text(csv *file, const char *raw)
{
    next_field(file);
    if (!raw)
        return;
    if (is_plain(raw)) {
        fputs(raw, file->out);
        return;
    }
    char *text = text_printable(raw, false);
    char first = text[strspn(text, " ")];
    /* A spreadsheet runs what starts so, even in quotes; after an apostrophe it is text. */
    bool formula = first && strchr("=+-@", first);
    bool quoted = formula || strpbrk(text, ",;\"");
    if (quoted) {
        fputs(formula ? "\"'" : "\"", file->out);
        for (const char *at = text; *at; at++) {
            if (*at == '"')
                putc_unlocked('"', file->out);
            putc_unlocked(*at, file->out);
        }
        fputc('"', file->out);
    } else {
        fputs(text, file->out);
    }
    free(text);
}

static void put_owned(csv *file, char *text)
{
    put_text(file, text);
    free(text);
}

static void put_number(csv *file, double value)
{
    next_field(file);
    if (value >= 0 && value < 0x1p63 && value == floor(value))
        fprintf(file->out, "%llu", (unsigned long long)value);
    else if (isfinite(value))
        fprintf(file->out, "%.9g", value);
}

static void put_value(csv *file, const json_t *value)
{
    if (json_is_number(value))
        put_number(file, json_number_value(value));
    else if (json_is_string(value))
        put_text(file, json_string_value(value));
    else
        put_owned(file, json_as_text(value));
}

/* `names` are separated by spaces. */
static void put_names(csv *file, const char *prefix, const char *names)
{
    for (char name[64]; text_next_word(&names, name, sizeof name);)
        put_owned(file, text_format("%s%s", prefix, name));
}

static void put_members(csv *file, const json_t *object, const char *names)
{
    for (char name[64]; text_next_word(&names, name, sizeof name);)
        put_value(file, json_object_get(object, name));
}

static void write_verdicts(const report_verdicts *found, FILE *out)
{
    const json_t *objects = found->objects;
    const char *names = found->names;
    csv file = {out, false};
    put_names(&file, "", names);
    end_line(&file);
    for (size_t i = 0; i < json_array_size(objects); i++) {
        put_members(&file, json_array_get(objects, i), names);
        end_line(&file);
    }
}

/* What differs from file to file: each is an object whose keys matter. */
typedef struct extras {
    json_t *params, *metrics, *devices;
} extras;

static extras find_extras(const results *record)
{
    extras found = {json_object(), json_object(), json_object()};
    for (size_t i = 0; i < record->row_count; i++) {
        json_object_update_missing(found.params, record->rows[i].params);
        json_object_update_missing(found.metrics, record->rows[i].metrics);
    }
    json_object_del(found.metrics, "compute");
    json_object_del(found.metrics, "bandwidth");
    for (size_t i = 0; i < json_array_size(record->devices); i++) {
        json_t *device = json_array_get(record->devices, i);
        json_object_set(found.devices, json_get_text(device, "id"), device);
    }
    return found;
}

static void put_header(csv *file, const extras *more)
{
    put_names(file, "",
              "host device " DEVICE_MEMBERS " " ROW_MEMBERS " notes chosen " WORK_MEMBERS);
    put_names(file, "host_us_", TIME_MEMBERS);
    put_names(file, "submit_us_", TIME_MEMBERS);
    put_names(file, "device_us_", TIME_MEMBERS);
    put_names(file, "", "rate_clock gflop_per_s gb_per_s");
    for (void *at = json_object_iter(more->params); at;
         at = json_object_iter_next(more->params, at))
        put_owned(file, text_format("param.%s", json_object_iter_key(at)));
    for (void *at = json_object_iter(more->metrics); at;
         at = json_object_iter_next(more->metrics, at))
        put_owned(file, text_format("metric.%s", json_object_iter_key(at)));
    put_text(file, "complete");
    end_line(file);
}

static void put_time(csv *file, json_t *object, const time_summary *time)
{
    if (!time_has_interval(time)) {
        json_object_del(object, "ci_low");
        json_object_del(object, "ci_high");
    }
    put_members(file, object, TIME_MEMBERS);
}

static char *notes_text(const result_row *row)
{
    char *text = NULL;
    for (size_t i = 0; i < json_array_size(row->notes); i++) {
        const char *note = json_get_text(json_array_get(row->notes, i), "text");
        if (note)
            text_append(&text, "%s%s", text ? "; " : "", note);
    }
    return text;
}

static char *chosen_text(const result_row *row)
{
    char *text = NULL;
    const char *key;
    json_t *value;
    json_object_foreach (row->chosen, key, value) {
        char *shown = json_as_text(value);
        text_append(&text, "%s%s%s%s", text ? " " : "", key, shown ? "=" : "", shown ? shown : "");
        free(shown);
    }
    return text;
}

static void put_saved(csv *file, const results *record, const json_t *device, const result_row *row)
{
    const json_t *host = json_object_get(device, "host");
    json_t *object = row_to_json(row);
    put_members(file, host ? host : record->host, "name");
    put_members(file, object, "device");
    put_members(file, device, DEVICE_MEMBERS);
    put_members(file, object, ROW_MEMBERS);
    put_owned(file, notes_text(row));
    put_owned(file, chosen_text(row));
    put_members(file, json_object_get(object, "work"), WORK_MEMBERS);
    put_time(file, json_object_get(object, "host_us"), &row->host_us);
    put_time(file, json_object_get(object, "submit_us"), &row->submit_us);
    put_time(file, json_object_get(object, "device_us"), &row->device_us);
    json_decref(object);
}

/* What follows from the options, and the columns that differ from file to file. */
static void put_derived(csv *file, const result_row *row, const extras *more,
                        const report_options *options)
{
    report_metric clock = row_clock(row, options);
    double time = time_figure(row_time(row, clock), options->stat);
    put_text(file, isnan(time) ? NULL : clock_name(clock));
    put_number(file, rate_figure(row->work.flops, time));
    put_number(file, rate_figure(row->work.bytes, time));
    for (void *at = json_object_iter(more->params); at;
         at = json_object_iter_next(more->params, at))
        put_value(file, json_object_get(row->params, json_object_iter_key(at)));
    for (void *at = json_object_iter(more->metrics); at;
         at = json_object_iter_next(more->metrics, at))
        put_number(file, metric_beside(row, json_object_iter_key(at), time));
}

static void csv_write(const results *record, const report_options *options, FILE *out)
{
    csv file = {out, false};
    extras more = find_extras(record);
    put_header(&file, &more);
    for (size_t i = 0; i < record->row_count && !ferror(out); i++) {
        const result_row *row = &record->rows[i];
        put_saved(&file, record, json_object_get(more.devices, row->device), row);
        put_derived(&file, row, &more, options);
        put_text(&file, record->complete ? "true" : "false");
        end_line(&file);
    }
    json_decref(more.params);
    json_decref(more.metrics);
    json_decref(more.devices);
}

const report_format format_csv = {
    .name = "csv",
    .extensions = "csv",
    .write = csv_write,
    .write_verdicts = write_verdicts,
    .holds_metrics = true,
};
