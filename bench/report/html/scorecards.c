#include "report/html/scorecards.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/html/markup.h"
#include "report/naming.h"
#include "report/readings.h"

#include <math.h>
#include <string.h>

/* LARGEST_PRODUCT is the rate of the largest problem, since the best one would flatter a kernel. */
typedef enum merit { LAUNCH_ALONE, LAUNCH_BATCHED, MOST_BYTES, MOST_FLOPS, LARGEST_PRODUCT } merit;

typedef struct contest {
    const char *title, *suite;
    const char *key, *value; /* a param that the rows must have, or NULL */
    merit merit;
    const char *stated; /* params that are named even if all rows agree in them */
} contest;

static const contest contests[] = {
    {"One launch and its wait", "dispatch", NULL, NULL, LAUNCH_ALONE, ""},
    {"Each launch of a batch", "dispatch", NULL, NULL, LAUNCH_BATCHED, "batch"},
    {"Upload", "transfer", "direction", "upload", MOST_BYTES, "size memory"},
    {"Download", "transfer", "direction", "download", MOST_BYTES, "size memory"},
    {"Memory bandwidth", "stream", NULL, NULL, MOST_BYTES, "op"},
    {"Arithmetic peak, f32", "peak", "type", "f32", MOST_FLOPS, ""},
    {"Tuned GEMM, f32", "gemm", "variant", "tuned", LARGEST_PRODUCT, "size"},
    {"Tensor GEMM, f16", "gemm", "variant", "tensor", LARGEST_PRODUCT, "size"},
};

static bool is_time(const contest *held)
{
    return held->merit == LAUNCH_ALONE || held->merit == LAUNCH_BATCHED;
}

static report_metric clock_of(const survey *of, const contest *held, const result_row *row)
{
    return is_time(held) ? METRIC_HOST : row_clock(row, of->options);
}

/* Microseconds or a rate; NAN for a row that takes no part. */
static double figure_of(const survey *of, const contest *held, const result_row *row)
{
    if (!text_equal(row->suite, held->suite) ||
        (held->key && !json_text_is(row->params, held->key, held->value)))
        return NAN;
    double time = time_figure(row_time(row, clock_of(of, held, row)), of->options->stat);
    switch (held->merit) {
    case LAUNCH_ALONE:
        return row->work.ops == 1 ? time : NAN;
    case LAUNCH_BATCHED:
        return row->work.ops > 1 ? time / row->work.ops : NAN;
    default:
        return rate_figure(held->merit == MOST_BYTES ? row->work.bytes : row->work.flops, time);
    }
}

static bool is_cached(const result_row *row)
{
    return text_equal(row->suite, "stream") && row_note_text(row, "in_cache");
}

/* A row that may have measured the cache counts only if there is no other. */
static bool beats(const survey *of, const contest *held, const result_row *row,
                  const result_row *best)
{
    if (is_cached(row) != is_cached(best))
        return is_cached(best);
    if (held->merit == LARGEST_PRODUCT && row->work.flops != best->work.flops)
        return row->work.flops > best->work.flops;
    double own = figure_of(of, held, row), other = figure_of(of, held, best);
    return is_time(held) ? own < other : own > other;
}

static const result_row *best_row(const survey *of, const contest *held, const char *device)
{
    const result_row *best = NULL;
    for (size_t i = 0; i < of->rows.count; i++) {
        const result_row *row = of->rows.rows[i];
        if (text_equal(row->device, device) && isnormal(figure_of(of, held, row)) &&
            (!best || beats(of, held, row, best)))
            best = row;
    }
    return best;
}

/* Two machines' GPUs may have one PCI address, so a library is sought only in the same file. */
static bool of_one_file(const char *first, const char *second)
{
    int length = device_label_length(first);
    return length == device_label_length(second) && strncmp(first, second, (size_t)length) == 0;
}

static char *against_library(const survey *of, const result_row *row)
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
    char *text = ratio_text(reader_take(&from, &(measure){.what = SHOW_OVER_LIBRARY}, row).value);
    if (text) {
        const char *name = json_get_text(reader_library(&from, row)->chosen, "library");
        text_append(&text, " %s", name ? name : "the library");
    }
    grid_clear(&arranged);
    row_index_clear(&peers);
    return text;
}

