#include "report/html/findings.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"
#include "report/offload.h"
#include "report/readings.h"

#include <math.h>
#include <string.h>

/* ---- What went wrong ---- */

static void add_fault(entries *into, const results *record, const result_row *first, size_t count)
{
    const char *reason = first->reason ? first->reason : "no reason is recorded";
    char *text = text_format("%zu %s row%s on %s %s: %.*s", count, first->section,
                             count > 1 ? "s" : "", device_short_name(record, first->device),
                             first->status == OUTCOME_WRONG ? "gave a wrong answer" : "failed",
                             (int)strcspn(reason, "\n"), reason);
    list_append(&text, " ", count > 1 ? text_copy("(the first of them)") : NULL);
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

static void add_doubts(entries *into, const survey *of, const surveyed_device *device)
{
    if (device_is_software(results_device(of->record, device->id)))
        entries_add(
            into, text_copy("Caution"),
            text_format("%s is software on the CPU, so its figures are not a GPU's.", device->name),
            TONE_WARNING);
    for (size_t i = 0; i < of->rows.count; i++) {
        const char *verdict = row_note_text(of->rows.rows[i], "verdict");
        if (verdict && strncmp(verdict, "not ", 4) == 0 &&
            text_equal(of->rows.rows[i]->device, device->id)) {
            entries_add(into, text_copy("Caution"),
                        text_format("The timer of %s is %s", device->name, verdict), TONE_WARNING);
            return;
        }
    }
}

/* ---- Each device's best ---- */

typedef enum merit { LAUNCH_ALONE, LAUNCH_BATCHED, MOST_BYTES, MOST_FLOPS } merit;

typedef struct superlative {
    const char *term, *opening, *suite;
    const char *key, *value; /* a param that the rows must have, or NULL */
    merit merit;
} superlative;

static const superlative superlatives[] = {
    {"Launch", "One launch and its wait take at best", "dispatch", NULL, NULL, LAUNCH_ALONE},
    {"Launch", "In a batch, each takes as little as", "dispatch", NULL, NULL, LAUNCH_BATCHED},
    {"Transfer", "Uploads reach", "transfer", "direction", "upload", MOST_BYTES},
    {"Transfer", "Downloads reach", "transfer", "direction", "download", MOST_BYTES},
    {"Limits", "Kernels stream memory at up to", "stream", NULL, NULL, MOST_BYTES},
    {"Limits", "Arithmetic in f32 peaks at", "peak", "type", "f32", MOST_FLOPS},
};

/* Microseconds or a rate; NAN for a row that takes no part. A launch is the host's affair. */
static double figure_of(const survey *of, const superlative *claim, const result_row *row)
{
    if (!text_equal(row->suite, claim->suite) ||
        (claim->key && !json_text_is(row->params, claim->key, claim->value)))
        return NAN;
    report_metric clock = claim->merit < MOST_BYTES ? METRIC_HOST : row_clock(row, of->options);
    double time = time_figure(row_time(row, clock), of->options->stat);
    switch (claim->merit) {
    case LAUNCH_ALONE:
        return row->work.ops == 1 ? time : NAN;
    case LAUNCH_BATCHED:
        return row->work.ops > 1 ? time / row->work.ops : NAN;
    default:
        return rate_figure(claim->merit == MOST_BYTES ? row->work.bytes : row->work.flops, time);
    }
}

static bool is_cached(const result_row *row)
{
    return text_equal(row->suite, "stream") && row_note_text(row, "in_cache");
}

/* A row that may have measured the cache counts only if there is no other. */
static const result_row *best_row(const survey *of, const superlative *claim, const char *device)
{
    const result_row *best = NULL;
    double best_score = 0;
    for (size_t i = 0; i < of->rows.count; i++) {
        const result_row *row = of->rows.rows[i];
        double figure = text_equal(row->device, device) ? figure_of(of, claim, row) : NAN;
        double score = claim->merit < MOST_BYTES ? -figure : figure;
        if (isnan(score))
            continue;
        if (!best || (is_cached(row) == is_cached(best) ? score > best_score : is_cached(best))) {
            best = row;
            best_score = score;
        }
    }
    return best;
}

/* The size, and the params in which the row differs from any other that took part. */
static char *circumstances(const survey *of, const superlative *claim, const result_row *row)
{
    char *text = NULL;
    for (void *at = json_object_iter(row->params); at;
         at = json_object_iter_next(row->params, at)) {
        const char *key = json_object_iter_key(at);
        bool stated = text_equal(key, "batch")
                          ? claim->merit == LAUNCH_BATCHED
                          : text_equal(row->suite, "transfer") && text_has_word("size memory", key);
        for (size_t i = 0; !stated && i < of->rows.count; i++) {
            const result_row *other = of->rows.rows[i];
            stated = !isnan(figure_of(of, claim, other)) &&
                     !json_equal(json_object_iter_value(at), json_object_get(other->params, key));
        }
        list_append(&text, ", ", stated ? setting_text(row, key) : NULL);
    }
    list_append(&text, ", ", is_cached(row) ? text_copy("maybe from cache") : NULL);
    return text;
}

/* "OPENING a, b and c (ASIDE)." It takes the parts over, and adds nothing if there are none. */
static void add_sentence(entries *into, const char *term, const char *opening, char **parts,
                         size_t count, const char *aside)
{
    if (count == 0)
        return;
    char *text = text_copy(opening);
    for (size_t i = 0; i < count; i++)
        list_append(&text, i == 0 ? " " : i + 1 < count ? ", " : " and ", parts[i]);
    list_append(&text, "", aside ? text_format(" (%s).", aside) : text_copy("."));
    entries_add(into, text_copy(term), text, TONE_PLAIN);
}

static void add_superlative(entries *into, const survey *of, const superlative *claim)
{
    char *parts[SURVEY_DEVICES], *asides[SURVEY_DEVICES] = {0};
    size_t count = 0;
    bool alike = true;
    for (size_t i = 0; i < of->device_count; i++) {
        const result_row *row = best_row(of, claim, of->devices[i].id);
        if (!row)
            continue;
        double figure = figure_of(of, claim, row);
        parts[count] = claim->merit < MOST_BYTES
                           ? survey_time_text(of, figure)
                           : amount_text(figure, claim->merit == MOST_BYTES ? "GB/s" : "GFLOP/s");
        list_append(&parts[count], " on ", text_copy(of->devices[i].name));
        asides[count] = circumstances(of, claim, row);
        alike = alike && text_equal(asides[0], asides[count]);
        count++;
    }
    for (size_t i = 0; !alike && i < count; i++)
        list_append(&parts[i], " ", asides[i] ? text_format("(%s)", asides[i]) : NULL);
    add_sentence(into, claim->term, claim->opening, parts, count, alike ? asides[0] : NULL);
    for (size_t i = 0; i < count; i++)
        free(asides[i]);
}

/* ---- GEMM against the library ---- */

/* Two machines' GPUs may have one PCI address, so a library is sought only in the same file. */
static bool of_one_file(const char *first, const char *second)
{
    const char *slash = strrchr(first, '/');
    size_t label = slash ? (size_t)(slash - first) + 1 : 0;
    return strncmp(first, second, label) == 0 && !strchr(second + label, '/');
}

static char *gemm_words(const survey *of, const result_row *row)
{
    row_index peers = {0};
    row_index_add(&peers, row_key(row->device, row->case_name), row);
    for (size_t i = 0; i < of->rows.count; i++) {
        const result_row *peer = of->rows.rows[i];
        if (text_equal(peer->suite, "gemm") && of_one_file(row->device, peer->device))
            row_index_add(&peers, row_key(peer->device, peer->case_name), peer);
    }
    grid arranged = grid_arrange(of->record, &of->rows, peers);
    reader from = reader_of(&arranged, of->options);
    char *text =
        amount_text(reader_take(&from, &(measure){.what = SHOW_COMPUTE}, row).value, "GFLOP/s");
    char *ratio = ratio_text(reader_take(&from, &(measure){.what = SHOW_OVER_LIBRARY}, row).value);
    if (text)
        list_append(&text, " on ", text_copy(survey_device(of, row->device)->name));
    if (text && ratio) {
        const char *name = json_get_text(reader_library(&from, row)->chosen, "library");
        list_append(&text, " ", text_format("(%s %s)", ratio, name ? name : "the library"));
    }
    free(ratio);
    grid_clear(&arranged);
    return text;
}

/* The largest problem, not the best ratio, which would flatter the kernel. */
static const result_row *largest_gemm(const survey *of, const char *device, const char *variant)
{
    const result_row *largest = NULL;
    for (size_t i = 0; i < of->rows.count; i++) {
        const result_row *row = of->rows.rows[i];
        if (text_equal(row->suite, "gemm") && text_equal(row->device, device) &&
            json_text_is(row->params, "variant", variant) &&
            (!largest || row->work.flops > largest->work.flops))
            largest = row;
    }
    return largest;
}

static void add_gemm(entries *into, const survey *of, const char *variant, const char *opening)
{
    char *parts[SURVEY_DEVICES];
    const char *sizes[SURVEY_DEVICES] = {0};
    size_t count = 0;
    bool alike = true;
    for (size_t i = 0; i < of->device_count; i++) {
        const result_row *row = largest_gemm(of, of->devices[i].id, variant);
        parts[count] = row ? gemm_words(of, row) : NULL;
        if (!parts[count])
            continue;
        sizes[count] = json_get_text(row->params, "size");
        alike = alike && text_equal(sizes[0], sizes[count]);
        count++;
    }
    for (size_t i = 0; !alike && i < count; i++)
        list_append(&parts[i], " at ", text_copy(sizes[i]));
    char *start = alike && sizes[0] ? text_format("At %s, the %s", sizes[0], opening)
                                    : text_format("The %s", opening);
    add_sentence(into, "GEMM", start, parts, count, NULL);
    free(start);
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
    list_append(&text, " ", ratio ? text_format("(by up to %s)", ratio) : NULL);
    free(ratio);
    return text;
}

static void add_matvec(entries *into, const survey *of)
{
    char *parts[SURVEY_DEVICES];
    size_t count = 0;
    for (size_t i = 0; i < of->device_count; i++) {
        parts[count] = matvec_words(of, &of->devices[i]);
        count += parts[count] != NULL;
    }
    add_sentence(into, "Matvec", "Launch and wait included, the tuned kernel beats its baseline in",
                 parts, count, NULL);
}

static void add_offload(entries *into, const survey *of, const surveyed_device *device)
{
    size_t first = into->count;
    offload_findings(into, of->record, device->id);
    for (size_t i = first; i < into->count; i++) {
        into->items[i].term = text_format("Offload to %s", device->name);
        into->items[i].tone = TONE_PLAIN;
    }
}

void findings_add(entries *into, const survey *of)
{
    add_faults(into, of->record);
    for (size_t i = 0; i < of->device_count; i++)
        add_doubts(into, of, &of->devices[i]);
    if (json_array_size(of->record->devices) > of->device_count)
        entries_add(into, text_copy("Caution"),
                    text_format("Findings and plots cover the first %zu of %zu devices.",
                                of->device_count, json_array_size(of->record->devices)),
                    TONE_WARNING);
    for (size_t i = 0; i < COUNT_OF(superlatives); i++)
        add_superlative(into, of, &superlatives[i]);
    add_gemm(into, of, "tuned", "tuned kernel does");
    add_gemm(into, of, "tensor", "f16 tensor kernel does");
    add_matvec(into, of);
    for (size_t i = 0; i < of->device_count; i++)
        add_offload(into, of, &of->devices[i]);
}
