#include "runner/sampler.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"

#include <math.h>

/* Batches kept ready for the host's clock, one for each copy of cold data. */
#define HOST_WINDOW 64
/* A device sample is long enough that its two timestamps cost under 0.5% of it. */
#define DEVICE_BATCH_NS 1.5e6
#define DEVICE_MAX_COMMANDS 1000

struct sampler {
    experiment *exp;
    sample_clock clock;
    uint64_t next_copy; /* the first that no batch has been built for */
    uint64_t copies;    /* of cold data */
    double unit_ns;     /* the shortest host time of one unit so far */

    stopwatch watches[HOST_WINDOW];
    size_t watch_count, next_watch;
    uint64_t recorded; /* units in each watch's commands */

    size_t taken, dropped, submit_bound;
    const char *doubt;

    double clock_sum_mhz, clock_high_mhz, clock_low_mhz;
    size_t clock_readings;
    uint32_t throttles;
};

sampler *sampler_create(experiment *exp)
{
    sampler *taker = memory_zeroed(1, sizeof *taker);
    taker->exp = exp;
    taker->copies = program_copies(&exp->program);
    taker->unit_ns = INFINITY;
    taker->clock_low_mhz = INFINITY;
    return taker;
}

static void clear_watches(sampler *taker)
{
    for (size_t i = 0; i < taker->watch_count; i++)
        stopwatch_clear(taker->exp->device, &taker->watches[i]);
    taker->watch_count = taker->next_watch = 0;
}

void sampler_destroy(sampler *taker)
{
    if (taker)
        clear_watches(taker);
    free(taker);
}

bool sampler_has_device_clock(const sampler *taker)
{
    const experiment *exp = taker->exp;
    return !exp->measure && !exp->host_only && device_property(exp->device, "timer_sources");
}

/* Replaces the watches with `count` of `units` each, on the copies that are next. */
static bool build_watches(sampler *taker, size_t count, uint64_t units, batch_options options,
                          fault *why)
{
    experiment *exp = taker->exp;
    clear_watches(taker);
    taker->recorded = units;
    options.flags |= exp->batch_flags;
    while (taker->watch_count < count) {
        program_range range = {taker->next_copy, units, .step_count = exp->unit_steps};
        taker->next_copy += units;
        if (!program_batch(exp->device, &exp->program, range, options,
                           &taker->watches[taker->watch_count++], why))
            return false;
    }
    return true;
}

static bool build_host_window(sampler *taker, fault *why)
{
    const experiment *exp = taker->exp;
    return build_watches(taker, size_min(taker->copies, HOST_WINDOW), 1,
                         (batch_options){.mode = exp->mode}, why);
}

static bool run_one_unit(sampler *taker, sample *out, fault *why)
{
    experiment *exp = taker->exp;
    if (exp->measure) {
        *out = (sample){NAN, NAN, NAN};
        return exp->measure(exp, out, why);
    }
    return build_watches(taker, 1, 1, (batch_options){.mode = exp->mode}, why) &&
           stopwatch_run(exp->device, &taker->watches[0], exp->wait, out, why);
}

bool sampler_run_once(sampler *taker, double *seconds, fault *why)
{
    sample times;
    if (!run_one_unit(taker, &times, why))
        return false;
    *seconds = times.host_ns * 1e-9;
    return true;
}

/* Sizes the batch so that units of `unit_ns` fill DEVICE_BATCH_NS. Cold copies stay in step: the
 * batch holds all of them and repeats, or it holds some and is built again for each sample. */
static bool build_device_batch(sampler *taker, double unit_ns, fault *why)
{
    const experiment *exp = taker->exp;
    uint64_t steps = exp->unit_steps ? exp->unit_steps : exp->program.step_count;
    uint64_t most = exp->restores_each ? 1 : size_max(1, DEVICE_MAX_COMMANDS / steps);
    uint64_t units = (uint64_t)fmax(1, fmin(ceil(DEVICE_BATCH_NS / unit_ns), (double)most));
    uint64_t recorded = size_min(units, taker->copies);
    batch_options options = {.mode = exp->mode,
                             .flags = GPURUN_BATCH_TIMED | GPURUN_BATCH_GATED,
                             .repeat = (uint32_t)(units / recorded)};
    return build_watches(taker, 1, recorded, options, why);
}

static uint64_t units_in_batch(const sampler *taker)
{
    return taker->recorded * size_max(1, taker->watches[0].options.repeat);
}

static bool begin_device_clock(sampler *taker, fault *why)
{
    experiment *exp = taker->exp;
    if (!build_device_batch(taker, taker->unit_ns, why))
        return false;
    if (exp->restores_each || (taker->unit_ns >= DEVICE_BATCH_NS && isfinite(taker->unit_ns)))
        return true;

    /* The host's time includes a launch and a wait, so the first guess is too few units. */
    sample times;
    if (!stopwatch_run(exp->device, &taker->watches[0], exp->wait, &times, why))
        return false;
    double total_ns = sample_doubt(exp->device, &times) ? times.host_ns : times.device_ns;
    return build_device_batch(taker, total_ns / (double)units_in_batch(taker), why);
}

