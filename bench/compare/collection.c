#include "compare/collection.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/view.h"
#include "report/naming.h"
#include "report/row_index.h"

#include <ctype.h>
#include <string.h>

static void prefix_id(char **id, const char *label)
{
    char *own = *id;
    *id = own ? text_format("%s/%s", label, own) : NULL;
    free(own);
}

static void prefix_member(json_t *object, const char *key, const char *label)
{
    char *id = text_copy(json_get_text(object, key));
    prefix_id(&id, label);
    if (id)
        json_set_text(object, key, id);
    free(id);
}

static void add_devices(collection *all, results *file, const char *label, bool alone)
{
    for (size_t i = 0; i < json_array_size(file->devices); i++) {
        json_t *device = json_array_get(file->devices, i);
        char *own_id = text_copy(json_get_text(device, "id"));
        if (!alone) {
            prefix_member(device, "id", label);
            if (!json_object_get(device, "host"))
                json_object_set(device, "host", file->host);
            json_array_append(all->record->devices, device);
        }
        const json_t *host = json_object_get(device, "host");
        json_set_count(all->device_places, json_get_text(device, "id"), all->device_count);
        *ARRAY_PUSH(all->devices, all->device_count) =
            (compared_device){all->file_count, own_id, device, host ? host : file->host, 0};
    }
}

static void share_if_equal(json_t **value, json_t *earlier)
{
    if (json_equal(*value, earlier)) {
        json_decref(*value);
        *value = json_incref(earlier);
    }
}

static void take_rows(collection *all, results *file, const char *label)
{
    results *record = all->record;
    size_t first = record->row_count;
    for (size_t i = 0; i < file->row_count; i++) {
        result_row *row = ARRAY_PUSH(record->rows, record->row_count);
        *row = file->rows[i];
        prefix_id(&row->device, label);
        prefix_id(&row->baseline_device, label);
        /* A cluster's files are alike, row for row, even once anonymizing has copied these. */
        const result_row *earlier = &record->rows[all->last_file_row + i];
        if (all->last_file_row + i < first) {
            share_if_equal(&row->params, earlier->params);
            share_if_equal(&row->chosen, earlier->chosen);
            share_if_equal(&row->notes, earlier->notes);
        }
    }
    all->last_file_row = first;
    file->row_count = 0;
}

static void take_findings(json_t *into, json_t *findings, const char *label)
{
    for (size_t i = 0; i < json_array_size(findings); i++)
        prefix_member(json_array_get(findings, i), "device", label);
    json_array_extend(into, findings);
}

static void keep_if_common(char **common, const char *own, bool first)
{
    if (first || !text_equal(*common, own)) {
        free(*common);
        *common = first ? text_copy(own) : NULL;
    }
}

void collection_add(collection *all, results *file, compared_file about, bool alone)
{
    bool first = !all->record;
    if (first) {
        all->record = alone ? file : results_create();
        all->device_places = json_object();
    }
    about.complete = file->complete;
    about.started = text_copy(file->started);
    add_devices(all, file, about.label, alone);
    *ARRAY_PUSH(all->files, all->file_count) = about;
    if (alone)
        return;
    results *record = all->record;
    record->complete = file->complete && (first || record->complete);
    keep_if_common(&record->title, file->title, first);
    keep_if_common(&record->unit, file->unit, first);
    keep_if_common(&record->gpurun_version, file->gpurun_version, first);
    take_rows(all, file, about.label);
    take_findings(record->crossovers, file->crossovers, about.label);
    take_findings(record->models, file->models, about.label);
    results_destroy(file);
}

/* A case may stand in two sections. A fault in either must show; failing that, a time. */
static int rank_of(const result_row *row)
{
    return row->status == OUTCOME_SKIPPED ? 0 : row->status == OUTCOME_OK ? 1 : 2;
}

static int by_device(const void *a, const void *b)
{
    const case_row *x = a, *y = b;
    if (x->device != y->device)
        return x->device < y->device ? -1 : 1;
    int order = rank_of(y->row) - rank_of(x->row), age = (x->row > y->row) - (x->row < y->row);
    /* Release 1.0.0 could resume a run after an edit, and then the later row is today's kernel. */
    return order ? order : rows_differ_in_source(x->row, y->row) ? -age : age;
}

