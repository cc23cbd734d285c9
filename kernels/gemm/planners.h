/* What the parts of the product's planner share. */
#ifndef GPURUN_KERNELS_GEMM_PLANNERS_H
#define GPURUN_KERNELS_GEMM_PLANNERS_H

#include "k_split/k_split.h"

void gemm_plan_portable(const device_traits *traits, const op_problem *problem,
                        candidate_list *out);
void gemm_plan_cpu(const device_traits *traits, const op_problem *problem, candidate_list *out);
/* These two add nothing if the device lacks their matrix units. The first serves OpenCL too. */
void gemm_plan_cuda(const device_traits *traits, const op_problem *problem, candidate_list *out);
void gemm_plan_vulkan(const device_traits *traits, const op_problem *problem, candidate_list *out);

#define GEMM_MAX_SPLIT_BYTES (UINT64_C(64) << 20) /* of workspace */

/* A kernel and a split, with a rough model's time. */
typedef struct gemm_option {
    const kernel_row *row;
    k_split split;
    double cycles;
    bool reserve;
    uint64_t head; /* terms of the last wave's tiles that a launch before it sums; or 0 */
} gemm_option;

typedef struct gemm_options {
    gemm_option *items;
    size_t count;
} gemm_options;

/* Whether so many splits are several, and have room. Only floats are added up. */
bool gemm_may_split(const op_problem *problem, uint64_t count);
static inline k_split_sum gemm_begin_sum(const op_problem *problem, program *prog, uint64_t count)
{
    return k_split_begin(prog, 2, problem->m * problem->n, count);
}
/* The likeliest first. */
void gemm_rank(gemm_options *options);

#define GEMM_CHUNK_BYTES 16

/* An operand as a kernel for matrix units reads it. A row's length and pitch are in bytes. */
typedef struct gemm_matrix {
    uint64_t rows, length, pitch;
    step_arg place;
} gemm_matrix;

/* A or B. With `chunked`, its pitch is of whole chunks, which may take a padded copy. */
gemm_matrix gemm_matrix_of(const op_problem *problem, uint32_t operand, bool chunked);
/* Of that copy; 0 if there is none. */
uint64_t gemm_padded_bytes(gemm_matrix of);
/* Adds the step that makes the copies, if there are any, and moves the operands to them. */
void gemm_add_padding(const device_traits *traits, program *prog, gemm_matrix operands[2]);

#endif
