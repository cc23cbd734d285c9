#include "suites/startup.h"

#include "base/clock.h"
#include "base/memory.h"
#include "runner/child.h"
#include "suites/peak_loop.h"

typedef struct newcomer {
    const json_t *request;
    const gpurun_backend *backend;
    json_t *devices;
    device *device;
    peak_loop loop;
    gpurun_span buffer;
    stopwatch watch;
    uint32_t *sums;
} newcomer;

static bool step_load(newcomer *state, fault *why)
{
    return plugin_load(json_get_text(state->request, "plugin"), &state->backend, why) &&
           plugin_enumerate(state->backend, &state->devices, why);
}

static bool step_open(newcomer *state, fault *why)
{
    uint32_t index = (uint32_t)json_get_count(state->request, "index");
    const json_t *properties = json_array_get(state->devices, index);
    if (!properties)
        return fault_fail(why, "failed", "a fresh process does not list the device");
    return device_open(state->backend, index, properties,
                       json_object_get(state->request, "options"), &state->device, why);
}

static bool step_compile(newcomer *state, fault *why)
{
    return peak_loop_create(state->device, "f32", json_get_count(state->request, "seed"),
                            &state->loop, why);
}

static bool step_alloc(newcomer *state, fault *why)
{
    peak_loop *loop = &state->loop;
    uint64_t out_bytes = peak_loop_out_bytes(loop);
    if (!device_alloc(state->device, sizeof loop->seeds + out_bytes, GPURUN_MEMORY_DEVICE,
                      &state->buffer, NULL, why))
        return false;
    loop->seeds_span = span_part(state->buffer, 0, sizeof loop->seeds);
    loop->out_span = span_part(state->buffer, sizeof loop->seeds, out_bytes);
    return true;
}

static bool step_dispatch(newcomer *state, fault *why)
{
    bool replay = json_is_true(json_object_get(state->request, "replay"));
    bool block = json_is_true(json_object_get(state->request, "block"));
    batch_options options = {.mode = replay ? GPURUN_MODE_REPLAY : GPURUN_MODE_DIRECT};
    uint32_t wait = block ? GPURUN_WAIT_BLOCK : GPURUN_WAIT_SPIN;
    commands_upload(&state->watch.commands, state->loop.seeds, state->loop.seeds_span);
    peak_loop_record(&state->loop, &state->watch.commands);
    sample times;
    return stopwatch_ready(state->device, &state->watch, options, why) &&
           stopwatch_run(state->device, &state->watch, wait, &times, why);
}

static bool step_readback(newcomer *state, fault *why)
{
    state->sums = memory_zeroed(state->loop.lanes_per_group, sizeof *state->sums);
    return device_download(state->device, state->loop.out_span, state->sums, why);
}

static const struct {
    const char *name;
    bool (*take)(newcomer *state, fault *why);
} steps[] = {
    {"load", step_load},   {"open", step_open},         {"compile", step_compile},
    {"alloc", step_alloc}, {"dispatch", step_dispatch}, {"readback", step_readback},
};

static bool take_steps(void *context, const json_t *request, json_t *reply, fault *why)
{
    newcomer *state = context;
    state->request = request;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        uint64_t start = clock_ns();
        if (!steps[i].take(state, why))
            return false;
        json_set_real(reply, steps[i].name, (double)(clock_ns() - start) / 1e3);
    }
    uint32_t expected[PEAK_SEED_LANES];
    peak_loop_expect(&state->loop, expected);
    return peak_loop_compare(expected, state->sums, 0, state->loop.lanes_per_group, why);
}

void startup_serve(void)
{
    newcomer state = {0};
    child_serve(take_steps, &state);
    if (state.device) {
        stopwatch_clear(state.device, &state.watch);
        device_free(state.device, state.buffer.buffer);
        device_close(state.device);
    }
    json_decref(state.devices);
    free(state.sums);
}
