/* Rewrites a module for GPURUN_KERNEL_COUNT_FINISHED. */
#ifndef GPURUN_COMMON_SPIRV_COUNT_H
#define GPURUN_COMMON_SPIRV_COUNT_H

#include "common/spirv.h"

/* The count is the last of `desc`'s arguments. The caller frees `*code`. */
gpurun_status spirv_count_finished(const gpurun_kernel_desc *desc, uint32_t **code,
                                   uint64_t *code_bytes, gpurun_error *error);

#endif
