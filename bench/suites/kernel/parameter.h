/* Whether a user's argument suits what the kernel declares in its place. */
#ifndef GPURUN_SUITES_KERNEL_PARAMETER_H
#define GPURUN_SUITES_KERNEL_PARAMETER_H

#include "suites/kernel/launch.h"

#include <gpurun/backend.h>

/* What is not known is admitted. */
bool parameter_admits(const gpurun_parameter *declared, const argument *arg, value_error *why);
/* For a kernel's descriptor: the plugin then holds the launch's arguments to the compiled code. */
gpurun_parameter_check parameter_check_of(kernel_launch *launch);

#endif
