/* Tells the host what a kernel declares, for it to hold a user's arguments to. */
#ifndef GPURUN_COMMON_PARAMETER_H
#define GPURUN_COMMON_PARAMETER_H

#include "common/plugin.h"

bool parameter_wanted(const gpurun_kernel_desc *desc);
/* The host's verdict; GPURUN_OK if it wants none. `declared.size` is filled in. */
gpurun_status parameter_check(const gpurun_kernel_desc *desc, uint32_t index,
                              gpurun_parameter declared, gpurun_error *error);

/* A scalar type of C. Code that a compiler evaluates names one by its place in the table, plus 1.
 */
typedef struct parameter_scalar {
    const char *name; /* as OpenCL C has it */
    uint32_t number, bytes;
} parameter_scalar;

enum { PARAMETER_SCALARS = 11 };
extern const parameter_scalar parameter_scalars[PARAMETER_SCALARS];

/* Sets the number and its size from such a code; 0 leaves them as they are. */
void parameter_set_scalar(gpurun_parameter *declared, uint32_t code);

#endif
