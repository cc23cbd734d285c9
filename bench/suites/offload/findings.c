#include "suites/offload/findings.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "suites/batching.h"
#include "suites/offload/model.h"

#include <inttypes.h>
#include <string.h>

#define MOST_ANSWERS 12

static const char *param(const json_t *crossover, const char *key)
{
    const char *text = json_get_text(json_object_get(crossover, "params"), key);
    return text ? text : "?";
}

static uint64_t decided_end(const json_t *crossover, size_t end)
{
    return (uint64_t)json_integer_value(json_array_get(json_object_get(crossover, "decided"), end));
}

static char *with_size(const char *words, const json_t *crossover, uint64_t size)
{
    char *shape = call_size_at(param(crossover, "size"), size);
    char *text = text_format("%s %s", words, shape);
    free(shape);
    return text;
}

char *crossover_outcome(const json_t *crossover)
{
    if (json_text_is(crossover, "outcome", "cpu"))
        return with_size("the CPU wins at every size up to", crossover, decided_end(crossover, 1));
    if (json_text_is(crossover, "outcome", "device"))
        return with_size("the device wins at every size from", crossover,
                         decided_end(crossover, 0));
    if (json_text_is(crossover, "outcome", "too_close"))
        return text_copy("too close to call at every size");
    const json_t *crossings = json_object_get(crossover, "crossings");
    char *text = NULL;
    for (size_t i = 0; i < json_array_size(crossings); i++) {
        const json_t *crossing = json_array_get(crossings, i);
        const char *side = json_text_is(crossing, "to", "cpu") ? "the CPU" : "the device";
        char *words = text_format(i ? "then %s from about" : "%s wins from about", side);
        list_append(&text, ", ", with_size(words, crossover, json_get_count(crossing, "estimate")));
        free(words);
    }
    return text ? text : text_copy("not measured");
}

static char *bands_in_words(const json_t *crossover)
{
    const json_t *crossings = json_object_get(crossover, "crossings");
    char *text = NULL;
    for (size_t i = 0; i < json_array_size(crossings); i++) {
        const json_t *crossing = json_array_get(crossings, i);
        list_append(&text, ", ",
                    text_format("%" PRIu64 " to %" PRIu64, json_get_count(crossing, "low"),
                                json_get_count(crossing, "high")));
    }
    return text;
}

char *crossover_way(const json_t *crossover)
{
    static const char *const settings[][2] = {
        {"memory", "pageable"}, {"variant", "tuned"}, {"mode", "direct"}, {"wait", "spin"}};
    char *text = text_copy(param(crossover, "data"));
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (!text_equal(param(crossover, settings[i][0]), settings[i][1]))
            text_append(&text, ", %s", param(crossover, settings[i][0]));
    if (!text_equal(param(crossover, "op"), "add") &&
        !text_equal(param(crossover, "cache"), "cold"))
        text_append(&text, ", warm");
    if (json_object_get(json_object_get(crossover, "params"), "idle"))
        text_append(&text, ", after idling");
    return text;
}

char *crossover_subject(const json_t *crossover)
{
    char *text = text_copy(param(crossover, "op"));
    if (json_object_get(json_object_get(crossover, "params"), "type"))
        text_append(&text, " %s", param(crossover, "type"));
    const char *size = param(crossover, "size");
    if (size[strspn(size, "?x")])
        text_append(&text, " %s", size);
    const char *label = json_get_text(crossover, "label");
    if (label)
        text_append(&text, " (%s)", label);
    return text;
}

/* The device's entries of `crossovers`, as an array for the caller to free. */
static json_t *crossovers_of(const results *record, const char *device_id)
{
    json_t *own = json_array();
    for (size_t i = 0; i < json_array_size(record->crossovers); i++)
        if (json_text_is(json_array_get(record->crossovers, i), "device", device_id))
            json_array_append(own, json_array_get(record->crossovers, i));
    return own;
}

/* From which size the device wins for good; 0 if it doesn't. */
static uint64_t threshold_of(const json_t *crossover)
{
    if (json_text_is(crossover, "outcome", "device"))
        return decided_end(crossover, 0);
    const json_t *crossings = json_object_get(crossover, "crossings");
    const json_t *last = json_array_get(crossings, json_array_size(crossings) - 1);
    return json_text_is(last, "to", "device") ? json_get_count(last, "estimate") : 0;
}

