/* What a program's kernels take of the device, as far as its API tells. */
#ifndef GPURUN_PROGRAM_RESOURCES_H
#define GPURUN_PROGRAM_RESOURCES_H

#include "program/program.h"
#include "results/results.h"

#define RESOURCE_METRICS "registers spills private_memory shared_memory occupancy"

/* Sets those metrics of a compiled program, each to that of the launch that is worst in it. If
 * `thorough`, a plugin may compile again to find out. */
void program_note_resources(const device *dev, const program *prog, bool thorough, result_row *row);

#endif
