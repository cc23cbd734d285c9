/* An audit of the clocks: the same work on the host's and the device's at once. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"
#include "report/view.h"
#include "runner/statistics.h"
#include "runner/suite.h"
#include "suites/operands.h"
#include "suites/peak_loop.h"
#include "suites/timer_audit.h"

#include <math.h>
#include <string.h>

#define EMPTY_READINGS 31
#define LONG_WORK_NS 20e6
#define OVERSHOOT 1.1 /* so that the next try is not just short */
#define MIN_LONG_RUNS 3
#define MAX_LONG_RUNS 24
#define MAX_LONG_REPEAT 4096

static const key_spec keys[] = {
    {.name = "size",
     .type = KEY_BYTES,
     .flags = KEY_LABELLED,
     .fallback = "8MB",
     .help = "bytes that go up and come back in each region"},
    {.name = "regions",
     .type = KEY_COUNT,
     .max = 100000,
     .fallback = "1",
     .help = "timed regions that are summed"},
    {.name = "allocate",
     .type = KEY_CHOICE,
     .choices = "inside outside",
     .fallback = "inside, outside",
     .help = "where the device's buffer is allocated"},
    {.name = "source",
     .type = KEY_CHOICE,
     .choices = "auto marker command",
     .fallback = "auto",
     .help = "markers in the queue, or the commands' own stamps; auto is the device's default"},
    {0},
};

static const char *const source_names[] = {
    [GPURUN_SOURCE_MARKER] = "marker", [GPURUN_SOURCE_COMMAND] = "command"};

typedef struct timer {
    const gpurun_regions *regions;
    uint32_t source;
    const program_buffer *returned;
    region sent, received;
    region kept; /* the device's buffer, if it is allocated outside */
    stopwatch round_trip;
    peak_loop loop;
    /* Other suites read a batch's timestamps and not a region, and either may be at fault. */
    timer_audit region_audit, batch_audit;
} timer;

/* One region, in nanoseconds. */
typedef struct reading {
    uint64_t start;
    double host, device;
} reading;

static work_count work(const json_t *params)
{
    double legs = 2 * (double)json_get_count(params, "regions");
    return (work_count){.ops = legs, .bytes = legs * (double)json_get_count(params, "size")};
}

/* ---- Regions: the host's interval encloses the device's ---- */

static bool region_begin(experiment *exp, reading *taken, fault *why)
{
    const timer *state = exp->state;
    gpurun_error error = plugin_error_into(why);
    taken->start = clock_ns();
    return plugin_succeeded(state->regions->begin(exp->device->handle, state->source, &error), why);
}

/* Ends the region even if its work failed, and keeps that first fault. */
static bool region_end(experiment *exp, bool worked, reading *taken, fault *why)
{
    const timer *state = exp->state;
    fault later;
    fault *into = worked ? why : &later;
    gpurun_error error = plugin_error_into(into);
    gpurun_interval interval = {.size = sizeof interval};
    gpurun_status status = state->regions->end(exp->device->handle, exp->wait, &interval, &error);
    taken->host = (double)(clock_ns() - taken->start);
    taken->device = interval.nanoseconds;
    return plugin_succeeded(status, into) && worked && device_sync(exp->device, exp->wait, why);
}

/* ---- The round trips ---- */

static bool create_round_trip(experiment *exp, const region *buffer, fault *why)
{
    timer *state = exp->state;
    region_move(&state->round_trip.commands, state->sent, *buffer);
    region_move(&state->round_trip.commands, *buffer, state->received);
    batch_options options = {.mode = exp->mode,
                             .flags =
                                 state->source == GPURUN_SOURCE_COMMAND ? GPURUN_BATCH_TIMED : 0};
    return stopwatch_ready(exp->device, &state->round_trip, options, why);
}

static void destroy_round_trip(experiment *exp)
{
    timer *state = exp->state;
    stopwatch_clear(exp->device, &state->round_trip);
}

static bool time_round_trip(experiment *exp, reading *taken, fault *why)
{
    timer *state = exp->state;
    bool inside = !state->kept.span.buffer;
    region fresh = {0};
    if (!region_begin(exp, taken, why))
        return false;
    bool ok = !inside || (device_alloc(exp->device, state->sent.span.bytes, GPURUN_MEMORY_DEVICE,
                                       &fresh.span, NULL, why) &&
                          create_round_trip(exp, &fresh, why));
    ok = ok && device_dispatch(exp->device, state->round_trip.batch, exp->wait, why);
    ok = region_end(exp, ok, taken, why);
    if (fresh.span.buffer) {
        destroy_round_trip(exp);
        device_free(exp->device, fresh.span.buffer);
    }
    return ok;
}

