#include "program/buffer.h"

#include "base/host.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#define GUARD_BYTES UINT64_C(4096) /* the largest alignment that a binding may need */
#define GUARD_STREAM UINT64_C(0x6775617264)
#define PIECE_ELEMENTS (2 * MIB)
#define THREAD_ELEMENTS (256 * KIB)
#define SLICE_ELEMENTS (16 * KIB) /* that stay in a core's cache until they are compared */
#define THREAD_BYTES (16 * MIB)
#define PAGE_BYTES 4096
#define COLD_BYTES (512 * MIB)
#define WATCHED_BYTES (64 * MIB) /* that the slowest GPU moves long before its watchdog strikes */

/* ---- Regions ---- */

region region_part(region whole, uint64_t offset, uint64_t bytes)
{
    return (region){span_part(whole.span, offset, bytes),
                    whole.host ? (char *)whole.host + offset : NULL};
}

bool region_write(device *dev, region target, const void *data, fault *why)
{
    if (!target.host)
        return device_upload(dev, target.span, data, why);
    memcpy(target.host, data, target.span.bytes);
    return true;
}

bool region_read(device *dev, region source, void *data, fault *why)
{
    if (!source.host)
        return device_download(dev, source.span, data, why);
    memcpy(data, source.host, source.span.bytes);
    return true;
}

static bool run_and_clear(device *dev, command_list *commands, fault *why)
{
    bool ran = !commands->count || device_run(dev, commands, why);
    commands_clear(commands);
    return ran;
}

/* The most bytes that one batch of fills or copies may take. */
static uint64_t batch_bytes(const device *dev)
{
    return dev->traits.watchdog_ms ? WATCHED_BYTES : UINT64_MAX;
}

typedef struct setting {
    char *host;
    uint8_t byte;
} setting;

static void set_run(const void *context, size_t first, size_t count)
{
    const setting *job = context;
    memset(job->host + first, job->byte, count);
}

bool region_set(device *dev, region target, uint8_t byte, fault *why)
{
    if (target.host) {
        parallel_for(target.span.bytes, THREAD_BYTES, set_run, &(setting){target.host, byte});
        return true;
    }
    const uint32_t pattern = byte * 0x01010101U;
    uint64_t odd = target.span.bytes % 4;
    uint64_t words = target.span.bytes - odd;
    if (odd && !region_write(dev, region_part(target, words, odd), &pattern, why))
        return false;
    command_list fills = {0};
    for (uint64_t at = 0, bytes; at < words; at += bytes) {
        bytes = size_min(words - at, batch_bytes(dev));
        commands_fill(&fills, span_part(target.span, at, bytes), pattern);
        if (!run_and_clear(dev, &fills, why))
            return false;
    }
    return true;
}

void region_move(command_list *commands, region source, region target)
{
    if (!source.span.buffer)
        commands_upload(commands, source.host, target.span);
    else if (!target.span.buffer)
        commands_download(commands, source.span, target.host);
    else
        commands_copy(commands, source.span, target.span);
}

/* ---- Contents ---- */

void fill_random(const program_buffer *buffer, uint64_t first, size_t count, void *out)
{
    element_random(buffer->type, buffer->stream, buffer->skipped + first, count, out);
}

/* With room for a last block that the buffer holds only part of, and in whole cache lines. */
static uint64_t piece_bytes(const program_buffer *buffer, uint64_t bytes)
{
    uint64_t most = element_bytes(buffer->type, PIECE_ELEMENTS);
    return size_round_up(size_min(bytes, most) + buffer->type->block_bytes, 64);
}

/* A block that is cut short counts whole. */
static uint64_t elements_in(const element_type *type, uint64_t bytes)
{
    return size_div_up(bytes, type->block_bytes) * type->block_length;
}

typedef struct filling {
    const program_buffer *buffer;
    uint64_t first;
    char *piece;
} filling;

static void fill_run(const void *context, size_t first, size_t count)
{
    const filling *job = context;
    job->buffer->fill(job->buffer, job->first + first, count,
                      job->piece + element_bytes(job->buffer->type, first));
}

/* Makes the bytes that belong from `at` toward `end`, and returns where they go. */
static region make_piece(const program_buffer *buffer, uint64_t at, uint64_t end, void *piece)
{
    const element_type *type = buffer->type;
    uint64_t length = size_min(end - at, element_bytes(type, PIECE_ELEMENTS));
    parallel_for(elements_in(type, length), THREAD_ELEMENTS, fill_run,
                 &(filling){buffer, elements_in(type, at), piece});
    return region_part(buffer->region, at, length);
}

bool buffer_fill(device *dev, const program_buffer *buffer, uint64_t offset, uint64_t bytes,
                 fault *why)
{
    void *piece = memory_scratch(piece_bytes(buffer, bytes));
    bool written = true;
    for (uint64_t at = offset; written && at < offset + bytes;) {
        region part = make_piece(buffer, at, offset + bytes, piece);
        written = region_write(dev, part, piece, why);
        at += part.span.bytes;
    }
    return written;
}

