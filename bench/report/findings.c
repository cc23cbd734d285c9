#include "report/findings.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/health.h"
#include "report/naming.h"
#include "report/standings.h"
#include "report/view.h"

#include <string.h>

static void add_fault(entries *into, const results *record, const result_row *first, size_t count)
{
    const char *reason = row_reason(first);
    char *text = text_format("%zu %s row%s on %s %s: %.*s", count, first->section,
                             count > 1 ? "s" : "", device_short_name(record, first->device),
                             first->status == OUTCOME_WRONG ? "gave a wrong answer" : "failed",
                             (int)strcspn(reason, "\n"), reason);
    if (count > 1)
        text_append(&text, " (the first of them)");
    entries_add(into, text_copy("Problems"), text, TONE_BAD);
}

static void add_faults(entries *into, const results *record)
{
    row_index firsts = {0};
    size_t *counts = memory_zeroed(record->row_count + 1, sizeof *counts);
    for (size_t i = 0; i < record->row_count; i++) {
        const result_row *row = &record->rows[i];
        if (row_is_bad(row))
            counts[row_index_add(
                &firsts, text_format("%s\n%s\n%d", row->device, row->section, row->status), row)]++;
    }
    for (size_t i = 0; i < firsts.count; i++)
        add_fault(into, record, firsts.rows[i], counts[i]);
    free(counts);
    row_index_clear(&firsts);
}

static void add_timer_doubt(entries *into, const overview *of, const overview_device *device)
{
    for (size_t i = 0; i < of->rows.count; i++) {
        const result_row *row = of->rows.rows[i];
        if (row_distrusts_timer(row) && text_equal(row->device, device->id)) {
            entries_add(
                into, text_copy("Caution"),
                text_format("The timer of %s is %s", device->name, row_note_text(row, "verdict")),
                TONE_WARNING);
            return;
        }
    }
}

/* A GPU of the same machine, if the device's own API has none. */
static const json_t *gpu_missed_by(const results *record, const overview_device *software)
{
    const json_t *missed = NULL, *each;
    size_t index;
    json_array_foreach (record->devices, index, each) {
        if (!json_text_is(each, "kind", "gpu") ||
            !devices_are_of_one_file(json_get_text(each, "id"), software->id))
            continue;
        if (json_text_is(each, "backend", json_get_text(software->about, "backend")))
            return NULL;
        missed = each;
    }
    return missed;
}

static void add_software(entries *into, const overview *of)
{
    char *names = NULL;
    for (const overview_device *on = of->devices; on < of->devices + of->device_count; on++) {
        if (!device_is_software(on->about))
            continue;
        const json_t *missed = gpu_missed_by(of->record, on);
        if (missed)
            entries_add(
                into, text_copy("Caution"),
                text_format("%s ran as software on the CPU, not on the %s. Unless you chose "
                            "that, the GPU's driver for this API is missing.",
                            on->name, device_product(missed)),
                TONE_WARNING);
        else
            list_append(&names, ", ", text_copy(on->name));
    }
    if (names)
        entries_add(into, text_copy("Caution"),
                    text_format("Software on the CPU, whose figures are not a GPU's: %s.", names),
                    TONE_WARNING);
    free(names);
}

void findings_add_warnings(entries *into, const overview *of)
{
    add_faults(into, of->record);
    add_software(into, of);
    for (size_t i = 0; i < of->device_count; i++)
        add_timer_doubt(into, of, &of->devices[i]);
    if (json_array_size(of->record->devices) > of->device_count)
        entries_add(into, text_copy("Caution"),
                    text_format("Findings and plots cover the first %zu of %zu devices.",
                                of->device_count, json_array_size(of->record->devices)),
                    TONE_WARNING);
    health_add_findings(into, of);
}

void findings_add_advice(entries *into, const overview *of)
{
    standings_add_findings(into, of);
    for (size_t i = 0; view_at(i); i++) {
        if (view_at(i)->view->add_findings)
            view_at(i)->view->add_findings(into, of);
    }
}

void findings_add_screen(page *into, const results *record, const report_options *options)
{
    overview seen = overview_of(record, options);
    seen.brief = true;
    standings_add_table(into, &seen);
    findings_add_advice(&into->closing, &seen);
    findings_add_warnings(&into->closing, &seen);
    overview_clear(&seen);
}
