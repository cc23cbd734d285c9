/* Results from JSON. Tables say which member fills which field; others are kept as they are. */
#include "results/results.h"

#include "base/memory.h"
#include "base/text.h"
#include "results/scan.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <string.h>
#include <sys/stat.h>

#define LIMIT_VARIABLE "GPURUN_MAX_RESULTS_MIB"
#define DEFAULT_LIMIT_MIB 256

typedef struct field {
    const char *name;
    /* A member that is null is never read: it counts as absent. */
    void (*read)(scanner *scan, void *place);
    size_t offset;
    bool required;
} field;

static size_t find_field(const field *fields, size_t count, size_t likeliest, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        size_t at = likeliest + i < count ? likeliest + i : likeliest + i - count;
        if (strcmp(fields[at].name, name) == 0)
            return at;
    }
    return count;
}

static void name_in_error(scanner *scan, const char *name)
{
    if (scan->error != SCAN_UNEXPECTED)
        return;
    size_t length = strlen(scan->message);
    snprintf(scan->message + length, sizeof scan->message - length, ", in \"%s\"", name);
}

static results_thrift thrift_of(const scanner *scan)
{
    return scan->context ? *(const results_thrift *)scan->context : (results_thrift){0};
}

/* Where the members that no field names are kept. */
typedef struct leftovers {
    json_t **parts;
    const char *part;
} leftovers;

static void keep_unknown(scanner *scan, leftovers into)
{
    if (thrift_of(scan).no_metrics) {
        scan_skip(scan);
        return;
    }
    if (!*into.parts)
        *into.parts = json_object();
    if (!json_object_get(*into.parts, into.part))
        json_object_set_new(*into.parts, into.part, json_object());
    char *name = text_copy(scan->text);
    json_object_set_new_nocheck(json_object_get(*into.parts, into.part), name, scan_value(scan));
    free(name);
}

static void read_fields(scanner *scan, const field *fields, size_t count, void *owner,
                        leftovers unknown)
{
    uint32_t seen = 0;
    size_t next = 0;
    scan_object(scan);
    while (scan_member(scan)) {
        size_t at = find_field(fields, count, next, scan->text);
        if (at == count) {
            keep_unknown(scan, unknown);
            continue;
        }
        next = at + 1;
        if (seen & 1U << at) {
            scan_refuse(scan, "\"%s\" is given twice", fields[at].name);
        } else if (!scan_null(scan)) {
            seen |= 1U << at;
            fields[at].read(scan, (char *)owner + fields[at].offset);
            name_in_error(scan, fields[at].name);
        }
    }
    for (size_t at = 0; at < count; at++) {
        if (fields[at].required && !(seen & 1U << at))
            scan_refuse(scan, "\"%s\" is missing", fields[at].name);
    }
}

static void read_text(scanner *scan, void *place)
{
    *(char **)place = text_copy(scan_text(scan));
}

static void read_flag(scanner *scan, void *place)
{
    *(bool *)place = scan_bool(scan);
}

static void read_amount(scanner *scan, void *place)
{
    double amount = scan_number(scan);
    if (amount != 0 && !amount_in_range(amount))
        scan_refuse(scan, "%g is %s", amount, amount < 0 ? "negative" : "out of range");
    *(double *)place = amount;
}

static double scan_whole(scanner *scan, double most)
{
    double number = scan_number(scan);
    if (number >= 0 && number <= most && number == floor(number))
        return number;
    scan_refuse(scan, "%g is not a whole number from 0 to %.0f", number, most);
    return 0;
}

static void read_count(scanner *scan, void *place)
{
    *(uint64_t *)place = (uint64_t)scan_whole(scan, 0x1p53);
}

static void read_method(scanner *scan, void *place)
{
    *(int *)place = (int)scan_whole(scan, INT_MAX);
}

static void read_status(scanner *scan, void *place)
{
    const char *name = scan_text(scan);
    if (!outcome_parse(name, place))
        scan_refuse(scan, "\"%.40s\" is not ok, skipped, wrong or failed", name);
}

static void keep_object(scanner *scan, json_t **place, json_t *object)
{
    json_decref(*place);
    *place = object;
    if (!json_is_object(object))
        scan_refuse(scan, "expected an object");
}

