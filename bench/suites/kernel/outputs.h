/* In the supervisor: a case's outputs, fetched from its worker to be compared. */
#ifndef GPURUN_SUITES_KERNEL_OUTPUTS_H
#define GPURUN_SUITES_KERNEL_OUTPUTS_H

#include "runner/run.h"
#include "suites/kernel/launch.h"

/* run_measure for one lane. Gives, by argument, the outputs that no file vouches for; or NULL if
 * the row is not ok or the temporary folder has no room. They have no files, only mappings. */
npy_array *outputs_measure(run *session, lane *one, const kernel_launch *launch);
/* The same of a case that has left them in the folder `copies`, which is emptied. */
npy_array *outputs_collect(const char *copies, const kernel_launch *launch, bool complete);
/* Takes NULL too. */
void outputs_close(npy_array *outputs, const kernel_launch *launch);

#endif
