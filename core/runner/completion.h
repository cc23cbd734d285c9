/* Makes sure that a device's wait ends only once the work has: else the host's clock would time the
 * queueing alone, and the check that follows would still find the right answer. */
#ifndef GPURUN_RUNNER_COMPLETION_H
#define GPURUN_RUNNER_COMPLETION_H

#include "runner/sampler.h"

/* Runs a few units. Fails with `early_wait`, after which the worker must not be used again. */
bool completion_check(experiment *exp, sampler *taker, fault *why);

#endif
