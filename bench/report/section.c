/* Each of a view's columns becomes a group, so that the devices, or one device's variants, stand
 * side by side however the table has to be cut to fit. */
#include "report/section.h"

#include "base/memory.h"
#include "base/text.h"
#include "program/resources.h"
#include "report/figures.h"
#include "report/naming.h"
#include "report/remarks.h"

#include <math.h>
#include <string.h>

typedef struct builder {
    const grid *grid;
    table *table;
    view_column *columns;
    size_t column_count;
    const time_unit *unit; /* of all columns that are times */
    json_t *metrics;       /* {name: a row's metric} */
    remarks remarks;
} builder;

static bool is_time(const view_column *shown)
{
    return shown->what <= SHOW_DEVICE_TIME && !quantity_rate_unit(shown->what);
}

static bool is_ratio(const view_column *shown)
{
    return shown->what == SHOW_OVER_VARIANT || shown->what == SHOW_OVER_LIBRARY ||
           shown->what == SHOW_OVER_BASELINE;
}

static void want_column(builder *build, view_column wanted)
{
    *ARRAY_PUSH(build->columns, build->column_count) = wanted;
}

static void choose_columns(builder *build)
{
    const grid *in = build->grid;
    const view_column *listed = view_lead_column(in->view, in->rows.rows[0]);
    want_column(build, *listed);
    if (in->has_baselines)
        want_column(build, (view_column){"speed-up", .what = SHOW_OVER_BASELINE});
    for (const view_column *each = listed + 1; each->title; each++) {
        if (view_shows(in->view, each, in->rows.rows[0]))
            want_column(build, *each);
    }
    bool has_verdicts = false;
    for (size_t i = 0; i < in->rows.count; i++) {
        json_object_update_missing(build->metrics, in->rows.rows[i]->metrics);
        has_verdicts |= row_note_text(in->rows.rows[i], "verdict") != NULL;
    }
    if (has_verdicts)
        want_column(build, (view_column){"verdict", .what = SHOW_VERDICT});
    const char *name;
    json_t *metric;
    json_object_foreach (build->metrics, name, metric) {
        if (!text_has_word("compute bandwidth clock", name) &&
            !text_equal(name, build->columns->title) &&
            (in->view->shows_resources || !text_has_word(RESOURCE_METRICS, name)))
            want_column(build, (view_column){name, .what = SHOW_METRIC});
        if (text_equal(name, "roofline"))
            want_column(build, (view_column){"roof_level", .what = SHOW_CHOSEN});
    }
}

static void widen_range(const builder *build, const view_column *shown, time_range *range)
{
    for (size_t i = 0; i < build->grid->rows.count; i++)
        time_range_add(range, grid_figure_of(build->grid, shown, build->grid->rows.rows[i]).value);
}

static const time_unit *table_unit(const builder *build)
{
    time_range range = {0};
    for (size_t i = 0; i < build->column_count; i++) {
        if (is_time(&build->columns[i]))
            widen_range(build, &build->columns[i], &range);
    }
    return time_unit_for(build->grid->record->unit, range);
}

static const char *metric_unit(const builder *build, const view_column *shown)
{
    const json_t *metric = json_object_get(build->metrics, shown->title);
    return shown->what == SHOW_METRIC ? json_get_text(metric, "unit") : NULL;
}

/* NULL if the column is no time. */
static const time_unit *unit_of(const builder *build, const view_column *shown)
{
    if (!text_equal(metric_unit(build, shown), "us"))
        return is_time(shown) ? build->unit : NULL;
    time_range range = {0};
    widen_range(build, shown, &range);
    return time_unit_for(build->grid->record->unit, range);
}

/* For a column of a rate. */
static rate_unit rate_unit_of(const builder *build, const view_column *shown)
{
    time_range range = {0};
    widen_range(build, shown, &range);
    const char *unit = quantity_rate_unit(shown->what), *floats = unit;
    for (size_t i = 0; text_equal(unit, floats) && i < build->grid->rows.count; i++)
        unit = row_rate_unit(shown->what, build->grid->rows.rows[i]);
    return rate_unit_for(unit, range.most);
}

