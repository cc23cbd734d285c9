#include "gemm/gemm.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "gemm/planners.h"

#include <stdlib.h>

bool gemm_may_split(const op_problem *problem, uint64_t count)
{
    return count > 1 && op_operand_type(problem, 2) == ELEMENT_F32 &&
           size_mul(op_operand_bytes(problem, 2), count) <= GEMM_MAX_SPLIT_BYTES;
}

static int likelier_first(const void *left, const void *right)
{
    const gemm_option *a = left;
    const gemm_option *b = right;
    if (a->reserve != b->reserve)
        return a->reserve - b->reserve;
    if (a->cycles != b->cycles)
        return a->cycles < b->cycles ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

void gemm_rank(gemm_options *options)
{
    if (options->count)
        qsort(options->items, options->count, sizeof *options->items, likelier_first);
}

static void plan_routine(const op_problem *problem, candidate_list *out)
{
    const struct {
        const element_type *type;
        uint32_t routine;
    } routines[] = {
        {ELEMENT_F32, GPURUN_BLAS_GEMM_F32},   {ELEMENT_F16, GPURUN_BLAS_GEMM_F16},
        {ELEMENT_BF16, GPURUN_BLAS_GEMM_BF16}, {ELEMENT_I8, GPURUN_BLAS_GEMM_I8},
        {ELEMENT_F8, GPURUN_BLAS_GEMM_F8},
    };
    for (size_t i = 0; i < COUNT_OF(routines); i++)
        if (routines[i].type == problem->type)
            plan_library(problem, routines[i].routine, out);
}

static void plan(const device_traits *traits, const op_problem *problem, candidate_list *out)
{
    if (problem->variant == VARIANT_LIBRARY) {
        plan_routine(problem, out);
    } else if (problem->variant == VARIANT_TENSOR) {
        gemm_plan_cuda(traits, problem, out);
        gemm_plan_vulkan(traits, problem, out);
    } else if (problem->type == ELEMENT_F32 && plan_is_native(traits)) {
        gemm_plan_cpu(traits, problem, out);
    } else if (problem->type == ELEMENT_F32) {
        gemm_plan_portable(traits, problem, out);
    }
}

const operation op_gemm = {
    {{"A", "mk", true}, {"B", "kn", true}, {"C", "mn", false}}, 2, .plan = plan};
