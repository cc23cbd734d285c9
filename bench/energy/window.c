#include "energy/window.h"

#include <math.h>

#define SETTLING_S 1.0     /* for the clocks, and for sensors that tell the last second's mean */
#define COUNTER_STEP_S 0.1 /* NVML's, which is the slowest known */
#define PATIENCE_S 1.5     /* for a counter to move */
#define EDGES_A_WINDOW 50  /* so that where an edge lies is worth 2% at most */
#define LEAST_GAP_S 0.002  /* between readings */
#define POWER_GAP_S 0.02
#define GAP_A_READING 4 /* times what one takes, in which the device stands idle */

typedef struct watch {
    meter *from;
    const load *work;
    fault *why;
    window *tally;
    double gap_s, read_at, longest_step_s;
} watch;

static bool work_until(watch *on, double end)
{
    double now = on->work->now();
    do {
        double start = now;
        if (!on->work->step(on->work->context, &on->tally->units, &on->tally->busy_seconds,
                            on->why))
            return false;
        now = on->work->now();
        on->longest_step_s = fmax(on->longest_step_s, now - start);
    } while (now < end);
    return true;
}

static bool read_meter(watch *on)
{
    on->read_at = on->work->now();
    if (!meter_read(on->from, on->read_at, on->why))
        return false;
    double least = on->from->kind == METER_POWER ? POWER_GAP_S : LEAST_GAP_S;
    on->gap_s = fmax(least, GAP_A_READING * (on->work->now() - on->read_at));
    return true;
}

static bool work_and_read(watch *on)
{
    return work_until(on, on->work->now() + on->gap_s) && read_meter(on);
}

/* A counter's value is of the moment when it last moved. */
static bool reach_edge(watch *on)
{
    if (!read_meter(on))
        return false;
    double joules = on->from->joules, end = on->read_at + PATIENCE_S;
    while (on->from->joules == joules) {
        if (on->read_at > end)
            return fault_skip(on->why, "unavailable", "the meter (%s) stands still",
                              on->from->source);
        if (!work_and_read(on))
            return false;
    }
    return true;
}

bool window_measure(meter *from, const load *work, window *out, fault *why)
{
    watch on = {from, work, why, .tally = out};
    *out = (window){0};
    if (!work_until(&on, work->now() + SETTLING_S) || !reach_edge(&on))
        return false;
    *out = (window){0};
    double start = on.read_at, joules = from->joules;
    double edge_s = fmin(on.longest_step_s + on.gap_s, COUNTER_STEP_S);
    double end = start + fmax(work->least_seconds, EDGES_A_WINDOW * edge_s);
    while (work->now() < end)
        if (!(from->kind == METER_POWER ? work_and_read(&on) : work_until(&on, end)))
            return false;
    if (!reach_edge(&on))
        return false;
    out->seconds = on.read_at - start;
    out->watts = (from->joules - joules) / out->seconds;
    return (isfinite(out->watts) && out->watts > 0) ||
           fault_skip(why, "unavailable", "the meter (%s) ran backwards", from->source);
}
