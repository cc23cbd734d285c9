/* The device's clock against the host's. */
#include "conform/fixture.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>

#define WORK_SECONDS 0.02
/* Clocks drift, and a coarse one rounds up. */
#define MOST_OF_HOST 1.05
#define LEAST_OF_HOST 0.7

enum { ATTEMPTS = 25 };

static const char *const source_names[] = {"marker", "command"};

typedef struct timed_work {
    gpurun_batch *batch;
    const gpurun_regions *regions; /* or NULL: the batch's own timestamps */
    uint32_t source;               /* of the region */
} timed_work;

static bool time_region(fixture *r, const timed_work *work, gpurun_interval *interval)
{
    gpurun_device *handle = r->dev->handle;
    if (!fixture_gave(r, work->regions->begin(handle, work->source, fixture_error(r)), GPURUN_OK,
                      "begin"))
        return false;
    /* The second dispatch is left for `end` to wait for. */
    return model_dispatch(r, work->batch, GPURUN_WAIT_SPIN) &&
           device_dispatch(r->dev, work->batch, GPURUN_WAIT_SPIN, r->why) &&
           fixture_gave(r, work->regions->end(handle, GPURUN_WAIT_SPIN, interval, fixture_error(r)),
                        GPURUN_OK, "end") &&
           (interval->source == work->source || fixture_fail(r, "the region changed its source"));
}

static bool time_batch(fixture *r, const timed_work *work, gpurun_interval *interval)
{
    return model_dispatch(r, work->batch, GPURUN_WAIT_SPIN) &&
           device_timestamps(r->dev, work->batch, interval, r->why) &&
           ((interval->source <= GPURUN_SOURCE_COMMAND &&
             fixture_offers(r, "timer_sources", source_names[interval->source])) ||
            fixture_fail(r, "the interval's source, %u, is not in `timer_sources`",
                         interval->source));
}

/* A busy host makes its own time longer, never shorter: one reading that is too long fails, and
 * one that is long enough passes. There are at least two, since a clock may add them up. */
static bool agrees_with_host(fixture *r, const timed_work *work, const char *what)
{
    double best = 0;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        gpurun_interval interval = {.size = sizeof interval};
        const uint64_t start = clock_ns();
        if (!(work->regions ? time_region : time_batch)(r, work, &interval))
            return false;
        const double host_ns = (double)(clock_ns() - start);
        const double ratio = interval.nanoseconds / host_ns;
        if (!(ratio > 0 && ratio <= MOST_OF_HOST))
            return fixture_fail(r, "%s read %.3f ms within %.3f ms of the host's clock", what,
                                interval.nanoseconds / 1e6, host_ns / 1e6);
        best = fmax(best, ratio);
        if (attempt > 0 && best >= LEAST_OF_HOST)
            return true;
    }
    return fixture_fail(r, "%s read at most %.3g of the host's time around long work", what, best);
}

static bool clock_agrees(fixture *r, gpurun_batch *batch, const char *what)
{
    return agrees_with_host(r, &(timed_work){.batch = batch}, what);
}

static bool check_timestamps(fixture *r)
{
    command_list *commands;
    uint32_t repeat;
    gpurun_batch *batch;
    if (!fixture_needs(r, "timer_sources", NULL) ||
        !probe_long_work(r, WORK_SECONDS, &commands, &repeat))
        return false;
    batch_options options = {.flags = GPURUN_BATCH_TIMED, .repeat = repeat};
    if (!fixture_batch(r, commands, options, &batch) || !clock_agrees(r, batch, "a direct batch"))
        return false;
    options.mode = GPURUN_MODE_REPLAY;
    if (fixture_offers(r, "modes", "replay") && !(fixture_batch(r, commands, options, &batch) &&
                                                  clock_agrees(r, batch, "a replayed batch")))
        return false;
    options.mode = GPURUN_MODE_DIRECT;
    options.flags |= GPURUN_BATCH_GATED;
    if (!fixture_batch(r, commands, options, &batch))
        return text_equal(r->why->code, "unsupported");
    return clock_agrees(r, batch, "a gated batch");
}