typedef struct comparing {
    const program_buffer *buffer;
    uint64_t start, bytes; /* of the buffer's, which `found` holds */
    const uint8_t *found;
    atomic_bool *differs;
} comparing;

/* Of so many of the job's elements. */
static bool same_bytes(const comparing *job, size_t first, size_t count, uint64_t *at, fault *why)
{
    const element_type *type = job->buffer->type;
    uint8_t *expected = memory_resize(NULL, element_bytes(type, SLICE_ELEMENTS), 1);
    bool same = true;
    for (size_t next = first; same && next < first + count; next += SLICE_ELEMENTS) {
        const size_t length = size_min(first + count - next, SLICE_ELEMENTS);
        const uint64_t offset = element_bytes(type, next);
        const uint8_t *found = job->found + offset;
        job->buffer->fill(job->buffer, elements_in(type, job->start) + next, length, expected);
        if (!memcmp(found, expected, size_min(element_bytes(type, length), job->bytes - offset)))
            continue;
        size_t i = 0;
        while (found[i] == expected[i])
            i++;
        *at = job->start + offset + i;
        same = fault_wrong(why, "mismatch", "byte %" PRIu64 " of %s is 0x%02x, not 0x%02x", *at,
                           job->buffer->name, found[i], expected[i]);
    }
    free(expected);
    return same;
}

static void compare_run(const void *context, size_t first, size_t count)
{
    const comparing *job = context;
    uint64_t at;
    fault ignored;
    if (!same_bytes(job, first, count, &at, &ignored))
        *job->differs = true;
}

bool buffer_check_part(device *dev, const program_buffer *buffer, uint64_t offset, uint64_t bytes,
                       uint64_t *at, fault *why)
{
    /* The start of the scratch may still hold what filled the buffer, so nothing is read there. */
    const uint64_t room = piece_bytes(buffer, bytes);
    uint8_t *landing = buffer->region.host ? NULL : (uint8_t *)memory_scratch(2 * room) + room;
    const uint64_t most = landing ? element_bytes(buffer->type, PIECE_ELEMENTS) : bytes;
    for (*at = offset; *at < offset + bytes; *at += most) {
        const region part = region_part(buffer->region, *at, size_min(offset + bytes - *at, most));
        if (landing && !region_read(dev, part, landing, why))
            return false;
        atomic_bool differs = false;
        const comparing job = {buffer, *at, part.span.bytes, landing ? landing : part.host,
                               &differs};
        const size_t count = elements_in(buffer->type, job.bytes);
        parallel_for(count, THREAD_ELEMENTS, compare_run, &job);
        if (differs)
            return same_bytes(&job, 0, count, at, why) &&
                   fault_wrong(why, "mismatch", "%s changed while it was read", buffer->name);
    }
    return true;
}

bool buffer_check(device *dev, const program_buffer *buffer, fault *why)
{
    uint64_t at;
    return buffer_check_part(dev, buffer, 0, buffer->bytes, &at, why);
}

bool buffer_poison(device *dev, const program_buffer *buffer, fault *why)
{
    region inner = region_part(buffer->region, buffer->margin, buffer->bytes - 2 * buffer->margin);
    return region_set(dev, inner, POISON_BYTE, why);
}

bool buffer_restore(device *dev, const program_buffer *buffer, fault *why)
{
    uint64_t bytes = buffer->bytes - 2 * buffer->margin;
    if (!buffer->kept)
        return buffer_fill(dev, buffer, buffer->margin, bytes, why);
    return region_write(dev, region_part(buffer->region, buffer->margin, bytes), buffer->kept, why);
}

/* ---- Cold copies ---- */

uint64_t buffer_cold_bytes(const device_traits *traits)
{
    return size_max(COLD_BYTES, size_mul(4, device_largest_cache(traits)));
}

uint64_t buffer_cold_stride(uint64_t bytes)
{
    /* Whole pages apart, since a CPU prefetches to the end of the page that it is reading. */
    return size_round_up(bytes, PAGE_BYTES);
}

region buffer_region(const program_buffer *buffer, uint64_t copy)
{
    uint64_t offset = buffer->copies ? copy % buffer->copies * buffer->stride : 0;
    return region_part(buffer->region, offset, buffer->region.span.bytes);
}

/* Of all the copies. */
static uint64_t extent(const program_buffer *buffer)
{
    return buffer->copies * buffer->stride;
}

bool buffer_replicate(device *dev, const program_buffer *buffer, fault *why)
{
    command_list doubling = {0};
    /* Each round doubles the copies, so `from` is the same byte of an earlier one. */
    for (uint64_t filled = buffer->stride, from = 0, bytes; filled + from < extent(buffer);) {
        bytes = size_min(size_min(filled, extent(buffer) - filled) - from, batch_bytes(dev));
        region source = region_part(buffer->region, from, bytes);
        region target = region_part(buffer->region, filled + from, bytes);
        if (target.host)
            memcpy(target.host, source.host, bytes);
        else
            region_move(&doubling, source, target);
        if (2 * bytes > batch_bytes(dev) && !run_and_clear(dev, &doubling, why))
            return false;
        from += bytes;
        if (from == filled) {
            filled *= 2;
            from = 0;
        }
    }
    return run_and_clear(dev, &doubling, why);
}

