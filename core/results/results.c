#include "results/results.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

/* Beyond any real figure, and near enough that no product or ratio of two overflows. */
#define LEAST_AMOUNT 1e-30
#define MOST_AMOUNT 1e120

results *results_create(void)
{
    results *record = memory_zeroed(1, sizeof *record);
    record->host = json_object();
    record->devices = json_array();
    record->unavailable = json_array();
    record->crossovers = json_array();
    record->models = json_array();
    return record;
}

results *results_copy(const results *record)
{
    results *copy = memory_zeroed(1, sizeof *copy);
    *copy = (results){
        .complete = record->complete,
        .gpurun_version = text_copy(record->gpurun_version),
        .started = text_copy(record->started),
        .title = text_copy(record->title),
        .unit = text_copy(record->unit),
        .config = text_copy(record->config),
        .repeat = record->repeat,
        .unknown = json_deep_copy(record->unknown),
        .host = json_deep_copy(record->host),
        .devices = json_deep_copy(record->devices),
        .unavailable = json_deep_copy(record->unavailable),
        .crossovers = json_deep_copy(record->crossovers),
        .models = json_deep_copy(record->models),
    };
    for (size_t i = 0; i < record->row_count; i++)
        *ARRAY_PUSH(copy->rows, copy->row_count) = row_copy(&record->rows[i]);
    return copy;
}

void results_destroy(results *record)
{
    if (!record)
        return;
    for (size_t i = 0; i < record->row_count; i++)
        row_clear(&record->rows[i]);
    free(record->rows);
    free(record->gpurun_version);
    free(record->started);
    free(record->title);
    free(record->unit);
    free(record->config);
    json_decref(record->host);
    json_decref(record->devices);
    json_decref(record->unavailable);
    json_decref(record->crossovers);
    json_decref(record->models);
    json_decref(record->unknown);
    free(record);
}

static void round_figure(double *value)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.9g", *value);
    *value = strtod(digits, NULL);
}

static void round_time(time_summary *time)
{
    double *figures[] = {&time->median, &time->mean,   &time->min,
                         &time->p95,    &time->ci_low, &time->ci_high};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        round_figure(figures[i]);
    for (size_t i = 0; i < time->run_count; i++)
        round_figure(&time->runs[i]);
}

void row_round_times(result_row *row)
{
    round_time(&row->host_us);
    round_time(&row->submit_us);
    round_time(&row->device_us);
}

result_row *results_add(results *record, result_row *row)
{
    result_row *added = ARRAY_PUSH(record->rows, record->row_count);
    *added = *row;
    *row = (result_row){0};
    row_round_times(added);
    return added;
}

const json_t *results_device(const results *record, const char *id)
{
    size_t index;
    const json_t *device;
    json_array_foreach (record->devices, index, device) {
        if (json_text_is(device, "id", id))
            return device;
    }
    return NULL;
}

bool amount_in_range(double amount)
{
    return amount >= LEAST_AMOUNT && amount <= MOST_AMOUNT;
}

bool time_exists(const time_summary *time)
{
    return time->samples > 0 && amount_in_range(time->median) && time->min >= 0 &&
           time->ci_low >= 0 &&
           isfinite(time->median + time->mean + time->min + time->p95 + time->ci_low +
                    time->ci_high);
}

bool time_has_interval(const time_summary *time)
{
    return time->workers ? time->workers > 1
                         : time->samples >= TIME_FEWEST_SAMPLES || time->run_count > 1;
}

bool time_surely_less(const time_summary *first, const time_summary *second)
{
    double margin = time_has_interval(first) && time_has_interval(second) ? 1 : 1.5;
    return first->ci_high * margin < second->ci_low;
}

static void clear_measurements(result_row *row)
{
    free(row->host_us.runs);
    free(row->submit_us.runs);
    free(row->device_us.runs);
    row->host_us = row->submit_us = row->device_us = (time_summary){0};
    json_decref(row->metrics);
    json_decref(row->unfinished);
    row->metrics = row->unfinished = NULL;
}