static void keep_objects(scanner *scan, json_t **place, json_t *array)
{
    json_decref(*place);
    *place = array;
    bool valid = json_is_array(array);
    for (size_t i = 0; i < json_array_size(array); i++)
        valid = valid && json_is_object(json_array_get(array, i));
    if (!valid)
        scan_refuse(scan, "expected an array of objects");
}

static void read_object(scanner *scan, void *place)
{
    keep_object(scan, place, scan_value(scan));
}

static void read_objects(scanner *scan, void *place)
{
    keep_objects(scan, place, scan_value(scan));
}

static void read_shared_object(scanner *scan, void *place)
{
    keep_object(scan, place, scan_shared(scan, thrift_of(scan).shared));
}

static void read_notes(scanner *scan, void *place)
{
    keep_objects(scan, place, scan_shared(scan, thrift_of(scan).shared));
}

static void read_metrics(scanner *scan, void *place)
{
    results_thrift thrift = thrift_of(scan);
    json_t *metrics = *(json_t **)place = thrift.no_metrics ? NULL : json_object();
    for (scan_object(scan); scan_member(scan);) {
        if (!metrics || (thrift.no_rates && text_has_word("compute bandwidth", scan->text))) {
            scan_skip(scan);
            continue;
        }
        char *name = text_copy(scan->text);
        json_object_set_new_nocheck(metrics, name, scan_value(scan));
        free(name);
    }
}

static void read_runs(scanner *scan, void *place)
{
    time_summary *time = place;
    for (scan_array(scan); scan_item(scan);) {
        double *median = ARRAY_PUSH(time->runs, time->run_count);
        read_amount(scan, median);
        if (*median == 0)
            scan_refuse(scan, "a time is zero");
    }
}

static void read_time(scanner *scan, time_summary *time, leftovers unknown)
{
    static const field fields[] = {
        {"median", read_amount, offsetof(time_summary, median), true},
        {"mean", read_amount, offsetof(time_summary, mean), true},
        {"min", read_amount, offsetof(time_summary, min), true},
        {"p95", read_amount, offsetof(time_summary, p95), true},
        {"ci_low", read_amount, offsetof(time_summary, ci_low), false},
        {"ci_high", read_amount, offsetof(time_summary, ci_high), false},
        {"samples", read_count, offsetof(time_summary, samples), true},
        {"workers", read_count, offsetof(time_summary, workers), false},
        {"runs", read_runs, 0, false},
    };
    time->ci_low = time->ci_high = NAN;
    read_fields(scan, fields, COUNT_OF(fields), time, unknown);
    if (time->workers == 1)
        time->ci_low = time->ci_high = time->median;
    if (isnan(time->ci_low + time->ci_high))
        scan_refuse(scan, "\"%s\" is missing", isnan(time->ci_low) ? "ci_low" : "ci_high");
    if (!time_exists(time))
        scan_refuse(scan, "the median or the number of samples is zero");
}

static void read_host_time(scanner *scan, void *place)
{
    result_row *row = place;
    read_time(scan, &row->host_us, (leftovers){&row->unknown, "host_us"});
}

static void read_submit_time(scanner *scan, void *place)
{
    result_row *row = place;
    read_time(scan, &row->submit_us, (leftovers){&row->unknown, "submit_us"});
}

static void read_device_time(scanner *scan, void *place)
{
    result_row *row = place;
    read_time(scan, &row->device_us, (leftovers){&row->unknown, "device_us"});
}

static void read_work(scanner *scan, void *place)
{
    result_row *row = place;
    static const field fields[] = {
        {"ops", read_amount, offsetof(work_count, ops), false},
        {"flops", read_amount, offsetof(work_count, flops), false},
        {"bytes", read_amount, offsetof(work_count, bytes), false},
    };
    read_fields(scan, fields, COUNT_OF(fields), &row->work, (leftovers){&row->unknown, "work"});
}

static void read_baseline(scanner *scan, void *place)
{
    result_row *row = place;
    static const field fields[] = {
        {"device", read_text, offsetof(result_row, baseline_device), true},
        {"case", read_text, offsetof(result_row, baseline_case), true},
    };
    read_fields(scan, fields, COUNT_OF(fields), row, (leftovers){&row->unknown, "baseline"});
}

