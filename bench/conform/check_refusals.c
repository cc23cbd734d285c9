/* What a plugin must turn down, and how. These call the slots directly, past the host's checks. */
#include "conform/fixture.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

/* Valid things, for a check to spoil one at a time. */
typedef struct specimens {
    mirror *memory;
    gpurun_buffer_desc buffer;
    gpurun_command fill;
    gpurun_batch_desc batch;
    gpurun_batch *ready;
} specimens;

static bool make_specimens(fixture *r, specimens *s)
{
    command_list *commands = fixture_list(r);
    if (!fixture_memory(r, GPURUN_MEMORY_DEVICE, 256, &s->memory))
        return false;
    commands_fill(commands, s->memory->span, 1);
    s->buffer = (gpurun_buffer_desc){.size = sizeof s->buffer, .bytes = 256};
    s->fill = commands->items[0];
    s->batch = (gpurun_batch_desc){
        .size = sizeof s->batch, .commands = commands->items, .command_count = 1, .repeat = 1};
    return fixture_batch(r, commands, (batch_options){0}, &s->ready);
}

static bool refuses_buffer(fixture *r, gpurun_buffer_desc desc, const char *what)
{
    gpurun_buffer *buffer = NULL;
    void *host = NULL;
    const gpurun_status status =
        r->backend->alloc(r->dev->handle, &desc, &buffer, &host, fixture_error(r));
    if (status == GPURUN_OK)
        r->backend->free(r->dev->handle, buffer);
    return fixture_gave(r, status, GPURUN_UNSUPPORTED, what);
}

static gpurun_status try_batch(fixture *r, gpurun_batch_desc desc)
{
    gpurun_batch *batch = NULL;
    const gpurun_status status =
        r->backend->batch_create(r->dev->handle, &desc, &batch, fixture_error(r));
    if (status == GPURUN_OK)
        r->backend->batch_destroy(r->dev->handle, batch);
    return status;
}

static gpurun_status try_command(fixture *r, gpurun_command command)
{
    const gpurun_batch_desc desc = {
        .size = sizeof desc, .commands = &command, .command_count = 1, .repeat = 1};
    return try_batch(r, desc);
}

static bool refuses_kernel(fixture *r, const char *format, uint32_t flags, const char *what)
{
    static const _Alignas(16) char code[sizeof(gpurun_native_kernel) + 1];
    const gpurun_kernel_desc desc = {.size = sizeof desc,
                                     .flags = flags,
                                     .format = format,
                                     .code = code,
                                     .code_bytes = sizeof code - 1,
                                     .entry = "nothing",
                                     .source_name = "nothing",
                                     .group = {1, 1, 1}};
    gpurun_kernel *kernel = NULL;
    const gpurun_status status =
        r->backend->kernel_create(r->dev->handle, &desc, &kernel, fixture_error(r));
    if (status == GPURUN_OK)
        device_kernel_destroy(r->dev, kernel);
    return fixture_gave(r, status, GPURUN_UNSUPPORTED, what);
}

static bool refuses_wait(fixture *r, const specimens *s, uint32_t wait, const char *what)
{
    /* Either call may be the one that refuses. */
    gpurun_status status = r->backend->dispatch(r->dev->handle, s->ready, wait, fixture_error(r));
    if (status == GPURUN_OK)
        status = r->backend->sync(r->dev->handle, wait, fixture_error(r));
    return fixture_gave(r, status, GPURUN_UNSUPPORTED, what);
}

