/* Allocating memory, and moving bytes. */
#include "conform/fixture.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

/* Around the sizes where drivers change method: a word, a vector, a page, an inline update. */
static const struct {
    uint64_t from, to, bytes;
} moves[] = {
    {0, 0, 1},     {1, 2, 1},          {3, 5, 2},       {4, 8, 3},        {7, 1, 17},
    {16, 64, 255}, {4095, 4093, 4099}, {0, 4096, 4096}, {13, 258, 65541}, {9, 3, 1048583},
};

/* Odd, and with room for each move. */
#define MEMORY_BYTES (MIB + 8195)
#define MOVE_TEXT "of %" PRIu64 " bytes from offset %" PRIu64 " to %" PRIu64
#define MOVE_NUMBERS(i) moves[i].bytes, moves[i].from, moves[i].to

static const char *const memory_names[] = {"device", "pinned", "shared"};

static bool check_allocation(fixture *r)
{
    const gpurun_buffer_desc desc = {.size = sizeof desc, .bytes = 1};
    gpurun_buffer *buffer = NULL;
    void *host = &host;
    if (!fixture_gave(r, r->backend->alloc(r->dev->handle, &desc, &buffer, &host, fixture_error(r)),
                      GPURUN_OK, "alloc of one byte"))
        return false;
    r->backend->free(r->dev->handle, buffer);
    if (!buffer || host)
        return fixture_fail(r,
                            "alloc of device memory gave no handle, or didn't set *host to NULL");

    mirror *made;
    for (uint32_t kind = 0; kind < COUNT_OF(memory_names); kind++)
        for (uint64_t bytes = 1; bytes < MIB; bytes = bytes * 31 + 2)
            if (fixture_offers(r, "memories", memory_names[kind]) &&
                !fixture_memory(r, kind, bytes, &made))
                return false;
    return model_verify(r, "writing to buffers of every kind");
}

/* No machine has this much, so none is really exhausted. Cut to 32 bits, it would fit. */
static bool check_exhaustion(fixture *r)
{
    for (uint32_t kind = 0; kind < COUNT_OF(memory_names); kind++) {
        if (!fixture_offers(r, "memories", memory_names[kind]))
            continue;
        const gpurun_buffer_desc desc = {
            .size = sizeof desc, .bytes = (UINT64_C(1) << 60) + 4096, .memory = kind};
        gpurun_buffer *buffer = NULL;
        void *host = NULL;
        const gpurun_status status =
            r->backend->alloc(r->dev->handle, &desc, &buffer, &host, fixture_error(r));
        if (status == GPURUN_OK)
            r->backend->free(r->dev->handle, buffer);
        char what[64];
        snprintf(what, sizeof what, "alloc of 1 EiB of %s memory", memory_names[kind]);
        mirror *next;
        if (!fixture_gave(r, status, GPURUN_OUT_OF_MEMORY, what) ||
            !fixture_memory(r, kind, 4096, &next))
            return false;
    }
    return model_verify(r, "a refused allocation");
}

static bool check_upload(fixture *r)
{
    mirror *source, *target;
    if (!fixture_memory(r, MEMORY_PAGEABLE, MEMORY_BYTES, &source) ||
        !fixture_memory(r, GPURUN_MEMORY_DEVICE, MEMORY_BYTES, &target))
        return false;
    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        const uint8_t *bytes = source->host + moves[i].from;
        memcpy(target->expected + moves[i].to, bytes, moves[i].bytes);
        /* The source changes at once, since the upload must be complete. */
        if (!device_upload(r->dev, span_part(target->span, moves[i].to, moves[i].bytes), bytes,
                           r->why) ||
            !model_refill(r, source) || !model_verify(r, "an upload " MOVE_TEXT, MOVE_NUMBERS(i)))
            return false;
    }
    return true;
}

static bool check_download(fixture *r)
{
    mirror *source, *target;
    if (!fixture_memory(r, GPURUN_MEMORY_DEVICE, MEMORY_BYTES, &source) ||
        !fixture_memory(r, MEMORY_PAGEABLE, MEMORY_BYTES, &target))
        return false;
    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        memcpy(target->expected + moves[i].to, source->expected + moves[i].from, moves[i].bytes);
        if (!device_download(r->dev, span_part(source->span, moves[i].from, moves[i].bytes),
                             target->host + moves[i].to, r->why) ||
            !model_verify(r, "a download " MOVE_TEXT, MOVE_NUMBERS(i)))
            return false;
    }
    return true;
}

static command_list *move_command(fixture *r, const mirror *source, const mirror *target,
                                  size_t move)
{
    command_list *commands = fixture_list(r);
    const gpurun_span from = span_part(source->span, moves[move].from, moves[move].bytes);
    const gpurun_span to = span_part(target->span, moves[move].to, moves[move].bytes);
    if (!from.buffer)
        commands_upload(commands, source->host + from.offset, to);
    else if (!to.buffer)
        commands_download(commands, from, target->host + to.offset);
    else
        commands_copy(commands, from, to);
    return commands;
}

