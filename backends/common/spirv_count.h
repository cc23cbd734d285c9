/* Rewrites a module for GPURUN_KERNEL_COUNT_FINISHED. */
#ifndef GPURUN_COMMON_SPIRV_COUNT_H
#define GPURUN_COMMON_SPIRV_COUNT_H

#include "common/spirv.h"

typedef gpurun_status spirv_builder(gpurun_device *device, const gpurun_kernel_desc *desc,
                                    gpurun_kernel *kernel, gpurun_error *error);

/* Has `build` make the kernel: of the module as it is, or rewritten if `desc` has that flag. The
 * count is then the last of its arguments. */
gpurun_status spirv_build(spirv_builder *build, gpurun_device *device,
                          const gpurun_kernel_desc *desc, gpurun_kernel *kernel,
                          gpurun_error *error);

#endif
