#include "compare/side_by_side.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"
#include "report/remarks.h"
#include "report/row_index.h"
#include "report/section.h"
#include "report/view.h"

#include <math.h>

#define BEST_MARK "*"

typedef struct comparison {
    const collection *all;
    const device_columns *columns;
    const report_options *options;
} comparison;

/* A case, and what all its columns must agree on. */
typedef struct case_line {
    const compared_case *compared;
    report_metric clock;
    const result_row *reference; /* or NULL */
    const result_row *best;      /* NULL unless its interval is clear of all others */
    const char *difference;      /* NULL if all its times can be compared */
} case_line;

static double figure_of(const comparison *of, const case_line *line, const result_row *row)
{
    return time_figure(row_time(row, line->clock), of->options->stat);
}

/* A CPU's stand-in for the work is held only against other CPUs'. */
static bool is_aside(const collection *all, const compared_case *rows, const case_row *one)
{
    if (!row_is_stand_in(one->row, all->devices[one->device].about))
        return false;
    for (const case_row *each = rows->rows; each < rows->rows + rows->count; each++) {
        if (!row_is_stand_in(each->row, all->devices[each->device].about))
            return true;
    }
    return false;
}

static case_line line_of(const comparison *of, const compared_case *rows)
{
    const device_column *reference = of->columns->reference;
    case_line line = {rows, case_clock(rows, of->options),
                      reference ? case_row_on(rows, reference->device) : NULL, NULL, NULL};
    const result_row *fastest = NULL;
    for (const case_row *each = rows->rows; each < rows->rows + rows->count; each++) {
        double time = figure_of(of, &line, each->row);
        if (!isnan(time) && (!fastest || time < figure_of(of, &line, fastest)) &&
            !is_aside(of->all, rows, each))
            fastest = each->row;
    }
    size_t rivals = 0, beaten = 0;
    for (size_t i = 0; fastest && i < rows->count; i++) {
        const result_row *row = rows->rows[i].row;
        const time_summary *time = row_time(row, line.clock);
        if (!time || row == fastest || is_aside(of->all, rows, &rows->rows[i]))
            continue;
        rivals++;
        beaten += time_surely_less(row_time(fastest, line.clock), time);
        line.difference = line.difference ? line.difference : rows_differ_in(fastest, row);
    }
    line.best = rivals > 0 && beaten == rivals && !line.difference ? fastest : NULL;
    return line;
}

static double relative_speed(const comparison *of, const case_line *line, const result_row *row)
{
    if (!row || !line->reference || rows_differ_in(row, line->reference))
        return NAN;
    return figure_of(of, line, line->reference) / figure_of(of, line, row);
}

void comparison_annotate(const collection *all, const device_columns *columns,
                         const report_options *options)
{
    comparison of = {all, columns, options};
    for (size_t i = 0; columns->reference && i < all->case_count; i++) {
        case_line line = line_of(&of, &all->cases[i]);
        for (size_t n = 0; n < line.compared->count; n++) {
            result_row *row = line.compared->rows[n].row;
            row_set_metric(row, "relative_speed", relative_speed(&of, &line, row), "x",
                           clock_name(line.clock));
        }
    }
}

/* ---- A table for each section ---- */

typedef struct time_table {
    table *table;
    case_line *lines;
    report_metric clock;
    const time_unit *unit;
    remarks remarks;
} time_table;

/* What the suite's own table leads with, if that is a rate; else SHOW_TIME. */
static quantity shown_as(const result_row *row)
{
    const quantity lead = view_lead_column(view_of(row->suite), row)->what;
    return quantity_rate_unit(lead) ? lead : SHOW_TIME;
}

static char *time_or_rate(const result_row *row, double microseconds, const time_unit *unit)
{
    const quantity what = row ? shown_as(row) : SHOW_TIME;
    return what == SHOW_TIME ? figure_text(microseconds / unit->microseconds)
                             : rate_text(rate_figure(quantity_amount(what, row), microseconds),
                                         row_rate_unit(what, row));
}

