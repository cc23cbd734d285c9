#include "ops/wake.h"

#include "base/clock.h"
#include "base/sizes.h"
#include "ops/op.h"
#include "plugin/stopwatch.h"

#include <math.h>

#define LOOK_EVERY_S 0.02 /* clocks move no faster, and reading them is not free */
#define NEAR_ENOUGH 0.98
/* Copying draws too little power to bring on a throttle. */
#define LOAD_BYTES (8 * MIB)
#define LOAD_COPIES 400

static bool is_awake(device *dev, double *mhz)
{
    gpurun_reading reading;
    if (!device_read_monitor(dev, &reading))
        return true;
    *mhz = reading.clock_mhz;
    if (dev->top_mhz > 0)
        dev->top_mhz = fmax(dev->top_mhz, reading.clock_mhz);
    double goal = dev->top_mhz > 0 ? dev->top_mhz : reading.max_clock_mhz;
    return reading.throttles || reading.clock_mhz >= NEAR_ENOUGH * goal;
}

static bool run_until_awake(device *dev, const stopwatch *load, fault *why)
{
    double end = clock_seconds() + WAKE_PATIENCE_S;
    double highest = 0;
    for (bool awake = false; !awake;) {
        if (clock_seconds() > end) {
            /* Many cards never reach the clock that they list. */
            dev->top_mhz = highest;
            break;
        }
        double mhz = 0;
        if (!device_dispatch(dev, load->batch, GPURUN_WAIT_SPIN, why))
            return false;
        awake = is_awake(dev, &mhz);
        highest = fmax(highest, mhz);
        if (!device_sync(dev, GPURUN_WAIT_SPIN, why))
            return false;
    }
    return true;
}

static bool keep_busy(device *dev, fault *why)
{
    op_request request = {.problem = {OP_COPY, VARIANT_TUNED, 1, LOAD_BYTES / sizeof(float), 1}};
    gpurun_span *spans = request.operands;
    recipe_list recipes = {0};
    op *copy = NULL;
    stopwatch load = {0};
    bool ran =
        op_recipes(&dev->traits, &request.problem, &recipes, why) &&
        device_alloc(dev, LOAD_BYTES, GPURUN_MEMORY_DEVICE, &spans[0], NULL, why) &&
        device_alloc(dev, LOAD_BYTES, GPURUN_MEMORY_DEVICE, &spans[1], NULL, why) &&
        op_from_recipe(dev, &request.problem, &recipes.items[0], &copy, why) &&
        op_record(copy, spans, &load.commands, why) &&
        stopwatch_ready(dev, &load,
                        (batch_options){.flags = GPURUN_BATCH_GATED, .repeat = LOAD_COPIES}, why) &&
        run_until_awake(dev, &load, why);
    stopwatch_clear(dev, &load);
    op_destroy(copy);
    device_free(dev, spans[0].buffer);
    device_free(dev, spans[1].buffer);
    free(recipes.items);
    /* With no room for the load, the case runs as it is, and its row tells the clock. */
    return ran || why->outcome == OUTCOME_SKIPPED;
}

bool wake_device(device *dev, fault *why)
{
    double mhz = 0;
    if (!dev->traits.is_gpu || clock_seconds() < dev->seen_awake_s + LOOK_EVERY_S)
        return true;
    bool awake = is_awake(dev, &mhz) || keep_busy(dev, why);
    dev->seen_awake_s = clock_seconds();
    return awake;
}
