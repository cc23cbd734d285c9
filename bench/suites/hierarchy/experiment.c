/* One working set in a worker. Every sample is a launch of its own, which goes on from the last. */
#include "suites/hierarchy/suite.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"

#include <math.h>

#define LAUNCH_NS 1.5e6 /* long enough to hide its start, and far too short for a watchdog */
#define GROWTH 8        /* of a launch, from one try to the next */
#define WARMED_LINKS (128 * KIB) /* in one submission */
/* The CPU's backend gives such a buffer huge pages, whose lines fall evenly on a cache's sets. */
#define LEAST_BUFFER_BYTES (2 * MIB)

typedef struct walker {
    walk next, last;
    const program_buffer *set, *results;
    uint64_t cached_bytes; /* more than any cache of the device holds */
} walker;

bool hierarchy_plan(const device_traits *traits, const json_t *params, uint32_t key, walk *out,
                    fault *why)
{
    return walk_plan(traits, json_text_is(params, "op", "latency"),
                     json_text_is(params, "space", "shared"), json_get_count(params, "size"), key,
                     out, why);
}

static bool run_launch(experiment *exp, const walk *launch, uint32_t flags, sample *out, fault *why)
{
    const walker *state = exp->state;
    program one = {0};
    walk_add_step(&one, launch, arg_buffer(state->set), arg_buffer(state->results));
    batch_options options = {.mode = exp->mode, .flags = flags};
    bool ran = program_compile(exp->device, &one, NULL, why) &&
               program_time(exp->device, &one, (program_range){0}, options, exp->wait, out, why);
    program_destroy(exp->device, &one);
    return ran;
}

/* Leaves the caches as a chase would that had been going round for long. A lap of a large ring
 * takes one thread seconds, and a group that knows the places milliseconds. */
static bool warm_ring(experiment *exp, fault *why)
{
    const walker *state = exp->state;
    walk piece = state->next;
    uint64_t links = ring_links(piece.order);
    uint64_t left = size_min(links, state->cached_bytes / PAGE_BYTES << piece.order.line_bits);
    piece.trips = 0;
    for (sample ignored; left > 0;) {
        piece.behind = (uint32_t)size_min(left, WARMED_LINKS);
        left -= piece.behind;
        piece.first = (uint32_t)((state->next.first + links - left) % links);
        if (!run_launch(exp, &piece, 0, &ignored, why))
            return false;
    }
    return true;
}

/* What ran between two samples may have driven the ring out, and a launch covers little of it. */
static bool needs_warming(const walker *state)
{
    const walk *next = &state->next;
    return next->chases && next->behind < ring_links(next->order) &&
           (uint64_t)next->order.pages * PAGE_BYTES <= state->cached_bytes;
}

static bool measure(experiment *exp, sample *out, fault *why)
{
    walker *state = exp->state;
    uint32_t flags =
        device_property(exp->device, "timer_sources") ? GPURUN_BATCH_TIMED | GPURUN_BATCH_GATED : 0;
    if ((needs_warming(state) && !warm_ring(exp, why)) ||
        !run_launch(exp, &state->next, flags, out, why))
        return false;
    state->last = state->next;
    walk_advance(&state->next);
    return true;
}

static bool verify(experiment *exp, fault *why)
{
    const walker *state = exp->state;
    gpurun_reading reading;
    if (device_read_monitor(exp->device, &reading))
        row_set_metric(&exp->row, "clock", reading.clock_mhz, "MHz", NULL);
    uint32_t *found = memory_zeroed(state->results->bytes, 1);
    bool ok = region_read(exp->device, state->results->region, found, why) &&
              hierarchy_check(&state->last, found, why);
    free(found);
    return ok;
}

static bool fill(experiment *exp, fault *why)
{
    const walker *state = exp->state;
    program steps = {0};
    walk_add_fill(&exp->device->traits, &steps, &state->next, arg_buffer(state->set));
    bool ran = program_compile(exp->device, &steps, NULL, why);
    sample ignored;
    for (size_t i = 0; ran && i < steps.step_count; i++)
        ran = program_time(exp->device, &steps, (program_range){.first_step = i, .step_count = 1},
                           (batch_options){0}, GPURUN_WAIT_SPIN, &ignored, why);
    program_destroy(exp->device, &steps);
    return ran;
}

/* The shorter of two, since a driver's first use and a disturbance only add time. */
static bool time_next(experiment *exp, double *ns, fault *why)
{
    walker *state = exp->state;
    *ns = INFINITY;
    for (int i = 0; i < 2; i++) {
        sample times;
        if (!run_launch(exp, &state->next, 0, &times, why))
            return false;
        walk_advance(&state->next);
        *ns = fmin(*ns, times.host_ns);
    }
    return true;
}

static bool size_launch(experiment *exp, fault *why)
{
    walk *next = &((walker *)exp->state)->next;
    const device_traits *traits = &exp->device->traits;
    double decided = json_get_real(exp->decided, next->chases ? "loads" : "bytes");
    if (decided > 0) {
        walk_resize(traits, next, decided);
        return true;
    }
    if (!wake_device(exp->device, exp->waker, why))
        return false;
    for (;;) {
        double ns, amount = walk_amount(next);
        if (!time_next(exp, &ns, why))
            return false;
        walk_resize(traits, next, amount * fmin(LAUNCH_NS / ns, GROWTH));
        if (ns > 0.7 * LAUNCH_NS || walk_amount(next) <= amount)
            return true;
    }
}

bool hierarchy_prepare(experiment *exp, fault *why)
{
    const device_traits *traits = &exp->device->traits;
    walker *state = experiment_state(exp, sizeof *state);
    walk *next = &state->next;
    if (!hierarchy_plan(traits, exp->params, (uint32_t)random_stream(exp->seed, 0), next, why))
        return false;
    state->cached_bytes = 2 * device_largest_cache(traits);
    uint64_t bytes = size_max(json_get_count(exp->params, "size"), LEAST_BUFFER_BYTES);
    /* Guards would put the largest size over a limit that is a power of two. */
    program_buffer set = {"the working set", .bytes = bytes, .unguarded = true};
    program_buffer written = {"the results", .bytes = walk_result_bytes(traits, next),
                              .output = true};
    state->set = experiment_buffer(exp, set, why);
    state->results = state->set ? experiment_buffer(exp, written, why) : NULL;
    if (!state->results || !fill(exp, why) ||
        (next->chases && !next->in_shared && !warm_ring(exp, why)) || !size_launch(exp, why))
        return false;

    exp->measure = measure;
    exp->verify = verify;
    exp->units = walk_amount(next) / (next->chases ? 1 : SWEEP_UNIT_BYTES);
    device_describe_kernel(exp->device, next->row, exp->row.chosen);
    json_set_count(exp->row.chosen, next->chases ? "loads" : "bytes", (uint64_t)walk_amount(next));
    if (next->chases)
        json_set_count(exp->row.chosen, "line_bytes", PAGE_BYTES >> next->order.line_bits);
    return true;
}
