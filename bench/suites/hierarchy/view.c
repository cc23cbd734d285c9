#include "suites/hierarchy/suite.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/html/plot.h"
#include "report/naming.h"
#include "report/roofline.h"
#include "suites/hierarchy/levels.h"

#include <math.h>

#define AGREEMENT 1.05
#define SIZE_AGREEMENT 1.25 /* the gap between the sizes that place a step */

static const json_t *levels_of(const json_t *described)
{
    return json_object_get(described, "levels");
}

/* A device's levels, and then its shared memory; NULL past those. */
static const json_t *part_at(const json_t *described, size_t index)
{
    size_t count = json_array_size(levels_of(described));
    return index == count ? json_object_get(described, "shared_memory")
                          : json_array_get(levels_of(described), index);
}

static char *part_name(const json_t *described, size_t index)
{
    if (index == json_array_size(levels_of(described)))
        return text_copy("shared memory");
    return level_name(described, index);
}

static double figure_of(const json_t *part, const char *key)
{
    double value = json_get_real(part, key);
    return value > 0 ? value : NAN;
}

static char *size_of(const json_t *part)
{
    /* A step is placed only to within a fifth. */
    double size = json_get_real(part, "bytes") / 1024;
    return !(size > 0)   ? NULL
           : size < 1000 ? text_format("%.0f KiB", size)
                         : text_format("%.*f MiB", size < 10 * 1024, size / 1024);
}

/* ---- Whether the APIs see one memory ---- */

static bool are_one_gpu(const json_t *first, const json_t *second)
{
    const char *a = json_get_text(first, "id"), *b = json_get_text(second, "id");
    return devices_are_of_one_file(a, b) && devices_are_one_gpu(first, second);
}

/* "L1's latency +12.0%, ..."; NULL if there are none. */
static char *gaps_between(const json_t *first, const json_t *second)
{
    static const struct {
        const char *key, *name;
        double allowed;
    } compared[] = {{"bytes", "size", SIZE_AGREEMENT},
                    {"latency_ns", "latency", AGREEMENT},
                    {"bandwidth_gbs", "bandwidth", AGREEMENT}};
    char *gaps = NULL;
    for (size_t i = 0; part_at(first, i); i++) {
        for (size_t j = 0; j < COUNT_OF(compared); j++) {
            double ratio = figure_of(part_at(second, i), compared[j].key) /
                           figure_of(part_at(first, i), compared[j].key);
            if (!isfinite(100 * ratio) || fmax(ratio, 1 / ratio) <= compared[j].allowed)
                continue;
            char *name = part_name(first, i);
            list_append(&gaps, ", ",
                        text_format("%s's %s %+.0f%%", name, compared[j].name, 100 * (ratio - 1)));
            free(name);
        }
    }
    return gaps;
}

static char *agreement_of(const results *record, const json_t *first, const json_t *second)
{
    const char *known = device_short_name(record, json_get_text(first, "id"));
    const char *other = device_short_name(record, json_get_text(second, "id"));
    size_t counts[] = {json_array_size(levels_of(first)), json_array_size(levels_of(second))};
    if (counts[0] != counts[1])
        return text_format("On one GPU, %s shows %zu levels and %s %zu.", other, counts[1], known,
                           counts[0]);
    char *gaps = gaps_between(first, second);
    char *text = gaps ? text_format("Against %s on the same GPU, %s has %s.", known, other, gaps)
                      : text_format("%s sees the same memory as %s: speeds are within 5%% and "
                                    "sizes within 25%%.",
                                    other, known);
    free(gaps);
    return text;
}

/* Each API against the first on its GPU. */
static void add_agreements(entries *into, const char *term, const results *record)
{
    for (size_t i = 0; i < json_array_size(record->devices) && i < OVERVIEW_DEVICES; i++) {
        const json_t *second = json_array_get(record->devices, i);
        for (size_t j = 0; levels_of(second) && j < i; j++) {
            const json_t *first = json_array_get(record->devices, j);
            if (levels_of(first) && are_one_gpu(first, second)) {
                entries_add(into, text_copy(term), agreement_of(record, first, second), TONE_PLAIN);
                break;
            }
        }
    }
}

/* ---- The table, the findings and the marks ---- */