static bool check_own_interval(fixture *r)
{
    command_list *commands;
    batch_options options = {.flags = GPURUN_BATCH_TIMED};
    gpurun_batch *brief, *lengthy;
    if (!fixture_needs(r, "timer_sources", NULL) ||
        !probe_long_work(r, WORK_SECONDS, &commands, &options.repeat) ||
        !fixture_batch(r, commands, options, &lengthy) ||
        !fixture_batch(r, commands, (batch_options){.flags = GPURUN_BATCH_TIMED}, &brief))
        return false;
    gpurun_interval first, second;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (!device_dispatch(r->dev, lengthy, GPURUN_WAIT_SPIN, r->why) ||
            !model_dispatch(r, brief, GPURUN_WAIT_SPIN) ||
            !device_timestamps(r->dev, lengthy, &first, r->why) ||
            !device_timestamps(r->dev, brief, &second, r->why))
            return false;
        if (second.nanoseconds < first.nanoseconds / 2)
            return true;
    }
    return fixture_fail(r, "%u repeats read %.3f ms, and one repeat queued behind them %.3f ms",
                        options.repeat, first.nanoseconds / 1e6, second.nanoseconds / 1e6);
}

static bool check_untimed(fixture *r)
{
    command_list *commands = fixture_list(r);
    mirror *memory;
    gpurun_batch *batch;
    if (!fixture_memory(r, GPURUN_MEMORY_DEVICE, 256, &memory))
        return false;
    commands_fill(commands, memory->span, 1);
    gpurun_interval interval = {.size = sizeof interval};
    return fixture_batch(r, commands, (batch_options){0}, &batch) &&
           model_dispatch(r, batch, GPURUN_WAIT_SPIN) &&
           fixture_gave(r,
                        r->backend->timestamps(r->dev->handle, batch, &interval, fixture_error(r)),
                        GPURUN_INVALID, "timestamps of a batch that is not timed");
}

static bool reads_zero_when_empty(fixture *r, const gpurun_regions *regions)
{
    gpurun_device *handle = r->dev->handle;
    gpurun_interval interval = {.size = sizeof interval, .nanoseconds = -1};
    return fixture_gave(r, regions->begin(handle, GPURUN_SOURCE_COMMAND, fixture_error(r)),
                        GPURUN_OK, "begin") &&
           fixture_gave(r, regions->end(handle, GPURUN_WAIT_SPIN, &interval, fixture_error(r)),
                        GPURUN_OK, "end") &&
           (interval.nanoseconds == 0 ||
            fixture_fail(r, "a command region with no work read %g ns", interval.nanoseconds));
}

static bool check_source(fixture *r, timed_work work, const command_list *commands, uint32_t repeat)
{
    const char *name = source_names[work.source];
    if (!fixture_offers(r, "timer_sources", name))
        return fixture_gave(r, work.regions->begin(r->dev->handle, work.source, fixture_error(r)),
                            GPURUN_UNSUPPORTED, "begin with a source that is not listed");
    const bool by_command = work.source == GPURUN_SOURCE_COMMAND;
    const batch_options options = {.flags = by_command ? GPURUN_BATCH_TIMED : 0, .repeat = repeat};
    return fixture_batch(r, commands, options, &work.batch) &&
           agrees_with_host(r, &work, by_command ? "a command region" : "a marker region") &&
           (!by_command || reads_zero_when_empty(r, work.regions));
}

static bool check_regions(fixture *r)
{
    const gpurun_regions *regions = device_extension(r->dev, GPURUN_EXT_REGIONS);
    if (!regions)
        return fixture_skip(r, "no " GPURUN_EXT_REGIONS);
    command_list *commands;
    uint32_t repeat;
    return fixture_gave(r, regions->begin(NULL, GPURUN_SOURCE_MARKER, fixture_error(r)),
                        GPURUN_INVALID, "begin on a NULL device") &&
           fixture_gave(r, regions->begin(r->dev->handle, UNKNOWN_VALUE, fixture_error(r)),
                        GPURUN_UNSUPPORTED, "begin with an unknown source") &&
           probe_long_work(r, WORK_SECONDS / 2, &commands, &repeat) &&
           check_source(r, (timed_work){NULL, regions, GPURUN_SOURCE_MARKER}, commands, repeat) &&
           check_source(r, (timed_work){NULL, regions, GPURUN_SOURCE_COMMAND}, commands, repeat);
}

const check clock_checks[] = {
    {"timestamps", "timestamps gives the last dispatch, all repeats, in nanoseconds.",
     check_timestamps, false},
    {"own-interval", "A batch's interval leaves out the other batches in flight.",
     check_own_interval, false},
    {"untimed", "timestamps of a batch that is not timed is GPURUN_INVALID.", check_untimed, false},
    {"regions", "A region covers all the work in it, by each listed source and by no other.",
     check_regions, false},
    {0},
};
