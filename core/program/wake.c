#include "program/wake.h"

#include "base/clock.h"
#include "program/executor.h"

#include <math.h>

#define LOOK_EVERY_S 0.02 /* clocks move no faster, and reading them is not free */
#define NEAR_ENOUGH 0.98
#define LOAD_REPEATS 400

static bool is_awake(device *dev, waker *known, double *mhz)
{
    gpurun_reading reading;
    if (!device_read_monitor(dev, &reading))
        return true;
    *mhz = reading.clock_mhz;
    known->highest_mhz = fmax(known->highest_mhz, reading.clock_mhz);
    if (known->top_mhz > 0)
        known->top_mhz = fmax(known->top_mhz, reading.clock_mhz);
    double goal = known->top_mhz > 0 ? known->top_mhz : reading.max_clock_mhz;
    return reading.throttles || reading.clock_mhz >= NEAR_ENOUGH * goal;
}

static bool run_until_awake(device *dev, waker *known, const stopwatch *load, fault *why)
{
    double end = clock_seconds() + WAKE_PATIENCE_S;
    double highest = 0;
    for (bool awake = false; !awake;) {
        if (clock_seconds() > end) {
            /* Many cards never reach the clock that they list. */
            known->top_mhz = highest;
            break;
        }
        double mhz = 0;
        if (!device_dispatch(dev, load->batch, GPURUN_WAIT_SPIN, why))
            return false;
        awake = is_awake(dev, known, &mhz);
        highest = fmax(highest, mhz);
        if (!device_sync(dev, GPURUN_WAIT_SPIN, why))
            return false;
    }
    return true;
}

static bool keep_busy(device *dev, waker *known, fault *why)
{
    program work = {0};
    stopwatch load = {0};
    batch_options options = {.flags = GPURUN_BATCH_GATED, .repeat = LOAD_REPEATS};
    bool ran = known->plan_load(&dev->traits, &work, why) && program_load(dev, &work, NULL, why) &&
               program_batch(dev, &work, (program_range){0}, options, &load, why) &&
               run_until_awake(dev, known, &load, why);
    stopwatch_clear(dev, &load);
    program_destroy(dev, &work);
    /* With no room for the load, the case runs as it is, and its row tells the clock. */
    return ran || why->outcome == OUTCOME_SKIPPED;
}

bool wake_device(device *dev, waker *known, fault *why)
{
    double mhz = 0;
    if (!dev->traits.is_gpu || clock_seconds() < known->seen_awake_s + LOOK_EVERY_S)
        return true;
    bool awake = is_awake(dev, known, &mhz) || keep_busy(dev, known, why);
    known->seen_awake_s = clock_seconds();
    return awake;
}