/* What sets the row apart from any other that took part. */
static char *circumstances(const survey *of, const contest *held, const result_row *row)
{
    char *text = NULL;
    for (void *at = json_object_iter(row->params); at;
         at = json_object_iter_next(row->params, at)) {
        const char *key = json_object_iter_key(at);
        bool stated = text_has_word(held->stated, key);
        for (size_t i = 0; !stated && i < of->rows.count; i++) {
            const result_row *other = of->rows.rows[i];
            stated = !isnan(figure_of(of, held, other)) &&
                     !json_equal(json_object_iter_value(at), json_object_get(other->params, key));
        }
        list_append(&text, ", ", stated ? setting_text(row, key) : NULL);
    }
    bool clocks_differ = false, methods_differ = false;
    for (size_t i = 0; i < of->rows.count; i++) {
        const result_row *other = of->rows.rows[i];
        if (isnan(figure_of(of, held, other)))
            continue;
        clocks_differ |= clock_of(of, held, other) != clock_of(of, held, row);
        methods_differ |= other->method != row->method;
    }
    if (clocks_differ)
        list_append(&text, ", ", text_format("%s clock", clock_name(clock_of(of, held, row))));
    list_append(&text, ", ", methods_differ ? text_format("method %d", row->method) : NULL);
    list_append(&text, ", ", is_cached(row) ? text_copy("maybe from cache") : NULL);
    list_append(&text, "; ", held->merit == LARGEST_PRODUCT ? against_library(of, row) : NULL);
    return text;
}

typedef struct standings {
    const result_row *rows[SURVEY_DEVICES];
    char *asides[SURVEY_DEVICES];
    size_t count;
    double largest;
    bool alike; /* in their asides, which are then said once */
} standings;

static standings standings_of(const survey *of, const contest *held)
{
    standings found = {.alike = true};
    for (size_t i = 0; i < of->device_count; i++) {
        const result_row *row = best_row(of, held, of->devices[i].id);
        if (!row || survey_is_aside(of, row))
            continue;
        found.rows[found.count] = row;
        found.asides[found.count] = circumstances(of, held, row);
        found.alike = found.alike && text_equal(found.asides[0], found.asides[found.count]);
        found.largest = fmax(found.largest, figure_of(of, held, row));
        found.count++;
    }
    return found;
}

static void put_score(const survey *of, const contest *held, const standings *found, size_t place,
                      FILE *out)
{
    const surveyed_device *device = survey_device(of, found->rows[place]->device);
    double figure = figure_of(of, held, found->rows[place]);
    char *value = is_time(held)
                      ? survey_time_text(of, figure)
                      : amount_text(figure, held->merit == MOST_BYTES ? "GB/s" : "GFLOP/s");
    fputs("<li>", out);
    markup_element("span", NULL, device->name, out);
    fputc(' ', out);
    markup_element("b", NULL, value, out);
    fprintf(out, "<div class=\"bar\"><i class=\"hue-%d\" style=\"width: %.0f%%\"></i></div>",
            device->hue % HUE_COUNT, 100 * (figure / found->largest));
    markup_element("small", NULL, found->alike ? NULL : found->asides[place], out);
    fputs("</li>\n", out);
    free(value);
}

static void put_card(const survey *of, const contest *held, const standings *found, FILE *out)
{
    char *subtitle = text_copy(held->merit == LARGEST_PRODUCT ? "largest case" : "best case");
    list_append(&subtitle, ": ", found->alike ? text_copy(found->asides[0]) : NULL);
    list_append(&subtitle, "; ", is_time(held) ? text_copy("lower is better") : NULL);
    fputs("<article class=\"card\">", out);
    markup_element("h3", NULL, held->title, out);
    markup_element("p", "faint", subtitle, out);
    fputs("<ul>\n", out);
    for (size_t i = 0; i < found->count; i++)
        put_score(of, held, found, i, out);
    fputs("</ul></article>\n", out);
    free(subtitle);
}

void scorecards_put(const survey *of, FILE *out)
{
    fputs("<div class=\"scorecards\">", out);
    for (size_t i = 0; i < COUNT_OF(contests); i++) {
        standings found = standings_of(of, &contests[i]);
        if (found.count > 0)
            put_card(of, &contests[i], &found, out);
        for (size_t n = 0; n < found.count; n++)
            free(found.asides[n]);
    }
    fputs("</div>\n", out);
}
