#include "runner/watchdog.h"

#include "base/sizes.h"

#include <math.h>

#define FEW_STEPS 4 /* one operation may have so many, and the forecast has judged it */
#define GROWTH 4    /* of a piece, from one to the next */

/* Stops as soon as the sum is too long, and scales it to all steps. */
static bool time_in_pieces(experiment *exp, const program *unit, size_t steps, double longest,
                           double *total, fault *why)
{
    *total = 0;
    size_t done = 0;
    for (size_t piece = 1; done < steps && *total <= longest;) {
        size_t count = size_min(piece, steps - done);
        program_range range = {.first_step = done, .step_count = count};
        batch_options options = {.mode = exp->mode, .flags = exp->batch_flags};
        sample times;
        if (!program_time(exp->device, unit, range, options, exp->wait, &times, why))
            return false;
        /* The device holds a submission from the end of the submitting call. */
        double seconds = (times.host_ns - times.submit_ns) * 1e-9;
        done += count;
        *total += seconds;
        piece *= GROWTH * seconds < longest ? GROWTH : 1;
    }
    *total *= (double)steps / (double)done;
    return true;
}

bool watchdog_check(experiment *exp, const program *unit, size_t steps, fault *why)
{
    double longest = device_longest_work_s(&exp->device->traits);
    if (exp->decided || isinf(longest) || steps <= FEW_STEPS)
        return true;
    /* The first pass may have paid for a driver's first use of a kernel or a buffer. */
    double total = INFINITY;
    for (int pass = 0; pass < 2 && total > longest; pass++)
        if (!time_in_pieces(exp, unit, steps, longest, &total, why))
            return false;
    return device_within_watchdog(&exp->device->traits, total, "its steps, run apart, predict",
                                  why);
}
