/* Rewrites a module for GPURUN_KERNEL_COUNT_FINISHED. */
#ifndef GPURUN_VULKAN_SPIRV_COUNT_H
#define GPURUN_VULKAN_SPIRV_COUNT_H

#include "vulkan/spirv.h"

/* `shader` is the module's own interface, and `binding` is free for the count. The caller frees
 * `*code`. */
gpurun_status spirv_count_finished(const gpurun_kernel_desc *desc, const spirv_interface *shader,
                                   uint32_t binding, uint32_t **code, uint64_t *code_bytes,
                                   gpurun_error *error);

#endif
