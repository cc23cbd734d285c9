/* The process that holds a driver. Each request is {"do": VERB, ...}:
 *
 *   enumerate {plugin}                     -> {backend, devices or reason}
 *   open {index, options}                  -> {properties}; follows enumerate
 *   ping                                   runs a launch
 *   prepare {suite, params, attachment, seed, hint, decided, brief, untuned} -> {device_clock}
 *   compile {cases: [as for prepare]}      only the kernels of their trials
 *   first                                  -> {seconds}
 *   begin {clock}
 *   sample {count, seconds, wake, lead_in, watch}
 *                                          -> {host, submit, device: [µs], taken, spent, waking};
 *                                          lead_in is seconds of uncounted units, at least one
 *   meter                                  opens the device's, and reads its idle power
 *   energy {clock}                         -> {row}; follows meter and begin
 *   check                                  -> {row}
 *   release                                -> {spent}: whether it should take no more cases
 */
#ifndef GPURUN_RUNNER_WORKER_H
#define GPURUN_RUNNER_WORKER_H

#include "program/program.h"
#include "runner/sampler.h"
#include "runner/suite.h"

/* Each is a skip where the device's energy can't be read. */
typedef struct energy_hooks {
    bool (*open)(device *dev, fault *why);
    /* Takes samples for long enough, and gives `out` metrics, notes and choices. */
    bool (*measure)(experiment *exp, sampler *taker, const char *clock, result_row *out,
                    fault *why);
} energy_hooks;

/* What the engine is given to run. */
typedef struct worker_setup {
    suite_finder *find_suite;
    program_planner *plan_ping; /* the least that shows a device to be alive */
    program_planner *plan_busy; /* for wake.h */
    const energy_hooks *energy;
} worker_setup;

void worker_serve(const worker_setup *setup);

#endif
