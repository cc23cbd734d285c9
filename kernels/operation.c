#include "operation.h"

#include "base/sizes.h"

#include <inttypes.h>

size_t op_operand_count(const operation *op)
{
    size_t count = 0;
    while (count < OP_MAX_OPERANDS && op->operands[count].name)
        count++;
    return count;
}

const element_type *op_operand_type(const op_problem *problem, size_t operand)
{
    return problem->op->operands[operand].typed ? problem->type : ELEMENT_F32;
}

uint64_t op_operand_elements(const op_problem *problem, size_t operand)
{
    uint64_t count = 1;
    for (const char *side = problem->op->operands[operand].sides; *side; side++)
        count = size_mul(count, *side == 'm' ? problem->m : *side == 'n' ? problem->n : problem->k);
    return count;
}

uint64_t op_operand_bytes(const op_problem *problem, size_t operand)
{
    return element_bytes(op_operand_type(problem, operand), op_operand_elements(problem, operand));
}

double op_flops(const op_problem *problem)
{
    return problem->op->flops * (double)problem->m * (double)problem->n * (double)problem->k;
}

double op_bytes(const op_problem *problem)
{
    double total = 0;
    for (size_t i = 0; i < op_operand_count(problem->op); i++)
        total += (double)op_operand_bytes(problem, i);
    return total;
}

static bool operands_fit(const device_traits *traits, const op_problem *problem, fault *why)
{
    uint64_t total = 0;
    for (size_t i = 0; i < op_operand_count(problem->op); i++) {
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

bool op_candidates(const device_traits *traits, const op_problem *problem, candidate_list *out,
                   fault *why)
{
    *out = (candidate_list){0};
    if (!operands_fit(traits, problem, why))
        return false;
    problem->op->plan(traits, problem, out);
    if (out->count)
        return candidates_keep_feasible(traits, out, why);
    if (problem->variant == VARIANT_TENSOR)
        return fault_skip(why, "unsupported",
                          "needs matrix units: CUDA compute capability 8.0, or Vulkan's "
                          "VK_KHR_cooperative_matrix");
    return fault_skip(why, "unsupported",
                      "no kernel of this variant suits the device's formats and limits");
}

bool op_fits(const device_traits *traits, const op_problem *problem, fault *why)
{
    candidate_list candidates;
    bool fits = op_candidates(traits, problem, &candidates, why);
    candidates_clear(&candidates);
    return fits;
}