static const char *condition_of(const json_t *crossover)
{
    const char *way = param(crossover, "data");
    return text_equal(way, "resident")  ? "if the data stays on the device"
           : text_equal(way, "vectors") ? "if only the weights stay"
           : text_equal(way, "all")     ? "if everything is copied"
                                        : "in shared memory";
}

/* One sentence for the entries from `first` on that share a subject. Returns the next's index. */
static size_t add_advice(entries *into, const json_t *own, size_t first)
{
    char *subject = crossover_subject(json_array_get(own, first));
    char *wins = NULL;
    bool measured = false;
    size_t next = first;
    for (; next < json_array_size(own); next++) {
        const json_t *crossover = json_array_get(own, next);
        char *other = crossover_subject(crossover);
        bool same = text_equal(subject, other);
        free(other);
        if (!same)
            break;
        measured |= !json_text_is(crossover, "outcome", "not_measured");
        if (!threshold_of(crossover))
            continue;
        char *way = crossover_way(crossover);
        const char *details = strchr(way, ',');
        list_append(&wins, "; ", with_size("from about", crossover, threshold_of(crossover)));
        if (text_equal(param(crossover, "op"), "add"))
            text_append(&wins, " elements");
        text_append(&wins, " %s", condition_of(crossover));
        if (details)
            text_append(&wins, " (%s)", details + 2);
        free(way);
    }
    if (wins)
        entries_add(into, NULL, text_format("Offload %s %s.", subject, wins), TONE_GOOD);
    else if (measured)
        entries_add(into, NULL,
                    text_format("Keep %s on the CPU: the device is not surely ahead at the largest "
                                "sizes tried.",
                                subject),
                    TONE_PLAIN);
    free(wins);
    free(subject);
    return next;
}

static void add_all_advice(entries *into, const json_t *own)
{
    for (size_t i = 0; i < json_array_size(own);)
        i = add_advice(into, own, i);
}

static void add_term(char **text, const char *name, const json_t *model, const char *latency,
                     const char *rate, const char *unit)
{
    char *figures = NULL;
    const char *const keys[] = {latency, rate};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        double value = keys[i] ? json_get_real(model, keys[i]) : 0;
        char *figure = value > 0 ? figure_text(value) : NULL;
        if (figure)
            list_append(&figures, " + ", text_format("%s %s", figure, i ? unit : "µs"));
        free(figure);
    }
    if (figures)
        list_append(text, ", ", text_format("%s %s", name, figures));
    free(figures);
}

static void add_model(entries *into, const json_t *model)
{
    char *terms = NULL;
    add_term(&terms, "launch", model, "launch_us", NULL, NULL);
    add_term(&terms, "wait", model, "wait_us", NULL, NULL);
    add_term(&terms, "upload", model, "upload_us", "upload_gb_per_s", "GB/s");
    add_term(&terms, "download", model, "download_us", "download_gb_per_s", "GB/s");
    add_term(&terms, "memory", model, NULL, "memory_gb_per_s", "GB/s");
    add_term(&terms, "shared memory", model, NULL, "shared_gb_per_s", "GB/s");
    add_term(&terms, "arithmetic", model, NULL, "gflop_per_s", "GFLOP/s");
    uint64_t tested = json_get_count(model, "tested_shapes");
    char *test = tested ? text_format("On %" PRIu64 " shapes that it was not fitted on, its median "
                                      "error is %.0f%% and its worst %.0f%%.",
                                      tested, 100 * json_get_real(model, "median_error"),
                                      100 * json_get_real(model, "worst_error"))
                        : text_copy("It was not tested.");
    if (terms)
        entries_add(into, NULL, text_format("Cost model: %s. %s", terms, test), TONE_PLAIN);
    free(test);
    free(terms);
}

/* {DEVICE: text}, in one pass, since a cluster has 1,000 devices and 300,000 rows. */
static json_t *batching_by_device(const results *record)
{
    json_t *all = json_object();
    for (const result_row *row = record->rows; row < record->rows + record->row_count; row++) {
        const char *mode = json_get_text(row->params, "mode");
        char *cost = mode && row_note_text(row, BATCHING_NOTE)
                         ? figure_text(row->host_us.median / row->work.ops)
                         : NULL;
        const char *before = json_get_text(all, row->device);
        if (cost)
            json_object_set_new(all, row->device,
                                json_sprintf("%s%s%.0f (%s, %s µs each)", before ? before : "",
                                             before ? "; " : "", row->work.ops, mode, cost));
        free(cost);
    }
    return all;
}