static void fill_time(const comparison *of, time_table *in, cell *into, const case_line *line,
                      size_t who)
{
    const result_row *row = case_row_on(line->compared, who);
    if (row && row->status != OUTCOME_OK) {
        cell_set_status(in->table, into, row);
        return;
    }
    into->text = time_or_rate(row, figure_of(of, line, row), in->unit);
    if (!row || !into->text) {
        bool complete = of->all->files[of->all->devices[who].file].complete;
        table_footnote(
            in->table, into,
            row ? text_format("no time on the %s clock", clock_name(line->clock))
            : complete
                ? text_copy("not run: the file lacks this case, or has it with other settings")
                : text_copy("not run: the file is incomplete"),
            TONE_PLAIN);
        into->text = text_copy("–");
        return;
    }
    into->spread = spread_text(row_time(row, line->clock));
    if (row == line->best) {
        into->tone = TONE_GOOD;
        cell_add_mark(into, BEST_MARK);
    }
    if (is_aside(of->all, line->compared, &(case_row){who, (result_row *)row}))
        table_footnote(in->table, into,
                       text_format("only %s, so it is never the best", view_of(row->suite)->on_cpu),
                       TONE_PLAIN);
    if (line->clock != in->clock)
        table_footnote(
            in->table, into,
            text_format("on the %s clock, as a device lacks the other", clock_name(line->clock)),
            TONE_PLAIN);
    if (line->difference)
        table_footnote(
            in->table, into,
            text_format("method %d; rows that differ in their %s get no ratio and no best",
                        row->method, line->difference),
            TONE_PLAIN);
    const case_row *first = &line->compared->rows[0];
    if (rows_differ_in_source(first->row, row))
        table_footnote(in->table, into,
                       text_format("the source changed from that of %s",
                                   of->all->files[of->all->devices[first->device].file].label),
                       TONE_PLAIN);
    remarks_add(&in->remarks, into, row, line->clock);
}

static bool takes_part(const time_table *in, size_t who)
{
    for (size_t line = 0; line < in->table->line_count; line++) {
        if (case_row_on(in->lines[line].compared, who))
            return true;
    }
    return false;
}

static cell *add_column(table *into, const device_column *at, const char *title)
{
    return table_add_column(into, text_copy(at->group), text_copy(title), COLUMN_FIGURE)->cells;
}

static void add_device(const comparison *of, time_table *in, const device_column *at)
{
    cell *times = add_column(in->table, at, at->title);
    for (size_t line = 0; line < in->table->line_count; line++)
        fill_time(of, in, &times[line], &in->lines[line], at->device);
    if (!of->columns->reference || at == of->columns->reference)
        return;
    cell *ratios = add_column(in->table, at, "speed");
    for (size_t line = 0; line < in->table->line_count; line++) {
        const case_line *each = &in->lines[line];
        ratios[line].text =
            ratio_text(relative_speed(of, each, case_row_on(each->compared, at->device)));
    }
    table_drop_if_empty(in->table);
}

