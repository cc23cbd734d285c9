/* A decoder on a device of the test's own, with no runner around it. */
#ifndef GPURUN_TESTS_DECODE_FIXTURE_H
#define GPURUN_TESTS_DECODE_FIXTURE_H

#include "support/unit.h"

#include "base/memory.h"
#include "base/text.h"
#include "suites/decode/decoder.h"

static device *dev;
static fault why;

static inline void assert_done(bool done)
{
    if (!done)
        fail_msg("%s", why.text);
}

static inline bool open_device(const char *name)
{
    char *path = text_format("%s/libgpurun-%s.so", getenv("GPURUN_BUILD"), name);
    const gpurun_backend *backend = NULL;
    json_t *devices = NULL;
    bool opened = plugin_load(path, &backend, &why) && plugin_enumerate(backend, &devices, &why);
    uint32_t best = 0;
    for (uint32_t i = 0; i < json_array_size(devices); i++)
        best = json_text_is(json_array_get(devices, i), "kind", "gpu") ? i : best;
    opened = opened && device_open(backend, best, json_array_get(devices, best), NULL, &dev, &why);
    json_decref(devices);
    free(path);
    return opened;
}

typedef struct setup {
    model_shape shape;
    const char *type;
    uint64_t context;
    bool eager;
    const char *attention; /* the candidate, or NULL */
} setup;

static inline decoder *load_decoder(setup how)
{
    json_t *request =
        json_pack("{sis{ss*}}", "seed", 1, "decided", "tile.attention", how.attention);
    decoder *run = memory_zeroed(1, sizeof *run);
    *run = (decoder){experiment_create(dev, NULL, request), .net.shape = how.shape,
                     .fused = !how.eager, .context = how.context, .capacity = how.context + 2};
    json_decref(request);
    run->net.shape.epsilon = 1e-5;
    run->net.shape.rotary_base = 1e4;
    assert_done(model_lay_out(&run->net, &why));
    free(model_seed(&run->net, element_named(how.type), 1));
    assert_done(decoder_load(run, &why) && decoder_add_steps(run, &run->exp->program, &why));
    return run;
}

static inline void run_token(decoder *run)
{
    stopwatch batch = {0};
    sample times;
    assert_done(program_batch(dev, &run->exp->program, (program_range){0}, (batch_options){0},
                              &batch, &why) &&
                decoder_step(run, &batch, &times, &why) &&
                program_check_guards(dev, &run->exp->program, &why));
    stopwatch_clear(dev, &batch);
}

static inline void destroy_decoder(decoder *run)
{
    decoder_clear(run);
    experiment_destroy(run->exp);
    free(run);
}

#endif
