#include "report/view.h"

static const view_column stream_columns[] = {
    {"time", .what = SHOW_TIME},
    {"GB/s", .what = SHOW_BANDWIDTH},
    {0},
};

static const view_score stream_scores[] = {
    {"Memory bandwidth", SHOW_BANDWIDTH, .stated = "op", .avoids_cache = true},
    {0},
};

const suite_view view_stream = {
    .clock = METRIC_DEVICE,
    .columns = stream_columns,
    .order = 30,
    .scores = stream_scores,
    .roofline = ROOFLINE_BANDWIDTH,
};
