/* One batch, made ready and then timed: the only place where samples of a batch are taken. */
#ifndef GPURUN_PLUGIN_STOPWATCH_H
#define GPURUN_PLUGIN_STOPWATCH_H

#include "plugin/device.h"

/* Nanoseconds; NAN for a time that wasn't taken. */
typedef struct sample {
    double host_ns, submit_ns, device_ns;
} sample;

/* Start from a zeroed one, add to `commands`, then call stopwatch_ready. */
typedef struct stopwatch {
    command_list commands;
    gpurun_batch *batch;
    batch_options options; /* as granted: a gate that the device can't give is dropped */
    bool clock_refused;    /* and so are timestamps, which then read as refused */
} stopwatch;

/* May be called again, with other options. */
bool stopwatch_ready(device *dev, stopwatch *watch, batch_options options, fault *why);
/* Times for the whole batch, all repeats. */
bool stopwatch_run(device *dev, const stopwatch *watch, uint32_t wait, sample *out, fault *why);
/* Whether the driver, not the device, set the pace of the last run of a timed batch. */
bool stopwatch_starved(device *dev, const stopwatch *watch);
void stopwatch_clear(device *dev, stopwatch *watch);

/* Why the device's reading can't be true, or NULL if it can. */
const char *sample_doubt(const device *dev, const sample *times);

#endif
