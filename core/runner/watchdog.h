/* Keeps a unit of many steps, which is one submission, from provoking a reset of the device. The
 * forecast does the same for one long launch. */
#ifndef GPURUN_RUNNER_WATCHDOG_H
#define GPURUN_RUNNER_WATCHDOG_H

#include "runner/experiment.h"

/* In a case's first worker, on a device that may have a watchdog: runs those loaded steps once in
 * pieces, and skips the case if together they take too long. The runner asks it of the experiment's
 * own unit, unless the suite takes the samples. */
bool watchdog_check(experiment *exp, const program *unit, size_t steps, fault *why);

#endif
