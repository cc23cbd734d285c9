#include "conform/fixture.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

struct belonging {
    void *item;
    fixture_releaser release;
};

void fixture_own(fixture *r, void *item, fixture_releaser release)
{
    *ARRAY_PUSH(r->belongings, r->belonging_count) = (struct belonging){item, release};
}

void fixture_clear(fixture *r)
{
    fault ignored;
    if (r->dev)
        device_sync(r->dev, GPURUN_WAIT_SPIN, &ignored);
    while (r->belonging_count) {
        const struct belonging *last = &r->belongings[--r->belonging_count];
        last->release(r, last->item);
    }
    free(r->belongings);
    r->belongings = NULL;
}

static void release_scratch(__attribute__((unused)) fixture *r, void *item)
{
    free(item);
}

void *fixture_scratch(fixture *r, size_t bytes)
{
    void *item = memory_zeroed(bytes, 1);
    fixture_own(r, item, release_scratch);
    return item;
}

static void release_list(__attribute__((unused)) fixture *r, void *item)
{
    commands_clear(item);
}

command_list *fixture_list(fixture *r)
{
    command_list *list = fixture_scratch(r, sizeof *list);
    fixture_own(r, list, release_list);
    return list;
}

static void release_mirror(fixture *r, void *item)
{
    const mirror *m = item;
    if (m->span.buffer)
        device_free(r->dev, m->span.buffer);
}

bool fixture_memory(fixture *r, uint32_t memory, uint64_t bytes, mirror **made)
{
    mirror *m = *made = fixture_scratch(r, sizeof *m);
    m->expected = fixture_scratch(r, bytes);
    m->span.bytes = bytes;
    if (memory == MEMORY_PAGEABLE)
        m->host = fixture_scratch(r, bytes);
    else if (!device_alloc(r->dev, bytes, memory, &m->span, (void **)&m->host, r->why))
        return false;
    fixture_own(r, m, release_mirror);
    if (memory != GPURUN_MEMORY_DEVICE && !m->host)
        return fixture_fail(r, "alloc gave no address for pinned or shared memory");
    return model_refill(r, m);
}

mirror *fixture_mirror_at(const fixture *r, size_t index)
{
    for (size_t i = 0; i < r->belonging_count; i++)
        if (r->belongings[i].release == release_mirror && index-- == 0)
            return r->belongings[i].item;
    return NULL;
}

static void release_batch(fixture *r, void *item)
{
    device_batch_destroy(r->dev, item);
}

bool fixture_batch(fixture *r, const command_list *commands, batch_options options,
                   gpurun_batch **batch)
{
    if (!device_batch_create(r->dev, commands, options, batch, r->why))
        return false;
    fixture_own(r, *batch, release_batch);
    return true;
}

bool fixture_offers(const fixture *r, const char *key, const char *word)
{
    const char *value = device_property(r->dev, key);
    return word ? text_has_word(value, word) : value && *value;
}

bool fixture_needs(fixture *r, const char *key, const char *word)
{
    if (fixture_offers(r, key, word))
        return true;
    return word ? fixture_skip(r, "`%s` doesn't list %s", key, word)
                : fixture_skip(r, "the device reports no `%s`", key);
}

bool fixture_excuse(fixture *r, const char *codes)
{
    if (!text_has_word(codes, r->why->code))
        return false;
    const fault cause = *r->why;
    return fixture_skip(r, "%s", cause.text);
}

gpurun_error *fixture_error(fixture *r)
{
    memset(r->message, 0, sizeof r->message);
    r->error = (gpurun_error){r->message, sizeof r->message - 1};
    return &r->error;
}

static const char *status_name(gpurun_status status)
{
    static const char *const names[] = {
        "GPURUN_OK",      "GPURUN_UNAVAILABLE",   "GPURUN_UNSUPPORTED",
        "GPURUN_INVALID", "GPURUN_OUT_OF_MEMORY", "GPURUN_COMPILE",
        "GPURUN_TIMEOUT", "GPURUN_DEVICE_LOST",   "GPURUN_FAILED",
    };
    return status >= 0 && (size_t)status < COUNT_OF(names) ? names[status] : "an unknown status";
}

bool fixture_gave(fixture *r, gpurun_status status, gpurun_status wanted, const char *what)
{
    if (status != wanted)
        return fixture_fail(r, "%s gave %s, not %s%s%s", what, status_name(status),
                            status_name(wanted), r->message[0] ? ": " : "", r->message);
    return status == GPURUN_OK || r->message[0] ||
           fixture_fail(r, "%s failed with no message", what);
}
