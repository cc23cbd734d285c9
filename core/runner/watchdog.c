#include "runner/watchdog.h"

#include "base/sizes.h"

#include <math.h>

#define FEW_STEPS 4 /* one operation may have so many, and the forecast has judged it */
#define GROWTH 4    /* of a piece, from one to the next */

/* The time that the device holds a submission begins as the submitting call ends. */
static bool time_piece(experiment *exp, size_t first, size_t count, double *seconds, fault *why)
{
    sample times;
    if (!experiment_time(exp, (program_range){.first_step = first, .step_count = count}, &times,
                         why))
        return false;
    *seconds = (times.host_ns - times.submit_ns) * 1e-9;
    return true;
}

/* Stops as soon as the sum is too long, and scales it to all steps. */
static bool time_in_pieces(experiment *exp, size_t steps, double longest, double *total, fault *why)
{
    *total = 0;
    size_t done = 0;
    for (size_t piece = 1; done < steps && *total <= longest;) {
        size_t count = size_min(piece, steps - done);
        double seconds;
        if (!time_piece(exp, done, count, &seconds, why))
            return false;
        done += count;
        *total += seconds;
        piece *= GROWTH * seconds < longest ? GROWTH : 1;
    }
    *total *= (double)steps / (double)done;
    return true;
}

bool watchdog_check(experiment *exp, fault *why)
{
    double longest = device_longest_work_s(&exp->device->traits);
    size_t steps = exp->unit_steps ? exp->unit_steps : exp->program.step_count;
    if (exp->decided || exp->measure || isinf(longest) || steps <= FEW_STEPS)
        return true;
    /* The first pass may have paid for a driver's first use of a kernel or a buffer. */
    double total = INFINITY;
    for (int pass = 0; pass < 2 && total > longest; pass++)
        if (!time_in_pieces(exp, steps, longest, &total, why))
            return false;
    return device_within_watchdog(&exp->device->traits, total, "its steps, run apart, predict",
                                  why);
}
