#include "report/grid.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"

static const char *text_or(const json_t *object, const char *key, const char *fallback)
{
    const char *text = json_get_text(object, key);
    return text ? text : fallback;
}

char *variant_name(const result_row *row)
{
    char *name = text_copy(text_or(row->params, "variant", ""));
    const char *type = text_or(row->params, "type", "f32");
    const char *tile = text_or(row->params, "tile", "auto");
    list_append(&name, " ", text_equal(type, "f32") ? NULL : text_copy(type));
    list_append(&name, " ", text_equal(tile, "auto") ? NULL : text_copy(tile));
    return name;
}

static char *problem_key(const result_row *row)
{
    json_t *problem = json_object();
    for (void *at = json_object_iter(row->params); at;
         at = json_object_iter_next(row->params, at)) {
        if (!text_has_word(VARIANT_PARAMS, json_object_iter_key(at)))
            json_object_set(problem, json_object_iter_key(at), json_object_iter_value(at));
    }
    char *key = json_dumps(problem, JSON_SORT_KEYS);
    json_decref(problem);
    if (!key)
        memory_exhausted();
    return key;
}

static char *variant_key(const result_row *row, const char *device, const char *variant)
{
    char *problem = problem_key(row);
    char *key =
        text_format("%s\n%s\n%s\n%s", device, variant, text_or(row->params, "type", ""), problem);
    free(problem);
    return key;
}

const result_row *grid_variant(const grid *in, const result_row *row, const char *device,
                               const char *variant)
{
    return row_index_find(&in->variants, variant_key(row, device, variant));
}

const result_row *grid_baseline(const grid *in, const result_row *row)
{
    const result_row *found = row_index_baseline(&in->rows, row);
    if (!found)
        found = row_index_baseline(in->everywhere, row);
    return found == row ? NULL : found;
}

static char *line_key(const grid *in, const result_row *row)
{
    return in->by_variant ? problem_key(row) : text_copy(row->case_name);
}

static char *slot_key(const grid *in, const result_row *row)
{
    return in->by_variant ? variant_name(row) : text_copy(row->device);
}

static bool is_side_by_side(const grid *in)
{
    bool several_variants = false;
    const result_row *first = in->rows.rows[0];
    for (size_t i = 0; i < in->rows.count; i++) {
        const result_row *row = in->rows.rows[i];
        if (!text_equal(row->device, first->device) || !json_get_text(row->params, "variant"))
            return false;
        several_variants |=
            !json_text_is(first->params, "variant", json_get_text(row->params, "variant"));
    }
    return in->layout->variants_side_by_side && several_variants && !in->has_baselines;
}

/* A row that is there only as a baseline stands beside others: it opens no line or slot. */
static void open_lines_and_slots(grid *in)
{
    row_index baselines = {0};
    for (size_t i = 0; i < in->rows.count; i++) {
        const result_row *baseline = grid_baseline(in, in->rows.rows[i]);
        if (baseline)
            row_index_add(&baselines, row_key(baseline->device, baseline->case_name), baseline);
    }
    in->has_baselines = baselines.count > 0;
    in->by_variant = is_side_by_side(in);
    for (size_t i = 0; i < in->rows.count; i++) {
        const result_row *row = in->rows.rows[i];
        if (row_index_find(&baselines, row_key(row->device, row->case_name)) &&
            !grid_baseline(in, row))
            continue;
        row_index_add(&in->lines, line_key(in, row), row);
        row_index_add(&in->slots, slot_key(in, row), row);
    }
    row_index_clear(&baselines);
}

grid grid_arrange(const results *record, const row_index *everywhere, row_index section)
{
    grid made = {
        .record = record,
        .layout = layout_of(section.rows[0]->suite),
        .everywhere = everywhere,
        .rows = section,
    };
    open_lines_and_slots(&made);
    made.cells = memory_zeroed(made.lines.count * made.slots.count, sizeof(const result_row *));
    for (size_t i = 0; i < section.count; i++) {
        const result_row *row = section.rows[i];
        const char *variant = json_get_text(row->params, "variant");
        made.has_libraries |= text_equal(variant, "library");
        if (variant && row->status == OUTCOME_OK)
            row_index_add(&made.variants, variant_key(row, row->device, variant), row);
        if (!row_index_find(&made.lines, line_key(&made, row)) ||
            !row_index_find(&made.slots, slot_key(&made, row)))
            continue;
        size_t line = row_index_add(&made.lines, line_key(&made, row), row);
        size_t slot = row_index_add(&made.slots, slot_key(&made, row), row);
        made.cells[line * made.slots.count + slot] = row;
    }
    return made;
}

const result_row *grid_at(const grid *in, size_t line, size_t slot)
{
    return in->cells[line * in->slots.count + slot];
}

void grid_clear(grid *old)
{
    row_index_clear(&old->lines);
    row_index_clear(&old->slots);
    row_index_clear(&old->variants);
    free(old->cells);
}
