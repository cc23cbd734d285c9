#include "runner/worker.h"

#include "base/clock.h"
#include "base/interrupts.h"
#include "base/memory.h"
#include "base/text.h"
#include "program/entrants.h"
#include "program/resources.h"
#include "runner/child.h"
#include "runner/completion.h"
#include "runner/sampler.h"
#include "runner/watchdog.h"

#include <math.h>

#define SURELY_WAITED_S 0.25 /* no queueing takes this long */

typedef struct worker_state {
    const worker_setup *setup;
    const gpurun_backend *backend;
    json_t *devices;
    device *dev;
    waker waker;
    void (*forget)(void); /* of the suite that keeps something */
    experiment *exp;
    sampler *taker;
} worker_state;

typedef struct exchange {
    worker_state *state;
    const json_t *request;
    json_t *reply;
} exchange;

static bool do_enumerate(const exchange *call, fault *why)
{
    worker_state *state = call->state;
    const char *path = json_get_text(call->request, "plugin");
    if (!path || state->backend)
        return fault_fail(why, "protocol", "a worker takes one plugin");
    if (!plugin_load(path, &state->backend, why))
        return false;
    /* The name matters even if there is no device, so that fault travels in the reply. */
    json_set_text(call->reply, "backend", state->backend->name);
    if (plugin_enumerate(state->backend, &state->devices, why))
        json_object_set(call->reply, "devices", state->devices);
    else
        json_set_text(call->reply, "reason", why->text);
    return true;
}

static bool do_open(const exchange *call, fault *why)
{
    worker_state *state = call->state;
    uint64_t index = json_get_count(call->request, "index");
    const json_t *properties = json_array_get(state->devices, index);
    if (!properties || state->dev)
        return fault_fail(why, "device_lost", "the device is no longer listed");
    if (!device_open(state->backend, (uint32_t)index, properties,
                     json_object_get(call->request, "options"), &state->dev, why))
        return false;
    interrupts_avoid(device_property(state->dev, "pci"));
    json_object_set_new(call->reply, "properties", device_describe(state->dev));
    return true;
}

static bool do_ping(const exchange *call, fault *why)
{
    device *dev = call->state->dev;
    program ping = {0};
    bool ran = call->state->setup->plan_ping(&dev->traits, &ping, why) &&
               program_load(dev, &ping, NULL, why) && program_run(dev, &ping, why);
    program_destroy(dev, &ping);
    return ran;
}

static void release_case(worker_state *state)
{
    sampler_destroy(state->taker);
    experiment_destroy(state->exp);
    state->taker = NULL;
    state->exp = NULL;
}

static bool check_mode_and_wait(experiment *exp, fault *why)
{
    const char *no_replay = device_property(exp->device, "no_replay");
    if (exp->mode == GPURUN_MODE_REPLAY &&
        !text_has_word(device_property(exp->device, "modes"), "replay"))
        return fault_skip(why, "unsupported", "%s",
                          no_replay ? no_replay : "the device can't replay recorded work");
    bool block = exp->wait == GPURUN_WAIT_BLOCK;
    const char *call = device_property(exp->device, block ? "wait.block" : "wait.spin");
    if (block && !call)
        return fault_skip(why, "unsupported", "the device has no wait that sleeps");
    if (call)
        json_set_text(exp->row.chosen, "wait", call);
    return true;
}

static bool do_prepare(const exchange *call, fault *why)
{
    const suite *workload = call->state->setup->find_suite(json_get_text(call->request, "suite"));
    if (!workload || !workload->prepare)
        return fault_fail(why, "protocol", "a worker has no such suite");
    worker_state *state = call->state;
    release_case(state);
    if (workload->forget)
        state->forget = workload->forget;
    state->exp = experiment_create(state->dev, &state->waker, call->request);
    if (!check_mode_and_wait(state->exp, why) || !workload->prepare(state->exp, why) ||
        !program_load(state->dev, &state->exp->program, state->exp->row.chosen, why))
        return false;
    if (!state->exp->decided)
        program_note_resources(state->dev, &state->exp->program,
                               !json_is_true(json_object_get(call->request, "brief")),
                               &state->exp->row);
    state->taker = sampler_create(state->exp);
    json_object_set_new(call->reply, "device_clock",
                        json_boolean(sampler_has_device_clock(state->taker)));
    return true;
}

static bool do_compile(const exchange *call, fault *why)
{
    size_t index;
    const json_t *request;
    json_array_foreach (json_object_get(call->request, "cases"), index, request) {
        const suite *workload = call->state->setup->find_suite(json_get_text(request, "suite"));
        if (!workload || !workload->list_candidates)
            return fault_fail(why, "protocol", "a worker has no such suite");
        experiment *exp = experiment_create(call->state->dev, NULL, request);
        workload->list_candidates(exp);
        if (!candidates_find(&exp->candidates, exp->hint))
            free(entrants_compile(exp->device, &exp->candidates).items);
        experiment_destroy(exp);
        child_renew_timeout();
    }
    return true;
}

/* What a driver does on first use stays out of the samples. */
static bool do_first(const exchange *call, fault *why)
{
    worker_state *state = call->state;
    double seconds;
    experiment *exp = state->exp;
    size_t steps = exp->unit_steps ? exp->unit_steps : exp->program.step_count;
    if (!exp->measure && !watchdog_check(exp, &exp->program, steps, why))
        return false;
    if (!sampler_run_once(state->taker, &seconds, why) || (exp->vet && !exp->vet(exp, why)))
        return false;
    json_set_real(call->reply, "seconds", seconds);
    /* A wait that ends early is the driver's habit, so one worker of a case is enough to tell. */
    return exp->decided || seconds > SURELY_WAITED_S || completion_check(exp, state->taker, why);
}