static char *heading(const builder *build, const view_column *shown)
{
    if (quantity_rate_unit(shown->what))
        return text_copy(rate_unit_of(build, shown).symbol);
    const time_unit *scale = unit_of(build, shown);
    const char *unit = scale ? scale->symbol : metric_unit(build, shown);
    unit = text_equal(unit, "x") ? "×" : unit;
    char *text =
        unit && *unit ? text_format("%s (%s)", shown->title, unit) : text_copy(shown->title);
    for (char *at = text; (at = strchr(at, '_'));)
        *at = ' ';
    return text;
}

static void fill_verdict(builder *build, cell *into, const result_row *row)
{
    const char *text = row_note_text(row, "verdict");
    if (!text)
        return;
    into->text = text_format("%.*s", (int)strcspn(text, ":"), text);
    into->tone = row_distrusts_timer(row) ? TONE_BAD : TONE_GOOD;
    table_footnote(build->table, into, text_copy(text), TONE_PLAIN);
}

static void fill_lead(builder *build, cell *into, const result_row *row)
{
    if (row->status != OUTCOME_OK) {
        cell_set_status(build->table, into, row);
        return;
    }
    if (!into->text)
        into->text = text_copy("ok");
    report_metric clock = grid_row_clock(build->grid, row);
    if (clock != build->grid->clock)
        table_footnote(build->table, into,
                       text_format("on the %s clock: the row has no %s time", clock_name(clock),
                                   clock_name(build->grid->clock)),
                       TONE_PLAIN);
    remarks_add(&build->remarks, into, row, clock);
}

/* What the column's figures are divided by. */
static double scale_of(const builder *build, const view_column *shown)
{
    if (quantity_rate_unit(shown->what))
        return rate_unit_of(build, shown).billions;
    const time_unit *unit = unit_of(build, shown);
    return unit ? unit->microseconds : 1;
}

static void fill_cell(builder *build, cell *into, const view_column *shown, double scale,
                      const result_row *row)
{
    bool lead = shown == build->columns;
    grid_figure taken = grid_figure_of(build->grid, shown, row);
    if (shown->what == SHOW_VERDICT)
        fill_verdict(build, into, row);
    else if (shown->what == SHOW_CHOSEN)
        into->text = text_copy(json_get_text(row->chosen, shown->title));
    else if (is_ratio(shown))
        into->text = ratio_text(taken.value);
    else if ((text_equal(metric_unit(build, shown), "calls") ||
              (shown->what == SHOW_METRIC && text_has_word(RESOURCE_METRICS, shown->title))) &&
             isfinite(taken.value))
        into->text = text_format("%.0f", taken.value);
    else
        into->text = figure_text(taken.value / scale);
    if (into->text && text_equal(metric_unit(build, shown), "us") &&
        build->grid->stat != STAT_MEDIAN)
        table_footnote(build->table, into, text_copy("--stat does not apply to this figure"),
                       TONE_PLAIN);
    /* A figure that only rescales the first has the first's spread. */
    bool rescales = !is_time(shown) || shown->what == SHOW_TIME_PER_OP ||
                    shown->what == SHOW_SUBMIT_TIME_PER_OP;
    if (into->text && (lead || !rescales))
        into->spread = spread_text(taken.time);
    if (lead)
        fill_lead(build, into, row);
}

static char *slot_name(const builder *build, size_t slot)
{
    const result_row *first = build->grid->slots.rows[slot];
    if (build->grid->slot_params)
        return variant_name(first, build->grid->slot_params);
    return text_copy(device_short_name(build->grid->record, first->device));
}

static void add_column(builder *build, const view_column *shown, size_t slot)
{
    const grid *in = build->grid;
    char *what = heading(build, shown);
    bool alone = in->slots.count == 1 && !(in->has_baselines && shown == build->columns);
    column_role role =
        shown->what == SHOW_VERDICT || shown->what == SHOW_CHOSEN ? COLUMN_TEXT : COLUMN_FIGURE;
    column *added = alone ? table_add_column(build->table, NULL, what, role)
                          : table_add_column(build->table, what, slot_name(build, slot), role);
    double scale = scale_of(build, shown);
    for (size_t line = 0; line < in->lines.count; line++) {
        if (grid_at(in, line, slot))
            fill_cell(build, &added->cells[line], shown, scale, grid_at(in, line, slot));
    }
    table_drop_if_empty(build->table);
}

