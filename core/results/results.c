/* The record of a run, and its file. */
#include "results/fields.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define LIMIT_VARIABLE "GPURUN_MAX_RESULTS_MIB"
#define DEFAULT_LIMIT_MIB 256
#define MOST_SHARED 65536

static const field record_fields[] = {
    {"format", .type = FIELD_APART},
    {"format_version", .type = FIELD_APART},
    {"complete", FIELD_FLAG, FIELD_REQUIRED, .offset = offsetof(results, complete)},
    {"gpurun_version", FIELD_TEXT, .offset = offsetof(results, gpurun_version)},
    {"started", FIELD_TEXT, .offset = offsetof(results, started)},
    {"title", FIELD_TEXT, .offset = offsetof(results, title)},
    {"unit", FIELD_TEXT, .offset = offsetof(results, unit)},
    {"repeat", FIELD_COUNT, FIELD_SPARSE, .offset = offsetof(results, repeat)},
    {"host", FIELD_OBJECT, .offset = offsetof(results, host)},
    {"config", FIELD_TEXT, .offset = offsetof(results, config)},
    {"devices", FIELD_OBJECTS, FIELD_REQUIRED, .offset = offsetof(results, devices)},
    {"unavailable", FIELD_OBJECTS, .offset = offsetof(results, unavailable)},
    {"results", FIELD_APART, .flags = FIELD_REQUIRED},
    {"crossovers", FIELD_OBJECTS, .offset = offsetof(results, crossovers)},
    {"models", FIELD_OBJECTS, .offset = offsetof(results, models)},
    {0},
};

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
    *copy = *record;
    fields_unshare(record_fields, copy);
    copy->unknown = json_deep_copy(record->unknown);
    copy->rows = NULL;
    copy->row_count = 0;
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
    fields_free(record_fields, record);
    json_decref(record->unknown);
    free(record);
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

/* An item a line, so that files diff and grep well. With no `array`, the items are the rows, each
 * made as it is written: a cluster has 300,000. */
static void write_items(const json_t *array, const results *record, FILE *out)
{
    size_t count = array ? json_array_size(array) : record->row_count;
    fputc('[', out);
    for (size_t i = 0; i < count && !ferror(out); i++) {
        json_t *row = array ? NULL : row_to_json(&record->rows[i]);
        fputs(i ? ",\n    " : "\n    ", out);
        json_write(array ? json_array_get(array, i) : row, out);
        json_decref(row);
    }
    fputs(count ? "\n  ]" : "]", out);
}

bool results_write(const results *record, FILE *out)
{
    json_t *object = fields_to_json(record_fields, record, record->unknown);
    json_set_text(object, "format", RESULTS_FORMAT);
    json_set_count(object, "format_version", RESULTS_FORMAT_VERSION);
    json_set_text(object, "unit", record->unit ? record->unit : "auto");
    const char *name, *before = "{\n  ";
    json_t *value;
    json_object_foreach (object, name, value) {
        json_t *key = json_text(name);
        fputs(before, out);
        json_write(key, out);
        json_decref(key);
        fputs(": ", out);
        if (json_is_array(value) || text_equal(name, "results"))
            write_items(json_is_array(value) ? value : NULL, record, out);
        else
            json_write(value, out);
        before = ",\n  ";
    }
    fputs("\n}\n", out);
    json_decref(object);
    return fflush(out) == 0 && !ferror(out);
}

static void share(json_t *shared, json_t **value)
{
    char *spelling = shared && *value ? json_dumps(*value, JSON_COMPACT) : NULL;
    json_t *earlier = spelling ? json_incref(json_object_get(shared, spelling)) : NULL;
    if (earlier) {
        json_decref(*value);
        *value = earlier;
    } else if (spelling && json_object_size(shared) < MOST_SHARED) {
        json_object_set_nocheck(shared, spelling, *value);
    }
    free(spelling);
}

static void slim_row(result_row *row, results_thrift thrift)
{
    share(thrift.shared, &row->params);
    share(thrift.shared, &row->notes);
    share(thrift.shared, &row->chosen);
    if (thrift.no_rates) {
        json_object_del(row->metrics, "compute");
        json_object_del(row->metrics, "bandwidth");
    }
    if (thrift.no_metrics) {
        json_decref(row->metrics);
        json_decref(row->unknown);
        row->metrics = row->unknown = NULL;
    }
}

typedef struct row_intake {
    results *record;
    results_thrift thrift;
    fault *why;
    bool valid;
} row_intake;

static void take_row(const json_t *object, void *context)
{
    row_intake *in = context;
    if (!in->valid)
        return;
    result_row *row = ARRAY_PUSH(in->record->rows, in->record->row_count);
    size_t number = in->record->row_count;
    if (!row_from_json(object, row, in->why))
        in->valid = fields_refuse(in->why, "%s, in row %zu", in->why->text, number);
    else if (row_missing_name(row))
        in->valid =
            fields_refuse(in->why, "\"%s\" is missing, in row %zu", row_missing_name(row), number);
    slim_row(row, in->thrift);
}