static bool do_begin(const exchange *call, fault *why)
{
    bool on_device = json_text_is(call->request, "clock", "device");
    return sampler_begin(call->state->taker, on_device ? CLOCK_DEVICE : CLOCK_HOST, why);
}

static void append_time(json_t *reply, const char *key, double ns)
{
    if (!json_object_get(reply, key))
        json_object_set_new(reply, key, json_array());
    if (isfinite(ns))
        json_array_append_new(json_object_get(reply, key), json_real(ns * 1e-3));
}

/* Clocks, threads and caches went cold while the worker waited for this request. */
static bool rouse(const exchange *call, fault *why)
{
    if (json_is_true(json_object_get(call->request, "wake")) &&
        !wake_device(call->state->dev, &call->state->waker, why))
        return false;
    const json_t *lead_in = json_object_get(call->request, "lead_in");
    if (!lead_in)
        return true;
    double end = clock_seconds() + json_number_value(lead_in);
    sample ignored;
    do {
        if (!sampler_take(call->state->taker, &ignored, why))
            return false;
    } while (clock_seconds() < end);
    return true;
}

static bool do_sample(const exchange *call, fault *why)
{
    sampler *taker = call->state->taker;
    uint64_t most = json_get_count(call->request, "count");
    double asked = clock_seconds();
    if (!rouse(call, why))
        return false;
    double start = clock_seconds();
    json_set_real(call->reply, "waking", start - asked);
    double end = start + json_get_real(call->request, "seconds");
    /* The samples are kept raw, so that nothing but a clock reading lies between two of them. */
    sample *samples = memory_zeroed(most, sizeof *samples);
    bool ran = true;
    size_t count = 0;
    while (ran && count < most && (count == 0 || clock_seconds() < end))
        ran = sampler_take(taker, &samples[count++], why);
    json_set_real(call->reply, "spent", clock_seconds() - start);
    if (ran && json_is_true(json_object_get(call->request, "watch")))
        sampler_watch_clocks(taker);

    json_set_count(call->reply, "taken", count);
    for (size_t i = 0; ran && i < count; i++) {
        append_time(call->reply, "host", samples[i].host_ns);
        append_time(call->reply, "submit", samples[i].submit_ns);
        append_time(call->reply, "device", samples[i].device_ns);
    }
    free(samples);
    return ran;
}

static bool do_meter(const exchange *call, fault *why)
{
    return call->state->setup->energy->open(call->state->dev, why);
}

static bool do_energy(const exchange *call, fault *why)
{
    const worker_state *state = call->state;
    result_row read = {.chosen = json_object()};
    bool measured = state->setup->energy->measure(
        state->exp, state->taker, json_get_text(call->request, "clock"), &read, why);
    json_object_set_new(call->reply, "row", row_to_json(&read));
    row_clear(&read);
    return measured;
}

static bool do_check(const exchange *call, fault *why)
{
    if (!sampler_check(call->state->taker, why))
        return false;
    json_object_set_new(call->reply, "row", row_to_json(&call->state->exp->row));
    return true;
}

static bool do_release(const exchange *call, fault *why)
{
    (void)why;
    const experiment *exp = call->state->exp;
    bool spent = exp && (exp->batch_flags & GPURUN_BATCH_INDEPENDENT) &&
                 exp->mode == GPURUN_MODE_DIRECT &&
                 json_text_is(call->state->dev->properties, "overlap_lingers", "1");
    json_object_set_new(call->reply, "spent", json_boolean(spent));
    release_case(call->state);
    return true;
}

typedef enum stage { NEEDS_NOTHING, NEEDS_DEVICE, NEEDS_EXPERIMENT } stage;

static const struct {
    const char *name;
    stage needs;
    bool (*handle)(const exchange *call, fault *why);
} verbs[] = {
    {"enumerate", NEEDS_NOTHING, do_enumerate},
    {"open", NEEDS_NOTHING, do_open},
    {"ping", NEEDS_DEVICE, do_ping},
    {"prepare", NEEDS_DEVICE, do_prepare},
    {"compile", NEEDS_DEVICE, do_compile},
    {"first", NEEDS_EXPERIMENT, do_first},
    {"begin", NEEDS_EXPERIMENT, do_begin},
    {"sample", NEEDS_EXPERIMENT, do_sample},
    {"meter", NEEDS_DEVICE, do_meter},
    {"energy", NEEDS_EXPERIMENT, do_energy},
    {"check", NEEDS_EXPERIMENT, do_check},
    {"release", NEEDS_DEVICE, do_release},
};

static bool handle(void *context, const json_t *request, json_t *reply, fault *why)
{
    worker_state *state = context;
    exchange call = {state, request, reply};
    stage reached = state->taker ? NEEDS_EXPERIMENT : state->dev ? NEEDS_DEVICE : NEEDS_NOTHING;
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (json_text_is(request, "do", verbs[i].name) && reached >= verbs[i].needs)
            return verbs[i].handle(&call, why);
    return fault_fail(why, "protocol", "a worker got a request that is unknown or out of turn");
}

void worker_serve(const worker_setup *setup)
{
    worker_state state = {setup, .waker.plan_load = setup->plan_busy};
    child_serve(handle, &state);
    release_case(&state);
    if (state.forget)
        state.forget();
    device_close(state.dev);
    json_decref(state.devices);
}