static void keep_one_row_each(compared_case *of)
{
    qsort(of->rows, of->count, sizeof *of->rows, by_device);
    size_t kept = 1;
    for (size_t i = 1; i < of->count; i++) {
        if (of->rows[i].device != of->rows[kept - 1].device)
            of->rows[kept++] = of->rows[i];
    }
    of->count = kept;
}

static const char *source_hash(const result_row *row)
{
    const char *key = view_of(row->suite)->source_param;
    return key ? json_get_text(row->params, key) : NULL;
}

/* The case's name, less its sources' hash. Its inputs' hashes stay, which the params lack. Then
 * only its section tells a kernel from another with a file of the same name. */
static char *case_key(const result_row *row)
{
    const char *name = row->case_name, *hash = source_hash(row);
    if (!hash)
        return text_copy(name);
    char *word = text_format(" %s=%s", view_of(row->suite)->source_param, hash);
    const char *at = strstr(name, word);
    char *key =
        at ? text_format("%s\n%.*s%s", row->section, (int)(at - name), name, at + strlen(word))
           : text_format("%s\n%s", row->section, name);
    free(word);
    return key;
}

static void form_cases(collection *all)
{
    json_t *places = json_object();
    for (size_t i = 0; i < all->record->row_count; i++) {
        result_row *row = &all->record->rows[i];
        if (row_is_probe(row))
            continue;
        char *key = case_key(row);
        size_t place = all->case_of[i] = place_of(places, key);
        free(key);
        compared_case *of =
            place < all->case_count ? &all->cases[place] : ARRAY_PUSH(all->cases, all->case_count);
        size_t who = collection_device(all, row);
        *ARRAY_PUSH(of->rows, of->count) = (case_row){who, row};
        all->devices[who].row_count++;
    }
    json_decref(places);
}

static bool share_a_device(const compared_case *first, const compared_case *second)
{
    for (size_t i = 0; i < second->count; i++) {
        if (case_row_on(first, second->rows[i].device))
            return true;
    }
    return false;
}

/* One of the cases before `count` that is this one under another section's name; or `count`. */
static size_t namesake_of(const collection *all, size_t count, const compared_case *own,
                          const json_t *places)
{
    for (size_t i = 0; i < own->count; i++) {
        const json_t *place = json_object_get(places, own->rows[i].row->case_name);
        if (place && !share_a_device(&all->cases[json_integer_value(place)], own))
            return (size_t)json_integer_value(place);
    }
    return count;
}

/* A kernel whose section was renamed is still the same case, as any other is. */
static void join_renamed_sections(collection *all)
{
    json_t *places = json_object();
    size_t *moved = memory_zeroed(all->case_count, sizeof *moved), kept = 0;
    for (size_t i = 0; i < all->case_count; i++) {
        compared_case own = all->cases[i];
        bool is_kernel = source_hash(own.rows[0].row);
        moved[i] = is_kernel ? namesake_of(all, kept, &own, places) : kept;
        for (size_t n = 0; is_kernel && n < own.count; n++)
            json_set_count(places, own.rows[n].row->case_name, moved[i]);
        compared_case *into = &all->cases[moved[i]];
        if (moved[i] == kept) {
            *into = own;
            kept++;
            continue;
        }
        for (size_t n = 0; n < own.count; n++)
            *ARRAY_PUSH(into->rows, into->count) = own.rows[n];
        keep_one_row_each(into);
        free(own.rows);
    }
    for (size_t i = 0; kept > 0 && i < all->record->row_count; i++)
        all->case_of[i] = moved[all->case_of[i]];
    all->case_count = kept;
    free(moved);
    json_decref(places);
}

void collection_finish(collection *all)
{
    all->case_of = memory_zeroed(all->record->row_count, sizeof *all->case_of);
    form_cases(all);
    for (size_t i = 0; i < all->case_count; i++)
        keep_one_row_each(&all->cases[i]);
    join_renamed_sections(all);
}

