/* One thread that does nothing. */
#ifndef GPURUN_KERNELS_EMPTY_EMPTY_H
#define GPURUN_KERNELS_EMPTY_EMPTY_H

#include "program/program.h"

program_planner plan_empty;

#endif
