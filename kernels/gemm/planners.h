/* What the parts of the product's planner share. */
#ifndef GPURUN_KERNELS_GEMM_PLANNERS_H
#define GPURUN_KERNELS_GEMM_PLANNERS_H

#include "k_split/k_split.h"

void gemm_plan_portable(const device_traits *traits, const op_problem *problem,
                        candidate_list *out);
void gemm_plan_cpu(const device_traits *traits, const op_problem *problem, candidate_list *out);
/* These two are for f16, and add nothing if the device lacks their matrix units. */
void gemm_plan_cuda(const device_traits *traits, const op_problem *problem, candidate_list *out);
void gemm_plan_vulkan(const device_traits *traits, const op_problem *problem, candidate_list *out);

#define GEMM_MAX_SPLIT_BYTES (UINT64_C(64) << 20) /* of workspace */

/* A kernel and a split, with a rough model's time. */
typedef struct gemm_option {
    const kernel_row *row;
    k_split split;
    double cycles;
    bool reserve;
} gemm_option;

typedef struct gemm_options {
    gemm_option *items;
    size_t count;
} gemm_options;

/* Whether so many splits are several, and have room. */
bool gemm_may_split(const op_problem *problem, uint64_t count);
static inline k_split_sum gemm_begin_sum(const op_problem *problem, program *prog, uint64_t count)
{
    return k_split_begin(prog, 2, problem->m * problem->n, count);
}
/* The likeliest first. */
void gemm_rank(gemm_options *options);

#endif
