/* Order, repeats, modes and waiting. */
#include "conform/fixture.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/sizes.h"

/* Large enough that a GPU would overlap two commands if it were let. */
#define CHAIN_BYTES (256 * KIB)

typedef struct pair {
    mirror *a, *b;
} pair;

static bool make_pair(fixture *r, uint64_t bytes, pair *p)
{
    return fixture_memory(r, GPURUN_MEMORY_DEVICE, bytes, &p->a) &&
           fixture_memory(r, GPURUN_MEMORY_DEVICE, bytes, &p->b);
}

/* From a to b and back, shifted: every pass leaves other contents, even without a kernel. */
static bool add_round(fixture *r, command_list *commands, pair p, uint32_t salt)
{
    const uint64_t bytes = p.a->span.bytes;
    if (!probe_add_any(r, commands, (probe_launch){p.a->span, p.b->span, .salt = salt}))
        return false;
    commands_copy(commands, span_part(p.b->span, 4, bytes - 4), span_part(p.a->span, 0, bytes - 4));
    commands_copy(commands, span_part(p.b->span, 0, 4), span_part(p.a->span, bytes - 4, 4));
    return true;
}

/* Each command reads or overwrites what the one before wrote or read. */
static bool add_chain(fixture *r, command_list *commands, pair p)
{
    for (uint32_t link = 0; link < 3; link++) {
        if (!probe_add_any(r, commands, (probe_launch){p.a->span, p.b->span, .salt = link}) ||
            !probe_add_any(r, commands, (probe_launch){p.b->span, p.a->span, .salt = link + 10}))
            return false;
        commands_fill(commands, span_part(p.a->span, (link + 1) * KIB, KIB), link);
        if (!add_round(r, commands, p, link + 20))
            return false;
    }
    return true;
}

static bool check_creation(fixture *r)
{
    const uint32_t modes = fixture_offers(r, "modes", "replay") ? 2 : 1;
    command_list *commands = fixture_list(r);
    pair p;
    gpurun_batch *batch;
    if (!make_pair(r, 4 * KIB, &p) || !add_round(r, commands, p, 1))
        return false;
    for (uint32_t mode = 0; mode < modes; mode++)
        if (!fixture_batch(r, commands, (batch_options){.mode = mode}, &batch))
            return false;
    return device_sync(r->dev, GPURUN_WAIT_SPIN, r->why) && model_verify(r, "batch_create");
}

static bool check_order(fixture *r)
{
    command_list *commands = fixture_list(r);
    pair p;
    mirror *in, *out;
    if (!make_pair(r, CHAIN_BYTES, &p) || !fixture_memory(r, MEMORY_PAGEABLE, CHAIN_BYTES, &in) ||
        !fixture_memory(r, MEMORY_PAGEABLE, CHAIN_BYTES, &out))
        return false;
    commands_upload(commands, in->host, p.a->span);
    if (!add_chain(r, commands, p))
        return false;
    commands_download(commands, p.a->span, out->host);
    commands_fill(commands, p.a->span, 7);
    return model_run(r, commands, (batch_options){0}) &&
           model_verify(r, "a chain of %zu dependent commands", commands->count);
}

static bool check_repeat(fixture *r)
{
    command_list *commands = fixture_list(r);
    pair p;
    return make_pair(r, CHAIN_BYTES, &p) && add_round(r, commands, p, 1) &&
           model_run(r, commands, (batch_options){.repeat = 7}) && model_verify(r, "7 repeats");
}

static bool check_replay(fixture *r)
{
    const batch_options options = {.mode = GPURUN_MODE_REPLAY, .repeat = 2};
    command_list *commands = fixture_list(r);
    pair p;
    gpurun_batch *batch;
    if (!fixture_needs(r, "modes", "replay") || !make_pair(r, CHAIN_BYTES, &p) ||
        !add_chain(r, commands, p) || !fixture_batch(r, commands, options, &batch))
        return false;
    for (int round = 1; round <= 3; round++) {
        if (!model_refill(r, p.a) || !model_dispatch(r, batch, GPURUN_WAIT_SPIN))
            return false;
        model_apply(r, commands, options.repeat);
        if (!model_verify(r, "replay %d", round))
            return false;
    }
    return true;
}