static bool measure(experiment *exp, sample *out, fault *why)
{
    timer *state = exp->state;
    out->host_ns = out->device_ns = 0;
    for (uint64_t left = json_get_count(exp->params, "regions"); left > 0; left--) {
        /* A recycled buffer may hold the last region's data, which must not pass for this one's. */
        ++*(uint8_t *)state->sent.host;
        reading taken;
        if (!time_round_trip(exp, &taken, why))
            return false;
        if (*(uint8_t *)state->received.host != *(uint8_t *)state->sent.host)
            return fault_wrong(why, "mismatch", "a region's data did not come back");
        timer_audit_add_copies(&state->region_audit, taken.host, taken.device,
                               2 * (double)state->sent.span.bytes);
        out->host_ns += taken.host;
        out->device_ns += taken.device;
    }
    return true;
}

/* ---- The audit ---- */

/* The least by which two of the sorted values differ; NAN if none do. */
static double smallest_step(const series *sorted)
{
    double step = NAN;
    for (size_t i = 1; i < sorted->count; i++) {
        if (sorted->values[i] > sorted->values[i - 1])
            step = fmin(step, sorted->values[i] - sorted->values[i - 1]);
    }
    return step;
}

static bool audit_no_work(experiment *exp, fault *why)
{
    timer *state = exp->state;
    series host = {0};
    series on_device = {0};
    bool ok = true;
    for (int i = 0; ok && i < EMPTY_READINGS; i++) {
        reading taken;
        ok = region_begin(exp, &taken, why) && region_end(exp, true, &taken, why);
        if (ok) {
            timer_audit_add(&state->region_audit, taken.host, taken.device, false);
            series_add(&host, taken.host / 1e3);
            series_add(&on_device, taken.device / 1e3);
        }
    }
    if (ok) {
        row_set_metric(&exp->row, "host_empty", series_median(&host), "us", "host");
        row_set_metric(&exp->row, "device_empty", series_median(&on_device), "us", "device");
        row_set_metric(&exp->row, "device_step", smallest_step(&on_device), "us", "device");
    }
    free(host.values);
    free(on_device.values);
    return ok;
}

static bool time_long_work(experiment *exp, const command_list *commands, uint32_t repeat,
                           reading *taken, fault *why)
{
    timer *state = exp->state;
    gpurun_batch *batch = NULL;
    gpurun_interval interval = {.size = sizeof interval};
    batch_options options = {.flags = GPURUN_BATCH_TIMED, .repeat = repeat};
    bool ok = device_batch_create(exp->device, commands, options, &batch, why) &&
              region_begin(exp, taken, why) &&
              region_end(exp, device_dispatch(exp->device, batch, exp->wait, why), taken, why) &&
              device_timestamps(exp->device, batch, &interval, why);
    device_batch_destroy(exp->device, batch);
    if (!ok)
        return false;
    bool is_long = taken->host >= LONG_WORK_NS || repeat == MAX_LONG_REPEAT;
    timer_audit_add(&state->region_audit, taken->host, taken->device, is_long);
    if (interval.source == state->source)
        timer_audit_add(&state->batch_audit, taken->host, interval.nanoseconds, is_long);
    return true;
}

static bool audit_settled(const timer *state)
{
    const timer_audit *audit = &state->region_audit;
    return audit->long_readings >= MIN_LONG_RUNS && timer_audit_agreed(audit) &&
           (!state->batch_audit.readings || timer_audit_agreed(&state->batch_audit));
}

/* While the clocks disagree the work grows, so that a slow launch or a busy host is not blamed on
 * the timer. */
static bool audit_long_work(experiment *exp, fault *why)
{
    timer *state = exp->state;
    if (!peak_loop_prepare(exp, ELEMENT_F32, &state->loop, why))
        return false;
    command_list commands = {0};
    uint32_t repeat = 1;
    bool ok = program_record(exp->device, &exp->program, (program_range){0}, &commands, why);
    while (ok && !audit_settled(state) && state->region_audit.long_readings < MAX_LONG_RUNS) {
        reading taken = {0};
        ok = time_long_work(exp, &commands, repeat, &taken, why);
        double wanted = LONG_WORK_NS * (state->region_audit.long_readings < MIN_LONG_RUNS ? 1 : 2);
        if (taken.host < wanted)
            repeat =
                (uint32_t)fmin(ceil(OVERSHOOT * repeat * wanted / taken.host), MAX_LONG_REPEAT);
    }
    commands_clear(&commands);
    /* The ratio means nothing unless the kernel did its work. */
    return ok && peak_loop_check(exp->device, &state->loop, state->loop.sums->region, why);
}

static void report_resolutions(experiment *exp, timer *state)
{
    struct timespec tick;
    if (clock_getres(CLOCK_MONOTONIC, &tick) == 0)
        row_set_metric(&exp->row, "host_resolution",
                       (double)tick.tv_sec * 1e6 + (double)tick.tv_nsec / 1e3, "us", "host");
    const char *claimed = device_property(exp->device, "timer_resolution_ns");
    double resolution = claimed ? strtod(claimed, NULL) : 0;
    if (resolution > 0) {
        state->region_audit.resolution_ns = state->batch_audit.resolution_ns = resolution;
        row_set_metric(&exp->row, "device_resolution", resolution / 1e3, "us", "device");
    }
}

