/* `gpurun predict`: ranks a saved run's devices for one call, by their cost models. */
#include "base/memory.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/flags.h"
#include "config/values.h"
#include "report/figures.h"
#include "cli/journal.h"
#include "suites/offload/model.h"

#include <math.h>

static const flag_spec specs[] = {
    {"op", "OP", CALL_OPS, .help = "add, matvec or gemm"},
    {"size", "SIZE", .help = "N, ROWSxCOLS or MxNxK"},
    {"data", "WAY", CALL_WAYS, .help = "resident, vectors (the default), all or shared"},
    {"format", "FORMAT", "table markdown json", .help = "table, markdown or json"},
    {"help", .help = "show this"},
    {0},
};

typedef struct ranked {
    const json_t *device, *model;
    prediction made;
} ranked;

static bool is_cpu(const json_t *listed)
{
    return json_text_is(listed, "kind", "cpu");
}

/* NULL after a message. */
static json_t *params_of(const json_t *flags)
{
    const char *op_name = flags_text(flags, "op");
    const char *size = flags_text(flags, "size");
    if (json_array_size(json_object_get(flags, "")) != 1 || !op_name || !size) {
        text_complain("predict needs one results file, --op and --size; --help shows the usage");
        return NULL;
    }
    uint64_t sides[3];
    unsigned given;
    unsigned needed = call_dimensions(op_name);
    value_error why;
    if (!value_shape(size, false, sides, &given, &why)) {
        text_complain("--size: %s", why.text);
        return NULL;
    }
    if (given != 1 && given != needed) {
        text_complain("--size=%s has %u numbers, and %s takes %u", size, given, op_name, needed);
        return NULL;
    }
    for (unsigned i = given; i < needed; i++)
        sides[i] = sides[0];
    const char *way = flags_text(flags, "data") ? flags_text(flags, "data") : "vectors";
    char *shape = call_size_text(sides, needed);
    json_t *params = json_pack("{ssssss}", "op", op_name, "size", shape, "data",
                               needed == 1 && text_equal(way, "vectors") ? "all" : way);
    call_set_size(params, shape);
    free(shape);
    return params;
}

static int sooner(const void *a, const void *b)
{
    double first = ((const ranked *)a)->made.microseconds;
    double second = ((const ranked *)b)->made.microseconds;
    return (first > second) - (first < second);
}

/* The CPU has its data already, however a device would get it. */
static ranked *rank(const results *record, const json_t *params, size_t *count)
{
    json_t *at_home = json_copy((json_t *)params);
    json_set_text(at_home, "data", "resident");
    ranked *list = memory_zeroed(json_array_size(record->devices), sizeof *list);
    *count = 0;
    for (size_t i = 0; i < json_array_size(record->devices); i++) {
        const json_t *listed = json_array_get(record->devices, i);
        const json_t *model = model_find(record, json_get_text(listed, "id"));
        prediction made = model_predict(model, is_cpu(listed) ? at_home : params);
        if (made.known && isfinite(made.microseconds))
            list[(*count)++] = (ranked){listed, model, made};
        else
            text_complain("%s is left out: it has no offload rows with op = %s and data = %s",
                          json_get_text(listed, "id"), json_get_text(params, "op"),
                          json_get_text(is_cpu(listed) ? at_home : params, "data"));
    }
    qsort(list, *count, sizeof *list, sooner);
    json_decref(at_home);
    return list;
}

