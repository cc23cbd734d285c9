#include "report/html/findings.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"
#include "report/offload.h"

#include <math.h>
#include <string.h>

/* ---- What went wrong ---- */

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
        if (row->status == OUTCOME_WRONG || row->status == OUTCOME_FAILED)
            counts[row_index_add(
                &firsts, text_format("%s\n%s\n%d", row->device, row->section, row->status), row)]++;
    }
    for (size_t i = 0; i < firsts.count; i++)
        add_fault(into, record, firsts.rows[i], counts[i]);
    free(counts);
    row_index_clear(&firsts);
}

static void add_timer_doubt(entries *into, const survey *of, const surveyed_device *device)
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

static void add_software(entries *into, const survey *of)
{
    char *names = NULL;
    for (size_t i = 0; i < of->device_count; i++) {
        if (device_is_software(results_device(of->record, of->devices[i].id)))
            list_append(&names, ", ", text_copy(of->devices[i].name));
    }
    if (names)
        entries_add(into, text_copy("Caution"),
                    text_format("Software on the CPU, whose figures are not a GPU's: %s.", names),
                    TONE_WARNING);
    free(names);
}

void findings_add_warnings(entries *into, const survey *of)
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
}

/* ---- The device against its baseline ---- */

static char *matvec_words(const survey *of, const surveyed_device *device)
{
    size_t duels = 0, wins = 0;
    double most = 0;
    for (size_t i = 0; i < of->rows.count; i++) {
        const result_row *row = of->rows.rows[i];
        if (!text_equal(row->suite, "matvec") || !text_equal(row->device, device->id) ||
            !json_text_is(row->params, "variant", "tuned"))
            continue;
        const time_summary *own = row_time(row, METRIC_HOST);
        const time_summary *rival = row_time(survey_baseline(of, row), METRIC_HOST);
        duels += own && rival;
        if (own && rival && time_surely_less(own, rival)) {
            wins++;
            most = fmax(most, time_figure(rival, of->options->stat) /
                                  time_figure(own, of->options->stat));
        }
    }
    if (duels == 0)
        return NULL;
    char *text = text_format("%zu of %zu cases on %s", wins, duels, device->name);
    char *ratio = ratio_text(most);
    if (ratio)
        text_append(&text, " (by up to %s)", ratio);
    free(ratio);
    return text;
}

static void add_matvec(entries *into, const survey *of)
{
    char *tallies = NULL;
    for (size_t i = 0; i < of->device_count; i++)
        list_append(&tallies, "; ", matvec_words(of, &of->devices[i]));
    if (tallies)
        entries_add(
            into, text_copy("Matvec"),
            text_format("Launch and wait included, the tuned kernel beats its baseline in %s.",
                        tallies),
            TONE_PLAIN);
    free(tallies);
}

static void add_offload(entries *into, const survey *of, const surveyed_device *device)
{
    size_t first = into->count;
    offload_advice(into, of->record, device->id);
    for (size_t i = first; i < into->count; i++) {
        into->items[i].term = text_format("Offload to %s", device->name);
        into->items[i].tone = TONE_PLAIN;
    }
}

void findings_add_advice(entries *into, const survey *of)
{
    add_matvec(into, of);
    for (size_t i = 0; i < of->device_count; i++)
        add_offload(into, of, &of->devices[i]);
}
