/* Takes an experiment's samples, one clock at a time, inside a worker. */
#ifndef GPURUN_RUNNER_SAMPLER_H
#define GPURUN_RUNNER_SAMPLER_H

#include "runner/experiment.h"

typedef enum sample_clock { CLOCK_HOST, CLOCK_DEVICE } sample_clock;

typedef struct sampler sampler;

/* The experiment must outlive it. */
sampler *sampler_create(experiment *exp);
void sampler_destroy(sampler *taker);
bool sampler_has_device_clock(const sampler *taker);

/* Runs one unit that is no sample, and gives the seconds that it took. */
bool sampler_run_once(sampler *taker, double *seconds, fault *why);
/* Poisons the outputs and builds that clock's batches. */
bool sampler_begin(sampler *taker, sample_clock clock, fault *why);
/* Times for one unit of work. A device reading that can't be true is NAN, and is noted. */
bool sampler_take(sampler *taker, sample *out, fault *why);
/* Of work, that one sample does. */
double sampler_units(const sampler *taker);
/* Reads the device's clock rate, where it can be read. Call it right after some samples. */
void sampler_watch_clocks(sampler *taker);
/* Checks what the samples since sampler_begin wrote. */
bool sampler_check(sampler *taker, fault *why);

#endif