static void print_json(const json_t *params, const ranked *list, size_t count)
{
    json_t *ranking = json_array();
    for (const ranked *each = list; each < list + count; each++)
        json_array_append_new(
            ranking,
            json_pack("{sOsO?sfsO?sssb}", "device", json_object_get(each->device, "id"), "name",
                      json_object_get(each->device, "name"), "host_us", each->made.microseconds,
                      "median_error", json_object_get(each->model, "median_error"), "dominant",
                      each->made.dominant, "extrapolated", each->made.extrapolated));
    json_t *answer = json_pack("{sssisOso}", "format", "gpurun-prediction", "format_version", 1,
                               "params", params, "ranking", ranking);
    json_dumpf(answer, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(answer);
}

static void fill_table(table *into, const ranked *list, size_t count)
{
    cell *ids = table_add_cells(into, "device", COLUMN_KEY);
    cell *times = table_add_cells(into, "time (µs)", COLUMN_FIGURE);
    cell *ratios = table_add_cells(into, "vs fastest", COLUMN_FIGURE);
    cell *causes = table_add_cells(into, "mostly", COLUMN_TEXT);
    cell *names = table_add_cells(into, "name", COLUMN_TEXT);
    for (size_t i = 0; i < count; i++) {
        const prediction *made = &list[i].made;
        ids[i].text = text_copy(json_get_text(list[i].device, "id"));
        times[i].text = figure_text(made->microseconds);
        if (json_get_count(list[i].model, "tested_shapes"))
            times[i].spread =
                text_format("±%.0f%%", 100 * json_get_real(list[i].model, "median_error"));
        if (made->extrapolated)
            table_footnote(into, &times[i],
                           text_copy("extrapolated: no size near this one was measured"),
                           TONE_WARNING);
        ratios[i].text = ratio_text(made->microseconds / list[0].made.microseconds);
        causes[i].text = text_copy(made->dominant);
        names[i].text = text_copy(json_get_text(list[i].device, "name"));
    }
}

static void print_page(const json_t *flags, const results *record, const json_t *params,
                       const ranked *list, size_t count)
{
    page shown = {0};
    char *size = json_as_text(json_object_get(params, "size"));
    table *ranking =
        page_add_table(&shown, text_format("%s %s", json_get_text(params, "op"), size), count);
    free(size);
    ranking->subtitle = text_format("predicted; data=%s", json_get_text(params, "data"));
    for (size_t i = 0; i < count && !ranking->notes.count; i++) {
        const char *memory = json_get_text(list[i].model, "memory");
        const char *cache = json_get_text(list[i].model, "cache");
        if (memory && cache)
            entries_add(&ranking->notes, NULL,
                        text_format("For %s host memory and %s weights.", memory, cache),
                        TONE_PLAIN);
    }
    fill_table(ranking, list, count);
    entries_add(&shown.closing, NULL,
                text_copy("± is the model's median error on shapes that it was not fitted on."),
                TONE_FAINT);
    report_options options = flags_report_options(flags, stdout);
    flags_format(flags)->render(&shown, record, &options, stdout);
    page_clear(&shown);
}

static int predict(const json_t *flags, const json_t *params)
{
    const char *path = flags_text(flags, "");
    results *record = NULL;
    fault why;
    if (!journal_read_results(path, (results_thrift){0}, &record, &why)) {
        text_complain("%s", why.text);
        return EXIT_USAGE;
    }
    if (!record->complete) {
        text_complain("%s is incomplete: its models rest on the rows that it has", path);
        /* A run fits them at its end, which a killed one never reached. */
        if (json_array_size(record->models) == 0)
            models_fit(record);
    }
    size_t count = 0;
    ranked *list = json_array_size(record->models) ? rank(record, params, &count) : NULL;
    if (count == 0)
        text_complain("%s has no cost model for this; run a config with an [offload] section, such "
                      "as configs/offload.ini, with --output",
                      path);
    else if (text_equal(flags_text(flags, "format"), "json"))
        print_json(params, list, count);
    else
        print_page(flags, record, params, list, count);
    free(list);
    results_destroy(record);
    return count ? EXIT_OK : EXIT_USAGE;
}

int cli_predict(int argc, char **argv)
{
    json_t *flags = flags_parse(specs, argc, argv);
    int status = EXIT_USAGE;
    if (flags_text(flags, "help")) {
        puts("Usage: gpurun predict RESULTS.json --op=OP --size=SIZE [options]\n\n"
             "Ranks the CPU and every device of a saved run for one call. No device is needed.\n");
        flags_print(specs, stdout);
        status = EXIT_OK;
    } else if (flags) {
        json_t *params = params_of(flags);
        status = params ? predict(flags, params) : EXIT_USAGE;
        json_decref(params);
    }
    json_decref(flags);
    return status;
}
