#include "report/view.h"

static const view_plot transfer_plots[] = {
    {
        .title = "Transfer",
        .text = "The rate of one transfer, to completion. Higher is better.",
        .along = "size",
        .x = {"size", "bytes"},
        .y = {"GB/s", "linear"},
        .what = SHOW_BANDWIDTH,
        .dashed = "memory",
        .solid = "pinned",
        .titled = "direction",
    },
    {0},
};

static const view_score transfer_scores[] = {
    {"Upload", SHOW_BANDWIDTH, "direction", "upload", .stated = "size memory"},
    {"Download", SHOW_BANDWIDTH, "direction", "download", .stated = "size memory"},
    {0},
};

const suite_view view_transfer = {
    .self_evident = "direction memory",
    .size_is_bytes = true,
    .plotted_notes = "staged",
    .order = 20,
    .plots = transfer_plots,
    .scores = transfer_scores,
    .cpu_is_aside = true,
};
