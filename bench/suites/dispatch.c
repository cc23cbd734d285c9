#include "empty/empty.h"
#include "report/view.h"
#include "runner/suite.h"
#include "stream/stream.h"
#include "suites/batching.h"
#include "suites/operands.h"

#define PROOF_ELEMENTS 64

static const key_spec keys[] = {
    {"batch", KEY_COUNT, KEY_LABELLED, .max = 100000, .fallback = "1, 5, 100",
     .help = "kernels to one wait"},
    {"order", KEY_CHOICE, .choices = "dependent independent", .fallback = "dependent",
     .help = "whether each kernel must wait for the one before"},
    {0},
};

static work_count work(const json_t *params)
{
    return (work_count){.ops = (double)json_get_count(params, "batch")};
}

/* An empty kernel leaves nothing to check, so the same batch runs with a copy as its last kernel:
 * that shows that this mode and this wait do run a batch to its end. */
static bool verify(experiment *exp, fault *why)
{
    sample ignored;
    return experiment_time(exp, (program_range){.first_step = 1}, &ignored, why) &&
           operands_verify(exp, exp->state, why);
}

static bool prepare(experiment *exp, fault *why)
{
    operands *proof = experiment_state(exp, sizeof *proof);
    proof->problem = op_on_arrays(&op_copy, PROOF_ELEMENTS);
    exp->verify = verify;
    exp->unit_steps = json_get_count(exp->params, "batch");
    if (json_text_is(exp->params, "order", "independent"))
        exp->batch_flags = GPURUN_BATCH_INDEPENDENT;
    if (!plan_empty(&exp->device->traits, &exp->program, why))
        return false;
    while (exp->program.step_count < exp->unit_steps)
        program_add_step(&exp->program, exp->program.steps[0]);
    if (!operands_plan(exp, &proof->problem, why) || !operands_load(exp, proof, why) ||
        !operands_append(exp, proof, why) ||
        !program_compile(exp->device, &exp->program, NULL, why))
        return false;
    json_object_del(exp->row.chosen, "tile");
    device_describe_kernel(exp->device, exp->program.steps[0].kernel, exp->row.chosen);
    return true;
}

static const view_column columns[] = {
    {"per batch", .what = SHOW_TIME},
    {"per dispatch", .what = SHOW_TIME_PER_OP},
    {0},
};

static const view_plot plots[] = {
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

static const view_score scores[] = {
    {"One launch and its wait", SHOW_TIME, .takes = is_one_launch},
    {"Each launch of a batch", SHOW_TIME_PER_OP, .takes = is_batch, .stated = "batch"},
    {0},
};

static const suite_view view = {
    .columns = columns,
    .names_waits = true,
    .self_evident = "order",
    .order = 10,
    .plots = plots,
    .scores = scores,
    .on_cpu = "a function call",
    .annotate = batching_annotate,
};

const suite suite_dispatch = {
    .name = "dispatch",
    .summary = "what it costs to launch a kernel and wait for it",
    .details =
        "One unit of work is `batch` empty one-thread kernels and one wait. mode = direct issues\n"
        "them each time, so Vulkan's recording is timed; replay submits a recorded command\n"
        "buffer or graph. wait = spin is the API's fastest wait, and block one that sleeps.\n"
        "\n"
        "Check: the same batch, with a small copy as its last kernel, must leave the right data.\n"
        "\n"
        "Columns: the host's time from the first call until it knows that the batch is done, and\n"
        "that time divided by the batch.",
    .method = 1,
    .keys = keys,
    .view = &view,
    .work = work,
    .prepare = prepare,
};
