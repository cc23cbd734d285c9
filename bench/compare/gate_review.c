/* The gate's findings as a page and as JSON. */
#include "compare/gate.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"
#include "report/row_index.h"

#include <math.h>

#define CLOCK_LOST "the new row has no time on this clock"
#define SOURCE_CHANGED "the source changed since the baseline"

/* The cases of one section on one device. */
typedef struct gate_section {
    const gate_case **cases;
    const result_row **rows;
    size_t count;
} gate_section;

static void fill_change(cell *cells[4], const time_change *judged, const time_unit *unit)
{
    static const tone tones[] = {
        [TREND_INCONCLUSIVE] = TONE_WARNING, [TREND_FASTER] = TONE_GOOD, [TREND_SLOWER] = TONE_BAD};
    double ratio = judged->after / judged->before, reach = 100 * (judged->high - ratio);
    cells[0]->text = figure_text(judged->before / unit->microseconds);
    cells[1]->text = figure_text(judged->after / unit->microseconds);
    cells[2]->text = change_text(ratio);
    if (!isnan(reach))
        cells[2]->spread =
            reach < 999.5 ? text_format("±%.*f", reach < 9.95, reach) : text_copy("±999+");
    cells[3]->text = text_copy(trend_name(judged->verdict));
    cells[3]->tone = tones[judged->verdict];
}

static void fill_state(table *into, cell *shown, const char *state, const char *reason, bool bad)
{
    shown->text = text_copy(state);
    shown->tone = bad ? TONE_BAD : TONE_WARNING;
    table_footnote(into, shown, text_format("%s: %s", state, reason), TONE_PLAIN);
}

static void add_clock(table *into, const gate_section *of, size_t clock, bool with_states,
                      const time_unit *unit)
{
    static const char *const titles[] = {"before", "after", "change", "verdict"};
    size_t first = into->column_count;
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_add_column(into,
                         text_format("%s clock (%s)", clock_name(GATE_CLOCK(clock)), unit->symbol),
                         text_copy(titles[i]), i == 3 ? COLUMN_TEXT : COLUMN_FIGURE);
    for (size_t line = 0; line < of->count; line++) {
        const gate_case *one = of->cases[line];
        cell *cells[COUNT_OF(titles)];
        for (size_t i = 0; i < COUNT_OF(titles); i++)
            cells[i] = &into->columns[first + i].cells[line];
        if (one->changes[clock].times)
            fill_change(cells, &one->changes[clock], unit);
        else if (one->clock_lost[clock])
            fill_state(into, cells[3], trend_name(TREND_INCONCLUSIVE), CLOCK_LOST, false);
        else if (one->state && with_states)
            fill_state(into, cells[3], one->state, one->reason, one->failure);
        if (one->source_changed && cells[3]->text)
            table_footnote(into, cells[3], text_copy(SOURCE_CHANGED), TONE_PLAIN);
    }
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_drop_if_empty(into);
}

static void add_section(page *into, const gate_section *of, const char *device,
                        const char *unit_name, report_metric metric)
{
    time_range range = {0};
    for (size_t i = 0; i < of->count * GATE_CLOCKS; i++) {
        time_range_add(&range, of->cases[i / GATE_CLOCKS]->changes[i % GATE_CLOCKS].before);
        time_range_add(&range, of->cases[i / GATE_CLOCKS]->changes[i % GATE_CLOCKS].after);
    }
    table *added =
        page_add_table(into, text_format("%s on %s", of->rows[0]->section, device), of->count);
    name_lines(added, of->rows, NULL);
    for (size_t clock = 0; clock < GATE_CLOCKS; clock++)
        add_clock(added, of, clock, clock == (metric == METRIC_DEVICE),
                  time_unit_for(unit_name, range));
}

static void add_sections(page *into, const gate_pair *pair, const char *device,
                         const char *unit_name, report_metric metric)
{
    row_index names = {0};
    gate_section *sections = NULL;
    size_t count = 0;
    for (const gate_case *one = pair->cases; one && one < pair->cases + pair->case_count; one++) {
        size_t place = row_index_add(&names, text_copy(one->row->section), one->row);
        gate_section *of = place < count ? &sections[place] : ARRAY_PUSH(sections, count);
        size_t rows = of->count;
        *ARRAY_PUSH(of->rows, rows) = one->row;
        *ARRAY_PUSH(of->cases, of->count) = one;
    }
    for (size_t i = 0; i < count; i++) {
        add_section(into, &sections[i], device, unit_name, metric);
        free(sections[i].cases);
        free(sections[i].rows);
    }
    free(sections);
    row_index_clear(&names);
}

static json_t *record_of(const json_t *device, const gate_case *one, const char *verdict,
                         const char *reason)
{
    json_t *record = json_copy((json_t *)device);
    json_set_text(record, "suite", one->row->suite);
    json_set_text(record, "section", one->row->section);
    json_set_text(record, "case", one->row->case_name);
    json_set_text(record, "verdict", verdict);
    json_set_text(record, "reason", reason);
    json_object_set_new(record, "source_changed", json_boolean(one->source_changed));
    return record;
}