/* Plugins may keep a queue for each kind of batch, so the kinds are mixed. */
static bool check_in_flight(fixture *r)
{
    const uint32_t timed = fixture_offers(r, "timer_sources", NULL) ? GPURUN_BATCH_TIMED : 0;
    const uint32_t mode = fixture_offers(r, "modes", "replay") ? GPURUN_MODE_REPLAY : 0;
    const batch_options options[] = {
        {.repeat = 8},
        {.flags = timed},
        {.mode = mode},
        {.repeat = 1},
        {.mode = mode, .flags = timed, .repeat = 2},
    };
    gpurun_batch *batches[COUNT_OF(options)];
    pair p;
    if (!make_pair(r, CHAIN_BYTES, &p))
        return false;
    for (uint32_t i = 0; i < COUNT_OF(options); i++) {
        command_list *commands = fixture_list(r);
        if (!add_round(r, commands, p, i))
            return false;
        commands_fill(commands, span_part(p.a->span, KIB, 64), i);
        if (!fixture_batch(r, commands, options[i], &batches[i]))
            return false;
        model_apply(r, commands, options[i].repeat);
    }
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (!device_dispatch(r->dev, batches[i], GPURUN_WAIT_SPIN, r->why))
            return false;
    return device_sync(r->dev, GPURUN_WAIT_SPIN, r->why) &&
           model_verify(r, "%zu batches and one sync", COUNT_OF(options));
}

static bool check_independent(fixture *r)
{
    enum { PARTS = 8 };
    const uint64_t part = CHAIN_BYTES / PARTS;
    command_list *lists[] = {fixture_list(r), fixture_list(r), fixture_list(r)};
    const uint32_t flags[] = {0, GPURUN_BATCH_INDEPENDENT, 0};
    gpurun_batch *batches[COUNT_OF(lists)];
    pair p;
    if (!make_pair(r, CHAIN_BYTES, &p) || !add_round(r, lists[0], p, 1) ||
        !probe_add_any(r, lists[2], (probe_launch){p.b->span, p.a->span, .salt = 2}))
        return false;
    for (uint32_t i = 0; i < PARTS; i++)
        if (!probe_add_any(r, lists[1],
                           (probe_launch){span_part(p.a->span, i * part, part),
                                          span_part(p.b->span, i * part, part), .salt = i}))
            return false;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (!fixture_batch(r, lists[i], (batch_options){.flags = flags[i]}, &batches[i]))
            return flags[i] && fixture_excuse(r, "unsupported");
        model_apply(r, lists[i], 1);
    }
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (!device_dispatch(r->dev, batches[i], GPURUN_WAIT_SPIN, r->why))
            return false;
    return device_sync(r->dev, GPURUN_WAIT_SPIN, r->why) &&
           model_verify(r, "an independent batch between two others");
}

/* More commands than a driver's queue holds: a gate that waits for them all never opens. */
static bool check_gated(fixture *r)
{
    const batch_options options = {.flags = GPURUN_BATCH_GATED, .repeat = 700};
    command_list *commands = fixture_list(r);
    pair p;
    gpurun_batch *batch;
    if (!make_pair(r, 256, &p) || !add_round(r, commands, p, 1))
        return false;
    if (!fixture_batch(r, commands, options, &batch))
        return fixture_excuse(r, "unsupported");
    for (int round = 1; round <= 2; round++) {
        model_apply(r, commands, options.repeat);
        if (!model_dispatch(r, batch, GPURUN_WAIT_SPIN) ||
            !model_verify(r, "dispatch %d of %zu gated commands", round,
                          commands->count * options.repeat))
            return false;
    }
    return true;
}

/* A driver's own thread that spins is no better than the caller's, unless it does the work. */
static double processor_seconds(const fixture *r)
{
    struct timespec used;
    clock_gettime(r->dev->traits.is_gpu ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID,
                  &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

static bool check_block(fixture *r)
{
    /* Some kernels count a thread's time in ticks of 10 ms. */
    const double work_seconds = 0.08;
    const double allowed_seconds = 0.035;
    command_list *commands;
    batch_options options = {0};
    gpurun_batch *batch;
    if (!fixture_needs(r, "wait.block", NULL) ||
        !probe_long_work(r, work_seconds, &commands, &options.repeat) ||
        !fixture_batch(r, commands, options, &batch) ||
        !device_dispatch(r->dev, batch, GPURUN_WAIT_BLOCK, r->why))
        return false;
    const double before = processor_seconds(r);
    if (!device_sync(r->dev, GPURUN_WAIT_BLOCK, r->why))
        return false;
    const double used = processor_seconds(r) - before;
    if (used > allowed_seconds)
        return fixture_fail(r, "waiting for %.0f ms of work took %.0f ms of the processor",
                            work_seconds * 1e3, used * 1e3);
    return model_verify(r, "a blocking wait");
}

const check batch_checks[] = {
    {"batch-create", "batch_create runs nothing.", check_creation, false},
    {"order", "Each command sees the results of the one before.", check_order, false},
    {"repeat", "One dispatch runs the whole list `repeat` times.", check_repeat, false},
    {"replay", "A recorded batch runs in full, on the buffers' present contents, at each dispatch.",
     check_replay, false},
    {"in-flight", "Batches in flight run in order, and each sees the results of those before.",
     check_in_flight, false},
    {"independent", "An independent batch runs all its commands, in order with other batches.",
     check_independent, false},
    {"gated", "A gated batch of any length runs to its end.", check_gated, false},
    {"block", "GPURUN_WAIT_BLOCK sleeps until all is done.", check_block, false},
    {0},
};