static void read_row(scanner *scan, result_row *row)
{
    static const field fields[] = {
        {"device", read_text, offsetof(result_row, device), false},
        {"section", read_text, offsetof(result_row, section), false},
        {"label", read_text, offsetof(result_row, label), false},
        {"suite", read_text, offsetof(result_row, suite), false},
        {"method", read_method, offsetof(result_row, method), false},
        {"case", read_text, offsetof(result_row, case_name), false},
        {"params", read_shared_object, offsetof(result_row, params), false},
        {"status", read_status, offsetof(result_row, status), true},
        {"reason", read_text, offsetof(result_row, reason), false},
        {"reason_code", read_text, offsetof(result_row, reason_code), false},
        {"check", read_text, offsetof(result_row, check), false},
        {"notes", read_notes, offsetof(result_row, notes), false},
        {"chosen", read_shared_object, offsetof(result_row, chosen), false},
        {"work", read_work, 0, false},
        {"host_us", read_host_time, 0, false},
        {"submit_us", read_submit_time, 0, false},
        {"device_us", read_device_time, 0, false},
        {"metrics", read_metrics, offsetof(result_row, metrics), false},
        {"baseline", read_baseline, 0, false},
        {"unfinished", read_object, offsetof(result_row, unfinished), false},
    };
    read_fields(scan, fields, COUNT_OF(fields), row, (leftovers){&row->unknown, ""});
    bool timed = row->host_us.samples || row->submit_us.samples || row->device_us.samples;
    if (row->status != OUTCOME_OK && timed)
        scan_refuse(scan, "a %s row has times", outcome_name(row->status));
}

/* A row on its way from a worker may still lack its names; one in a file may not. */
static void read_rows(scanner *scan, void *place)
{
    results *record = place;
    for (scan_array(scan); scan_item(scan);) {
        result_row *row = ARRAY_PUSH(record->rows, record->row_count);
        read_row(scan, row);
        const char *missing = !row->device      ? "device"
                              : !row->section   ? "section"
                              : !row->suite     ? "suite"
                              : !row->case_name ? "case"
                                                : NULL;
        if (missing)
            scan_refuse(scan, "\"%s\" is missing", missing);
    }
}

bool row_from_json(const json_t *object, result_row *row, fault *why)
{
    *row = (result_row){0};
    char *text = json_dumps(object, JSON_COMPACT);
    if (!text)
        return fault_fail(why, "bad-results", "a row is not an object");
    FILE *in = fmemopen(text, strlen(text), "r");
    if (!in)
        memory_exhausted();
    scanner scan = scan_begin(in, DEFAULT_LIMIT_MIB * MIB);
    read_row(&scan, row);
    bool valid = scan_finish(&scan);
    fclose(in);
    free(text);
    if (valid)
        return true;
    row_clear(row);
    return fault_fail(why, "bad-results", "a row is malformed: %s", scan.message);
}

typedef struct document {
    results record;
    bool ours;
    uint64_t version;
} document;

static void read_format(scanner *scan, void *place)
{
    const char *name = scan_text(scan);
    *(bool *)place = strcmp(name, RESULTS_FORMAT) == 0;
    if (!*(bool *)place)
        scan_refuse(scan, "expected \"" RESULTS_FORMAT "\", found \"%.40s\"", name);
}

static void read_version(scanner *scan, void *place)
{
    read_count(scan, place);
    if (*(uint64_t *)place != RESULTS_FORMAT_VERSION)
        scan_refuse(scan, "expected %d", RESULTS_FORMAT_VERSION);
}

static void read_document(scanner *scan, document *file)
{
    static const field fields[] = {
        {"format", read_format, offsetof(document, ours), true},
        {"format_version", read_version, offsetof(document, version), true},
        {"complete", read_flag, offsetof(document, record.complete), true},
        {"gpurun_version", read_text, offsetof(document, record.gpurun_version), false},
        {"started", read_text, offsetof(document, record.started), false},
        {"title", read_text, offsetof(document, record.title), false},
        {"unit", read_text, offsetof(document, record.unit), false},
        {"repeat", read_count, offsetof(document, record.repeat), false},
        {"host", read_object, offsetof(document, record.host), false},
        {"config", read_text, offsetof(document, record.config), false},
        {"devices", read_objects, offsetof(document, record.devices), true},
        {"unavailable", read_objects, offsetof(document, record.unavailable), false},
        {"results", read_rows, offsetof(document, record), true},
        {"crossovers", read_objects, offsetof(document, record.crossovers), false},
        {"models", read_objects, offsetof(document, record.models), false},
    };
    read_fields(scan, fields, COUNT_OF(fields), file, (leftovers){&file->record.unknown, ""});
}

