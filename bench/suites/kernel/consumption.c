/* Finds whether launches may be timed back to back, each on what the last one left.
 *
 * Single launches on the stated input and on used data are timed in turns. Both kinds of data are
 * uploaded from the same host memory just before, so the caches treat them alike, and only the
 * values differ. */
#include "suites/kernel/user_kernel.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "runner/child.h"

#include <math.h>
#include <string.h>

#define WEAR_S 0.04 /* of launches that use the data up: about what one worker would time */
#define SINGLE_LAUNCHES 7
#define SAME_WITHIN 1.05
#define CERTAIN 3.3 /* standard scores: once in 2,000 by chance, and it takes 8 pairs */
#define DOUBTFUL 0.5
#define FEWEST_PAIRS 8 /* unless PATIENCE_S ends first */
#define AMPLE_PAIRS 24
#define AMPLE_S 0.1
#define MOST_PAIRS 200
#define PATIENCE_S 2.0

enum { STATED, USED, KINDS };

typedef struct timings {
    double ns[KINDS][MOST_PAIRS];
} timings;

typedef enum finding { UNDECIDED, SAME, DIFFERENT } finding;

/* The standard score of Mann and Whitney's U for "`slow` takes over SAME_WITHIN times as long".
 * Being of ranks, it is not swayed by the few launches that something else held up. */
static double slower_score(const double *slow, const double *fast, size_t pairs)
{
    double wins = 0;
    for (size_t i = 0; i < pairs; i++)
        for (size_t j = 0; j < pairs; j++)
            wins += slow[i] > SAME_WITHIN * fast[j];
    double n = (double)pairs;
    return (wins - n * n / 2) / (n * sqrt((2 * n + 1) / 12));
}

static bool is_far_slower(const double *slow, const double *fast, size_t pairs)
{
    for (size_t i = 0; i < pairs; i++)
        for (size_t j = 0; j < pairs; j++)
            if (slow[i] <= pow(SAME_WITHIN, 3) * fast[j])
                return false;
    return true;
}

static finding judge(const timings *times, size_t pairs, double spent)
{
    const double *stated = times->ns[STATED];
    const double *used = times->ns[USED];
    double score = fmax(slower_score(stated, used, pairs), slower_score(used, stated, pairs));
    if (score > CERTAIN)
        return DIFFERENT;
    if (pairs == MOST_PAIRS || (spent > PATIENCE_S && pairs >= 3))
        return is_far_slower(stated, used, pairs) || is_far_slower(used, stated, pairs) ? DIFFERENT
                                                                                        : SAME;
    bool ample = pairs >= AMPLE_PAIRS || (pairs >= FEWEST_PAIRS && spent > AMPLE_S);
    return ample && score < DOUBTFUL ? SAME : UNDECIDED;
}

static bool run_launches(experiment *exp, stopwatch *watch, uint32_t repeat, sample *out,
                         fault *why)
{
    child_renew_timeout();
    return stopwatch_ready(exp->device, watch, (batch_options){.mode = exp->mode, .repeat = repeat},
                           why) &&
           stopwatch_run(exp->device, watch, exp->wait, out, why);
}

/* An odd number of launches, in case two undo each other. One is enough with no `inout` buffer.
 * Where the data sets a loop's length, each launch may take many times the last: so the first are
 * made singly, and one that outlasts the whole allowance is taken back. */
static bool wear_data(experiment *exp, stopwatch *watch, fault *why)
{
    const double end = program_needs_restoring(&exp->program) ? clock_seconds() + WEAR_S : 0;
    sample last;
    if (!run_launches(exp, watch, 1, &last, why))
        return false;
    for (uint32_t done = 1; done < SINGLE_LAUNCHES && (done % 2 == 0 || clock_seconds() < end);
         done++) {
        if (!run_launches(exp, watch, 1, &last, why))
            return false;
        if (last.host_ns > WEAR_S * 1e9)
            return kernel_restore(exp, why) && run_launches(exp, watch, done, &last, why);
    }
    for (uint32_t repeat = 2; clock_seconds() < end;
         repeat = (uint32_t)size_min(2 * (uint64_t)repeat, 512))
        if (!run_launches(exp, watch, repeat, &last, why))
            return false;
    return true;
}

static void exchange_bytes(unsigned char *one, unsigned char *other, uint64_t bytes)
{
    unsigned char held[4096];
    for (uint64_t at = 0; at < bytes; at += sizeof held) {
        size_t length = size_min(bytes - at, sizeof held);
        memcpy(held, one + at, length);
        memcpy(one + at, other + at, length);
        memcpy(other + at, held, length);
    }
}

static bool time_launch(experiment *exp, const stopwatch *watch, sample *out, fault *why)
{
    child_renew_timeout();
    return kernel_restore(exp, why) && stopwatch_run(exp->device, watch, exp->wait, out, why);
}

/* `used` has each output's elements, and trades places with its `start` twice a pair. */
static bool time_in_turns(experiment *exp, stopwatch *watch, unsigned char *const *used,
                          finding *found, fault *why)
{
    const user_kernel *user = exp->state;
    bool on_device = device_property(exp->device, "timer_sources");
    batch_options options = {.mode = exp->mode,
                             .flags = on_device ? GPURUN_BATCH_TIMED | GPURUN_BATCH_GATED : 0};
    if (!stopwatch_ready(exp->device, watch, options, why))
        return false;
    timings by_host;
    timings by_device;
    double start = clock_seconds();
    for (size_t pair = 0; *found == UNDECIDED; pair++) {
        sample times;
        /* An odd launch now and then, lest a driver that alternates favour one kind. */
        if (pair % 4 == 3 && !time_launch(exp, watch, &times, why))
            return false;
        for (int kind = USED; kind >= STATED; kind--) {
            for (size_t i = 0; i < user->buffer_count; i++)
                if (used[i])
                    exchange_bytes(user->buffers[i].start, used[i],
                                   argument_bytes(user->buffers[i].arg));
            if (!time_launch(exp, watch, &times, why))
                return false;
            on_device = on_device && !sample_doubt(exp->device, &times);
            by_host.ns[kind][pair] = times.host_ns;
            by_device.ns[kind][pair] = times.device_ns;
        }
        *found = judge(on_device ? &by_device : &by_host, pair + 1, clock_seconds() - start);
    }
    return true;
}

bool kernel_consumes_input(experiment *exp, bool *consumes, fault *why)
{
    const user_kernel *user = exp->state;
    unsigned char **used = (unsigned char **)memory_zeroed(user->buffer_count, sizeof *used);
    stopwatch watch = {0};
    bool ran =
        program_record(exp->device, &exp->program, (program_range){0}, &watch.commands, why) &&
        kernel_restore(exp, why) && wear_data(exp, &watch, why);
    finding found = SAME;
    for (size_t i = 0; ran && found != DIFFERENT && i < user->buffer_count; i++) {
        const user_buffer *buffer = &user->buffers[i];
        if (!argument_is_output(buffer->arg))
            continue;
        used[i] = buffer->start ? user_buffer_host_room(buffer, why) : NULL;
        /* With no room to find out, restoring is the way that can't be wrong. */
        found = used[i] ? UNDECIDED : DIFFERENT;
        ran = !used[i] || user_buffer_read(exp, buffer, 0, buffer->arg->count, used[i], why);
    }
    ran = ran && time_in_turns(exp, &watch, used, &found, why);
    *consumes = found == DIFFERENT;
    stopwatch_clear(exp->device, &watch);
    for (size_t i = 0; i < user->buffer_count; i++)
        free(used[i]);
    free((void *)used);
    return ran;
}
