#include "report/naming.h"

#include "base/ascii.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/view.h"

#include <inttypes.h>
#include <string.h>

/* Never rounded: 33554433 must not pass for 32Mi. */
static char *size_text(uint64_t size, bool bytes)
{
    static const struct {
        uint64_t factor;
        const char *prefix;
    } scales[] = {{1U << 30, "Gi"}, {1000000000, "G"}, {1U << 20, "Mi"},
                  {1000000, "M"},   {1U << 10, "Ki"},  {1000, "k"}};
    for (size_t i = 0; i < COUNT_OF(scales) && size >= (bytes ? 1000 : 100000); i++) {
        if (size % scales[i].factor == 0)
            return text_format("%" PRIu64 "%s%s%s", size / scales[i].factor, bytes ? " " : "",
                               scales[i].prefix, bytes ? "B" : "");
    }
    return text_format("%" PRIu64 "%s", size, bytes ? " B" : "");
}

char *param_text(const result_row *row, const char *key)
{
    const json_t *value = json_object_get(row->params, key);
    const suite_view *view = view_of(row->suite);
    if (strcmp(key, "size") == 0 && json_integer_value(value) > 0) {
        char *text = size_text(json_get_count(row->params, key), view->size_is_bytes);
        list_append(&text, " ", view->size_unit ? text_copy(view->size_unit(row)) : NULL);
        return text;
    }
    if (strcmp(key, "idle") == 0 && json_number_value(value) > 0)
        return text_copy(text_seconds(json_number_value(value)).text);
    if (strcmp(key, "cache") == 0 && !value)
        return text_copy(view->implied_cache);
    return json_as_text(value);
}

char *setting_text(const result_row *row, const char *key)
{
    char *value = param_text(row, key);
    if (!value || text_has_word("size op type variant mode", key) ||
        text_has_word(view_of(row->suite)->self_evident, key))
        return value;
    char *text = text_has_word("wait cache", key) ? text_format("%s %s", value, key)
                                                  : text_format("%s %s", key, value);
    free(value);
    return text;
}

/* The length of N in "NxNxN", or 0. */
static size_t cube_side(const char *shape)
{
    size_t side = shape ? strcspn(shape, "x") : 0;
    bool cube = side > 0 && strlen(shape) == 3 * side + 2 && shape[2 * side + 1] == 'x' &&
                strncmp(shape, shape + side + 1, side) == 0 &&
                strncmp(shape, shape + 2 * side + 2, side) == 0;
    return cube ? side : 0;
}

static void add_param_column(table *into, const result_row *const *lines, const char *key)
{
    /* A sweep of many defines would leave its figures no room. */
    const char *macro = ascii_prefix(key, "define.");
    bool plain = macro && !json_object_get(lines[0]->params, macro);
    cell *cells = table_add_cells(into, plain ? macro : key, COLUMN_KEY);
    bool cubes = strcmp(key, "size") == 0;
    for (size_t line = 0; line < into->line_count; line++) {
        cells[line].text = param_text(lines[line], key);
        cubes = cubes && cube_side(cells[line].text) > 0;
    }
    for (size_t line = 0; cubes && line < into->line_count; line++)
        cells[line].text[cube_side(cells[line].text)] = '\0';
}

static void add_label_column(table *into, const result_row *const *lines)
{
    cell *cells = table_add_cells(into, "label", COLUMN_KEY);
    for (size_t line = 0; line < into->line_count; line++)
        cells[line].text = text_copy(lines[line]->label);
    table_drop_if_empty(into);
}

static bool varies(const result_row *const *lines, size_t count, const char *key)
{
    for (size_t line = 1; line < count; line++) {
        if (!json_equal(json_object_get(lines[0]->params, key),
                        json_object_get(lines[line]->params, key)))
            return true;
    }
    return false;
}

static bool is_unstated(const result_row *row, const char *key)
{
    char *stem = text_format("%.*s", (int)strcspn(key, "."), key);
    bool unstated = text_has_word(view_of(row->suite)->unstated, stem);
    free(stem);
    return unstated;
}

void name_lines(table *into, const result_row *const *lines, const char *hidden)
{
    json_t *keys = json_object();
    for (size_t line = 0; line < into->line_count; line++)
        json_object_update_missing(keys, lines[line]->params);
    bool labelled = false;
    char *constants = NULL;
    for (void *at = json_object_iter(keys); at; at = json_object_iter_next(keys, at)) {
        const char *key = json_object_iter_key(at);
        bool is_size = strcmp(key, "size") == 0;
        bool varying = varies(lines, into->line_count, key);
        if (text_has_word(hidden, key) || (!varying && is_unstated(lines[0], key)))
            continue;
        if (varying || (into->line_count == 1 && into->column_count == 0)) {
            add_param_column(into, lines, key);
            if (is_size)
                add_label_column(into, lines);
            labelled |= is_size;
        } else {
            char *value = param_text(lines[0], key);
            list_append(&constants, ", ", value ? text_format("%s=%s", key, value) : NULL);
            free(value);
        }
    }
    list_append(&into->subtitle, "; ", constants);
    if (!labelled)
        add_label_column(into, lines);
    json_decref(keys);
}

const char *device_short_name(const results *record, const char *id)
{
    const char *backend = json_get_text(results_device(record, id), "backend");
    size_t sharing = 0;
    for (size_t i = 0; backend && i < json_array_size(record->devices); i++)
        sharing += json_text_is(json_array_get(record->devices, i), "backend", backend);
    return sharing == 1 ? backend : id;
}

int device_label_length(const char *id)
{
    const char *slash = strrchr(id, '/');
    return slash ? (int)(slash - id) + 1 : 0;
}

bool devices_are_of_one_file(const char *first, const char *second)
{
    int length = device_label_length(first);
    return length == device_label_length(second) && strncmp(first, second, (size_t)length) == 0;
}

bool device_is_software(const json_t *device)
{
    return json_text_is(device, "kind", "software");
}

const char *device_product(const json_t *device)
{
    const char *name = json_get_text(device, "name");
    return name ? name : "unnamed";
}

void describe_device(entries *into, const char *term, const json_t *device, const char *place)
{
    const char *driver = json_get_text(device, "driver");
    bool software = device_is_software(device);
    char *text =
        text_format("%s%s", device_product(device), software ? " [software: runs on the CPU]" : "");
    if (json_is_true(json_object_get(device, "integrated")))
        text_append(&text, " [integrated]");
    list_append(&text, ", driver ", text_copy(driver));
    list_append(&text, ", ", text_copy(place));
    entries_add(into, text_copy(term), text, software ? TONE_WARNING : TONE_PLAIN);
}

static bool share_text(const json_t *first, const json_t *second, const char *key)
{
    const char *text = json_get_text(first, key);
    return text && *text && json_text_is(second, key, text);
}

bool devices_are_one_gpu(const json_t *first, const json_t *second)
{
    return json_text_is(first, "kind", "gpu") && json_text_is(second, "kind", "gpu") &&
           (share_text(first, second, "uuid") || share_text(first, second, "pci"));
}

const char *row_reason(const result_row *row)
{
    return row->reason ? row->reason : "no reason is recorded";
}

void cell_set_status(table *in, cell *shown, const result_row *row)
{
    const char *status = outcome_name(row->status);
    shown->text = text_copy(status);
    shown->tone = row->status == OUTCOME_SKIPPED ? TONE_FAINT : TONE_BAD;
    table_footnote(in, shown, text_format("%s: %s", status, row_reason(row)),
                   row->status == OUTCOME_SKIPPED ? TONE_PLAIN : TONE_BAD);
}
