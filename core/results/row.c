/* A row, and its one form in JSON: for the file, the journal, workers' messages and CSV. */
#include "results/fields.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

/* Beyond any real figure, and near enough that no product or ratio of two overflows. */
#define LEAST_AMOUNT 1e-30
#define MOST_AMOUNT 1e120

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
    double margin = time_has_interval(first) && time_has_interval(second) ? 1 : TIME_ROUGH_MARGIN;
    return first->ci_high * margin < second->ci_low;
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

static bool has_time(const void *time)
{
    return time_exists(time);
}

static bool finish_time(const json_t *object, void *owner, fault *why)
{
    static const char *const ends[] = {"ci_low", "ci_high"};
    time_summary *time = owner;
    if (time->workers == 1)
        time->ci_low = time->ci_high = time->median;
    for (size_t i = 0; time->workers != 1 && i < COUNT_OF(ends); i++)
        if (!json_is_number(json_object_get(object, ends[i])))
            return fields_refuse(why, "\"%s\" is missing", ends[i]);
    return time_exists(time) || fields_refuse(why, "the median or the number of samples is zero");
}

static bool has_baseline(const void *owner)
{
    const result_row *row = owner;
    return row->baseline_device && row->baseline_case;
}

static const field time_fields[] = {
    {"median", FIELD_AMOUNT, FIELD_REQUIRED, .offset = offsetof(time_summary, median)},
    {"mean", FIELD_AMOUNT, FIELD_REQUIRED, .offset = offsetof(time_summary, mean)},
    {"min", FIELD_AMOUNT, FIELD_REQUIRED, .offset = offsetof(time_summary, min)},
    {"p95", FIELD_AMOUNT, FIELD_REQUIRED, .offset = offsetof(time_summary, p95)},
    {"ci_low", FIELD_AMOUNT, .offset = offsetof(time_summary, ci_low)},
    {"ci_high", FIELD_AMOUNT, .offset = offsetof(time_summary, ci_high)},
    {"samples", FIELD_COUNT, FIELD_REQUIRED, .offset = offsetof(time_summary, samples)},
    {"workers", FIELD_COUNT, FIELD_SPARSE, .offset = offsetof(time_summary, workers)},
    {"runs", .type = FIELD_RUNS},
    {0},
};

static const field work_fields[] = {
    {"ops", FIELD_AMOUNT, .offset = offsetof(work_count, ops)},
    {"flops", FIELD_AMOUNT, .offset = offsetof(work_count, flops)},
    {"bytes", FIELD_AMOUNT, .offset = offsetof(work_count, bytes)},
    {0},
};

static const field baseline_fields[] = {
    {"device", FIELD_TEXT, FIELD_REQUIRED, .offset = offsetof(result_row, baseline_device)},
    {"case", FIELD_TEXT, FIELD_REQUIRED, .offset = offsetof(result_row, baseline_case)},
    {0},
};

static const field_group time_group = {time_fields, has_time, finish_time};

static const field row_fields[] = {
    {"device", FIELD_TEXT, .offset = offsetof(result_row, device)},
    {"section", FIELD_TEXT, .offset = offsetof(result_row, section)},
    {"label", FIELD_TEXT, .offset = offsetof(result_row, label)},
    {"suite", FIELD_TEXT, .offset = offsetof(result_row, suite)},
    {"method", FIELD_INT, .offset = offsetof(result_row, method)},
    {"case", FIELD_TEXT, .offset = offsetof(result_row, case_name)},
    {"params", FIELD_OBJECT, .offset = offsetof(result_row, params)},
    {"status", FIELD_STATUS, FIELD_REQUIRED, .offset = offsetof(result_row, status)},
    {"reason", FIELD_TEXT, .offset = offsetof(result_row, reason)},
    {"reason_code", FIELD_TEXT, .offset = offsetof(result_row, reason_code)},
    {"check", FIELD_TEXT, .offset = offsetof(result_row, check)},
    {"notes", FIELD_OBJECTS, .offset = offsetof(result_row, notes)},
    {"chosen", FIELD_OBJECT, .offset = offsetof(result_row, chosen)},
    {"work", FIELD_GROUP, .offset = offsetof(result_row, work),
     .group = &(const field_group){.fields = work_fields}},
    {"host_us", FIELD_GROUP, .offset = offsetof(result_row, host_us), .group = &time_group},
    {"submit_us", FIELD_GROUP, .offset = offsetof(result_row, submit_us), .group = &time_group},
    {"device_us", FIELD_GROUP, .offset = offsetof(result_row, device_us), .group = &time_group},
    {"metrics", FIELD_OBJECT, .offset = offsetof(result_row, metrics)},
    {"baseline", FIELD_GROUP,
     .group = &(const field_group){baseline_fields, .exists = has_baseline}},
    {"unfinished", FIELD_OBJECT, FIELD_SPARSE, .offset = offsetof(result_row, unfinished)},
    {0},
};