void collection_clear(collection *all)
{
    for (size_t i = 0; i < all->file_count; i++) {
        free(all->files[i].label);
        free(all->files[i].started);
    }
    for (size_t i = 0; i < all->device_count; i++)
        free(all->devices[i].own_id);
    for (size_t i = 0; i < all->case_count; i++)
        free(all->cases[i].rows);
    free(all->files);
    free(all->devices);
    free(all->cases);
    json_decref(all->device_places);
    free(all->case_of);
    results_destroy(all->record);
    *all = (collection){0};
}

const compared_case *collection_case(const collection *all, const result_row *row)
{
    return &all->cases[all->case_of[row - all->record->rows]];
}

size_t collection_device(const collection *all, const result_row *row)
{
    return json_get_count(all->device_places, row->device);
}

static int to_device(const void *wanted, const void *item)
{
    size_t x = *(const size_t *)wanted, y = ((const case_row *)item)->device;
    return (x > y) - (x < y);
}

result_row *case_row_on(const compared_case *of, size_t device_index)
{
    const case_row *found =
        bsearch(&device_index, of->rows, of->count, sizeof *of->rows, to_device);
    return found ? found->row : NULL;
}

report_metric case_clock(const compared_case *of, const report_options *options)
{
    report_metric clock = view_clock(view_of(of->rows[0].row->suite), options);
    size_t with_it = 0, with_other = 0;
    for (size_t i = 0; i < of->count; i++) {
        with_it += row_time(of->rows[i].row, clock) != NULL;
        with_other += row_time(of->rows[i].row, other_clock(clock)) != NULL;
    }
    return with_other > with_it ? other_clock(clock) : clock;
}

/* A tool that indents JSON may write 1.0 as 1, or the reverse. */
static bool same_params(json_t *first, json_t *second)
{
    if (first == second)
        return true;
    for (void *at = json_object_iter(first); at; at = json_object_iter_next(first, at)) {
        const json_t *own = json_object_iter_value(at);
        const json_t *other = json_object_get(second, json_object_iter_key(at));
        bool numbers = json_is_number(own) && json_is_number(other);
        if (numbers ? json_number_value(own) != json_number_value(other) : !json_equal(own, other))
            return false;
    }
    return json_object_size(first) == json_object_size(second);
}

const char *rows_differ_in(const result_row *first, const result_row *second)
{
    if (first->method != second->method)
        return "method";
    /* A user kernel's params are as written, and its case has said what they come to. */
    if (view_of(first->suite)->source_param)
        return NULL;
    return same_params(first->params, second->params) ? NULL : "settings";
}

bool rows_differ_in_source(const result_row *first, const result_row *second)
{
    return !text_equal(source_hash(first), source_hash(second));
}

const compared_device *device_stands_in_for(const collection *all, const compared_device *own)
{
    const compared_device *found = NULL;
    for (size_t i = 0; device_is_software(own->about) && i < all->device_count; i++) {
        const compared_device *who = &all->devices[i];
        if (who->row_count == 0 || !json_text_is(who->about, "kind", "gpu") ||
            !json_text_is(who->about, "backend", json_get_text(own->about, "backend")))
            continue;
        if (who->file == own->file)
            return NULL;
        found = found ? found : who;
    }
    return found;
}

static bool holds_version(const char *text, size_t length)
{
    for (size_t i = 1; i + 1 < length; i++) {
        if (text[i] == '.' && isdigit((unsigned char)text[i - 1]) &&
            isdigit((unsigned char)text[i + 1]))
            return true;
    }
    return false;
}

/* Mesa writes versions into names: "llvmpipe (LLVM 15.0.6, 256 bits)". */
char *device_model(const compared_device *of)
{
    const char *name = json_get_text(of->about, "name"), *kind = json_get_text(of->about, "kind");
    char *model = text_format("%s\n%s\n%s", json_get_text(of->about, "backend"), kind ? kind : "",
                              name ? name : "");
    for (char *open = model; (open = strchr(open, '(')); open++) {
        size_t length = strcspn(open + 1, "()") + 1;
        if (open[length] == ')' && holds_version(open, length))
            memmove(open + 1, open + length, strlen(open + length) + 1);
    }
    return model;
}
