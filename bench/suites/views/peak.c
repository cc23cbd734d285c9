#include "report/view.h"

static const view_column peak_columns[] = {
    {"GFLOP/s", .what = SHOW_COMPUTE},
    {0},
};

static const view_score peak_scores[] = {
    {"Arithmetic peak, f32", SHOW_COMPUTE, .key = "type", .value = "f32"},
    {0},
};

const suite_view view_peak = {
    .clock = METRIC_DEVICE,
    .columns = peak_columns,
    .caption = "A multiply-add counts as two operations, for integers too.",
    .order = 40,
    .scores = peak_scores,
    .roofline = ROOFLINE_COMPUTE,
};