json_t *row_to_json(const result_row *row)
{
    result_row shown = *row;
    if (!shown.check)
        shown.check = (char *)"none";
    if (row->status != OUTCOME_OK) {
        shown.host_us = shown.submit_us = shown.device_us = (time_summary){0};
        shown.metrics = NULL;
    }
    double *work[] = {&shown.work.ops, &shown.work.flops, &shown.work.bytes};
    for (size_t i = 0; i < COUNT_OF(work); i++)
        if (*work[i] != floor(*work[i]) || *work[i] >= 0x1p63)
            round_figure(work[i]);
    json_t *object = fields_to_json(row_fields, &shown, row->unknown);
    /* One worker's samples say nothing of what another's would be. */
    for (const field *member = row_fields; member->name; member++) {
        json_t *time = member->group == &time_group ? json_object_get(object, member->name) : NULL;
        if (json_get_count(time, "workers") == 1 && json_get_count(time, "samples") > 1)
            json_object_update_new(time, json_pack("{snsn}", "ci_low", "ci_high"));
    }
    return object;
}

bool row_from_json(const json_t *object, result_row *row, fault *why)
{
    *row = (result_row){0};
    bool valid = fields_from_json(row_fields, object, row, &row->unknown, why);
    bool timed = row->host_us.samples || row->submit_us.samples || row->device_us.samples;
    if (valid && timed && row->status != OUTCOME_OK)
        valid = fields_refuse(why, "a %s row has times", outcome_name(row->status));
    if (!valid)
        row_clear(row);
    return valid;
}

const char *row_missing_name(const result_row *row)
{
    return !row->device      ? "device"
           : !row->section   ? "section"
           : !row->suite     ? "suite"
           : !row->case_name ? "case"
                             : NULL;
}

void row_clear(result_row *row)
{
    fields_free(row_fields, row);
    json_decref(row->unknown);
    *row = (result_row){0};
}

result_row row_copy(const result_row *row)
{
    result_row copy = *row;
    fields_unshare(row_fields, &copy);
    copy.unknown = json_deep_copy(row->unknown);
    return copy;
}

void row_set_fault(result_row *row, const fault *why)
{
    free(row->host_us.runs);
    free(row->submit_us.runs);
    free(row->device_us.runs);
    row->host_us = row->submit_us = row->device_us = (time_summary){0};
    json_decref(row->metrics);
    json_decref(row->unfinished);
    row->metrics = row->unfinished = NULL;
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
    va_list args;
    va_start(args, format);
    char *text = text_format_list(format, args);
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

bool row_is_out_of_reach(const result_row *row)
{
    return row->status == OUTCOME_SKIPPED && text_equal(row->reason_code, OUT_OF_REACH);
}

bool row_is_probe(const result_row *row)
{
    const char *probe = json_get_text(row->chosen, "probe");
    return probe && (row->status <= OUTCOME_SKIPPED || text_equal(probe, "candidate"));
}

bool row_is_bad(const result_row *row)
{
    return row->status >= OUTCOME_WRONG && !row_is_probe(row);
}
