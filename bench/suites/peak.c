/* The device's arithmetic rate, with no memory in the way. */
#include "catalog.h"
#include "report/view.h"
#include "runner/suite.h"
#include "suites/peak_loop.h"

#include <string.h>

/* Launches are sized to the device, so times are scaled to work that is the same everywhere. */
#define UNIT_OPERATIONS 1e9

static const key_spec keys[] = {
    {.name = "type",
     .type = KEY_CHOICE,
     .choices = "f32 f64 f16 i32 i8 tensor_f16 tensor_bf16 tensor_i8 tensor_f8",
     .fallback = "f32, f64, f16, i32",
     .help = "the numbers that are multiplied and added; tensor_ ones are on the matrix units"},
    {0},
};

static work_count work(const json_t *params)
{
    (void)params;
    return (work_count){.ops = 1, .flops = UNIT_OPERATIONS};
}

static bool verify(experiment *exp, fault *why)
{
    const peak_loop *loop = exp->state;
    return peak_loop_check(exp->device, loop, loop->sums->region, why);
}

static bool prepare(experiment *exp, fault *why)
{
    peak_loop *loop = experiment_state(exp, sizeof *loop);
    const char *name = json_get_text(exp->params, "type");
    const element_type *plain = element_named(name);
    if (plain ? !peak_loop_prepare(exp, plain, loop, why)
              : !peak_loop_prepare_matrices(exp, element_named(name + strlen(PEAK_TENSOR)), loop,
                                            why))
        return false;
    exp->verify = verify;
    if (catalog_constant(loop->launch.row, "PAIRED") || catalog_constant(loop->launch.row, "WORDS"))
        exp->row.method = 2; /* on these devices the plain loop read half */
    exp->units = peak_loop_operations(loop) / UNIT_OPERATIONS;
    json_set_text(exp->row.chosen, "kernel", loop->launch.row->name);
    device_describe_kernel(exp->device, loop->launch.row, exp->row.chosen);
    json_set_count(exp->row.chosen, "groups", loop->launch.groups);
    json_set_count(exp->row.chosen, "trips", loop->launch.trips);
    return true;
}

static const view_column columns[] = {
    {"GFLOP/s", .what = SHOW_COMPUTE},
    {0},
};

static const view_score scores[] = {
    {"Arithmetic peak, f32", SHOW_COMPUTE, .key = "type", .value = "f32"},
    {0},
};

static const suite_view view = {
    .clock = METRIC_DEVICE,
    .columns = columns,
    .caption = "A multiply-add counts as two operations, for integers too.",
    .order = 40,
    .scores = scores,
    .roofline = ROOFLINE_COMPUTE,
};

const suite suite_peak = {
    .name = "peak",
    .summary = "the most multiply-adds a second that the device can do",
    .details =
        "Every thread runs several independent chains of x = x a + b in registers. The values "
        "arrive at run time, so no compiler can fold the loop; i32 multiplies neighbouring "
        "chains, since integer arithmetic may be rearranged. f16 uses packed pairs, and i8 the "
        "dot product of four bytes. A type that the device lacks is skipped.\n"
        "\n"
        "The tensor_ types repeat the widest matrix instruction that the API reaches, with the "
        "sums of gemm's tensor variant. Their factors never change, which takes less power than "
        "random data, so a card at its power limit runs gemm at a lower clock.\n"
        "\n"
        "The values are whole numbers that stay exact, and every thread's result must match the "
        "host's exactly, so a loop that was cut short is a wrong row.\n"
        "\n"
        "A short trial sizes the launch to a few milliseconds on each device; `chosen` records "
        "it. Times are scaled to one unit of work, 10^9 operations, so that they compare between "
        "devices and runs. A multiply-add counts as two operations, and a table with integers "
        "says GOP/s for GFLOP/s. The metric clock, where it can be read, is the device's clock "
        "under this load.\n"
        "\n"
        "With `stream`, the f32 row sets the roofline that gemm and matvec rows are measured "
        "against, and a tensor_ row that of gemm's rows of its type.",
    .method = 1,
    .keys = keys,
    .view = &view,
    .work = work,
    .prepare = prepare,
};
