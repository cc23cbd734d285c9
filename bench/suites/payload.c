#include "suites/payload.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"

#include <inttypes.h>
#include <string.h>

#define PIECE_BYTES (4 * MIB)

bool payload_pageable(experiment *exp, uint64_t bytes, bool output, region *out, fault *why)
{
    *out = (region){.span.bytes = bytes};
    return experiment_host(exp, bytes, output, &out->host, why);
}

void payload_move(command_list *commands, const region *source, const region *target)
{
    if (!source->span.buffer)
        commands_upload(commands, source->host, target->span);
    else if (!target->span.buffer)
        commands_download(commands, source->span, target->host);
    else
        commands_copy(commands, source->span, target->span);
}

void payload_random(const void *context, uint64_t offset, size_t words, float *out)
{
    random_floats(*(const uint64_t *)context, offset / sizeof(float), words, out);
}

static bool same_bytes(const char *name, uint64_t offset, const uint8_t *found,
                       const uint8_t *expected, size_t bytes, fault *why)
{
    if (memcmp(found, expected, bytes) == 0)
        return true;
    size_t at = 0;
    while (found[at] == expected[at])
        at++;
    return fault_wrong(why, "mismatch", "byte %" PRIu64 " of %s is 0x%02x, not 0x%02x", offset + at,
                       name, found[at], expected[at]);
}

bool payload_check(experiment *exp, const region *found, const char *name, payload_maker make,
                   const void *context, fault *why)
{
    uint64_t total = found->span.bytes;
    size_t room = size_div_up(size_min(total, PIECE_BYTES), sizeof(float));
    void *piece = memory_zeroed(room, sizeof(float));
    void *expected = memory_zeroed(room, sizeof(float));
    bool ok = true;
    for (uint64_t offset = 0; ok && offset < total; offset += PIECE_BYTES) {
        size_t bytes = size_min(total - offset, PIECE_BYTES);
        make(context, offset, size_div_up(bytes, sizeof(float)), expected);
        ok = region_read(exp, found, offset, bytes, piece, why) &&
             same_bytes(name, offset, piece, expected, bytes, why);
    }
    free(piece);
    free(expected);
    return ok;
}