void row_clear(result_row *row)
{
    clear_measurements(row);
    free(row->device);
    free(row->section);
    free(row->label);
    free(row->suite);
    free(row->case_name);
    free(row->reason);
    free(row->reason_code);
    free(row->check);
    free(row->baseline_device);
    free(row->baseline_case);
    json_decref(row->params);
    json_decref(row->notes);
    json_decref(row->chosen);
    json_decref(row->unknown);
    *row = (result_row){0};
}

static time_summary copy_time(time_summary time)
{
    const double *runs = time.runs;
    time.runs = time.run_count ? memory_zeroed(time.run_count, sizeof *runs) : NULL;
    for (size_t i = 0; i < time.run_count; i++)
        time.runs[i] = runs[i];
    return time;
}

result_row row_copy(const result_row *row)
{
    return (result_row){
        .device = text_copy(row->device),
        .section = text_copy(row->section),
        .label = text_copy(row->label),
        .suite = text_copy(row->suite),
        .case_name = text_copy(row->case_name),
        .method = row->method,
        .params = json_deep_copy(row->params),
        .status = row->status,
        .reason = text_copy(row->reason),
        .reason_code = text_copy(row->reason_code),
        .check = text_copy(row->check),
        .notes = json_deep_copy(row->notes),
        .chosen = json_deep_copy(row->chosen),
        .work = row->work,
        .host_us = copy_time(row->host_us),
        .submit_us = copy_time(row->submit_us),
        .device_us = copy_time(row->device_us),
        .metrics = json_deep_copy(row->metrics),
        .baseline_device = text_copy(row->baseline_device),
        .baseline_case = text_copy(row->baseline_case),
        .unfinished = json_deep_copy(row->unfinished),
        .unknown = json_deep_copy(row->unknown),
    };
}

void row_set_fault(result_row *row, const fault *why)
{
    clear_measurements(row);
    free(row->reason);
    free(row->reason_code);
    row->status = why->outcome;
    row->reason = text_copy(why->text);
    row->reason_code = text_copy(why->code);
}

static json_t *find_note(const result_row *row, const char *code)
{
    size_t index;
    json_t *note;
    json_array_foreach (row->notes, index, note) {
        if (json_text_is(note, "code", code))
            return note;
    }
    return NULL;
}

void row_remove_note(result_row *row, const char *code)
{
    for (size_t i = json_array_size(row->notes); i-- > 0;)
        if (json_text_is(json_array_get(row->notes, i), "code", code))
            json_array_remove(row->notes, i);
}

const char *row_note_text(const result_row *row, const char *code)
{
    return json_get_text(find_note(row, code), "text");
}

void row_note(result_row *row, const char *code, const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    if (vasprintf(&text, format, args) < 0)
        memory_exhausted();
    va_end(args);

    json_t *note = find_note(row, code);
    if (!note) {
        if (!row->notes)
            row->notes = json_array();
        note = json_object();
        json_set_text(note, "code", code);
        json_array_append_new(row->notes, note);
    }
    json_set_text(note, "text", text);
    free(text);
}

void row_note_is_about(result_row *row, const char *code, const char *clock)
{
    json_set_text(find_note(row, code), "clock", clock);
}

void row_set_metric(result_row *row, const char *name, double value, const char *unit,
                    const char *clock)
{
    bool is_rate = unit && strstr(unit, "/s");
    if (!isfinite(value) || (is_rate && value <= 0)) {
        json_object_del(row->metrics, name);
        return;
    }
    round_figure(&value);
    json_t *metric = json_object();
    json_set_real(metric, "value", value);
    json_set_text(metric, "unit", unit ? unit : "");
    json_set_text(metric, "clock", clock);
    if (!row->metrics)
        row->metrics = json_object();
    json_object_set_new(row->metrics, name, metric);
}

bool row_distrusts_timer(const result_row *row)
{
    const char *verdict = row_note_text(row, "verdict");
    return verdict && strncmp(verdict, "not ", 4) == 0;
}

bool row_is_probe(const result_row *row)
{
    return json_get_text(row->chosen, "probe") && row->status <= OUTCOME_SKIPPED;
}
