/* Memory bandwidth, by the five operations of the STREAM family. */
#include "report/view.h"
#include "runner/suite.h"
#include "stream/stream.h"
#include "suites/operands.h"

static const key_spec keys[] = {
    {.name = "size",
     .type = KEY_COUNT,
     .flags = KEY_LABELLED,
     .fallback = "32Mi",
     .help = "floats in each array"},
    {.name = "op",
     .type = KEY_CHOICE,
     .choices = "copy scale add triad dot",
     .fallback = "copy, scale, add, triad, dot",
     .help = "what one pass computes"},
    {0},
};

static const operation *operation_of(const json_t *params)
{
    if (json_text_is(params, "op", "copy"))
        return &op_copy;
    if (json_text_is(params, "op", "scale"))
        return &op_scale;
    if (json_text_is(params, "op", "add"))
        return &op_add;
    return json_text_is(params, "op", "triad") ? &op_triad : &op_dot;
}

static op_problem problem_of(const json_t *params)
{
    return op_on_arrays(operation_of(params), json_get_count(params, "size"));
}

static work_count work(const json_t *params)
{
    op_problem problem = problem_of(params);
    return operands_work(&problem);
}

static bool fits(const device_traits *traits, const json_t *params, fault *why)
{
    op_problem problem = problem_of(params);
    return op_fits(traits, &problem, why);
}

static void list_candidates(experiment *exp)
{
    operands_list_candidates(exp, problem_of(exp->params));
}

static bool prepare(experiment *exp, fault *why)
{
    op_problem problem = problem_of(exp->params);
    if (!operands_experiment(exp, (operands){.problem = problem}, why))
        return false;
    experiment_note_cache(exp, (uint64_t)op_bytes(&problem));
    return true;
}

static const view_column columns[] = {
    {"time", .what = SHOW_TIME},
    {"GB/s", .what = SHOW_BANDWIDTH},
    {0},
};

static const view_score scores[] = {
    {"Memory bandwidth", SHOW_BANDWIDTH, .stated = "op", .avoids_cache = true},
    {0},
};

static const char *size_unit(const result_row *row)
{
    (void)row;
    return "floats";
}

static const suite_view view = {
    .clock = METRIC_DEVICE,
    .columns = columns,
    .size_unit = size_unit,
    .order = 30,
    .scores = scores,
    .roofline = ROOFLINE_BANDWIDTH,
};

const suite suite_stream = {
    .name = "stream",
    .summary = "memory bandwidth of kernels that pass once over large arrays",
    .details =
        "One unit of work is one pass over arrays of floats in device memory: copy is c = a, "
        "scale is c = 0.4 a, add is c = a + b, triad is c = a + 0.4 b, and dot sums a b.\n"
        "\n"
        "The result is compared with a double-precision reference.\n"
        "\n"
        "Device time is one pass on the device's clock; host time adds the launch and the wait. "
        "GB/s counts each array once: 8 bytes an element for copy, scale and dot, 12 for add and "
        "triad. A row whose arrays may fit in cache says so, and then is not the memory's "
        "bandwidth.\n"
        "\n"
        "With `peak`, the best row sets the roofline that gemm and matvec rows are measured "
        "against.",
    .method = 1,
    .keys = keys,
    .view = &view,
    .work = work,
    .fits = fits,
    .shrink = operands_shrink_count,
    .prepare = prepare,
    .list_candidates = list_candidates,
};
