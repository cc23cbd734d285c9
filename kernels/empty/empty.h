/* One thread that does nothing. */
#ifndef GPURUN_KERNELS_EMPTY_EMPTY_H
#define GPURUN_KERNELS_EMPTY_EMPTY_H

#include "program/program.h"

program_planner plan_empty;
/* The same, in order with its neighbours on every API. `unchanged` is bound, and not written. */
bool plan_stand_in(const device_traits *traits, const program_buffer *unchanged, program *out,
                   fault *why);

#endif
