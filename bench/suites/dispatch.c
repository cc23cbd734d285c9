#include "suites/operands.h"
#include "runner/suite.h"

#define PROOF_ELEMENTS 64

static const key_spec keys[] = {
    {"batch", KEY_COUNT, KEY_LABELLED, .max = 100000, .fallback = "1, 5, 100",
     .help = "kernels to one wait"},
    {"order", KEY_CHOICE, .choices = "dependent independent", .fallback = "dependent",
     .help = "whether each kernel must wait for the one before"},
    {0},
};

typedef struct state {
    op *empty;
    operands proof;
} state;

static work_count work(const json_t *params)
{
    return (work_count){.ops = (double)json_get_count(params, "batch")};
}

static bool record_empty(experiment *exp, uint64_t count, command_list *commands, fault *why)
{
    const state *own = exp->state;
    for (uint64_t i = 0; i < count; i++)
        if (!op_record(own->empty, NULL, commands, why))
            return false;
    return true;
}

static bool record(experiment *exp, uint64_t copy, command_list *commands, fault *why)
{
    (void)copy;
    return record_empty(exp, json_get_count(exp->params, "batch"), commands, why);
}

/* An empty kernel leaves nothing to check, so the same batch runs with a copy as its last kernel:
 * that shows that this mode and this wait do run a batch to its end. */
static bool verify(experiment *exp, fault *why)
{
    const state *own = exp->state;
    stopwatch watch = {0};
    sample ignored;
    bool ran =
        record_empty(exp, json_get_count(exp->params, "batch") - 1, &watch.commands, why) &&
        operands_record(&own->proof, 0, &watch.commands, why) &&
        stopwatch_ready(exp->device, &watch,
                        (batch_options){.mode = exp->mode, .flags = exp->batch_flags}, why) &&
        stopwatch_run(exp->device, &watch, exp->wait, &ignored, why);
    stopwatch_clear(exp->device, &watch);
    return ran && operands_verify(exp, &own->proof, NULL, why);
}

static bool prepare(experiment *exp, fault *why)
{
    state *own = experiment_state(exp, sizeof *own);
    own->proof.problem = (op_problem){OP_COPY, VARIANT_TUNED, 1, PROOF_ELEMENTS, 1};
    exp->record = record;
    exp->verify = verify;
    if (json_text_is(exp->params, "order", "independent"))
        exp->batch_flags = GPURUN_BATCH_INDEPENDENT;
    if (!operands_prepare(exp, &own->proof, why))
        return false;
    json_object_del(exp->row.chosen, "tile");
    op_request request = {.problem = {OP_EMPTY, VARIANT_TUNED, 1, 1, 1}};
    return experiment_op(exp, request, &own->empty, why);
}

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
    .work = work,
    .prepare = prepare,
};
