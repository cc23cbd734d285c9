#include "report/grid.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"

#include <math.h>

static const char *text_or(const json_t *object, const char *key, const char *fallback)
{
    const char *text = json_get_text(object, key);
    return text ? text : fallback;
}

char *variant_name(const result_row *row, const char *params)
{
    char *name = text_copy(text_or(row->params, "variant", ""));
    const char *type = text_or(row->params, "type", "f32");
    const char *tile = text_or(row->params, "tile", "auto");
    if (text_has_word(params, "type") && !text_equal(type, "f32"))
        list_append(&name, " ", text_copy(type));
    list_append(&name, " ", text_equal(tile, "auto") ? NULL : text_copy(tile));
    return name;
}

static char *variant_key(const result_row *row, const char *device, const char *variant)
{
    char *problem = params_key(row->params, VARIANT_PARAMS);
    char *key =
        text_format("%s\n%s\n%s\n%s", device, variant, text_or(row->params, "type", ""), problem);
    free(problem);
    return key;
}

/* The ok row of that device and variant for the same problem and type, or NULL. */
static const result_row *grid_variant(const grid *in, const result_row *row, const char *device,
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
    return in->slot_params ? params_key(row->params, in->slot_params) : text_copy(row->case_name);
}

static char *slot_key(const grid *in, const result_row *row)
{
    return in->slot_params ? variant_name(row, in->slot_params) : text_copy(row->device);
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
    return in->view->variants_side_by_side && several_variants && !in->has_baselines;
}

/* Each type then gets a line, since their columns would multiply. */
static bool has_variant_of_several_types(const grid *in)
{
    row_index variants = {0};
    bool several = false;
    for (size_t i = 0; !several && i < in->rows.count; i++) {
        const result_row *row = in->rows.rows[i];
        size_t first = row_index_add(&variants, variant_name(row, NULL), row);
        several = !text_equal(json_get_text(variants.rows[first]->params, "type"),
                              json_get_text(row->params, "type"));
    }
    row_index_clear(&variants);
    return several;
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
    if (is_side_by_side(in))
        in->slot_params = has_variant_of_several_types(in) ? "variant tile" : VARIANT_PARAMS;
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

static report_metric choose_clock(const grid *in, const report_options *options)
{
    /* Against a baseline, the launch and the wait are part of the price. */
    report_metric clock =
        in->has_baselines && !options->metric ? METRIC_HOST : view_clock(in->view, options);
    bool has_it = false, has_other = false;
    for (size_t i = 0; i < in->rows.count; i++) {
        has_it |= row_time(in->rows.rows[i], clock) != NULL;
        has_other |= row_time(in->rows.rows[i], other_clock(clock)) != NULL;
    }
    return has_other && !has_it ? other_clock(clock) : clock;
}

grid grid_arrange(const results *record, const report_options *options, const row_index *everywhere,
                  row_index section)
{
    grid made = {
        .record = record,
        .view = view_of(section.rows[0]->suite),
        .stat = options->stat,
        .everywhere = everywhere,
        .rows = section,
    };
    open_lines_and_slots(&made);
    made.clock = choose_clock(&made, options);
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

/* ---- Figures ---- */

report_metric grid_row_clock(const grid *in, const result_row *row)
{
    report_metric other = other_clock(in->clock);
    return !row_time(row, in->clock) && row_time(row, other) ? other : in->clock;
}

/* Both on the row's own clock: there is no ratio across clocks or methods. */
static double speed_over(const grid *in, const result_row *row, const result_row *rival)
{
    if (!rival || rival == row || rival->method != row->method)
        return NAN;
    report_metric clock = grid_row_clock(in, row);
    if (grid_row_clock(in, rival) != clock)
        return NAN;
    return time_figure(row_time(rival, clock), in->stat) /
           time_figure(row_time(row, clock), in->stat);
}

const result_row *grid_library(const grid *in, const result_row *row)
{
    if (!in->has_libraries)
        return NULL;
    const result_row *own = grid_variant(in, row, row->device, "library"), *best = NULL;
    const json_t *device = results_device(in->record, row->device);
    for (size_t slot = 0; !own && !in->slot_params && slot < in->slots.count; slot++) {
        const char *id = in->slots.rows[slot]->device;
        const result_row *rival = grid_variant(in, row, id, "library");
        if (rival && devices_are_one_gpu(device, results_device(in->record, id)) &&
            (!best || speed_over(in, rival, best) > 1))
            best = rival;
    }
    return own ? own : best;
}

static grid_figure divided_time(const grid *in, const view_column *wanted, const result_row *row,
                                const time_summary *time)
{
    double count =
        wanted->per ? json_get_real(row->params, wanted->per) : quantity_amount(wanted->what, row);
    return (grid_figure){count > 0 ? time_figure(time, in->stat) / count : NAN, time};
}

grid_figure grid_figure_of(const grid *in, const view_column *wanted, const result_row *row)
{
    if (!row || row->status != OUTCOME_OK)
        return (grid_figure){NAN, NULL};
    const time_summary *time = row_time(row, grid_row_clock(in, row));
    double shown = time_figure(time, in->stat);
    switch (wanted->what) {
    case SHOW_TIME:
    case SHOW_TIME_PER_OP:
        return divided_time(in, wanted, row, time);
    case SHOW_SUBMIT_TIME:
    case SHOW_SUBMIT_TIME_PER_OP:
        return divided_time(in, wanted, row, time_exists(&row->submit_us) ? &row->submit_us : NULL);
    case SHOW_HOST_TIME:
        return divided_time(in, wanted, row, row_time(row, METRIC_HOST));
    case SHOW_DEVICE_TIME:
        return divided_time(in, wanted, row, row_time(row, METRIC_DEVICE));
    case SHOW_COMPUTE:
    case SHOW_BANDWIDTH:
        return (grid_figure){rate_figure(quantity_amount(wanted->what, row), shown), time};
    case SHOW_OVER_VARIANT:
        return (grid_figure){
            speed_over(in, row, grid_variant(in, row, row->device, wanted->variant)), NULL};
    case SHOW_OVER_LIBRARY:
        return (grid_figure){speed_over(in, row, grid_library(in, row)), NULL};
    case SHOW_OVER_BASELINE:
        return (grid_figure){speed_over(in, row, grid_baseline(in, row)), NULL};
    case SHOW_METRIC:
        return (grid_figure){metric_beside(row, wanted->title, shown), NULL};
    default:
        return (grid_figure){NAN, NULL};
    }
}