static void add_records(json_t *records, const json_t *device, const gate_case *one)
{
    if (one->state)
        json_array_append_new(records, record_of(device, one, one->state, one->reason));
    for (size_t clock = 0; clock < GATE_CLOCKS; clock++) {
        const time_change *judged = &one->changes[clock];
        if (!judged->times && !one->clock_lost[clock])
            continue;
        json_t *record = record_of(device, one, trend_name(judged->verdict),
                                   !judged->times        ? CLOCK_LOST
                                   : one->source_changed ? SOURCE_CHANGED
                                                         : NULL);
        json_set_text(record, "clock", clock_name(GATE_CLOCK(clock)));
        if (judged->times) {
            json_set_real(record, "before_us", judged->before);
            json_set_real(record, "after_us", judged->after);
            json_set_real(record, "ratio", judged->after / judged->before);
            json_set_real(record, "ratio_low", judged->low);
            json_set_real(record, "ratio_high", judged->high);
        }
        json_array_append_new(records, record);
    }
}

/* NULL if every baseline had this one. */
static char *other_drivers(const collection *all, const gate_pair *pair, const char *driver)
{
    json_t *seen = json_object();
    char *text = NULL;
    for (size_t i = 0; i < pair->baseline_count; i++) {
        const char *own = json_get_text(all->devices[pair->devices[i]].about, "driver");
        if (!own || text_equal(own, driver) || json_object_get(seen, own))
            continue;
        json_object_set_new(seen, own, json_true());
        text_append(&text, "%s %s", text ? " and" : "the baseline had", own);
    }
    json_decref(seen);
    return text;
}

static void describe_pair(page *into, const collection *all, const gate_pair *pair)
{
    const compared_device *newest = &all->devices[pair->devices[pair->device_count - 1]];
    char *more = NULL;
    if (pair->baseline_count == 0 || pair->baseline_count == pair->device_count)
        more = text_format("only in the %s", pair->baseline_count ? "baseline" : "new results");
    else
        more = other_drivers(all, pair, json_get_text(newest->about, "driver"));
    describe_device(&into->intro, pair->title, newest->about, more);
    free(more);
}

static void add_sentences(entries *into, const char *term, const json_t *sentences, tone kind)
{
    for (size_t i = 0; i < json_array_size(sentences); i++)
        entries_add(into, text_copy(term),
                    text_copy(json_string_value(json_array_get(sentences, i))), kind);
}

static void add_closing(page *into, const gate *judged, bool passed)
{
    entries_add(&into->closing, NULL,
                text_copy("Changes are of the time, ± their 90% interval in points."), TONE_FAINT);
    add_sentences(&into->closing, "warning", judged->warnings, TONE_WARNING);
    add_sentences(&into->closing, "failure", judged->failures, TONE_BAD);
    const size_t *counts = judged->verdicts;
    entries_add(&into->closing, NULL,
                text_format("%s at %g%%: %zu slower, %zu faster, %zu same, %zu inconclusive.",
                            passed ? "PASSED" : "FAILED", 100 * judged->rules.threshold,
                            counts[TREND_SLOWER], counts[TREND_FASTER], counts[TREND_SAME],
                            counts[TREND_INCONCLUSIVE]),
                passed ? TONE_GOOD : TONE_BAD);
}

review gate_review(const collection *all, const gate *judged)
{
    json_t *records = json_array();
    review made = {
        .page.title = text_copy("Regression gate"),
        .verdicts.objects = records,
        .verdicts.names = "device name suite section case clock verdict before_us after_us ratio "
                          "ratio_low ratio_high reason file source_changed",
        .passed = json_array_size(judged->failures) == 0,
    };
    made.verdicts.document =
        json_pack("{sssisbsfsOsOso}", "format", "gpurun-gate", "format_version", 1, "passed",
                  made.passed, "threshold", judged->rules.threshold, "failures", judged->failures,
                  "warnings", judged->warnings, "cases", records);
    for (size_t i = 0; i < judged->pair_count; i++) {
        const gate_pair *pair = &judged->pairs[i];
        const compared_device *who = &all->devices[pair->devices[pair->device_count - 1]];
        describe_pair(&made.page, all, pair);
        if (pair->baseline_count > 0 && pair->baseline_count < pair->device_count)
            add_sections(&made.page, pair, pair->title, all->record->unit, judged->rules.metric);
        json_t *device = json_pack("{sososo}", "device", json_text(who->own_id), "name",
                                   json_text(json_get_text(who->about, "name")), "file",
                                   json_text(all->files[who->file].label));
        for (size_t n = 0; n < pair->case_count; n++)
            add_records(records, device, &pair->cases[n]);
        json_decref(device);
    }
    add_closing(&made.page, judged, made.passed);
    return made;
}