static void report_verdict(experiment *exp, const timer *state)
{
    char text[256];
    const timer_audit *audit = &state->region_audit;
    if (state->batch_audit.readings && timer_audit_verdict(audit, text, sizeof text) &&
        !timer_audit_verdict(&state->batch_audit, text, sizeof text))
        audit = &state->batch_audit;
    timer_audit_verdict(audit, text, sizeof text);
    row_note(&exp->row, "verdict", "%s", text);
    if (audit->long_ratio > 0)
        row_set_metric(&exp->row, "clock_ratio", audit->long_ratio, "x", NULL);
}

/* ---- The experiment ---- */

static void fill_as_sent(const program_buffer *buffer, uint64_t first, size_t count, void *out)
{
    const timer *state = buffer->context;
    fill_random(buffer, first, count, out);
    if (first == 0)
        memcpy(out, state->sent.host, 1);
}

static bool verify(experiment *exp, fault *why)
{
    const timer *state = exp->state;
    report_verdict(exp, state);
    return buffer_check(exp->device, state->returned, why);
}

static bool choose_source(experiment *exp, timer *state, fault *why)
{
    const char *offered = device_property(exp->device, "timer_sources");
    const char *asked = json_get_text(exp->params, "source");
    state->regions = device_extension(exp->device, GPURUN_EXT_REGIONS);
    if (!offered || !*offered)
        return fault_skip(why, "unsupported", "the device has no timer");
    if (!state->regions)
        return fault_skip(why, "unsupported", "the backend can't time a region: it lacks %s",
                          GPURUN_EXT_REGIONS);
    for (uint32_t source = 0; source < COUNT_OF(source_names); source++) {
        const char *name = source_names[source];
        bool is_default = strncmp(offered, name, strlen(name)) == 0;
        if (text_equal(asked, "auto") ? is_default
                                      : text_equal(asked, name) && text_has_word(offered, name)) {
            state->source = source;
            json_set_text(exp->row.chosen, "source", name);
            return true;
        }
    }
    return fault_skip(why, "unsupported", "the device has no %s timer, only: %s", asked, offered);
}

static bool prepare_buffers(experiment *exp, timer *state, fault *why)
{
    uint64_t bytes = json_get_count(exp->params, "size");
    program_buffer array = {"the sent data", ELEMENT_F32, bytes,
                            MEMORY_PAGEABLE, fill_random, random_stream(exp->seed, 0),
                            .context = state};
    const program_buffer *sent = experiment_buffer(exp, array, why);
    array.name = "the returned data";
    array.fill = fill_as_sent;
    array.output = true;
    state->returned = sent ? experiment_buffer(exp, array, why) : NULL;
    if (!state->returned)
        return false;
    state->sent = sent->region;
    state->received = state->returned->region;
    if (json_text_is(exp->params, "allocate", "inside"))
        return device_has_room(exp->device, bytes, GPURUN_MEMORY_DEVICE, why);
    array = (program_buffer){"the device's buffer", .bytes = bytes, .output = true};
    const program_buffer *kept = experiment_buffer(exp, array, why);
    if (!kept)
        return false;
    state->kept = kept->region;
    return create_round_trip(exp, &state->kept, why);
}

static bool prepare(experiment *exp, fault *why)
{
    timer *state = experiment_state(exp, sizeof *state);
    exp->measure = measure;
    exp->verify = verify;
    exp->release = destroy_round_trip;
    report_resolutions(exp, state);
    return choose_source(exp, state, why) && prepare_buffers(exp, state, why) &&
           audit_long_work(exp, why) && audit_no_work(exp, why);
}

static const view_column columns[] = {
    {"host clock", .what = SHOW_HOST_TIME},
    {"device clock", .what = SHOW_DEVICE_TIME},
    {0},
};

static const suite_view view = {
    .columns = columns,
    .size_is_bytes = true,
};

const suite suite_timer = {
    .name = "timer",
    .summary = "whether the device's timer can be trusted, judged by the host's clock",
    .details =
        "A region uploads `size` bytes from pageable memory and downloads them again, timed on "
        "both clocks at once, the host's around the device's. One unit of work is `regions` of "
        "them, summed. Markers are queued before and after the region, so they see an allocation "
        "inside it; command stamps run from the first command's start to the last one's end, and "
        "don't. A device that lacks the source skips the row.\n"
        "\n"
        "Each region must return a mark of its own, and the last one every byte that was sent.\n"
        "\n"
        "Host time and device time are those sums. host_resolution and device_resolution are "
        "the ticks that the system and the driver claim; device_step is the least by which two "
        "readings were seen to differ. host_empty and device_empty are what a region with no work "
        "reads. clock_ratio is device time over host time for 20 ms or more of arithmetic, the "
        "highest of several runs, and should be just under 1.\n"
        "\n"
        "The verdict is \"not trusted\" if a reading ran backwards or was longer than the host's "
        "time around it, if long work or a large copy read zero, or if clock_ratio is under 0.9.",
    .method = 1,
    .keys = keys,
    .view = &view,
    .work = work,
    .shrink = operands_shrink_count,
    .prepare = prepare,
};
