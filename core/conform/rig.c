#include "conform/rig.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

struct belonging {
    void *item;
    rig_releaser release;
};

void rig_own(rig *r, void *item, rig_releaser release)
{
    *ARRAY_PUSH(r->belongings, r->belonging_count) = (struct belonging){item, release};
}

void rig_clear(rig *r)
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

static void release_scratch(__attribute__((unused)) rig *r, void *item)
{
    free(item);
}

void *rig_scratch(rig *r, size_t bytes)
{
    void *item = memory_zeroed(bytes, 1);
    rig_own(r, item, release_scratch);
    return item;
}

static void release_list(__attribute__((unused)) rig *r, void *item)
{
    commands_clear(item);
}

command_list *rig_list(rig *r)
{
    command_list *list = rig_scratch(r, sizeof *list);
    rig_own(r, list, release_list);
    return list;
}

static void release_mirror(rig *r, void *item)
{
    const mirror *m = item;
    if (m->span.buffer)
        device_free(r->dev, m->span.buffer);
}

bool rig_memory(rig *r, uint32_t memory, uint64_t bytes, mirror **made)
{
    mirror *m = *made = rig_scratch(r, sizeof *m);
    m->expected = rig_scratch(r, bytes);
    m->span.bytes = bytes;
    if (memory == MEMORY_PAGEABLE)
        m->host = rig_scratch(r, bytes);
    else if (!device_alloc(r->dev, bytes, memory, &m->span, (void **)&m->host, r->why))
        return false;
    rig_own(r, m, release_mirror);
    if (memory != GPURUN_MEMORY_DEVICE && !m->host)
        return rig_fail(r, "alloc gave no address for pinned or shared memory");
    return model_refill(r, m);
}

mirror *rig_mirror_at(const rig *r, size_t index)
{
    for (size_t i = 0; i < r->belonging_count; i++)
        if (r->belongings[i].release == release_mirror && index-- == 0)
            return r->belongings[i].item;
    return NULL;
}

static void release_batch(rig *r, void *item)
{
    device_batch_destroy(r->dev, item);
}

bool rig_batch(rig *r, const command_list *commands, batch_options options, gpurun_batch **batch)
{
    if (!device_batch_create(r->dev, commands, options, batch, r->why))
        return false;
    rig_own(r, *batch, release_batch);
    return true;
}

bool rig_offers(const rig *r, const char *key, const char *word)
{
    const char *value = device_property(r->dev, key);
    return word ? text_has_word(value, word) : value && *value;
}

bool rig_needs(rig *r, const char *key, const char *word)
{
    if (rig_offers(r, key, word))
        return true;
    return word ? rig_skip(r, "`%s` doesn't list %s", key, word)
                : rig_skip(r, "the device reports no `%s`", key);
}

bool rig_excuse(rig *r, const char *codes)
{
    if (!text_has_word(codes, r->why->code))
        return false;
    const fault cause = *r->why;
    return rig_skip(r, "%s", cause.text);
}

gpurun_error *rig_error(rig *r)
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

bool rig_gave(rig *r, gpurun_status status, gpurun_status wanted, const char *what)
{
    if (status != wanted)
        return rig_fail(r, "%s gave %s, not %s%s%s", what, status_name(status), status_name(wanted),
                        r->message[0] ? ": " : "", r->message);
    return status == GPURUN_OK || r->message[0] || rig_fail(r, "%s failed with no message", what);
}
