#include "report/view.h"

static const view_column gemm_columns[] = {
    {"time", .what = SHOW_TIME},
    {"GFLOP/s", .what = SHOW_COMPUTE},
    {"vs naive", .what = SHOW_OVER_VARIANT, .variant = "naive"},
    {"vs library", .what = SHOW_OVER_LIBRARY},
    {0},
};

static const view_plot gemm_plots[] = {
    {
        .title = "GEMM",
        .text = "Each kernel's rate on a matrix product. Higher is better.",
        .along = "size",
        .x = {"side of the matrices, ∛(M·N·K)", "count"},
        .what = SHOW_COMPUTE,
        .by_variant = true,
        .cube_root = true,
    },
    {0},
};

static const view_score gemm_scores[] = {
    {"Tuned GEMM, f32", SHOW_COMPUTE, "variant", "tuned", .stated = "size", .of_largest = true},
    {"Tensor GEMM, f16", SHOW_COMPUTE, "variant", "tensor", .stated = "size", .of_largest = true},
    {0},
};

const suite_view view_gemm = {
    .clock = METRIC_DEVICE,
    .columns = gemm_columns,
    .variants_side_by_side = true,
    .order = 50,
    .plots = gemm_plots,
    .scores = gemm_scores,
    .roofline = ROOFLINE_RATED,
};
