#include "base/text.h"
#include "gemm/gemm.h"
#include "report/view.h"
#include "runner/suite.h"
#include "suites/operands.h"
#include "suites/peak_loop.h"

#include <stdlib.h>

static const key_spec keys[] = {
    {"size", KEY_SHAPE, KEY_LABELLED, .dimensions = 3, .fallback = "64..1024*2",
     .help = "N, or MxNxK: A is M by K, B is K by N"},
    {"variant", KEY_CHOICE, .choices = "naive tiled tuned tensor library",
     .fallback = "naive, tiled, tuned", .help = "whose kernel runs"},
    {"type", KEY_CHOICE, .choices = "f32 f16 bf16 i8 f8", .fallback = "f32",
     .help = "of A and B; all but f32 are for tensor, which takes f16 for f32, and library"},
    {"tile", KEY_TEXT,
     .help = "pins the choice of tuned or tensor; a name that the device lacks lists those it has"},
    {0},
};

static op_problem problem_of(const json_t *params)
{
    uint64_t sides[3];
    shape_read(json_get_text(params, "size"), sides);
    return (op_problem){
        &op_gemm, operands_type(params), operands_variant(params), sides[0], sides[1], sides[2]};
}

static draft_verdict refine(case_draft *draft)
{
    op_variant variant = operands_variant(draft->params);
    bool is_f32 = json_text_is(draft->params, "type", "f32");
    if (variant == VARIANT_TENSOR && is_f32)
        draft_overrule(draft, "type", "f16", "variant = tensor runs f16");
    if (variant != VARIANT_TENSOR && variant != VARIANT_TUNED)
        draft_overrule(draft, "tile", NULL, "only variant = tuned and tensor have tiles");
    if (variant == VARIANT_TENSOR || variant == VARIANT_LIBRARY || is_f32)
        return DRAFT_KEEP;
    char *message =
        text_format("%s needs variant = tensor or library", json_get_text(draft->params, "type"));
    draft_verdict verdict = draft_reject(draft, DRAFT_OMIT, "type", message);
    free(message);
    return verdict;
}

/* The tuned kernel has no other type. */
static void as_baseline(json_t *params)
{
    operands_as_baseline(params);
    json_set_text(params, "type", "f32");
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
    if (operands_variant(exp->params) == VARIANT_TENSOR)
        peak_note_emulation(exp);
    if (gemm_transposes_b(operands_type(exp->params)))
        json_set_text(exp->row.chosen, "b_layout", "NxK");
    return operands_experiment(
        exp, (operands){problem_of(exp->params), .pin = json_get_text(exp->params, "tile")}, why);
}

static const view_column columns[] = {
    {"time", .what = SHOW_TIME},
    {"GFLOP/s", .what = SHOW_COMPUTE},
    {"vs naive", .what = SHOW_OVER_VARIANT, .variant = "naive"},
    {"vs library", .what = SHOW_OVER_LIBRARY},
    {0},
};

static const view_plot plots[] = {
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

static bool is_f16(const result_row *row)
{
    return operands_type(row->params) == ELEMENT_F16;
}

static const char *peak_of(const result_row *row)
{
    return peak_tensor_name(operands_type(row->params));
}

static const view_score scores[] = {
    {"Tuned GEMM, f32", SHOW_COMPUTE, "variant", "tuned", .stated = "size", .of_largest = true},
    {"Tensor GEMM, f16", SHOW_COMPUTE, "variant", "tensor", is_f16, .stated = "size",
     .of_largest = true},
    {0},
};

static const suite_view view = {
    .clock = METRIC_DEVICE,
    .columns = columns,
    .variants_side_by_side = true,
    .order = 50,
    .plots = plots,
    .scores = scores,
    .roofline = ROOFLINE_RATED,
    .peak_of = peak_of,
};

const suite suite_gemm = {
    .name = "gemm",
    .summary = "matrix product, from a naive kernel to the vendor's library",
    .details =
        "One unit of work is C = A·B, row-major, which counts 2·M·N·K operations. naive gives\n"
        "each element of C a thread; tiled stages A and B in shared memory (on the CPU, in\n"
        "cache); tuned adds register blocking and vector loads, and picks its tile by a short\n"
        "trial; tensor uses the matrix units; library is cuBLAS, cuBLASLt, CLBlast or OpenBLAS,\n"
        "with TF32 off. Sums and C are f32, or i32 for i8. f8 is E4M3. With i8 and f8, B is\n"
        "stored N by K, as matrix units and libraries want it.\n"
        "\n"
        "Check: for two random vectors x, every row of C·x must match A·(B·x), in double\n"
        "precision, to within float rounding. One element 1% off at 2048 fails, and so does TF32.\n"
        "i8 and f8 must be exact: f8's inputs are sixteenths, whose sums need no rounding.\n"
        "\n"
        "Columns: the time of one product on the device's clock, GFLOP/s, the speed-up over\n"
        "naive, and the ratio to the library where it ran.",
    .method = 1,
    .keys = keys,
    .view = &view,
    .refine = refine,
    .work = work,
    .as_baseline = as_baseline,
    .fits = fits,
    .shrink = operands_shrink,
    .prepare = prepare,
    .list_candidates = list_candidates,
};