bool sampler_begin(sampler *taker, sample_clock clock, fault *why)
{
    experiment *exp = taker->exp;
    taker->clock = clock;
    taker->taken = taker->dropped = taker->submit_bound = 0;
    clear_watches(taker);
    bool built = clock == CLOCK_DEVICE ? begin_device_clock(taker, why)
                                       : exp->measure || build_host_window(taker, why);
    return built && program_poison(exp->device, &exp->program, why);
}

static bool take_host_sample(sampler *taker, sample *out, fault *why)
{
    experiment *exp = taker->exp;
    if (!exp->measure && taker->next_watch == taker->watch_count) {
        taker->next_watch = 0;
        if (taker->copies > taker->watch_count && !build_host_window(taker, why))
            return false;
    }
    clock_pause(json_get_real(exp->params, "idle"));
    bool ran = exp->measure ? run_one_unit(taker, out, why)
                            : stopwatch_run(exp->device, &taker->watches[taker->next_watch++],
                                            exp->wait, out, why);
    if (ran)
        taker->unit_ns = fmin(taker->unit_ns, fmax(out->host_ns, 1));
    return ran;
}

static bool take_device_sample(sampler *taker, sample *out, fault *why)
{
    experiment *exp = taker->exp;
    const stopwatch *watch = &taker->watches[0];
    if (taker->taken && taker->recorded < taker->copies &&
        !build_watches(taker, 1, taker->recorded, watch->options, why))
        return false;
    if (!stopwatch_run(exp->device, watch, exp->wait, out, why))
        return false;
    bool gated = watch->options.flags & GPURUN_BATCH_GATED;
    bool several = units_in_batch(taker) > 1 || watch->commands.count > 1;
    bool host_paced = gated ? exp->device->traits.is_gpu && stopwatch_starved(exp->device, watch)
                            : out->device_ns > 0 && out->submit_ns > 0.8 * out->device_ns;
    taker->submit_bound += several && host_paced;
    return true;
}

double sampler_units(const sampler *taker)
{
    return taker->exp->units * (taker->clock == CLOCK_DEVICE ? (double)units_in_batch(taker) : 1);
}

bool sampler_take(sampler *taker, sample *out, fault *why)
{
    experiment *exp = taker->exp;
    bool on_device = taker->clock == CLOCK_DEVICE;
    if (exp->restores_each && !program_restore(exp->device, &exp->program, why))
        return false;
    if (!(on_device ? take_device_sample(taker, out, why) : take_host_sample(taker, out, why)))
        return false;
    taker->taken++;
    const char *doubt = isnan(out->device_ns) ? NULL : sample_doubt(exp->device, out);
    if (doubt) {
        taker->doubt = doubt;
        taker->dropped++;
        out->device_ns = NAN;
    }
    double units = sampler_units(taker);
    out->host_ns = on_device ? NAN : out->host_ns / units;
    out->submit_ns = on_device ? NAN : out->submit_ns / units;
    out->device_ns /= units;
    return true;
}

void sampler_watch_clocks(sampler *taker)
{
    gpurun_reading reading;
    if (!device_read_monitor(taker->exp->device, &reading))
        return;
    taker->clock_readings++;
    taker->clock_sum_mhz += reading.clock_mhz;
    taker->clock_high_mhz = fmax(taker->clock_high_mhz, reading.clock_mhz);
    /* Only a fall counts: clocks that are still rising are the warm-up's concern. It is from a
     * clock that was seen, since a GeForce card lists one that it never reaches. */
    if (reading.throttles)
        taker->clock_high_mhz = fmax(taker->clock_high_mhz, taker->exp->waker->highest_mhz);
    if (reading.clock_mhz < 0.95 * taker->clock_high_mhz) {
        taker->clock_low_mhz = fmin(taker->clock_low_mhz, reading.clock_mhz);
        taker->throttles |= reading.throttles;
    }
}

static void note_conditions(const sampler *taker)
{
    result_row *row = &taker->exp->row;
    if (taker->dropped)
        row_note(row, "timer_dropped", "%zu of %zu readings of the device's clock were dropped: %s",
                 taker->dropped, taker->taken, taker->doubt);
    if (2 * taker->submit_bound > taker->taken)
        row_note(row, "submit_bound",
                 "the host could not queue the work ahead, so the device time is the host's pace");
    if (taker->clock_readings)
        row_set_metric(row, "clock", taker->clock_sum_mhz / (double)taker->clock_readings, "MHz",
                       NULL);
    if (isfinite(taker->clock_low_mhz))
        row_note(row, "clocks_dropped", "the device's clock dropped from %.0f to %.0f MHz%s",
                 taker->clock_high_mhz, taker->clock_low_mhz,
                 taker->throttles & GPURUN_THROTTLE_HEAT    ? " for heat"
                 : taker->throttles & GPURUN_THROTTLE_POWER ? " at its power limit"
                                                            : "");
}

bool sampler_check(sampler *taker, fault *why)
{
    experiment *exp = taker->exp;
    note_conditions(taker);
    sample ignored;
    if (!exp->restores_each && program_needs_restoring(&exp->program) &&
        !(program_restore(exp->device, &exp->program, why) && run_one_unit(taker, &ignored, why)))
        return false;
    clear_watches(taker);
    if (!exp->verify) {
        free(exp->row.check);
        exp->row.check = text_copy("none");
    }
    return program_check_guards(exp->device, &exp->program, why) &&
           (!exp->verify || exp->verify(exp, why));
}
