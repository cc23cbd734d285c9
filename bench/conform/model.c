/* The host's model of what commands do. Whole buffers are compared, so every byte that a command
 * should leave alone is a guard. */
#include "conform/fixture.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

bool model_refill(fixture *r, mirror *m)
{
    const uint64_t stream = random_stream(0, r->draws++);
    for (uint64_t at = 0; at < m->span.bytes; at += sizeof(uint64_t)) {
        const uint64_t bits = random_bits(stream, at);
        memcpy(m->expected + at, &bits, size_min(sizeof bits, m->span.bytes - at));
    }
    if (!m->host)
        return device_upload(r->dev, m->span, m->expected, r->why);
    memcpy(m->host, m->expected, m->span.bytes);
    return true;
}

/* The expected bytes behind a span, or else behind a host address. A check names only mirrors. */
static uint8_t *expected_at(const fixture *r, gpurun_span span, const void *host)
{
    const mirror *m;
    for (size_t i = 0; (m = fixture_mirror_at(r, i)); i++) {
        if (span.buffer && m->span.buffer == span.buffer)
            return m->expected + span.offset;
        const uintptr_t distance = (uintptr_t)host - (uintptr_t)m->host;
        if (!span.buffer && m->host && distance < m->span.bytes)
            return m->expected + distance;
    }
    abort();
}

static void apply(const fixture *r, const gpurun_command *command)
{
    if (command->kind == GPURUN_COMMAND_LAUNCH) {
        probe_apply(command, expected_at(r, command->args[0].span, NULL),
                    expected_at(r, command->args[1].span, NULL));
        return;
    }
    uint8_t *to = expected_at(r, command->target, command->host);
    const uint64_t bytes = size_max(command->source.bytes, command->target.bytes);
    if (command->kind != GPURUN_COMMAND_FILL)
        memcpy(to, expected_at(r, command->source, command->host), bytes);
    else
        for (uint64_t at = 0; at < bytes; at += sizeof command->pattern)
            memcpy(to + at, &command->pattern, sizeof command->pattern);
}

void model_apply(fixture *r, const command_list *commands, uint32_t repeat)
{
    for (uint32_t pass = 0; pass < size_max(repeat, 1); pass++)
        for (size_t i = 0; i < commands->count; i++)
            apply(r, &commands->items[i]);
}

static bool compare(fixture *r, const mirror *m, const uint8_t *found, const char *after)
{
    if (memcmp(found, m->expected, m->span.bytes) == 0)
        return true;
    uint64_t first = 0;
    uint64_t wrong = 0;
    for (uint64_t at = m->span.bytes; at-- > 0;)
        if (found[at] != m->expected[at]) {
            first = at;
            wrong++;
        }
    return fixture_fail(r,
                        "after %s, %" PRIu64 " of %" PRIu64
                        " bytes in %s memory are wrong: byte %" PRIu64 " is 0x%02x, not 0x%02x",
                        after, wrong, m->span.bytes, m->host ? "host" : "device", first,
                        found[first], m->expected[first]);
}

static bool compare_device(fixture *r, const mirror *m, const char *after)
{
    uint8_t *found = memory_zeroed(m->span.bytes, 1);
    const bool same =
        device_download(r->dev, m->span, found, r->why) && compare(r, m, found, after);
    free(found);
    return same;
}

bool model_verify(fixture *r, const char *after, ...)
{
    char text[256];
    va_list args;
    va_start(args, after);
    vsnprintf(text, sizeof text, after, args);
    va_end(args);

    /* The host's memory first: a download could finish what a sync left undone. */
    const mirror *m;
    for (size_t i = 0; (m = fixture_mirror_at(r, i)); i++)
        if (m->host && !compare(r, m, m->host, text))
            return false;
    for (size_t i = 0; (m = fixture_mirror_at(r, i)); i++)
        if (!m->host && !compare_device(r, m, text))
            return false;
    return true;
}

bool model_dispatch(fixture *r, gpurun_batch *batch, uint32_t wait)
{
    return device_dispatch(r->dev, batch, wait, r->why) && device_sync(r->dev, wait, r->why);
}

bool model_run(fixture *r, const command_list *commands, batch_options options)
{
    gpurun_batch *batch = NULL;
    if (!fixture_batch(r, commands, options, &batch))
        return false;
    model_apply(r, commands, options.repeat);
    return model_dispatch(r, batch, GPURUN_WAIT_SPIN);
}
