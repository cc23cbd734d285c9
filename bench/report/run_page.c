#include "report/section.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/findings.h"
#include "report/naming.h"

static void add_intro(page *into, const results *record)
{
    char *origin = text_copy("gpurun");
    list_append(&origin, " ", text_copy(record->gpurun_version));
    list_append(&origin, " on ", text_copy(json_get_text(record->host, "name")));
    list_append(&origin, ", ", text_copy(json_get_text(record->host, "cpu")));
    list_append(&origin, ", ", text_copy(record->started));
    entries_add(&into->intro, NULL, origin, TONE_FAINT);
    for (size_t i = 0; i < json_array_size(record->devices); i++) {
        const json_t *device = json_array_get(record->devices, i);
        describe_device(&into->intro, json_get_text(device, "id"), device, NULL);
    }
    for (size_t i = 0; i < json_array_size(record->unavailable); i++) {
        const json_t *missing = json_array_get(record->unavailable, i);
        const char *backend = json_get_text(missing, "backend");
        char *text = text_copy("unavailable");
        list_append(&text, ": ", text_copy(json_get_text(missing, "reason")));
        entries_add(&into->intro, text_copy(backend), text, TONE_FAINT);
    }
    if (!record->complete)
        entries_add(&into->intro, NULL,
                    text_copy("Incomplete: the run ended before its last case."), TONE_BAD);
}

static void add_sections(page *into, const results *record, const report_options *options)
{
    row_index everywhere = {0};
    section_list list = {0};
    for (const result_row *row = record->rows; row < record->rows + record->row_count; row++) {
        row_index_add(&everywhere, row_key(row->device, row->case_name), row);
        if (!row_is_probe(row) && !row_is_out_of_reach(row))
            section_list_add(&list, row_key(row->device, row->case_name), row);
    }
    for (size_t i = 0; i < list.firsts.count; i++) {
        grid arranged = grid_arrange(record, options, &everywhere, list.sections[i]);
        section_table(into, &arranged);
        grid_clear(&arranged);
    }
    section_list_clear(&list);
    row_index_clear(&everywhere);
}

static void add_row_counts(page *into, const results *record)
{
    size_t counts[OUTCOME_FAILED + 1] = {0};
    size_t probes = 0;
    bool bad = false;
    for (size_t i = 0; i < record->row_count; i++) {
        counts[record->rows[i].status] += !row_is_out_of_reach(&record->rows[i]);
        probes += row_is_probe(&record->rows[i]);
        bad |= row_is_bad(&record->rows[i]);
    }
    char *text = text_format("Rows: %zu ok", counts[OUTCOME_OK]);
    for (outcome each = OUTCOME_SKIPPED; each <= OUTCOME_FAILED; each++) {
        if (counts[each])
            text_append(&text, ", %zu %s", counts[each], outcome_name(each));
    }
    if (probes)
        text_append(&text, "; %zu of them served a search or a model", probes);
    bad |= !counts[OUTCOME_OK];
    text_append(&text, ".");
    entries_add(&into->closing, NULL, text, bad ? TONE_BAD : TONE_PLAIN);
}

void page_add_suite_tables(page *into, const results *record)
{
    for (size_t i = 0; view_at(i); i++) {
        if (view_at(i)->view->add_tables)
            view_at(i)->view->add_tables(into, record);
    }
}

void page_explain_figures(page *into, report_stat stat)
{
    static const char *const texts[] = {
        [STAT_MEDIAN] = "Figures are medians ± their 95% interval.",
        [STAT_MEAN] = "Figures are means; ± is the 95% interval of the median.",
        [STAT_MIN] = "Figures are the fastest samples; ± is the 95% interval of the median.",
    };
    entries_add(&into->closing, NULL, text_copy(texts[stat]), TONE_FAINT);
}

page run_page(const results *record, const report_options *options)
{
    page made = {.title = text_copy(record->title)};
    add_intro(&made, record);
    if (record->row_count > 0) {
        add_sections(&made, record, options);
        page_add_suite_tables(&made, record);
        page_explain_figures(&made, options->stat);
    }
    add_row_counts(&made, record);
    made.findings = memory_zeroed(1, sizeof *made.findings);
    findings_add_screen(made.findings, record, options);
    return made;
}

page summary_page(const results *record, const report_options *options)
{
    page made = {.title = text_copy(record->title)};
    add_intro(&made, record);
    findings_add_screen(&made, record, options);
    if (made.table_count)
        page_explain_figures(&made, options->stat);
    else if (!made.closing.count)
        add_row_counts(&made, record);
    return made;
}
