/* RFC 4180, a line for each row. Times are always microseconds. */
#include "report/report.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/view.h"
#include "results/emit.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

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
    if (isfinite(value))
        emit_number(value, file->out);
}

static void put_value(csv *file, const json_t *value)
{
    if (json_is_number(value))
        put_number(file, json_number_value(value));
    else
        put_owned(file, json_as_text(value));
}

static void put_names(csv *file, const char *prefix, const char *names)
{
    for (const char *at = names; *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        put_owned(file, text_format("%s%.*s", prefix, (int)length, at));
        at += length;
    }
}

static void write_verdicts(const report_verdicts *found, FILE *out)
{
    const json_t *objects = found->objects;
    const char *names = found->names;
    csv file = {out, false};
    put_names(&file, "", names);
    end_line(&file);
    for (size_t i = 0; i < json_array_size(objects); i++) {
        for (const char *at = names; *at; at += strspn(at, " ")) {
            size_t length = strcspn(at, " ");
            char *name = text_format("%.*s", (int)length, at);
            put_value(&file, json_object_get(json_array_get(objects, i), name));
            free(name);
            at += length;
        }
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
    static const char *const times[] = {"host_us_", "submit_us_", "device_us_"};
    put_names(file, "",
              "host device backend name kind driver section label suite method case status "
              "reason_code reason check notes chosen ops flops bytes");
    for (size_t i = 0; i < COUNT_OF(times); i++)
        put_names(file, times[i], "median mean min p95 ci_low ci_high samples");
    put_names(file, "", "rate_clock gflop_per_s gb_per_s");
    for (void *at = json_object_iter(more->params); at;
         at = json_object_iter_next(more->params, at))
        put_owned(file, text_format("param.%s", json_object_iter_key(at)));
    for (void *at = json_object_iter(more->metrics); at;
         at = json_object_iter_next(more->metrics, at))
        put_owned(file, text_format("metric.%s", json_object_iter_key(at)));
    end_line(file);
}

static void put_time(csv *file, const result_row *row, const time_summary *time)
{
    bool exists = row->status == OUTCOME_OK && time_exists(time);
    double low = time_has_interval(time) ? time->ci_low : NAN;
    double high = time_has_interval(time) ? time->ci_high : NAN;
    double figures[] = {time->median, time->mean,           time->min, time->p95, low,
                        high,         (double)time->samples};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        put_number(file, exists ? figures[i] : NAN);
}

static char *notes_text(const result_row *row)
{
    char *text = NULL;
    for (size_t i = 0; i < json_array_size(row->notes); i++)
        list_append(&text, "; ", text_copy(json_get_text(json_array_get(row->notes, i), "text")));
    return text;
}

static char *chosen_text(const result_row *row)
{
    char *text = NULL;
    for (void *at = json_object_iter(row->chosen); at;
         at = json_object_iter_next(row->chosen, at)) {
        list_append(&text, " ", text_copy(json_object_iter_key(at)));
        list_append(&text, "=", json_as_text(json_object_iter_value(at)));
    }
    return text;
}

static void put_identity(csv *file, const results *record, const json_t *device,
                         const result_row *row)
{
    const json_t *host = json_object_get(device, "host");
    const char *texts[] = {
        json_get_text(host ? host : record->host, "name"),
        row->device,
        json_get_text(device, "backend"),
        json_get_text(device, "name"),
        json_get_text(device, "kind"),
        json_get_text(device, "driver"),
        row->section,
        row->label,
        row->suite,
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        put_text(file, texts[i]);
    put_number(file, row->method);
    put_text(file, row->case_name);
}

static void put_row(csv *file, const result_row *row, const extras *more,
                    const report_options *options)
{
    put_text(file, outcome_name(row->status));
    put_text(file, row->reason_code);
    put_text(file, row->reason);
    put_text(file, row->check ? row->check : "none");
    put_owned(file, notes_text(row));
    put_owned(file, chosen_text(row));
    put_number(file, row->work.ops);
    put_number(file, row->work.flops);
    put_number(file, row->work.bytes);
    put_time(file, row, &row->host_us);
    put_time(file, row, &row->submit_us);
    put_time(file, row, &row->device_us);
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
        put_identity(&file, record, json_object_get(more.devices, row->device), row);
        put_row(&file, row, &more, options);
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
    .hides_incomplete = true,
};
