/* Predicts from smaller sizes whether a case would pass its timeout or come near the device's
 * watchdog, so that it can be skipped. */
#ifndef GPURUN_RUNNER_FORECAST_H
#define GPURUN_RUNNER_FORECAST_H

#include "runner/run.h"

/* `evidence` is an object that these functions keep. */
void forecast_learn(json_t *evidence, const target *on, const plan_case *item, double seconds);
/* Measures smaller sizes where none has run. A limit of the device's is found first. */
bool forecast_allows(run *session, json_t *evidence, target *on, const plan_case *item, fault *why);

#endif