static bool check_devices(const results *record, fault *why)
{
    json_t *ids = json_object();
    bool valid = true;
    for (size_t i = 0; valid && i < json_array_size(record->devices); i++) {
        const json_t *device = json_array_get(record->devices, i);
        const char *id = json_get_text(device, "id");
        if (!id || !json_get_text(device, "backend"))
            valid = fields_refuse(why, "device %zu lacks its \"id\" or \"backend\"", i + 1);
        else if (json_object_get(ids, id))
            valid = fields_refuse(why, "device %s is listed twice", id);
        else
            json_object_set_new(ids, id, json_true());
    }
    for (size_t i = 0; valid && i < record->row_count; i++)
        if (!json_object_get(ids, record->rows[i].device))
            valid = fields_refuse(why, "row %zu is of %s, which \"devices\" lacks", i + 1,
                                  record->rows[i].device);
    json_decref(ids);
    return valid;
}

/* The format is judged before the rows, which may be another format's. */
static bool finish_record(const json_t *object, const row_intake *rows, fault *why)
{
    double version = json_get_real(object, "format_version");
    if (!json_text_is(object, "format", RESULTS_FORMAT))
        return fault_fail(why, "foreign", "not a gpurun results file: its \"format\" is not \"%s\"",
                          RESULTS_FORMAT);
    if (version > RESULTS_FORMAT_VERSION)
        return fields_refuse(why,
                             "format version %g is newer than this gpurun reads (%d); upgrade it",
                             version, RESULTS_FORMAT_VERSION);
    if (version != RESULTS_FORMAT_VERSION)
        return fields_refuse(why, "expected %d, in \"format_version\"", RESULTS_FORMAT_VERSION);
    if (!rows->valid ||
        !fields_from_json(record_fields, object, rows->record, &rows->record->unknown, why))
        return false;
    if (!json_is_array(json_object_get(object, "results")))
        return fields_refuse(why, "expected an array, in \"results\"");
    return check_devices(rows->record, why);
}

static bool refuse_syntax(const char *text, size_t bytes, const json_error_t *error,
                          const char *name, fault *why)
{
    enum json_error_code code = json_error_code(error);
    if (bytes == 0)
        return fields_refuse(why, "%s: the file is empty", name);
    /* A cut inside a word or a character is only a bad token to Jansson. */
    const char *close = memrchr(text, '}', bytes);
    bool unclosed = *text == '{' && (!close || close - text + 1 < error->position);
    if (memchr(text, '\0', size_min(bytes, 4)))
        return fields_refuse(why, "%s: this is UTF-16 or binary data; save it as UTF-8", name);
    if (code == json_error_stack_overflow)
        return fields_refuse(why, "%s:%d: values are nested too deep", name, error->line);
    if (code == json_error_premature_end_of_input ||
        (unclosed && code != json_error_end_of_input_expected))
        return fields_refuse(why, "%s:%d: the file is truncated", name, error->line);
    if (!memmem(text, bytes, "\"" RESULTS_FORMAT "\"", strlen(RESULTS_FORMAT) + 2))
        return fault_fail(why, "foreign", "%s:%d: not a gpurun results file: %s", name, error->line,
                          error->text);
    const char *cause = code == json_error_invalid_utf8
                            ? "a string is not UTF-8; save the file as UTF-8"
                        : code == json_error_null_character ? "a string holds \\u0000"
                                                            : error->text;
    return fields_refuse(why, "%s:%d: %s", name, error->line, cause);
}

bool results_parse(const char *text, size_t bytes, const char *name, results_thrift thrift,
                   results **record, fault *why)
{
    size_t mark = bytes >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t error;
    row_intake rows = {results_create(), thrift, why, .valid = true};
    json_t *object = json_parse_long(text + mark, bytes - mark, "results", take_row, &rows, &error);
    bool valid = object ? finish_record(object, &rows, why)
                        : refuse_syntax(text + mark, bytes - mark, &error, name, why);
    if (object && !valid)
        fault_set(why, why->outcome, why->code, "%s: %s", name, why->text);
    if (!valid)
        results_destroy(rows.record);
    json_decref(object);
    *record = valid ? rows.record : NULL;
    return valid;
}

bool results_read_with(const char *path, results_thrift thrift, results **record, fault *why)
{
    *record = NULL;
    const char *name = text_equal(path, "-") ? "standard input" : path;
    const char *limit = getenv(LIMIT_VARIABLE);
    uint64_t mib = DEFAULT_LIMIT_MIB;
    if (limit && *limit)
        mib = limit[strspn(limit, "0123456789")] ? 0 : strtoull(limit, NULL, 10);
    if (mib == 0)
        return fields_refuse(
            why, "%s: " LIMIT_VARIABLE " takes a whole number above 0, not '%.40s'", name, limit);
    char *text;
    size_t bytes;
    int cause = file_load(path, size_mul(mib, MIB), &text, &bytes);
    if (cause == EFBIG)
        return fields_refuse(why,
                             "%s: the file is over the limit of %" PRIu64 " MiB, which %s raises",
                             name, mib, LIMIT_VARIABLE);
    if (cause)
        return fields_refuse(why, "%s: %s", name,
                             cause == EISDIR ? "is a folder, not a results file" : strerror(cause));
    bool valid = results_parse(text, bytes, name, thrift, record, why);
    free(text);
    return valid;
}

bool results_read(const char *path, results **record, fault *why)
{
    return results_read_with(path, (results_thrift){0}, record, why);
}