/* The call's own text names it in the message. */
#define INVALID(slot, ...)                                                                         \
    fixture_gave(r, r->backend->slot(__VA_ARGS__, fixture_error(r)), GPURUN_INVALID,               \
                 #slot "(" #__VA_ARGS__ ")")

static bool check_null_handles(fixture *r)
{
    specimens s;
    if (!make_specimens(r, &s))
        return false;
    gpurun_device *dev = r->dev->handle;
    const gpurun_span *span = &s.memory->span;
    const gpurun_span no_buffer = {.bytes = 4};
    uint8_t *bytes = s.memory->expected;
    gpurun_command no_target = s.fill;
    no_target.target.buffer = NULL;
    const gpurun_command no_kernel = {
        .size = sizeof no_kernel, .groups = {1, 1, 1}, .group = {1, 1, 1}};
    gpurun_buffer *buffer;
    void *host;
    gpurun_kernel *kernel;
    gpurun_batch *batch;
    gpurun_kernel_info info = {.size = sizeof info};
    gpurun_interval interval = {.size = sizeof interval};

    r->backend->close(NULL);
    r->backend->free(dev, NULL);
    r->backend->kernel_destroy(dev, NULL);
    r->backend->batch_destroy(dev, NULL);
    return INVALID(alloc, NULL, &s.buffer, &buffer, &host) &&
           INVALID(alloc, dev, NULL, &buffer, &host) && INVALID(upload, NULL, span, bytes) &&
           INVALID(upload, dev, NULL, bytes) && INVALID(upload, dev, &no_buffer, bytes) &&
           INVALID(download, NULL, span, bytes) && INVALID(download, dev, NULL, bytes) &&
           INVALID(download, dev, &no_buffer, bytes) &&
           INVALID(kernel_create, dev, NULL, &kernel) && INVALID(kernel_info, dev, NULL, &info) &&
           INVALID(batch_create, NULL, &s.batch, &batch) &&
           INVALID(batch_create, dev, NULL, &batch) &&
           INVALID(dispatch, NULL, s.ready, GPURUN_WAIT_SPIN) &&
           INVALID(dispatch, dev, NULL, GPURUN_WAIT_SPIN) &&
           INVALID(sync, NULL, GPURUN_WAIT_SPIN) && INVALID(timestamps, NULL, s.ready, &interval) &&
           INVALID(timestamps, dev, NULL, &interval) &&
           fixture_gave(r, try_command(r, no_target), GPURUN_INVALID, "a fill of a NULL buffer") &&
           fixture_gave(r, try_command(r, no_kernel), GPURUN_INVALID, "a launch of a NULL kernel");
}

static bool check_flags(fixture *r)
{
    specimens s;
    if (!make_specimens(r, &s))
        return false;
    s.buffer.flags = s.batch.flags = s.fill.flags = UNKNOWN_FLAG;
    char format[64];
    const char *formats = r->dev->traits.formats;
    return refuses_buffer(r, s.buffer, "alloc with an unknown flag") &&
           fixture_gave(r, try_batch(r, s.batch), GPURUN_UNSUPPORTED,
                        "a batch with an unknown flag") &&
           fixture_gave(r, try_command(r, s.fill), GPURUN_UNSUPPORTED,
                        "a command with an unknown flag") &&
           (!text_next_word(&formats, format, sizeof format) ||
            refuses_kernel(r, format, UNKNOWN_FLAG, "kernel_create with an unknown flag"));
}

static bool check_enumerators(fixture *r)
{
    specimens s;
    if (!make_specimens(r, &s))
        return false;
    s.buffer.memory = s.batch.mode = s.fill.kind = UNKNOWN_VALUE;
    return refuses_buffer(r, s.buffer, "alloc of an unknown kind of memory") &&
           fixture_gave(r, try_batch(r, s.batch), GPURUN_UNSUPPORTED,
                        "a batch in an unknown mode") &&
           fixture_gave(r, try_command(r, s.fill), GPURUN_UNSUPPORTED,
                        "an unknown kind of command") &&
           refuses_wait(r, &s, UNKNOWN_VALUE, "an unknown way of waiting") &&
           refuses_kernel(r, "no-such-format", 0, "kernel_create with an unknown format");
}

static bool refuses_clusters(fixture *r)
{
    command_list *commands = fixture_list(r);
    mirror *from, *to;
    if (!fixture_memory(r, GPURUN_MEMORY_DEVICE, 128, &from) ||
        !fixture_memory(r, GPURUN_MEMORY_DEVICE, 128, &to) ||
        !probe_add_any(r, commands, (probe_launch){.from = from->span, .to = to->span}))
        return false;
    gpurun_command launch = commands->items[0];
    memcpy(launch.cluster, (uint32_t[]){2, 1, 1}, sizeof launch.cluster);
    return launch.kind != GPURUN_COMMAND_LAUNCH ||
           fixture_gave(r, try_command(r, launch), GPURUN_UNSUPPORTED, "a launch with clusters");
}

static bool check_emulation(fixture *r)
{
    specimens s;
    if (!make_specimens(r, &s))
        return false;
    gpurun_buffer_desc pinned = s.buffer;
    gpurun_buffer_desc shared = s.buffer;
    pinned.memory = GPURUN_MEMORY_PINNED;
    shared.memory = GPURUN_MEMORY_SHARED;
    gpurun_batch_desc replay = s.batch;
    gpurun_batch_desc timed = s.batch;
    replay.mode = GPURUN_MODE_REPLAY;
    timed.flags = GPURUN_BATCH_TIMED;
    return (fixture_offers(r, "memories", "pinned") ||
            refuses_buffer(r, pinned, "pinned memory")) &&
           (fixture_offers(r, "memories", "shared") ||
            refuses_buffer(r, shared, "shared memory")) &&
           (fixture_offers(r, "modes", "replay") ||
            fixture_gave(r, try_batch(r, replay), GPURUN_UNSUPPORTED, "a batch to replay")) &&
           (fixture_offers(r, "timer_sources", NULL) ||
            fixture_gave(r, try_batch(r, timed), GPURUN_UNSUPPORTED, "a timed batch")) &&
           (fixture_offers(r, "wait.block", NULL) ||
            refuses_wait(r, &s, GPURUN_WAIT_BLOCK, "a blocking wait")) &&
           (fixture_offers(r, "features", "cluster") || refuses_clusters(r));
}

static bool check_messages(fixture *r)
{
    enum { CAPACITY = 6, GUARD = 0x7f };
    const gpurun_buffer_desc desc = {.size = sizeof desc, .flags = UNKNOWN_FLAG, .bytes = 256};
    char text[1024];
    memset(text, GUARD, sizeof text);
    gpurun_buffer *buffer = NULL;
    void *host = NULL;
    if (r->backend->alloc(r->dev->handle, &desc, &buffer, &host, &(gpurun_error){text, CAPACITY}) ==
        GPURUN_OK) {
        r->backend->free(r->dev->handle, buffer);
        return fixture_fail(r, "alloc with an unknown flag did not fail");
    }
    for (size_t at = CAPACITY; at < sizeof text; at++)
        if (text[at] != GUARD)
            return fixture_fail(r, "a message overran a buffer of %d bytes", CAPACITY);
    return (text[0] && memchr(text, '\0', CAPACITY)) ||
           fixture_fail(r, "a buffer of %d bytes got no message, or one with no NUL", CAPACITY);
}

static bool check_longer_structs(fixture *r)
{
    enum { COUNT = 3, GROWTH = 24, PART = 64 };
    struct {
        gpurun_command known;
        char later[GROWTH];
    } commands[COUNT] = {0};
    command_list *plain = fixture_list(r);
    mirror *memory;
    if (!fixture_memory(r, GPURUN_MEMORY_DEVICE, (uint64_t)COUNT * PART, &memory))
        return false;
    for (uint32_t i = 0; i < COUNT; i++) {
        commands_fill(plain, span_part(memory->span, (uint64_t)i * PART, PART), i + 1);
        commands[i].known = plain->items[i];
        commands[i].known.size = sizeof commands[i];
    }
    const struct {
        gpurun_batch_desc known;
        char later[GROWTH];
    } desc = {.known = {.size = sizeof desc,
                        .commands = &commands[0].known,
                        .command_count = COUNT,
                        .repeat = 1}};

    gpurun_batch *batch = NULL;
    if (!fixture_gave(
            r, r->backend->batch_create(r->dev->handle, &desc.known, &batch, fixture_error(r)),
            GPURUN_OK, "batch_create with longer structs"))
        return false;
    const bool ran = model_dispatch(r, batch, GPURUN_WAIT_SPIN);
    device_batch_destroy(r->dev, batch);
    model_apply(r, plain, 1);
    return ran && model_verify(r, "three fills in longer structs");
}

const check refusal_checks[] = {
    {"null-handles", "A NULL handle or descriptor is GPURUN_INVALID; destroy calls accept NULL.",
     check_null_handles, false},
    {"flags", "A flag that the plugin doesn't know is GPURUN_UNSUPPORTED.", check_flags, false},
    {"enumerators", "An enumerator or format that the plugin doesn't know is GPURUN_UNSUPPORTED.",
     check_enumerators, false},
    {"no-emulation", "What a device doesn't list is GPURUN_UNSUPPORTED: nothing is emulated.",
     check_emulation, false},
    {"messages", "A failure writes a NUL-terminated message within the caller's buffer.",
     check_messages, false},
    {"longer-structs", "A newer host's structs are longer: step with gpurun_command_at.",
     check_longer_structs, false},
    {0},
};
