/* Holds a user's arguments to the types in a module. */
#ifndef GPURUN_COMMON_SPIRV_PARAMETERS_H
#define GPURUN_COMMON_SPIRV_PARAMETERS_H

#include "common/spirv.h"
#include "common/spirv_module.h"

/* The module has been evaluated. */
gpurun_status spirv_check_parameters(const spirv_module *module, const spirv_interface *interface,
                                     const gpurun_kernel_desc *desc, gpurun_error *error);

#endif
