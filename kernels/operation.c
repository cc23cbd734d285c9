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
    if (problem->op->operands[operand].typed)
        return problem->type;
    return problem->type->kind == 'i' ? ELEMENT_I32 : ELEMENT_F32;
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

bool op_blocks_divide(const element_type *type, uint64_t row_length, fault *why)
{
    return row_length % type->block_length == 0 ||
           fault_skip(why, "unsupported",
                      "%s has blocks of %" PRIu32 ", which don't divide a row of %" PRIu64,
                      type->name, type->block_length, row_length);
}

bool op_array_fits(const device_traits *traits, const element_type *type, uint64_t elements,
                   fault *why)
{
    if (elements > OP_MAX_ELEMENTS)
        return fault_skip(why, "index_range",
                          "needs %s%" PRIu64 " elements in one array; the kernels' index "
                          "limit is %" PRIu64,
                          elements == UINT64_MAX ? "over " : "", elements, OP_MAX_ELEMENTS);
    uint64_t bytes = element_bytes(type, elements);
    return device_within(bytes, traits->max_buffer_bytes, "bytes in one buffer", why) &&
           device_within(bytes, traits->max_binding_bytes, "bytes in one binding", why);
}

static bool operands_fit(const device_traits *traits, const op_problem *problem, fault *why)
{
    const operation *op = problem->op;
    uint64_t total = 0;
    for (size_t i = 0; i < op_operand_count(op); i++) {
        const element_type *type = op_operand_type(problem, i);
        uint64_t elements = i == 0 && op->stored_elements ? op->stored_elements(traits, problem)
                                                          : op_operand_elements(problem, i);
        if (!op_array_fits(traits, type, elements, why))
            return false;
        total += element_bytes(type, elements);
    }
    return device_within(total, traits->memory_bytes, "bytes of device memory", why);
}

bool op_lacks_matrices(const element_type *type, fault *why)
{
    if (type == ELEMENT_F8)
        return fault_skip(why, "unsupported",
                          "needs matrix units for f8: CUDA with compute capability 9.0");
    return fault_skip(why, "unsupported",
                      "needs matrix units for %s: CUDA or OpenCL with NVIDIA's compute capability "
                      "8.0, or Vulkan's VK_KHR_cooperative_matrix with that type",
                      type->name);
}

bool op_candidates(const device_traits *traits, const op_problem *problem, candidate_list *out,
                   fault *why)
{
    *out = (candidate_list){0};
    if (!op_blocks_divide(problem->type, problem->k, why) || !operands_fit(traits, problem, why))
        return false;
    problem->op->plan(traits, problem, out);
    if (out->count)
        return candidates_keep_feasible(traits, out, why);
    if (problem->variant == VARIANT_TENSOR)
        return op_lacks_matrices(problem->type, why);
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