static void add_section(const comparison *of, page *into, const row_index *cases)
{
    time_table in = {
        .table = page_add_table(into, text_copy(cases->rows[0]->section), cases->count),
        .lines = memory_zeroed(cases->count, sizeof(case_line)),
        .remarks = {.unshown = "roofline"},
    };
    time_range range = {0};
    size_t on_device = 0, times = 0;
    for (size_t line = 0; line < cases->count; line++) {
        case_line each = in.lines[line] = line_of(of, collection_case(of->all, cases->rows[line]));
        on_device += each.clock == METRIC_DEVICE;
        if (shown_as(cases->rows[line]) != SHOW_TIME)
            continue;
        times++;
        for (size_t i = 0; i < each.compared->count; i++)
            time_range_add(&range, figure_of(of, &each, each.compared->rows[i].row));
    }
    in.clock = 2 * on_device > cases->count ? METRIC_DEVICE : METRIC_HOST;
    in.unit = time_unit_for(of->all->record->unit, range);
    in.table->subtitle =
        times ? text_format("time in %s, %s clock", in.unit->symbol, clock_name(in.clock))
              : text_format("%s clock", clock_name(in.clock));
    name_lines(in.table, cases->rows, NULL);

    char *absent = NULL;
    for (const device_column *at = of->columns->items; at < of->columns->items + of->columns->count;
         at++) {
        if (takes_part(&in, at->device))
            add_device(of, &in, at);
        else
            list_append(&absent, ", ", text_copy(at->title));
    }
    remarks_finish(&in.remarks, in.table);
    if (absent)
        entries_add(&in.table->notes, NULL, text_format("Not run on: %s", absent), TONE_PLAIN);
    free(absent);
    free(in.lines);
}

static bool is_beyond_all(const compared_case *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        if (!row_is_out_of_reach(rows->rows[i].row))
            return false;
    }
    return true;
}

/* A case stands where the first file that has it put it. */
static void add_sections(const comparison *of, page *into)
{
    const collection *all = of->all;
    section_list list = {0};
    for (size_t i = 0; i < all->record->row_count; i++) {
        const result_row *row = &all->record->rows[i];
        if (row_is_probe(row) || is_beyond_all(collection_case(all, row)))
            continue;
        size_t first = collection_case(all, row)->rows[0].device;
        if (all->devices[first].file == all->devices[collection_device(all, row)].file)
            section_list_add(&list, text_format("%zu", all->case_of[i]), row);
    }
    for (size_t i = 0; i < list.firsts.count; i++)
        add_section(of, into, &list.sections[i]);
    section_list_clear(&list);
}

/* ---- Geometric means ---- */

typedef struct suite_mean {
    bool *present; /* by device: it has a time in the suite */
    double *sums;  /* by device, of logarithms */
    size_t present_count, common, cases;
    const char *on_cpu; /* what a CPU's mean is of, if it is set aside; or NULL */
} suite_mean;

static void note_presence(suite_mean *mean, const compared_case *rows)
{
    mean->cases++;
    for (const case_row *each = rows->rows; each < rows->rows + rows->count; each++) {
        if (each->row->status == OUTCOME_OK && !mean->present[each->device]) {
            mean->present[each->device] = true;
            mean->present_count++;
        }
    }
}

static void add_if_common(const comparison *of, suite_mean *mean, const compared_case *rows)
{
    case_line line = line_of(of, rows);
    size_t timed = 0;
    for (size_t i = 0; i < rows->count; i++)
        timed += figure_of(of, &line, rows->rows[i].row) > 0;
    if (timed == 0 || timed < mean->present_count || line.difference)
        return;
    mean->common++;
    for (const case_row *each = rows->rows; each < rows->rows + rows->count; each++) {
        mean->sums[each->device] += log(figure_of(of, &line, each->row));
        if (is_aside(of->all, rows, each))
            mean->on_cpu = view_of(each->row->suite)->on_cpu;
    }
}

static double mean_of(const suite_mean *mean, const device_column *at)
{
    bool exists = mean->common > 0 && mean->present[at->device];
    return exists ? exp(mean->sums[at->device] / (double)mean->common) : NAN;
}

