#include "base/text.h"
#include "matvec/matvec.h"
#include "report/figures.h"
#include "report/view.h"
#include "runner/suite.h"
#include "suites/operands.h"

#include <math.h>
#include <stdlib.h>

static const key_spec keys[] = {
    {"size", KEY_SHAPE, KEY_LABELLED, .dimensions = 2, .fallback = "16..4096*4",
     .help = "of W: N, or ROWSxCOLS"},
    {"variant", KEY_CHOICE, .choices = "naive tuned library", .fallback = "naive, tuned",
     .help = "whose kernel runs"},
    {"type", KEY_CHOICE, KEY_LATECOMER, .choices = MATVEC_TYPES, .fallback = "f32",
     .help = "of W, for tuned; a row length that the type's blocks don't divide is skipped"},
    {"cache", KEY_CHOICE, .choices = "warm cold", .fallback = "warm",
     .help = "cold steps through at least 512 MiB of copies of W, as a model's layers would"},
    {"tile", KEY_TEXT,
     .help = "pins the choice of tuned; a name that the device lacks lists those it has"},
    {0},
};

static op_problem problem_of(const json_t *params)
{
    uint64_t sides[3];
    shape_read(json_get_text(params, "size"), sides);
    return (op_problem){&op_matvec, operands_type(params), operands_variant(params), sides[0], 1,
                        sides[1]};
}

static draft_verdict refine(case_draft *draft)
{
    const char *only_f32 = "only variant = tuned has other types than f32";
    bool tuned = operands_variant(draft->params) == VARIANT_TUNED;
    if (!tuned && operands_type(draft->params) != ELEMENT_F32 &&
        !json_object_get(draft->given, "variant"))
        return draft_reject(draft, DRAFT_OMIT, "type", only_f32);
    if (!tuned)
        draft_overrule(draft, "tile", NULL, "only variant = tuned has tiles");
    operands_settle_type(draft, tuned ? NULL : only_f32);
    return DRAFT_KEEP;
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
    operands set = {problem_of(exp->params), .cold = json_text_is(exp->params, "cache", "cold"),
                    .pin = json_get_text(exp->params, "tile")};
    set.bias_in_result = matvec_accumulates(&set.problem);
    if (!set.cold)
        experiment_note_cache(exp, op_operand_bytes(&set.problem, 0));
    return operands_experiment(exp, set, why);
}

static const view_column columns[] = {
    {"time", .what = SHOW_TIME},
    {"GFLOP/s", .what = SHOW_COMPUTE},
    {"GB/s", .what = SHOW_BANDWIDTH},
    {"vs library", .what = SHOW_OVER_LIBRARY},
    {0},
};

static const view_plot plots[] = {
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

static const suite_view view = {
    .columns = columns,
    .order = 60,
    .plots = plots,
    .roofline = ROOFLINE_RATED,
    .add_findings = add_matvec_finding,
};

const suite suite_matvec = {
    .name = "matvec",
    .summary = "a network layer, y = W·x + b, with the CPU beside each row",
    .details =
        "One unit of work is y = W·x + b, row-major, with all data already on the device. naive\n"
        "gives each row a thread; tuned picks among several kernels by a short trial; library is\n"
        "the vendor's gemv, as y += W·x with b in y, which is the same traffic in one call.\n"
        "\n"
        "W may be halves, or blocks in ggml's formats; x, b and y stay f32. Such a W is repacked\n"
        "before its upload. With blocks, each 16 of x are rounded to 8 bits inside the kernel.\n"
        "\n"
        "Check: every element of y against a double-precision sum of the decoded weights times x,\n"
        "rounded as the kernel must, to within float rounding.\n"
        "\n"
        "Columns: the tuned CPU kernel's time and the device's, both on the host's clock with\n"
        "launch and wait included; the speed-up; GFLOP/s; GB/s, counting each operand once; and\n"
        "the winner.",
    .method = 1,
    .keys = keys,
    .view = &view,
    .baseline = "cpu",
    .refine = refine,
    .work = work,
    .as_baseline = operands_as_baseline,
    .fits = fits,
    .shrink = operands_shrink,
    .prepare = prepare,
    .list_candidates = list_candidates,
};