/* ---- Guards ---- */

static uint64_t guard_bytes(const program_buffer *buffer)
{
    return buffer->unguarded ? 0 : GUARD_BYTES;
}

/* All that was allocated. */
static region whole_of(const program_buffer *buffer)
{
    uint64_t guard = guard_bytes(buffer);
    const region *first = &buffer->region;
    return (region){{first->span.buffer, 0, extent(buffer) + 2 * guard},
                    first->host ? (char *)first->host - guard : NULL};
}

/* Different for each guard, so that a copy that overruns can't carry one guard onto its twin. As
 * halves or floats, tame ones are negative and of ordinary size, so that a sum or clamp shows. */
static region make_guard(const program_buffer *buffer, size_t side, uint64_t guard[GUARD_BYTES / 8])
{
    uint64_t stream = random_stream(GUARD_STREAM, 2 * buffer->serial + side);
    for (size_t i = 0; i < GUARD_BYTES / 8; i++) {
        uint64_t bits = random_bits(stream, i);
        guard[i] = buffer->wild_guards ? bits : (bits & 0x01ff01ff01ff01ff) | 0xbe00be00be00be00;
    }
    return region_part(whole_of(buffer), side ? GUARD_BYTES + extent(buffer) : 0, GUARD_BYTES);
}

gpurun_span buffer_guard_word(const program_buffer *buffer)
{
    return span_part(whole_of(buffer).span, 0, sizeof(uint64_t));
}

bool buffer_check_guards(device *dev, const program_buffer *buffer, fault *why)
{
    for (size_t side = 0; side < 2 && !buffer->unguarded; side++) {
        uint64_t expected[GUARD_BYTES / 8];
        unsigned char found[GUARD_BYTES];
        if (!region_read(dev, make_guard(buffer, side, expected), found, why))
            return false;
        for (uint64_t i = 0; i < GUARD_BYTES; i++)
            if (found[i] != ((const unsigned char *)expected)[i])
                return fault_wrong(why, "out_of_bounds",
                                   "a write out of bounds, %" PRIu64 " bytes %s of %s",
                                   side ? i : GUARD_BYTES - i,
                                   side ? "past the end" : "before the start", buffer->name);
    }
    return true;
}

/* ---- Loading ---- */

static bool allocate(device *dev, const program_buffer *buffer, region *whole, fault *why)
{
    uint64_t bytes = size_add(extent(buffer), 2 * guard_bytes(buffer));
    if (buffer->memory != MEMORY_PAGEABLE)
        return (buffer->unguarded || device_within(bytes, dev->traits.max_buffer_bytes,
                                                   "bytes in one buffer, with its guards", why)) &&
               device_has_room(dev, bytes, buffer->memory, why) &&
               device_alloc(dev, bytes, buffer->memory, &whole->span, &whole->host, why);
    if (!host_has_room(bytes, why))
        return false;
    whole->host = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return whole->host != MAP_FAILED ||
           fault_skip(why, "host_memory", "the system refused %s of host memory",
                      text_bytes(bytes).text);
}

bool buffer_load(device *dev, program_buffer *buffer, uint64_t serial, fault *why)
{
    buffer->serial = serial;
    buffer->stride = buffer->cold ? buffer_cold_stride(buffer->bytes) : buffer->bytes;
    if (!buffer->cold || !buffer->copies)
        buffer->copies =
            buffer->cold ? size_div_up(buffer_cold_bytes(&dev->traits), buffer->stride) : 1;
    region whole = {0};
    if (!allocate(dev, buffer, &whole, why))
        return false;
    /* A page lies near the core that touches it first, which must be the one that is timed. */
    for (uint64_t at = 0; whole.host && at < whole.span.bytes; at += PAGE_BYTES)
        ((char *)whole.host)[at] = 0;
    buffer->region = region_part(whole, guard_bytes(buffer), buffer->bytes);
    for (size_t side = 0; side < 2 && !buffer->unguarded; side++) {
        uint64_t guard[GUARD_BYTES / 8];
        if (!region_write(dev, make_guard(buffer, side, guard), guard, why))
            return false;
    }
    if (buffer->fill && !buffer->output)
        return buffer_fill(dev, buffer, 0, buffer->bytes, why) &&
               buffer_replicate(dev, buffer, why);
    return !(buffer->output || whole.host) || buffer_poison(dev, buffer, why);
}

void buffer_unload(device *dev, program_buffer *buffer)
{
    region whole = whole_of(buffer);
    if (whole.span.buffer)
        device_free(dev, whole.span.buffer);
    else if (whole.host)
        munmap(whole.host, whole.span.bytes);
    buffer->region = (region){0};
}