/* The source changes after each batch is made, so that one which read it too early shows. */
static bool move_between(fixture *r, uint32_t source_kind, uint32_t target_kind, const char *what)
{
    mirror *source, *target;
    if (!fixture_memory(r, source_kind, MEMORY_BYTES, &source) ||
        !fixture_memory(r, target_kind, MEMORY_BYTES, &target))
        return false;
    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        const command_list *commands = move_command(r, source, target, i);
        gpurun_batch *batch;
        if (!fixture_batch(r, commands, (batch_options){0}, &batch) ||
            !model_dispatch(r, batch, GPURUN_WAIT_SPIN) || !model_refill(r, source) ||
            !model_dispatch(r, batch, GPURUN_WAIT_SPIN))
            return false;
        model_apply(r, commands, 1);
        if (!model_verify(r, "%s " MOVE_TEXT, what, MOVE_NUMBERS(i)))
            return false;
    }
    fixture_clear(r);
    return true;
}

static bool check_copy(fixture *r)
{
    mirror *memory;
    if (!move_between(r, GPURUN_MEMORY_DEVICE, GPURUN_MEMORY_DEVICE, "a copy") ||
        !fixture_memory(r, GPURUN_MEMORY_DEVICE, 1000, &memory))
        return false;
    command_list *commands = fixture_list(r);
    commands_copy(commands, span_part(memory->span, 1, 499), span_part(memory->span, 501, 499));
    return model_run(r, commands, (batch_options){0}) &&
           model_verify(r, "a copy within one buffer");
}

static bool check_pinned(fixture *r)
{
    return fixture_needs(r, "memories", "pinned") &&
           move_between(r, GPURUN_MEMORY_PINNED, GPURUN_MEMORY_DEVICE, "a pinned upload") &&
           move_between(r, GPURUN_MEMORY_DEVICE, GPURUN_MEMORY_PINNED, "a pinned download");
}

static bool check_pageable(fixture *r)
{
    return move_between(r, MEMORY_PAGEABLE, GPURUN_MEMORY_DEVICE, "an upload command") &&
           move_between(r, GPURUN_MEMORY_DEVICE, MEMORY_PAGEABLE, "a download command");
}

static bool check_fill(fixture *r)
{
    mirror *memory;
    if (!fixture_memory(r, GPURUN_MEMORY_DEVICE, MEMORY_BYTES, &memory))
        return false;
    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        command_list *commands = fixture_list(r);
        const gpurun_span target = span_part(memory->span, size_round_up(moves[i].to, 4),
                                             size_round_up(moves[i].bytes, 4));
        commands_fill(commands, target, 0x7fc1a203U + (uint32_t)i);
        if (!model_run(r, commands, (batch_options){0}) ||
            !model_verify(r, "a fill of %" PRIu64 " bytes at offset %" PRIu64, target.bytes,
                          target.offset))
            return false;
    }
    return true;
}

static bool check_shared(fixture *r)
{
    enum { BYTES = 16384, PART = 4096 };
    command_list *commands = fixture_list(r);
    mirror *from, *to;
    gpurun_batch *batch;
    if (!fixture_needs(r, "memories", "shared") ||
        !fixture_memory(r, GPURUN_MEMORY_SHARED, BYTES, &from) ||
        !fixture_memory(r, GPURUN_MEMORY_SHARED, BYTES, &to) ||
        !probe_add_any(r, commands,
                       (probe_launch){span_part(from->span, 0, PART),
                                      span_part(to->span, PART, PART), .salt = 1}) ||
        !fixture_batch(r, commands, (batch_options){0}, &batch))
        return false;
    for (int round = 0; round < 2; round++) {
        if (!model_refill(r, from) || !model_dispatch(r, batch, GPURUN_WAIT_SPIN))
            return false;
        model_apply(r, commands, 1);
        if (!model_verify(r, "a kernel on shared memory"))
            return false;
    }
    memcpy(to->expected + 3, from->expected, 101);
    memcpy(from->expected, to->expected + 200, 77);
    uint8_t bytes[77];
    if (!device_upload(r->dev, span_part(to->span, 3, 101), to->expected + 3, r->why) ||
        !device_download(r->dev, span_part(to->span, 200, sizeof bytes), bytes, r->why))
        return false;
    memcpy(from->host, bytes, sizeof bytes);
    return model_verify(r, "an upload to and a download from shared memory");
}

const check memory_checks[] = {
    {"allocation", "Each buffer is memory of its own; *host is its address, or NULL on the device.",
     check_allocation, false},
    {"out-of-memory", "A size that can't be had is GPURUN_OUT_OF_MEMORY, and the device works on.",
     check_exhaustion, false},
    {"upload", "upload writes just its span, at any byte, and is complete on return.", check_upload,
     false},
    {"download", "download reads just its span, at any byte, and is complete on return.",
     check_download, false},
    {"copy", "A copy moves just its span, at any byte.", check_copy, false},
    {"pinned", "A copy goes to or from pinned memory, at any byte.", check_pinned, false},
    {"pageable", "An upload command reads anew at each dispatch; a download is there after sync.",
     check_pageable, false},
    {"fill", "A fill writes its 32-bit pattern to just its span.", check_fill, false},
    {"shared", "The host and kernels use shared memory in place.", check_shared, false},
    {0},
};