static void add_tables(page *into, const results *record)
{
    size_t index, lines = 0;
    const json_t *described, *part;
    double highest = 0;
    json_array_foreach (record->devices, index, described)
        for (size_t i = 0; levels_of(described) && (part = part_at(described, i)); i++, lines++)
            highest = fmax(highest, figure_of(part, "bandwidth_gbs"));
    if (!lines)
        return;
    table *made = page_add_table(into, text_copy("memory levels"), lines);
    cell *devices = table_add_cells(made, "device", COLUMN_KEY);
    cell *names = table_add_cells(made, "level", COLUMN_KEY);
    cell *sizes = table_add_cells(made, "size", COLUMN_FIGURE);
    cell *latencies = table_add_cells(made, "latency (ns)", COLUMN_FIGURE);
    rate_unit unit = rate_unit_for("GB/s", highest);
    cell *rates = table_add_cells(made, unit.symbol, COLUMN_FIGURE);
    size_t line = 0;
    json_array_foreach (record->devices, index, described) {
        for (size_t i = 0; levels_of(described) && (part = part_at(described, i)); i++, line++) {
            devices[line].text =
                text_copy(device_short_name(record, json_get_text(described, "id")));
            names[line].text = part_name(described, i);
            sizes[line].text = size_of(part);
            latencies[line].text = figure_text(figure_of(part, "latency_ns"));
            rates[line].text = figure_text(figure_of(part, "bandwidth_gbs") / unit.billions);
        }
    }
    table_drop_if_empty(made);
    entries_add(
        &made->notes, NULL,
        text_copy("A level is a plateau of the latency, numbered from the nearest. Its size "
                  "is what one thread can use."),
        TONE_PLAIN);
    add_agreements(&made->notes, NULL, record);
}

/* "256 KiB, 16.0 ns, 30000 GB/s" */
static char *part_figures(const json_t *part)
{
    char *text = size_of(part);
    list_append(&text, ", ", amount_text(figure_of(part, "latency_ns"), "ns"));
    list_append(&text, ", ", rate_text(figure_of(part, "bandwidth_gbs"), "GB/s"));
    return text ? text : text_copy("no figures");
}

static void add_findings(entries *into, const overview *of)
{
    for (size_t i = 0; i < of->device_count; i++) {
        const json_t *described = results_device(of->record, of->devices[i].id);
        if (of->brief && overview_is_gpu(&of->devices[i]) && of->devices[i].hardware != i &&
            levels_of(of->devices[of->devices[i].hardware].about))
            continue;
        char *list = NULL;
        for (size_t j = 0; j < json_array_size(levels_of(described)); j++) {
            char *text = part_name(described, j), *figures = part_figures(part_at(described, j));
            text_append(&text, " (%s)", figures);
            list_append(&list, ", ", text);
            free(figures);
        }
        if (list)
            entries_add(into, text_copy("Memory levels"),
                        text_format("%s has %s.", of->devices[i].name, list), TONE_PLAIN);
        free(list);
    }
    add_agreements(into, "Memory levels", of->record);
}

/* The last mark's caption tells of them all. */
static void mark_levels(json_t *series, const json_t *described)
{
    char *caption = NULL;
    size_t count = json_array_size(levels_of(described));
    for (size_t i = 0; i < count && figure_of(part_at(described, i), "bytes") > 0; i++) {
        double bytes = figure_of(part_at(described, i), "bytes");
        list_append(&caption, ", ", level_name(described, i));
        list_append(&caption, " ends at ", size_of(part_at(described, i)));
        bool is_last = !(figure_of(part_at(described, i + 1), "bytes") > 0);
        series_add_mark(series, bytes, bytes, bytes, NULL, is_last ? text_copy(caption) : NULL);
    }
    free(caption);
}

static const view_column columns[] = {
    {"latency", .what = SHOW_TIME, .table = "latency"},
    {"GB/s", .what = SHOW_BANDWIDTH, .table = "bandwidth"},
    {0},
};

#define CURVE(op)                                                                                  \
    .key = "op", .value = (op), .along = "size", .x = {"working set", "bytes"}, .dashed = "space", \
    .solid = "global", .add_marks = mark_levels

static const view_plot plots[] = {
    {"Latency of a load",
     "One thread's dependent loads. Lower is better; an upright line marks where a cache ends.",
     CURVE("latency")},
    {"Bandwidth of caches and memory",
     "The whole device's reads. Higher is better; an upright line marks where a cache ends.",
     CURVE("bandwidth"), .what = SHOW_BANDWIDTH},
    {0},
};

const suite_view hierarchy_view = {
    .clock = METRIC_DEVICE,
    .columns = columns,
    .tables_by = "op",
    .self_evident = "space",
    .size_is_bytes = true,
    .order = 35,
    .plots = plots,
    .roofline = ROOFLINE_LEVELS,
    .annotate = levels_annotate,
    .add_findings = add_findings,
    .add_tables = add_tables,
};
