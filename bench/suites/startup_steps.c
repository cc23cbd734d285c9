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
    program launch;
    region all; /* one buffer, of which these two are parts */
    program_buffer seeds, sums;
    stopwatch watch;
    void *read_back;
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
    if (!peak_loop_create(&state->device->traits, ELEMENT_F32,
                          json_get_count(state->request, "seed"), &state->loop, why))
        return false;
    peak_add_step(&state->launch, &state->loop.launch, arg_buffer(&state->seeds),
                  arg_buffer(&state->sums));
    return program_compile(state->device, &state->launch, NULL, why);
}

static bool step_alloc(newcomer *state, fault *why)
{
    uint64_t in_bytes = sizeof state->loop.seeds;
    uint64_t out_bytes = peak_out_bytes(&state->loop.launch);
    if (!device_alloc(state->device, in_bytes + out_bytes, GPURUN_MEMORY_DEVICE, &state->all.span,
                      NULL, why))
        return false;
    state->seeds.region = region_part(state->all, 0, in_bytes);
    state->sums.region = region_part(state->all, in_bytes, out_bytes);
    return true;
}

static bool step_dispatch(newcomer *state, fault *why)
{
    bool replay = json_is_true(json_object_get(state->request, "replay"));
    bool block = json_is_true(json_object_get(state->request, "block"));
    batch_options options = {.mode = replay ? GPURUN_MODE_REPLAY : GPURUN_MODE_DIRECT};
    uint32_t wait = block ? GPURUN_WAIT_BLOCK : GPURUN_WAIT_SPIN;
    commands_upload(&state->watch.commands, state->loop.seeds, state->seeds.region.span);
    sample times;
    return program_batch(state->device, &state->launch, (program_range){0}, options, &state->watch,
                         why) &&
           stopwatch_run(state->device, &state->watch, wait, &times, why);
}

static bool step_readback(newcomer *state, fault *why)
{
    state->read_back = memory_zeroed(state->sums.region.span.bytes, 1);
    return region_read(state->device, state->sums.region, state->read_back, why);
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
    region found = {.span.bytes = state->sums.region.span.bytes, .host = state->read_back};
    return peak_loop_check(state->device, &state->loop, found, why);
}

void startup_serve(void)
{
    newcomer state = {0};
    child_serve(take_steps, &state);
    if (state.device) {
        stopwatch_clear(state.device, &state.watch);
        program_destroy(state.device, &state.launch);
        device_free(state.device, state.all.span.buffer);
        device_close(state.device);
    }
    json_decref(state.devices);
    free(state.read_back);
}
