#include "stream/stream.h"

#include "base/sizes.h"
#include "base/text.h"
#include "k_split/k_split.h"
#include "matvec/matvec.h"
#include "native/plan.h"

#include <inttypes.h>

#define MIN_BYPASS_BYTES MIB /* under this a result surely stays in some cache */
#define MIN_RUNS 16
#define BUSY_BYTES (8 * MIB)

static uint32_t input_count(const op_problem *problem)
{
    return (uint32_t)op_operand_count(problem->op) - 1;
}

static bool is_scaled(const op_problem *problem)
{
    return problem->op == &op_scale || problem->op == &op_triad;
}

static step_arg scalar_arg(void)
{
    return arg_value(&(float){STREAM_SCALAR}, sizeof(float));
}

/* Whether to offer the kernel in which one thread takes a long run of neighbours. */
static bool suits_runs(const device_traits *traits, uint64_t runs)
{
    return !traits->is_gpu && text_has_word(traits->formats, "opencl-c") && runs >= MIN_RUNS;
}

static void plan_portable(const device_traits *traits, const op_problem *problem,
                          candidate_list *out)
{
    uint32_t inputs = input_count(problem);
    const kernel_row *row;
    for (size_t index = 0; (row = catalog_at(index)); index++) {
        if (!plan_serves(row, "stream", problem->n) || catalog_constant(row, "INPUTS") != inputs ||
            catalog_constant(row, "SCALED") != is_scaled(problem))
            continue;
        uint32_t width = catalog_constant(row, "WIDTH");
        uint32_t loads = catalog_constant(row, "LOADS");
        uint64_t count = problem->n / width;
        bool in_runs = row->group[0] == 1;
        if (in_runs && !suits_runs(traits, count / loads))
            continue;
        step_arg args[] = {arg_operand(0), arg_operand(1), arg_operand(2), {0}, {0}};
        args[inputs + 1] = arg_word(count);
        args[inputs + 2] = scalar_arg();
        program_step step = {.kernel = row,
                             .groups = {size_div_up(count, (uint64_t)row->group[0] * loads)},
                             .args = args,
                             .arg_count = inputs + 3};
        candidate *added = candidates_add(out, "%ux%ux%u", row->group[0], loads, width);
        added->reserve = !in_runs && width == 1 && problem->n % 4 == 0;
        program_add_step(&added->program, plan_folded(traits, step));
    }
}

static void add_native_pass(const op_problem *problem, native_cut parts, bool bypass,
                            candidate_list *out)
{
    static const char *const kernels[2][2] = {{"native_copy", "native_scale"},
                                              {"native_add", "native_triad"}};
    uint32_t inputs = input_count(problem);
    program_step step = {
        .kernel = catalog_find(kernels[inputs == 2][is_scaled(problem)]),
        .groups = {parts.groups},
        STEP_ARGS(arg_operand(0), arg_operand(inputs - 1), arg_operand(inputs),
                  arg_word(problem->n), arg_word(parts.each), scalar_arg(), arg_word(bypass)),
    };
    native_add(out, step, bypass ? "/bypass" : "");
}

static void add_native_dot(const device_traits *traits, const op_problem *problem, native_cut parts,
                           candidate_list *out)
{
    candidate *added = candidates_add(out, "g%" PRIu64, parts.groups);
    if (!added)
        return;
    k_split_sum sum = k_split_begin(&added->program, 2, 1, parts.groups);
    program_step step = {
        .kernel = catalog_find("native_dot"),
        .groups = {parts.groups},
        STEP_ARGS(arg_operand(0), arg_operand(1), sum.terms, arg_word(problem->n),
                  arg_word(parts.each)),
    };
    program_add_step(&added->program, step);
    k_split_finish(traits, &added->program, &sum);
}

static void plan_native(const device_traits *traits, const op_problem *problem, candidate_list *out)
{
    uint64_t bytes = problem->n * sizeof(float);
    bool overflows_cache = 2 * bytes > size_max(traits->cache_bytes, MIN_BYPASS_BYTES);
    native_choices choices = native_group_choices(traits, 3 * bytes / NATIVE_GRAIN_BYTES);
    for (size_t i = 0; i < choices.count; i++) {
        native_cut parts = native_cut_into(problem->n, choices.groups[i], NATIVE_LINE_FLOATS);
        if (problem->op == &op_dot) {
            add_native_dot(traits, problem, parts, out);
            continue;
        }
        add_native_pass(problem, parts, overflows_cache, out);
        if (bytes >= MIN_BYPASS_BYTES)
            add_native_pass(problem, parts, !overflows_cache, out);
    }
}

static void plan(const device_traits *traits, const op_problem *problem, candidate_list *out)
{
    if (problem->type != ELEMENT_F32 || problem->variant != VARIANT_TUNED)
        return;
    if (plan_is_native(traits))
        plan_native(traits, problem, out);
    else if (problem->op == &op_dot)
        matvec_plan_rows(traits, (matvec_rows){.count = 1, .length = problem->n}, out);
    else
        plan_portable(traits, problem, out);
}

const operation op_copy = {{{"a", "n", true}, {"c", "n", true}}, 0, .plan = plan};
const operation op_scale = {{{"a", "n", true}, {"c", "n", true}}, 1, .plan = plan};
const operation op_add = {{{"a", "n", true}, {"b", "n", true}, {"c", "n", true}}, 1, .plan = plan};
const operation op_triad = {
    {{"a", "n", true}, {"b", "n", true}, {"c", "n", true}}, 2, .plan = plan};
const operation op_dot = {{{"a", "n", true}, {"b", "n", true}, {"c", "", false}}, 2, .plan = plan};

bool plan_busy_copy(const device_traits *traits, program *out, fault *why)
{
    op_problem copy = op_on_arrays(&op_copy, BUSY_BYTES / sizeof(float));
    candidate_list candidates;
    if (!op_candidates(traits, &copy, &candidates, why))
        return false;
    const program_buffer array = {.bytes = BUSY_BYTES, .unguarded = true};
    const program_buffer *source = program_add_buffer(out, array);
    const program_buffer *operands[] = {source, program_add_buffer(out, array)};
    program_append(out, &candidates.items[0].program, operands);
    candidates_clear(&candidates);
    return true;
}
