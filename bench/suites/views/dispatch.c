#include "report/view.h"
#include "suites/batching.h"

static const view_column dispatch_columns[] = {
    {"per batch", .what = SHOW_TIME},
    {"per dispatch", .what = SHOW_TIME_PER_OP},
    {0},
};

static const view_plot dispatch_plots[] = {
    {
        .title = "Dispatch",
        .text = "What one launch costs when a batch of them shares one wait. Lower is better.",
        .along = "batch",
        .x = {"launches in a batch", "count"},
        .y = {"time for each", "time"},
        .what = SHOW_TIME_PER_OP,
        .dashed = "mode",
        .solid = "direct",
    },
    {0},
};

static bool is_one_launch(const result_row *row)
{
    return row->work.ops == 1;
}

static bool is_batch(const result_row *row)
{
    return row->work.ops > 1;
}

static const view_score dispatch_scores[] = {
    {"One launch and its wait", SHOW_TIME, .takes = is_one_launch},
    {"Each launch of a batch", SHOW_TIME_PER_OP, .takes = is_batch, .stated = "batch"},
    {0},
};

const suite_view view_dispatch = {
    .columns = dispatch_columns,
    .names_waits = true,
    .self_evident = "order",
    .order = 10,
    .plots = dispatch_plots,
    .scores = dispatch_scores,
    .cpu_is_aside = true,
    .annotate = batching_annotate,
};
