#include "report/view.h"

#include "base/text.h"
#include "report/figures.h"

#include <math.h>
#include <stdlib.h>

static const view_column matvec_columns[] = {
    {"time", .what = SHOW_TIME},
    {"GFLOP/s", .what = SHOW_COMPUTE},
    {"GB/s", .what = SHOW_BANDWIDTH},
    {"vs library", .what = SHOW_OVER_LIBRARY},
    {0},
};

static const view_plot matvec_plots[] = {
    {
        .title = "Matvec",
        .text = "The time of y = W·x + b with the data in place. Lower is better; an upright line "
                "marks where a device and its baseline change places.",
        .along = "size",
        .x = {"weights in W", "count"},
        .dashed = "variant",
        .solid = "tuned",
        .crossings_in = "weights",
    },
    {0},
};

/* "3 of 4 cases on cuda (by up to 9.10×)"; NULL if the device has no such case. */
static char *wins_over_baseline(const overview *of, const overview_device *on)
{
    size_t cases = 0, wins = 0;
    double most = 0;
    for (size_t i = 0; i < of->rows.count; i++) {
        const result_row *row = of->rows.rows[i];
        if (!text_equal(row->suite, "matvec") || !text_equal(row->device, on->id) ||
            !json_text_is(row->params, "variant", "tuned"))
            continue;
        const time_summary *own = row_time(row, METRIC_HOST);
        const time_summary *rival = row_time(overview_baseline(of, row), METRIC_HOST);
        cases += own && rival;
        if (own && rival && time_surely_less(own, rival)) {
            wins++;
            most = fmax(most, time_figure(rival, of->options->stat) /
                                  time_figure(own, of->options->stat));
        }
    }
    if (cases == 0)
        return NULL;
    char *text = text_format("%zu of %zu cases on %s", wins, cases, on->name);
    char *ratio = ratio_text(most);
    if (ratio)
        text_append(&text, " (by up to %s)", ratio);
    free(ratio);
    return text;
}

static void add_matvec_finding(entries *into, const overview *of)
{
    char *wins = NULL;
    for (size_t i = 0; i < of->device_count; i++)
        list_append(&wins, "; ", wins_over_baseline(of, &of->devices[i]));
    if (wins)
        entries_add(
            into, text_copy("Matvec"),
            text_format("Launch and wait included, the tuned kernel beats its baseline in %s.",
                        wins),
            TONE_PLAIN);
    free(wins);
}

const suite_view view_matvec = {
    .columns = matvec_columns,
    .order = 60,
    .plots = matvec_plots,
    .roofline = ROOFLINE_RATED,
    .add_findings = add_matvec_finding,
};