static char *answer_of(const json_t *crossover)
{
    if (!threshold_of(crossover))
        return text_copy(json_text_is(crossover, "outcome", "cpu") ? "not in range" : "unclear");
    return with_size(json_text_is(crossover, "outcome", "device") ? "already at" : "from",
                     crossover, threshold_of(crossover));
}

void offload_add_answers(json_t *lines, const overview *of)
{
    size_t room = json_object_size(lines) + MOST_ANSWERS, index;
    const json_t *crossover;
    json_array_foreach (of->record->crossovers, index, crossover) {
        const char *id = json_get_text(crossover, "device");
        if (!overview_find_device(of, id) || json_text_is(crossover, "outcome", "not_measured"))
            continue;
        char *subject = crossover_subject(crossover), *way = crossover_way(crossover);
        char *title = text_format("Offload %s (data: %s)", subject, way);
        char *answer = answer_of(crossover);
        if (json_object_get(lines, title) || json_object_size(lines) < room)
            json_set_text(json_ensure(lines, title, JSON_OBJECT), id, answer);
        free(answer);
        free(title);
        free(way);
        free(subject);
    }
}

void offload_add_findings(entries *into, const overview *of)
{
    if (of->brief) /* the answers say it */
        return;
    for (const overview_device *on = of->devices; on < of->devices + of->device_count; on++) {
        json_t *own = crossovers_of(of->record, on->id);
        size_t first = into->count;
        add_all_advice(into, own);
        for (size_t i = first; i < into->count; i++) {
            into->items[i].term = text_format("Offload to %s", on->name);
            into->items[i].tone = TONE_PLAIN;
        }
        json_decref(own);
    }
}

static void fill_table(table *into, const json_t *own)
{
    cell *subjects = table_add_cells(into, "op", COLUMN_KEY);
    cell *ways = table_add_cells(into, "data", COLUMN_KEY);
    cell *outcomes = table_add_cells(into, "finding", COLUMN_TEXT);
    cell *bands = table_add_cells(into, "band", COLUMN_TEXT);
    for (size_t i = 0; i < json_array_size(own); i++) {
        const json_t *crossover = json_array_get(own, i);
        subjects[i].text = crossover_subject(crossover);
        ways[i].text = crossover_way(crossover);
        outcomes[i].text = crossover_outcome(crossover);
        outcomes[i].tone = threshold_of(crossover) ? TONE_GOOD : TONE_PLAIN;
        bands[i].text = bands_in_words(crossover);
        const char *cut_short = json_get_text(crossover, "cut_short");
        if (cut_short)
            table_footnote(into, &outcomes[i], text_format("the search ended early: %s", cut_short),
                           TONE_PLAIN);
    }
    table_drop_if_empty(into);
}

void offload_add_tables(page *into, const results *record)
{
    json_t *floors = batching_by_device(record);
    for (size_t i = 0; i < json_array_size(record->devices); i++) {
        const char *id = json_get_text(json_array_get(record->devices, i), "id");
        json_t *own = crossovers_of(record, id);
        const json_t *model = model_find(record, id);
        entries *notes = &into->closing;
        if (json_array_size(own)) {
            table *added = page_add_table(into, text_format("When to offload to %s", id),
                                          json_array_size(own));
            fill_table(added, own);
            notes = &added->notes;
        }
        size_t first = notes->count;
        add_all_advice(notes, own);
        if ((model || json_array_size(own)) && json_get_text(floors, id))
            entries_add(notes, NULL,
                        text_format("A dispatch is within 10%% of its floor from a batch of %s.",
                                    json_get_text(floors, id)),
                        TONE_PLAIN);
        if (model)
            add_model(notes, model);
        /* With no table to stand under, each says whose it is. */
        for (size_t j = first; notes == &into->closing && j < notes->count; j++)
            notes->items[j].term = text_copy(id);
        json_decref(own);
    }
    json_decref(floors);
}
