#include "energy/energy.h"

#include "base/clock.h"
#include "energy/window.h"

#include <math.h>

#define WINDOW_S 2.0
#define IDLE_WINDOW_S 1.0
#define MOSTLY 0.9 /* of a window, that must be the timed work for its power to be that work's */

/* A worker has one device. */
static meter opened;
static double idle_watts;

static bool rest(void *context, double *units, double *seconds, fault *why)
{
    (void)context, (void)units, (void)seconds, (void)why;
    clock_pause(0.002);
    return true;
}

static bool open_meter(device *dev, fault *why)
{
    if (idle_watts > 0)
        return true;
    window idle;
    if (!meter_open(dev, "", &opened, why) ||
        !window_measure(&opened, &(load){rest, clock_seconds, NULL, IDLE_WINDOW_S}, &idle, why))
        return false;
    idle_watts = idle.watts;
    return true;
}

static bool take_sample(void *context, double *units, double *seconds, fault *why)
{
    sampler *taker = context;
    sample times;
    double start = clock_seconds();
    if (!sampler_take(taker, &times, why))
        return false;
    double ns = isnan(times.host_ns) ? times.device_ns : times.host_ns;
    *units += sampler_units(taker);
    *seconds += isnan(ns) ? clock_seconds() - start : 1e-9 * ns * sampler_units(taker);
    return true;
}

static bool measure(experiment *exp, sampler *taker, const char *clock, result_row *out, fault *why)
{
    window busy;
    if (!wake_device(exp->device, exp->waker, why) ||
        !window_measure(&opened, &(load){take_sample, clock_seconds, taker, WINDOW_S}, &busy, why))
        return false;
    row_set_metric(out, "energy", busy.watts * busy.busy_seconds / busy.units, "J", clock);
    row_set_metric(out, "power", busy.watts, "W", NULL);
    row_set_metric(out, "idle_power", idle_watts, "W", NULL);
    json_set_text(out->chosen, "meter", opened.source);
    if (busy.busy_seconds < MOSTLY * busy.seconds)
        row_note(out, "mixed_power",
                 "the timed work was %.0f%% of the power's window; energy is its share by time",
                 100 * busy.busy_seconds / busy.seconds);
    return true;
}

const energy_hooks energy_of_devices = {open_meter, measure};