static void add_mean_columns(const comparison *of, table *into, const suite_mean *means)
{
    const device_columns *columns = of->columns;
    time_range range = {0};
    for (size_t i = 0; i < into->line_count * columns->count; i++)
        time_range_add(&range,
                       mean_of(&means[i / columns->count], &columns->items[i % columns->count]));
    const time_unit *unit = time_unit_for(of->all->record->unit, range);
    into->subtitle =
        text_format("time in %s, over the cases that all who ran the suite have", unit->symbol);
    for (const device_column *at = columns->items; at < columns->items + columns->count; at++) {
        cell *cells = add_column(into, at, at->title);
        bool is_cpu = json_text_is(of->all->devices[at->device].about, "kind", "cpu");
        for (size_t line = 0; line < into->line_count; line++) {
            cells[line].text = figure_text(mean_of(&means[line], at) / unit->microseconds);
            if (is_cpu && means[line].on_cpu && cells[line].text)
                table_footnote(into, &cells[line], text_format("only %s", means[line].on_cpu),
                               TONE_PLAIN);
        }
        if (!columns->reference || at == columns->reference)
            continue;
        cells = add_column(into, at, "speed");
        for (size_t line = 0; line < into->line_count; line++)
            cells[line].text =
                ratio_text(mean_of(&means[line], columns->reference) / mean_of(&means[line], at));
        table_drop_if_empty(into);
    }
}

static void add_means(const comparison *of, page *into)
{
    const collection *all = of->all;
    row_index suites = {0};
    size_t *suite_of = memory_zeroed(all->case_count, sizeof *suite_of);
    for (size_t i = 0; i < all->case_count; i++) {
        const result_row *row = all->cases[i].rows[0].row;
        suite_of[i] = row_index_add(&suites, text_copy(row->suite), row);
    }
    suite_mean *means = memory_zeroed(suites.count, sizeof *means);
    for (size_t i = 0; i < suites.count; i++) {
        means[i].present = memory_zeroed(all->device_count, sizeof(bool));
        means[i].sums = memory_zeroed(all->device_count, sizeof(double));
    }
    for (size_t i = 0; i < all->case_count; i++)
        if (!is_beyond_all(&all->cases[i]))
            note_presence(&means[suite_of[i]], &all->cases[i]);
    for (size_t i = 0; i < all->case_count; i++)
        add_if_common(of, &means[suite_of[i]], &all->cases[i]);

    table *added = page_add_table(into, text_copy("geometric mean"), suites.count);
    cell *names = table_add_cells(added, "suite", COLUMN_KEY);
    cell *counts = table_add_cells(added, "cases", COLUMN_KEY);
    add_mean_columns(of, added, means);
    for (size_t i = 0; i < suites.count; i++) {
        names[i].text = text_copy(suites.rows[i]->suite);
        counts[i].text = text_format("%zu of %zu", means[i].common, means[i].cases);
        free(means[i].present);
        free(means[i].sums);
    }
    free(means);
    free(suite_of);
    row_index_clear(&suites);
}

static void add_intro(const comparison *of, page *into)
{
    for (const device_column *at = of->columns->items; at < of->columns->items + of->columns->count;
         at++) {
        const compared_device *who = &of->all->devices[at->device];
        const char *host = json_get_text(who->host, "name");
        char *place = host ? text_format("on %s", host) : NULL;
        describe_device(&into->intro, at->title, who->about, place);
        free(place);
    }
    for (size_t i = 0; i < of->all->file_count; i++) {
        if (!of->all->files[i].complete)
            entries_add(&into->intro, NULL,
                        text_format("%s is incomplete: its run ended before the last case.",
                                    of->all->files[i].label),
                        TONE_BAD);
    }
}

page comparison_page(const collection *all, const device_columns *columns,
                     const report_options *options)
{
    comparison of = {all, columns, options};
    page made = {.title = text_copy(all->record->title ? all->record->title : "Comparison")};
    add_intro(&of, &made);
    add_sections(&of, &made);
    if (all->case_count > 0)
        add_means(&of, &made);
    page_add_suite_tables(&made, all->record);
    page_explain_figures(&made, options->stat);
    entries_add(
        &made.closing, NULL,
        text_copy(BEST_MARK " marks the fastest, where its interval is clear of all others."),
        TONE_FAINT);
    if (columns->reference)
        entries_add(
            &made.closing, NULL,
            text_format("Speed is relative to %s: above 1× is faster.", columns->reference->title),
            TONE_FAINT);
    return made;
}