/* ---- Baselines ---- */

static const result_row *line_baseline(const grid *in, size_t line)
{
    const result_row *baseline = NULL;
    for (size_t slot = 0; !baseline && slot < in->slots.count; slot++)
        baseline = grid_baseline(in, grid_at(in, line, slot));
    return baseline;
}

/* "cuBLAS 13.1", or NULL. */
static char *library_name(const result_row *row)
{
    char *name = text_copy(json_get_text(row->chosen, "library"));
    if (name)
        list_append(&name, " ", json_as_text(json_object_get(row->chosen, "library_version")));
    return name;
}

/* Takes the text over. */
static void note_once(builder *build, json_t *said, char *text)
{
    if (!json_object_get(said, text))
        entries_add(&build->table->notes, NULL, text_copy(text), TONE_PLAIN);
    json_object_set_new_nocheck(said, text, json_true());
    free(text);
}

/* "cpu, library, OpenBLAS 0.3.21" */
static char *baseline_name(const grid *in, const result_row *baseline)
{
    char *text = text_copy(device_short_name(in->record, baseline->device));
    list_append(&text, ", ", text_copy(json_get_text(baseline->params, "variant")));
    list_append(&text, ", ", library_name(baseline));
    return text;
}

/* The first line's is stated, and the others' are footnotes. */
static void name_baseline(builder *build, cell *shown, const result_row *baseline, char **usual)
{
    char *name = baseline_name(build->grid, baseline);
    if (!*usual) {
        entries_add(&build->table->notes, NULL,
                    text_format("Speed-up is over the baseline: %s", name), TONE_PLAIN);
        *usual = text_copy(name);
    } else if (!text_equal(name, *usual)) {
        table_footnote(build->table, shown, text_format("here the baseline is %s", name),
                       TONE_PLAIN);
    }
    free(name);
}

static void add_baseline_column(builder *build)
{
    const grid *in = build->grid;
    const view_column *lead = build->columns;
    column *added = table_add_column(build->table, heading(build, lead), NULL, COLUMN_FIGURE);
    char *usual = NULL;
    double scale = scale_of(build, lead);
    for (size_t line = 0; line < in->lines.count; line++) {
        const result_row *baseline = line_baseline(in, line);
        if (!baseline)
            continue;
        const char *name = device_short_name(in->record, baseline->device);
        if (!added->title)
            added->title = text_format("%s baseline", name);
        fill_cell(build, &added->cells[line], lead, scale, baseline);
        name_baseline(build, &added->cells[line], baseline, &usual);
    }
    free(usual);
}

static const time_summary *table_time(const builder *build, const result_row *row)
{
    return row_time(row, build->grid->clock);
}

static bool is_stand_in(const grid *in, const result_row *row)
{
    return row && in->view->on_cpu && row_is_stand_in(row, results_device(in->record, row->device));
}

/* The fastest of the line and its baseline, but for those of one device. */
static const result_row *fastest(const builder *build, size_t line, const char *except)
{
    const grid *in = build->grid;
    const result_row *best = NULL;
    double least = INFINITY;
    for (size_t slot = 0; slot <= in->slots.count; slot++) {
        const result_row *row =
            slot < in->slots.count ? grid_at(in, line, slot) : line_baseline(in, line);
        double time = time_figure(table_time(build, row), build->grid->stat);
        if (row && time < least && !is_stand_in(in, row) && !text_equal(row->device, except)) {
            least = time;
            best = row;
        }
    }
    return best;
}

static void add_winner_column(builder *build)
{
    const results *record = build->grid->record;
    cell *cells = table_add_cells(build->table, "winner", COLUMN_TEXT);
    for (size_t line = 0; line < build->grid->lines.count; line++) {
        const result_row *first = fastest(build, line, NULL);
        const result_row *second = first ? fastest(build, line, first->device) : NULL;
        if (!second)
            continue;
        cells[line].text = text_copy(device_short_name(record, first->device));
        if (time_surely_less(table_time(build, first), table_time(build, second)))
            cells[line].tone = TONE_GOOD;
        else
            text_append(&cells[line].text, " ≈ %s", device_short_name(record, second->device));
    }
    table_drop_if_empty(build->table);
}

