/* Launches of kernels/probe/probe.kernel, and what they should write. */
#include "conform/fixture.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"

#include "catalog.h"

#include <math.h>
#include <string.h>

enum { ARG_SALT = 3, ARG_TRIPS = 4 };

bool probe_kernel(fixture *r, gpurun_kernel **kernel)
{
    const gpurun_arg buffer = {.kind = GPURUN_ARG_BUFFER};
    const gpurun_arg word = {.kind = GPURUN_ARG_VALUE, .bytes = sizeof(uint32_t)};
    const gpurun_arg signature[] = {buffer, buffer, word, word, word};
    return device_kernel(r->dev, catalog_find("probe"), signature, COUNT_OF(signature), kernel,
                         r->why) ||
           fixture_excuse(r, "not_built unavailable");
}

static gpurun_arg value_arg(const uint32_t *value)
{
    return (gpurun_arg){.kind = GPURUN_ARG_VALUE, .bytes = sizeof *value, .value = value};
}

bool probe_add(fixture *r, command_list *commands, probe_launch launch)
{
    const uint32_t words = (uint32_t)(launch.to.bytes / sizeof(uint32_t));
    const uint32_t trips = launch.trips ? launch.trips : 1;
    const gpurun_arg args[] = {
        {.kind = GPURUN_ARG_BUFFER, .span = launch.from},
        {.kind = GPURUN_ARG_BUFFER, .span = launch.to},
        value_arg(&words),
        value_arg(&launch.salt),
        value_arg(&trips),
    };
    gpurun_command command = {
        .kind = GPURUN_COMMAND_LAUNCH,
        .arg_count = COUNT_OF(args),
        .args = args,
        .groups = {(uint32_t)size_div_up(words, PROBE_GROUP_THREADS), 1, 1},
    };
    if (!probe_kernel(r, &command.kernel))
        return false;
    memcpy(command.group, catalog_find("probe")->group, sizeof command.group);
    if (launch.groups[0])
        memcpy(command.groups, launch.groups, sizeof command.groups);
    commands_add(commands, command);
    return true;
}

bool probe_add_any(fixture *r, command_list *commands, probe_launch launch)
{
    if (probe_add(r, commands, launch))
        return true;
    commands_copy(commands, launch.from, launch.to);
    return text_equal(r->why->code, CONFORM_NOT_OFFERED);
}

static uint32_t word_at(const void *bytes, uint64_t index)
{
    uint32_t word;
    memcpy(&word, (const uint8_t *)bytes + index * sizeof word, sizeof word);
    return word;
}

void probe_apply(const gpurun_command *launch, const uint8_t *from, uint8_t *to)
{
    const uint64_t words = launch->args[1].span.bytes / sizeof(uint32_t);
    const uint64_t threads =
        (uint64_t)launch->groups[0] * launch->groups[1] * launch->groups[2] * PROBE_GROUP_THREADS;
    const uint32_t salt = word_at(launch->args[ARG_SALT].value, 0);
    const uint32_t trips = word_at(launch->args[ARG_TRIPS].value, 0);
    for (uint64_t i = 0; i < size_min(words, threads); i++) {
        uint32_t word = word_at(from, words - 1 - i);
        for (uint32_t trip = 0; trip < trips; trip++)
            word = (word ^ (word >> 15)) * 747796405U + salt;
        memcpy(to + i * sizeof word, &word, sizeof word);
    }
}

/* One group on a long loop; a large copy where there is no kernel. */
static bool add_slow_command(fixture *r, command_list *commands)
{
    gpurun_kernel *kernel;
    const uint64_t bytes =
        probe_kernel(r, &kernel) ? PROBE_GROUP_THREADS * sizeof(uint32_t) : 32 * MIB;
    const uint64_t trips = size_min(50000, r->dev->traits.max_loop_iterations - 1);
    mirror *from, *to;
    return fixture_memory(r, GPURUN_MEMORY_DEVICE, bytes, &from) &&
           fixture_memory(r, GPURUN_MEMORY_DEVICE, bytes, &to) &&
           probe_add_any(r, commands,
                         (probe_launch){from->span, to->span, .trips = (uint32_t)trips});
}

bool probe_long_work(fixture *r, double seconds, command_list **commands, uint32_t *repeat)
{
    enum { TRIALS = 5, MIN_REPEAT = 8, MAX_REPEAT = 4096 };
    *commands = fixture_list(r);
    gpurun_batch *batch;
    if (!add_slow_command(r, *commands) || !fixture_batch(r, *commands, (batch_options){0}, &batch))
        return false;
    model_apply(r, *commands, 1);
    double once = INFINITY;
    for (int i = 0; i < TRIALS; i++) {
        const double start = clock_seconds();
        if (!model_dispatch(r, batch, GPURUN_WAIT_SPIN))
            return false;
        once = fmin(once, clock_seconds() - start);
    }
    *repeat = (uint32_t)fmax(MIN_REPEAT, fmin(MAX_REPEAT, seconds / once));
    return true;
}
