/* What a problem's operands weigh, and which recipes a device can run for it. */
#include "ops/op.h"

#include "base/sizes.h"

#include <inttypes.h>
#include <stdlib.h>

size_t op_operand_count(op_kind kind)
{
    switch (kind) {
    case OP_EMPTY:
        return 0;
    case OP_COPY:
    case OP_SCALE:
        return 2;
    case OP_MATVEC:
        return 4;
    default:
        return 3;
    }
}

uint64_t op_operand_elements(const op_problem *problem, size_t operand)
{
    uint64_t m = problem->m;
    uint64_t n = problem->n;
    uint64_t k = problem->k;
    switch (problem->kind) {
    case OP_GEMM:
    case OP_GEMM_F16:
        return operand == 0 ? size_mul(m, k) : size_mul(operand == 1 ? k : m, n);
    case OP_MATVEC:
        return operand == 0 ? size_mul(m, k) : operand == 1 ? k : m;
    case OP_DOT:
        return operand == 2 ? 1 : n;
    default:
        return n;
    }
}

uint64_t op_operand_bytes(const op_problem *problem, size_t operand)
{
    bool halves = problem->kind == OP_GEMM_F16 && operand < 2;
    return size_mul(op_operand_elements(problem, operand), halves ? 2 : 4);
}

double op_flops(const op_problem *problem)
{
    switch (problem->kind) {
    case OP_EMPTY:
    case OP_COPY:
        return 0;
    case OP_SCALE:
    case OP_ADD:
        return (double)problem->n;
    default:
        return 2 * (double)problem->m * (double)problem->n * (double)problem->k;
    }
}

double op_bytes(const op_problem *problem)
{
    double total = 0;
    for (size_t i = 0; i < op_operand_count(problem->kind); i++)
        total += (double)op_operand_bytes(problem, i);
    return total;
}

static bool operands_fit(const device_traits *traits, const op_problem *problem, fault *why)
{
    uint64_t total = 0;
    for (size_t i = 0; i < op_operand_count(problem->kind); i++) {
        uint64_t elements = op_operand_elements(problem, i);
        uint64_t bytes = op_operand_bytes(problem, i);
        if (elements > OP_MAX_ELEMENTS)
            return fault_skip(why, "index_range",
                              "needs %s%" PRIu64 " elements in one array; the kernels' index "
                              "limit is %" PRIu64,
                              elements == UINT64_MAX ? "over " : "", elements, OP_MAX_ELEMENTS);
        if (!device_within(bytes, traits->max_buffer_bytes, "bytes in one buffer", why) ||
            !device_within(bytes, traits->max_binding_bytes, "bytes in one binding", why))
            return false;
        total += bytes;
    }
    return device_within(total, traits->memory_bytes, "bytes of device memory", why);
}

static bool step_fits(const device_traits *traits, const recipe_step *step, fault *why)
{
    if (!step->kernel)
        return fault_skip(why, "not_built", "this build has no such kernel");
    for (int axis = 0; axis < 3; axis++)
        if (!device_within(step->groups[axis], size_min(traits->max_groups[axis], UINT32_MAX),
                           "groups along an axis", why))
            return false;
    for (size_t i = 0; i < RECIPE_MAX_ARGS; i++)
        if (!device_within(step->args[i].bytes, traits->max_binding_bytes, "bytes in one binding",
                           why))
            return false;
    return device_traits_allow(traits, step->kernel, why) &&
           device_within(step->shared_bytes, traits->max_dynamic_shared_bytes,
                         "bytes of dynamic shared memory", why) &&
           device_within(step->loop_iterations, traits->max_loop_iterations,
                         "loop iterations in a thread", why);
}

static bool recipe_fits(const device_traits *traits, const recipe *candidate, fault *why)
{
    for (size_t i = 0; i < candidate->step_count; i++)
        if (!step_fits(traits, &candidate->steps[i], why))
            return false;
    return device_within(candidate->workspace_bytes, traits->max_buffer_bytes,
                         "bytes in one buffer", why);
}

static void explain_no_recipe(const op_problem *problem, fault *why)
{
    if (problem->variant == VARIANT_TENSOR)
        fault_set(why, OUTCOME_SKIPPED, "unsupported",
                  "needs matrix units: CUDA compute capability 8.0, or Vulkan's "
                  "VK_KHR_cooperative_matrix");
    else
        fault_set(why, OUTCOME_SKIPPED, "unsupported",
                  "no kernel of this variant suits the device's formats and limits");
}

bool op_recipes(const device_traits *traits, const op_problem *problem, recipe_list *out,
                fault *why)
{
    *out = (recipe_list){0};
    if (!operands_fit(traits, problem, why))
        return false;
    if (problem->variant == VARIANT_LIBRARY)
        return true;
    plan_native(traits, problem, out);
    plan_portable(traits, problem, out);
    plan_tensor(traits, problem, out);
    plan_cooperative(traits, problem, out);

    explain_no_recipe(problem, why);
    size_t kept = 0;
    for (size_t i = 0; i < out->count; i++) {
        fault other;
        if (recipe_fits(traits, &out->items[i], i == 0 ? why : &other))
            out->items[kept++] = out->items[i];
    }
    out->count = kept;
    if (kept == 0) {
        free(out->items);
        out->items = NULL;
    }
    return kept > 0;
}

bool op_fits(const device_traits *traits, const op_problem *problem, fault *why)
{
    recipe_list recipes;
    bool fits = op_recipes(traits, problem, &recipes, why);
    free(recipes.items);
    return fits;
}
