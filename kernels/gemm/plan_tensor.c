/* What the planners for matrix units share. */
#include "gemm/planners.h"

#include "base/sizes.h"
#include "gemm/gemm.h"

gemm_matrix gemm_matrix_of(const op_problem *problem, uint32_t operand, bool chunked)
{
    bool along_k = operand == 0 || gemm_transposes_b(problem->type);
    uint64_t rows = operand == 0 ? problem->m : along_k ? problem->n : problem->k;
    uint64_t length = (along_k ? problem->k : problem->n) * problem->type->block_bytes;
    uint64_t pitch = length;
    if (chunked && length % GEMM_CHUNK_BYTES) /* long rows may as well start on a cache line */
        pitch = size_round_up(length, length > 512 ? 128 : GEMM_CHUNK_BYTES);
    return (gemm_matrix){rows, length, pitch, arg_operand(operand)};
}

uint64_t gemm_padded_bytes(gemm_matrix of)
{
    return of.pitch == of.length ? 0 : of.rows * of.pitch;
}

void gemm_add_padding(const device_traits *traits, program *prog, gemm_matrix operands[2])
{
    const kernel_row *row = catalog_find("gemm_pad_rows");
    gemm_matrix from[] = {operands[0], operands[1]};
    uint64_t groups[2];
    for (size_t i = 0; i < 2; i++) {
        groups[i] = size_div_up(gemm_padded_bytes(from[i]) / GEMM_CHUNK_BYTES, row->group[0]);
        if (groups[i])
            operands[i].place = program_reserve(prog, gemm_padded_bytes(from[i]));
    }
    if (!groups[0] && !groups[1])
        return;
    /* One that needs no copy is given no rows, and the other's target. */
    step_arg a = operands[groups[0] ? 0 : 1].place, b = operands[groups[1] ? 1 : 0].place;
    program_step step = {
        .kernel = row,
        .groups = {groups[0] + groups[1]},
        STEP_ARGS(from[0].place, a, from[1].place, b, arg_word(from[0].rows),
                  arg_word(from[0].length), arg_word(from[0].pitch / GEMM_CHUNK_BYTES),
                  arg_word(groups[0]), arg_word(groups[1] ? from[1].rows : 0),
                  arg_word(from[1].length), arg_word(size_div_up(from[1].pitch, GEMM_CHUNK_BYTES))),
    };
    program_add_step(prog, plan_folded(traits, step));
}
