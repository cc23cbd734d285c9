/* Where a token's time goes: whole tokens, tokens with only attention real, and tokens of empty
 * kernels take turns. The whole one goes first, so that attention finds the caches as it would. */
#include "suites/decode/decoder.h"

#include "base/clock.h"
#include "planning.h"
#include "runner/child.h"
#include "runner/statistics.h"

#include <math.h>
#include <stdlib.h>

enum { WHOLE, ONLY_ATTENTION, EMPTY, KINDS };

typedef struct splitter {
    decoder *run;
    const program *steps[KINDS];
    bool on_device;
    stopwatch batches[KINDS];
    series weights, attention, bare; /* microseconds */
} splitter;

/* Many runs if they are quick, a few if they are slow, and one if they are very slow. */
static bool is_enough(size_t runs, double seconds)
{
    return runs >= 200 || (runs >= 5 && seconds > 0.01) || (runs >= 1 && seconds > 0.25);
}

/* The device's clock gets no copies: they would cancel, and a pageable one can't be gated. */
static bool make_batch(splitter *split, size_t kind, fault *why)
{
    const experiment *exp = split->run->exp;
    const program *steps = split->steps[kind];
    program_range range = {0};
    batch_options options = {.mode = exp->mode};
    if (split->on_device) {
        range = (program_range){.first_step = 1, .step_count = steps->step_count - 2};
        options.flags = GPURUN_BATCH_GATED | GPURUN_BATCH_TIMED;
    }
    return program_batch(exp->device, steps, range, options, &split->batches[kind], why);
}

/* `*us` is NAN for a reading that can't be believed. */
static bool time_batch(splitter *split, size_t kind, double *us, fault *why)
{
    const experiment *exp = split->run->exp;
    const stopwatch *batch = &split->batches[kind];
    sample times;
    if (!(split->on_device ? stopwatch_run(exp->device, batch, exp->wait, &times, why)
                           : decoder_step(split->run, batch, &times, why)))
        return false;
    child_renew_timeout();
    *us = 1e-3 * (split->on_device ? times.device_ns : times.host_ns);
    if (split->on_device && (sample_doubt(exp->device, &times) ||
                             (exp->device->traits.is_gpu && stopwatch_starved(exp->device, batch))))
        *us = NAN;
    return true;
}

/* Leaves `*rounds` at 0 if the device refuses a gate or its clock. */
static bool take_turns(splitter *split, size_t *rounds, fault *why)
{
    const experiment *exp = split->run->exp;
    double us[KINDS];
    for (size_t kind = 0; kind < KINDS; kind++) {
        if (!make_batch(split, kind, why))
            return false;
        if (split->on_device &&
            split->batches[kind].options.flags != (GPURUN_BATCH_GATED | GPURUN_BATCH_TIMED))
            return true;
        /* A first run may compile; the whole token has had one. */
        if (kind != WHOLE && !time_batch(split, kind, &us[kind], why))
            return false;
    }
    if (exp->waker && !wake_device(exp->device, exp->waker, why))
        return false;
    for (double start = clock_seconds(); !is_enough(*rounds, clock_seconds() - start); ++*rounds) {
        for (size_t kind = 0; kind < KINDS; kind++)
            if (!time_batch(split, kind, &us[kind], why))
                return false;
        if (isnan(us[WHOLE] + us[ONLY_ATTENTION] + us[EMPTY]))
            continue;
        series_add(&split->weights, us[WHOLE] - us[ONLY_ATTENTION]);
        series_add(&split->attention, us[ONLY_ATTENTION] - us[EMPTY]);
        series_add(&split->bare, us[EMPTY]);
    }
    return true;
}

/* Sets two of the three parts, unless most readings were doubtful. The view works out the third. */
static bool measure_on_clock(splitter split, fault *why)
{
    experiment *exp = split.run->exp;
    size_t rounds = 0;
    bool ran = take_turns(&split, &rounds, why);
    if (ran && 2 * split.bare.count > rounds) {
        const char *clock = split.on_device ? "device" : "host";
        row_set_metric(&exp->row, "attention", fmax(series_median(&split.attention), 0), "us",
                       clock);
        if (split.on_device)
            row_set_metric(&exp->row, "weights", fmax(series_median(&split.weights), 0), "us",
                           clock);
        else
            row_set_metric(&exp->row, "launch_and_wait", series_median(&split.bare), "us", clock);
    }
    for (size_t kind = 0; kind < KINDS; kind++)
        stopwatch_clear(exp->device, &split.batches[kind]);
    free(split.weights.values);
    free(split.attention.values);
    free(split.bare.values);
    return ran;
}

/* A device runs kernels while the host launches the next, so host times don't add up there. */
bool decoder_measure_split(decoder *run, fault *why)
{
    experiment *exp = run->exp;
    const device_traits *traits = &exp->device->traits;
    program only_attention = {0}, empty = {0};
    splitter split = {run, {&exp->program, &only_attention, &empty}, .on_device = true};
    bool overlaps = traits->is_gpu || !plan_is_native(traits);
    bool ok = decoder_add_hollow_steps(run, true, &only_attention, why) &&
              decoder_add_hollow_steps(run, false, &empty, why);
    if (ok && overlaps && device_property(exp->device, "timer_sources"))
        ok = measure_on_clock(split, why);
    if (ok && !json_object_get(exp->row.metrics, "weights")) {
        split.on_device = false;
        ok = measure_on_clock(split, why);
        if (traits->is_gpu)
            row_note(&exp->row, "split_on_host",
                     "the device's clock could not time queued work, so work that overlaps the "
                     "launches counts as launch and wait");
    }
    program_destroy(exp->device, &only_attention);
    program_destroy(exp->device, &empty);
    return ok;
}
