#include "plugin/stopwatch.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

#define REFUSED (-INFINITY) /* a reading that the driver offered, and then would not give */

bool stopwatch_ready(device *dev, stopwatch *watch, batch_options options, fault *why)
{
    device_batch_destroy(dev, watch->batch);
    watch->batch = NULL;
    watch->options = options;
    watch->clock_refused = false;
    if (device_batch_create(dev, &watch->commands, options, &watch->batch, why))
        return true;
    watch->batch = NULL;
    uint32_t flag = options.flags & GPURUN_BATCH_GATED ? GPURUN_BATCH_GATED : GPURUN_BATCH_TIMED;
    if (!(options.flags & flag) || !text_equal(why->code, "unsupported"))
        return false;
    options.flags &= ~flag;
    bool ready = stopwatch_ready(dev, watch, options, why);
    watch->clock_refused |= flag == GPURUN_BATCH_TIMED;
    return ready;
}

bool stopwatch_run(device *dev, const stopwatch *watch, uint32_t wait, sample *out, fault *why)
{
    uint64_t start = clock_ns();
    if (!device_dispatch(dev, watch->batch, wait, why))
        return false;
    uint64_t submitted = clock_ns();
    if (!device_sync(dev, wait, why))
        return false;
    uint64_t done = clock_ns();

    *out = (sample){(double)(done - start), (double)(submitted - start), NAN};
    if (!(watch->options.flags & GPURUN_BATCH_TIMED)) {
        out->device_ns = watch->clock_refused ? REFUSED : NAN;
        return true;
    }
    gpurun_interval interval;
    if (!device_timestamps(dev, watch->batch, &interval, why)) {
        out->device_ns = REFUSED;
        return text_equal(why->code, "unsupported");
    }
    /* NAN would read as "not taken", and so escape judgement. */
    out->device_ns = isnan(interval.nanoseconds) ? 0 : interval.nanoseconds;
    return true;
}

bool stopwatch_starved(device *dev, const stopwatch *watch)
{
    gpurun_interval interval;
    fault ignored;
    return device_timestamps(dev, watch->batch, &interval, &ignored) &&
           (interval.flags & GPURUN_INTERVAL_STARVED);
}

void stopwatch_clear(device *dev, stopwatch *watch)
{
    device_batch_destroy(dev, watch->batch);
    commands_clear(&watch->commands);
    *watch = (stopwatch){0};
}

const char *sample_doubt(const device *dev, const sample *times)
{
    if (times->device_ns == REFUSED)
        return "the driver would not give them";
    if (times->device_ns == 0)
        return "zero";
    if (!(times->device_ns > 0))
        return "negative";
    /* Two clocks differ by a tick and a little in rate. */
    const char *resolution = device_property(dev, "timer_resolution_ns");
    double tick = resolution ? fmin(strtod(resolution, NULL), 1e4) : 0;
    if (times->device_ns > times->host_ns * 1.01 + tick)
        return "longer than the host's time around it";
    /* A software device can be kept waiting for a core, for a while; a GPU's wait is its work. */
    double waited = times->host_ns - times->submit_ns;
    if (waited > 1e6 && times->device_ns < waited / (dev->traits.is_gpu ? 16 : 200))
        return "far shorter than the host's wait for it";
    return NULL;
}