static bool read_limit(const char *name, uint64_t *most_bytes, fault *why)
{
    const char *text = getenv(LIMIT_VARIABLE);
    uint64_t mib = DEFAULT_LIMIT_MIB;
    if (text && *text)
        mib = text[strspn(text, "0123456789")] ? 0 : strtoull(text, NULL, 10);
    *most_bytes = size_mul(mib, MIB);
    return mib > 0 || fault_fail(why, "bad-results",
                                 "%s: " LIMIT_VARIABLE " takes a whole number above 0, not '%.40s'",
                                 name, text);
}

static bool refuse_size(const char *name, uint64_t most_bytes, fault *why)
{
    return fault_fail(why, "bad-results",
                      "%s: the file is over the limit of %llu MiB, which " LIMIT_VARIABLE " raises",
                      name, (unsigned long long)(most_bytes / MIB));
}

static bool explain(const scanner *scan, const document *file, const char *name, fault *why)
{
    unsigned long long line = scan->line;
    if (scan->error == SCAN_TOO_LARGE)
        return refuse_size(name, scan->most_bytes, why);
    if (scan->error == SCAN_UNREADABLE)
        return fault_fail(why, "bad-results", "%s:%llu: %s", name, line, scan->message);
    if (file->version > RESULTS_FORMAT_VERSION)
        return fault_fail(
            why, "bad-results",
            "%s: format version %llu is newer than this gpurun reads (%d); upgrade it", name,
            (unsigned long long)file->version, RESULTS_FORMAT_VERSION);
    return fault_fail(why, "bad-results", "%s:%llu: %s%s", name, line,
                      file->ours ? "" : "not a gpurun results file: ", scan->message);
}

static bool check_devices(const results *record, const char *name, fault *why)
{
    json_t *ids = json_object();
    bool valid = true;
    for (size_t i = 0; valid && i < json_array_size(record->devices); i++) {
        const json_t *device = json_array_get(record->devices, i);
        const char *id = json_get_text(device, "id");
        if (!id || !json_get_text(device, "backend"))
            valid = fault_fail(why, "bad-results", "%s: device %zu lacks its \"id\" or \"backend\"",
                               name, i + 1);
        else if (json_object_get(ids, id))
            valid = fault_fail(why, "bad-results", "%s: device %s is listed twice", name, id);
        else
            json_object_set_new(ids, id, json_true());
    }
    for (size_t i = 0; valid && i < record->row_count; i++) {
        if (!json_object_get(ids, record->rows[i].device))
            valid = fault_fail(why, "bad-results", "%s: row %zu is of %s, which \"devices\" lacks",
                               name, i + 1, record->rows[i].device);
    }
    json_decref(ids);
    return valid;
}

/* `known_bytes` is the file's size, or 0: one that is too large is refused unread. */
static bool read_stream(FILE *in, const char *name, uint64_t known_bytes,
                        const results_thrift *thrift, results **record, fault *why)
{
    *record = NULL;
    uint64_t most_bytes;
    if (!read_limit(name, &most_bytes, why))
        return false;
    if (known_bytes > most_bytes)
        return refuse_size(name, most_bytes, why);
    *record = results_create();
    document file = {.record = **record};
    scanner scan = scan_begin(in, most_bytes);
    scan.context = thrift;
    read_document(&scan, &file);
    **record = file.record;
    if (scan_finish(&scan) ? check_devices(*record, name, why) : explain(&scan, &file, name, why))
        return true;
    results_destroy(*record);
    *record = NULL;
    return false;
}

bool results_read_stream(FILE *in, const char *name, results **record, fault *why)
{
    return read_stream(in, name, 0, NULL, record, why);
}

bool results_read(const char *path, results **record, fault *why)
{
    return results_read_thriftily(path, (results_thrift){0}, record, why);
}

bool results_read_thriftily(const char *path, results_thrift thrift, results **record, fault *why)
{
    *record = NULL;
    FILE *in = fopen(path, "re");
    if (!in)
        return fault_fail(why, "bad-results", "%s: %s", path, strerror(errno));
    struct stat about = {0};
    fstat(fileno(in), &about);
    bool read;
    if (S_ISDIR(about.st_mode))
        read = fault_fail(why, "bad-results", "%s: is a folder, not a results file", path);
    else
        read = read_stream(in, path, (uint64_t)about.st_size, &thrift, record, why);
    fclose(in);
    return read;
}