/* ---- The whole table ---- */

static void name_libraries(builder *build)
{
    const grid *in = build->grid;
    json_t *said = json_object();
    for (size_t i = 0; i < in->lines.count * in->slots.count; i++) {
        const result_row *row = in->cells[i];
        const result_row *library = row ? grid_library(in, row) : NULL;
        char *name = library ? library_name(library) : NULL;
        if (!name)
            continue;
        char *text =
            text_format("Library for %s: %s", device_short_name(in->record, row->device), name);
        if (!text_equal(library->device, row->device))
            text_append(&text, " (the same GPU, through %s)",
                        device_short_name(in->record, library->device));
        note_once(build, said, text);
        free(name);
    }
    json_decref(said);
}

/* The way of waiting alone can be worth a factor of three. */
static void name_waits(builder *build)
{
    const grid *in = build->grid;
    json_t *said = json_object();
    char *list = NULL;
    for (size_t i = 0; i < in->rows.count; i++) {
        const result_row *row = in->rows.rows[i];
        const char *wait = json_get_text(row->params, "wait");
        const char *call = json_get_text(row->chosen, "wait");
        if (!wait || !call)
            continue;
        char *text =
            text_format("%s %s is %s", device_short_name(in->record, row->device), wait, call);
        if (!json_object_get(said, text))
            text_append(&list, "%s%s", list ? "; " : "Waits: ", text);
        json_object_set_new_nocheck(said, text, json_true());
        free(text);
    }
    if (list)
        entries_add(&build->table->notes, NULL, list, TONE_PLAIN);
    json_decref(said);
}

static void name_stand_in(builder *build)
{
    const grid *in = build->grid;
    bool has_cpu = in->has_baselines && is_stand_in(in, line_baseline(in, 0));
    for (size_t slot = 0; in->slots.count > 1 && slot < in->slots.count; slot++)
        has_cpu |= is_stand_in(in, in->slots.rows[slot]);
    if (has_cpu)
        entries_add(&build->table->notes, NULL,
                    text_format("On the CPU this is only %s.", in->view->on_cpu), TONE_PLAIN);
}

static void add_figures(builder *build)
{
    const grid *in = build->grid;
    if (in->has_baselines)
        add_baseline_column(build);
    for (size_t i = 0; i < build->column_count; i++) {
        for (size_t slot = 0; slot < in->slots.count; slot++)
            add_column(build, &build->columns[i], slot);
        if (build->columns[i].what == SHOW_OVER_BASELINE && !in->view->has_own_winners)
            add_winner_column(build);
    }
}

static char *where_and_how(const builder *build)
{
    const grid *in = build->grid;
    char *text = NULL;
    if ((in->slot_params || in->slots.count == 1) && json_array_size(in->record->devices) > 1)
        text = text_copy(in->slots.rows[0]->device);
    if (build->columns[0].what != SHOW_HOST_TIME)
        list_append(&text, ", ", text_format("%s clock", clock_name(build->grid->clock)));
    return text;
}

void section_table(page *into, const grid *in)
{
    builder build = {
        .grid = in,
        .table = page_add_table(into, text_copy(in->rows.rows[0]->section), in->lines.count),
        .metrics = json_object(),
    };
    choose_columns(&build);
    build.unit = table_unit(&build);
    build.table->subtitle = where_and_how(&build);
    name_lines(build.table, in->lines.rows, in->slot_params);
    if (in->view->caption)
        entries_add(&build.table->notes, NULL, text_copy(in->view->caption), TONE_PLAIN);
    if (in->view->names_waits)
        name_waits(&build);
    name_stand_in(&build);
    name_libraries(&build);
    add_figures(&build);
    remarks_finish(&build.remarks, build.table);
    json_decref(build.metrics);
    free(build.columns);
}
