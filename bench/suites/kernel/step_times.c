/* Each step's part of a pipeline's time. The steps always run in their order and to the end, so
 * each finds the data and the caches as it does in the whole.
 *
 * Two timestamps cost as much as a short kernel. So a quick pipeline is timed with none, one,
 * two... of its steps after a whole run, and a step's time is what it adds. The noise of a slow one
 * would drown its small steps, so there each is timed alone. */
#include "suites/kernel/user_kernel.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "runner/child.h"
#include "runner/statistics.h"

#include <math.h>

#define QUICK_NS 3e5

typedef struct step_timer {
    experiment *exp;
    bool on_device, by_difference;
    uint64_t copy; /* of cold data */
    series *parts; /* microseconds, by step */
} step_timer;

static bool is_enough(size_t rounds, double seconds)
{
    return rounds >= 200 || (rounds >= 9 && seconds > 0.02) || (rounds >= 3 && seconds > 0.1) ||
           (rounds >= 1 && seconds > 0.5);
}

/* Of `count` steps from `first`, after a whole run if `lead`. NAN if it can't be believed. */
static bool time_steps(step_timer *timer, bool lead, size_t first, size_t count, double *ns,
                       fault *why)
{
    experiment *exp = timer->exp;
    device *dev = exp->device;
    stopwatch watch = {0};
    batch_options options = {
        .mode = exp->mode, .flags = timer->on_device ? GPURUN_BATCH_TIMED | GPURUN_BATCH_GATED : 0};
    sample times = {0};
    child_renew_timeout();
    bool ran =
        (!lead || program_record(dev, &exp->program, (program_range){.first_copy = timer->copy++},
                                 &watch.commands, why)) &&
        (!count || program_record(dev, &exp->program, (program_range){timer->copy, 1, first, count},
                                  &watch.commands, why)) &&
        stopwatch_ready(dev, &watch, options, why) &&
        stopwatch_run(dev, &watch, exp->wait, &times, why);
    *ns = timer->on_device ? times.device_ns : times.host_ns;
    if (ran && timer->on_device &&
        (sample_doubt(dev, &times) || (dev->traits.is_gpu && stopwatch_starved(dev, &watch))))
        *ns = NAN;
    stopwatch_clear(dev, &watch);
    timer->copy += count && first + count == exp->program.step_count;
    return ran;
}

static void add_part(series *part, double ns)
{
    if (!isnan(ns))
        series_add(part, ns * 1e-3);
}

static bool take_round(step_timer *timer, fault *why)
{
    experiment *exp = timer->exp;
    const size_t steps = exp->program.step_count;
    double before = 0, ns, ignored;
    if ((exp->restores_each && !kernel_restore(exp, why)) ||
        (timer->by_difference && !time_steps(timer, true, 0, 0, &before, why)))
        return false;
    for (size_t i = 0; i < steps; i++) {
        const size_t left = steps - i - 1;
        const bool ran = timer->by_difference
                             ? time_steps(timer, true, 0, i + 1, &ns, why) &&
                                   (!left || time_steps(timer, false, i + 1, left, &ignored, why))
                             : time_steps(timer, false, i, 1, &ns, why);
        if (!ran)
            return false;
        add_part(&timer->parts[i], ns - before);
        before = timer->by_difference ? ns : 0;
    }
    return true;
}

/* The mean of the middle half, since a median would stick to the ticks of a coarse clock. */
static double middle_mean(series *part)
{
    series_median(part); /* sorts */
    const size_t cut = (part->count + 1) / 4;
    double sum = 0;
    for (size_t i = cut; i < part->count - cut; i++)
        sum += part->values[i];
    return sum / (double)(part->count - 2 * cut);
}

static bool time_on_clock(step_timer *timer, fault *why)
{
    experiment *exp = timer->exp;
    const user_kernel *user = exp->state;
    double whole_ns;
    if (!time_steps(timer, true, 0, 0, &whole_ns, why) ||
        (exp->waker && !wake_device(exp->device, exp->waker, why)) ||
        !time_steps(timer, true, 0, 0, &whole_ns, why))
        return false;
    timer->by_difference = !exp->restores_each && whole_ns < QUICK_NS;
    size_t rounds = 0;
    for (double start = clock_seconds(); !is_enough(rounds, clock_seconds() - start); rounds++)
        if (!take_round(timer, why))
            return false;
    for (size_t i = 0; i < exp->program.step_count; i++) {
        char *name = text_format("step.%s", user->launch.steps[i].name);
        if (2 * timer->parts[i].count > rounds)
            row_set_metric(&exp->row, name, fmax(middle_mean(&timer->parts[i]), 0), "us",
                           timer->on_device ? "device" : "host");
        else
            row_note(&exp->row, "timer_dropped", "the device's clock could not time %s", name);
        free(name);
    }
    return true;
}

bool kernel_time_steps(experiment *exp, fault *why)
{
    step_timer timer = {exp, .on_device = device_property(exp->device, "timer_sources"),
                        .copy = program_copies(&exp->program) / 2,
                        .parts = memory_zeroed(exp->program.step_count, sizeof(series))};
    const bool ran = time_on_clock(&timer, why);
    for (size_t i = 0; i < exp->program.step_count; i++)
        free(timer.parts[i].values);
    free(timer.parts);
    return ran;
}
