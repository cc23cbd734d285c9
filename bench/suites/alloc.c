/* The life of a buffer. Drivers allocate lazily, so each step is timed apart. */
#include "base/clock.h"
#include "base/random.h"
#include "report/view.h"
#include "runner/experiment.h"
#include "runner/statistics.h"
#include "runner/suite.h"

#include <stdlib.h>
#include <string.h>

static const key_spec keys[] = {
    {.name = "size",
     .type = KEY_BYTES,
     .flags = KEY_LABELLED,
     .fallback = "4Ki, 1Mi, 64Mi",
     .help = "bytes in the buffer"},
    {.name = "memory",
     .type = KEY_CHOICE,
     .choices = "device pinned shared",
     .fallback = "device",
     .help = "the device's own, page-locked on the host, or used in place by both"},
    {.name = "step",
     .type = KEY_CHOICE,
     .choices = "alloc first-touch free",
     .fallback = "alloc, first-touch, free",
     .help = "the step to time"},
    {0},
};

typedef struct allocation {
    uint64_t bytes;
    uint32_t memory;
    uint64_t lives;
    uint8_t pattern[4]; /* new for each life, since a recycled buffer may hold the last one's */
    series later_touches;
} allocation;

/* Nanoseconds. */
typedef struct life {
    double alloc, first_touch, later_touch, free;
} life;

static work_count work(const json_t *params)
{
    bool writes = json_text_is(params, "step", "first-touch");
    return (work_count){.ops = 1, .bytes = writes ? (double)json_get_count(params, "size") : 0};
}

static void touch_from_host(const allocation *state, const region *buffer, double *nanoseconds)
{
    uint64_t start = clock_ns();
    memset(buffer->host, state->pattern[0], state->bytes);
    *nanoseconds = (double)(clock_ns() - start);
}

static bool touch_from_device(experiment *exp, const region *buffer, double *nanoseconds,
                              fault *why)
{
    const allocation *state = exp->state;
    uint64_t tail = state->bytes % 4;
    uint64_t body = state->bytes - tail;
    stopwatch watch = {0};
    if (body)
        commands_fill(&watch.commands, span_part(buffer->span, 0, body),
                      state->pattern[0] * 0x01010101U);
    if (tail)
        commands_upload(&watch.commands, state->pattern, span_part(buffer->span, body, tail));

    sample times = {0};
    bool ok = stopwatch_ready(exp->device, &watch, (batch_options){.mode = exp->mode}, why) &&
              stopwatch_run(exp->device, &watch, exp->wait, &times, why);
    *nanoseconds = times.host_ns;
    stopwatch_clear(exp->device, &watch);
    return ok;
}

static bool touch(experiment *exp, const region *buffer, double *nanoseconds, fault *why)
{
    if (!buffer->host)
        return touch_from_device(exp, buffer, nanoseconds, why);
    touch_from_host(exp->state, buffer, nanoseconds);
    return true;
}

static void fill_pattern(const program_buffer *buffer, uint64_t first, size_t count, void *out)
{
    (void)first;
    const allocation *state = buffer->context;
    memset(out, state->pattern[0], count * sizeof(float));
}

/* What the host wrote is copied out by the device, to show that both mean the same memory. */
static bool check_contents(experiment *exp, const region *buffer, fault *why)
{
    const allocation *state = exp->state;
    program_buffer seen = {"the new buffer",     ELEMENT_F32,    state->bytes,     .context = state,
                           .fill = fill_pattern, .output = true, .unguarded = true};
    program_buffer written = seen;
    written.region = *buffer;
    if (!buffer->host)
        return buffer_check(exp->device, &written, why);

    program copy = {0};
    const program_buffer *target = program_add_buffer(&copy, seen);
    program_add_copy(&copy, &written, target);
    bool ok = program_load(exp->device, &copy, NULL, why) && program_run(exp->device, &copy, why) &&
              buffer_check(exp->device, target, why);
    program_destroy(exp->device, &copy);
    return ok;
}

/* Every sample takes all the steps, so that what is freed was really in use. */
static bool live_once(experiment *exp, bool checked, life *times, fault *why)
{
    allocation *state = exp->state;
    int byte = 1 + (int)((random_stream(exp->seed, 0) % 254 + state->lives++) % 254);
    memset(state->pattern, byte, sizeof state->pattern);

    region buffer = {0};
    uint64_t start = clock_ns();
    if (!device_alloc(exp->device, state->bytes, state->memory, &buffer.span, &buffer.host, why))
        return false;
    times->alloc = (double)(clock_ns() - start);

    bool again = !checked && json_text_is(exp->params, "step", "first-touch");
    bool ok = touch(exp, &buffer, &times->first_touch, why) &&
              (!again || touch(exp, &buffer, &times->later_touch, why)) &&
              (!checked || check_contents(exp, &buffer, why));

    start = clock_ns();
    device_free(exp->device, buffer.span.buffer);
    times->free = (double)(clock_ns() - start);
    return ok;
}

static bool measure(experiment *exp, sample *out, fault *why)
{
    allocation *state = exp->state;
    life times = {0};
    if (!live_once(exp, false, &times, why))
        return false;
    if (json_text_is(exp->params, "step", "first-touch")) {
        out->host_ns = times.first_touch;
        series_add(&state->later_touches, times.later_touch / 1e3);
    } else {
        out->host_ns = json_text_is(exp->params, "step", "alloc") ? times.alloc : times.free;
    }
    return true;
}

static bool verify(experiment *exp, fault *why)
{
    allocation *state = exp->state;
    if (state->later_touches.count)
        row_set_metric(&exp->row, "later_touch", series_median(&state->later_touches), "us",
                       "host");
    life times = {0};
    return live_once(exp, true, &times, why);
}

static void release(experiment *exp)
{
    allocation *state = exp->state;
    free(state->later_touches.values);
}

static uint32_t memory_of(const json_t *params)
{
    if (json_text_is(params, "memory", "pinned"))
        return GPURUN_MEMORY_PINNED;
    return json_text_is(params, "memory", "shared") ? GPURUN_MEMORY_SHARED : GPURUN_MEMORY_DEVICE;
}

static bool prepare(experiment *exp, fault *why)
{
    allocation *state = experiment_state(exp, sizeof *state);
    state->bytes = json_get_count(exp->params, "size");
    state->memory = memory_of(exp->params);
    exp->measure = measure;
    exp->verify = verify;
    exp->release = release;
    return device_has_room(exp->device, state->bytes, state->memory, why);
}

static const suite_view view = {.size_is_bytes = true};

const suite suite_alloc = {
    .name = "alloc",
    .summary = "what a buffer costs to allocate, to touch for the first time, and to free",
    .details =
        "Each sample allocates a buffer from the API, with no pool of gpurun's, writes all of it, "
        "and frees it; `step` says which of the three is timed. Drivers allocate lazily, so a "
        "cheap alloc often means a dear first touch: add the two. Device memory is touched by a "
        "fill command and its wait, pinned and shared memory by the host's memset.\n"
        "\n"
        "After the samples, one more buffer goes through the same steps, and the device must "
        "read back every byte that was written.\n"
        "\n"
        "Host time is that one step; there is no device time. On first-touch rows, GB/s is `size` "
        "over the time, and the metric later_touch is the same write done a second time: the "
        "difference is what laziness costs.",
    .method = 1,
    .keys = keys,
    .view = &view,
    .work = work,
    .prepare = prepare,
};
