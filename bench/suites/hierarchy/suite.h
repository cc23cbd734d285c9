/* What the files of the hierarchy suite share. */
#ifndef GPURUN_SUITES_HIERARCHY_SUITE_H
#define GPURUN_SUITES_HIERARCHY_SUITE_H

#include "hierarchy/hierarchy.h"
#include "report/view.h"
#include "runner/experiment.h"

/* Launches are sized to the device, so times are scaled to one load, or to this many bytes. */
#define SWEEP_UNIT_BYTES 1e9

bool hierarchy_plan(const device_traits *traits, const json_t *params, uint32_t key, walk *out,
                    fault *why);
bool hierarchy_prepare(experiment *exp, fault *why);
/* Of the words that the launch wrote. */
bool hierarchy_check(const walk *launch, const uint32_t *found, fault *why);

extern const suite_view hierarchy_view;

#endif
