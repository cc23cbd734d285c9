/* GLSL and the portable dialect to SPIR-V. */
#ifndef GPURUN_VULKAN_GLSL_H
#define GPURUN_VULKAN_GLSL_H

#include "common/spirv_count.h"

/* Compiles the source, and has `build` make the kernel of the module. `prelude` may be NULL. */
gpurun_status glsl_build(spirv_builder *build, gpurun_device *device,
                         const gpurun_kernel_desc *desc, const char *prelude, gpurun_kernel *kernel,
                         gpurun_error *error);

#endif
