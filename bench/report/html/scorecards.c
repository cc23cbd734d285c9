#include "report/html/scorecards.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/grid.h"
#include "report/html/markup.h"
#include "report/naming.h"

#include <math.h>
#include <string.h>

/* One score of one suite, and each device's row for it. */
typedef struct card {
    const overview *of;
    const char *suite;
    const view_score *score;
    const result_row *rows[OVERVIEW_DEVICES];
    char *asides[OVERVIEW_DEVICES];
    size_t count;
    double largest;
    bool alike; /* in their asides, which are then said once */
} card;

static bool is_time(const card *in)
{
    return !quantity_rate_unit(in->score->what);
}

static report_metric clock_of(const card *in, const result_row *row)
{
    return is_time(in) ? METRIC_HOST : row_clock(row, in->of->options);
}

/* Microseconds or a rate; NAN for a row that takes no part. */
static double figure_of(const card *in, const result_row *row)
{
    const view_score *score = in->score;
    if (!text_equal(row->suite, in->suite) ||
        (score->key && !json_text_is(row->params, score->key, score->value)) ||
        (score->takes && !score->takes(row)))
        return NAN;
    double time = time_figure(row_time(row, clock_of(in, row)), in->of->options->stat);
    double amount = quantity_amount(score->what, row);
    return is_time(in) ? time / amount : rate_figure(amount, time);
}

static bool is_cached(const card *in, const result_row *row)
{
    return in->score->avoids_cache && row_note_text(row, "in_cache");
}

static bool beats(const card *in, const result_row *row, const result_row *best)
{
    if (is_cached(in, row) != is_cached(in, best))
        return is_cached(in, best);
    if (in->score->of_largest && row->work.flops != best->work.flops)
        return row->work.flops > best->work.flops;
    double own = figure_of(in, row), other = figure_of(in, best);
    return is_time(in) ? own < other : own > other;
}

static const result_row *best_row(const card *in, const char *device)
{
    const result_row *best = NULL;
    for (size_t i = 0; i < in->of->rows.count; i++) {
        const result_row *row = in->of->rows.rows[i];
        if (text_equal(row->device, device) && isnormal(figure_of(in, row)) &&
            (!best || beats(in, row, best)))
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

static char *against_library(const overview *of, const result_row *row)
{
    row_index peers = {0};
    row_index_add(&peers, row_key(row->device, row->case_name), row);
    for (size_t i = 0; i < of->rows.count; i++) {
        const result_row *peer = of->rows.rows[i];
        if (text_equal(peer->suite, row->suite) && of_one_file(row->device, peer->device))
            row_index_add(&peers, row_key(peer->device, peer->case_name), peer);
    }
    grid arranged = grid_arrange(of->record, of->options, &of->rows, peers);
    char *text =
        ratio_text(grid_figure_of(&arranged, &(view_column){.what = SHOW_OVER_LIBRARY}, row).value);
    if (text) {
        const char *name = json_get_text(grid_library(&arranged, row)->chosen, "library");
        text_append(&text, " %s", name ? name : "the library");
    }
    grid_clear(&arranged);
    row_index_clear(&peers);
    return text;
}

/* What sets the row apart from any other that took part. */
static char *circumstances(const card *in, const result_row *row)
{
    const overview *of = in->of;
    char *text = NULL;
    for (void *at = json_object_iter(row->params); at;
         at = json_object_iter_next(row->params, at)) {
        const char *key = json_object_iter_key(at);
        bool stated = text_has_word(in->score->stated, key);
        for (size_t i = 0; !stated && i < of->rows.count; i++) {
            const result_row *other = of->rows.rows[i];
            stated = !isnan(figure_of(in, other)) &&
                     !json_equal(json_object_iter_value(at), json_object_get(other->params, key));
        }
        list_append(&text, ", ", stated ? setting_text(row, key) : NULL);
    }
    bool clocks_differ = false, methods_differ = false;
    for (size_t i = 0; i < of->rows.count; i++) {
        const result_row *other = of->rows.rows[i];
        if (isnan(figure_of(in, other)))
            continue;
        clocks_differ |= clock_of(in, other) != clock_of(in, row);
        methods_differ |= other->method != row->method;
    }
    if (clocks_differ)
        list_append(&text, ", ", text_format("%s clock", clock_name(clock_of(in, row))));
    list_append(&text, ", ", methods_differ ? text_format("method %d", row->method) : NULL);
    list_append(&text, ", ", is_cached(in, row) ? text_copy("maybe from cache") : NULL);
    list_append(&text, "; ", in->score->of_largest ? against_library(of, row) : NULL);
    return text;
}

static void choose_rows(card *in)
{
    for (size_t i = 0; i < in->of->device_count; i++) {
        const result_row *row = best_row(in, in->of->devices[i].id);
        if (!row || overview_is_aside(in->of, row))
            continue;
        in->rows[in->count] = row;
        in->asides[in->count] = circumstances(in, row);
        in->alike = in->alike && text_equal(in->asides[0], in->asides[in->count]);
        in->largest = fmax(in->largest, figure_of(in, row));
        in->count++;
    }
}

static void put_bar(const card *in, size_t place, FILE *out)
{
    const overview_device *device = overview_find_device(in->of, in->rows[place]->device);
    double figure = figure_of(in, in->rows[place]);
    char *value = is_time(in) ? overview_time_text(in->of, figure)
                              : amount_text(figure, quantity_rate_unit(in->score->what));
    fputs("<li>", out);
    markup_element("span", NULL, device->name, out);
    fputc(' ', out);
    markup_element("b", NULL, value, out);
    fprintf(out, "<div class=\"bar\"><i class=\"hue-%d\" style=\"width: %.0f%%\"></i></div>",
            device->hue % HUE_COUNT, 100 * (figure / in->largest));
    markup_element("small", NULL, in->alike ? NULL : in->asides[place], out);
    fputs("</li>\n", out);
    free(value);
}

static void put_card(const overview *of, const char *suite, const view_score *score, FILE *out)
{
    card made = {of, suite, score, .alike = true};
    choose_rows(&made);
    if (made.count == 0)
        return;
    char *subtitle = text_copy(score->of_largest ? "largest case" : "best case");
    list_append(&subtitle, ": ", made.alike ? text_copy(made.asides[0]) : NULL);
    if (is_time(&made))
        text_append(&subtitle, "; lower is better");
    fputs("<article class=\"card\">", out);
    markup_element("h3", NULL, score->title, out);
    markup_element("p", "faint", subtitle, out);
    fputs("<ul>\n", out);
    for (size_t i = 0; i < made.count; i++) {
        put_bar(&made, i, out);
        free(made.asides[i]);
    }
    fputs("</ul></article>\n", out);
    free(subtitle);
}

void scorecards_put(const overview *of, FILE *out)
{
    fputs("<div class=\"scorecards\">", out);
    for (size_t i = 0; view_at(i); i++) {
        for (const view_score *each = view_at(i)->view->scores; each && each->title; each++)
            put_card(of, view_at(i)->suite, each, out);
    }
    fputs("</div>\n", out);
}
