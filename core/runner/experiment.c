/* What an experiment holds: guarded regions, host memory and operations. */
#include "runner/experiment.h"

#include "base/host.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#define GUARD_BYTES UINT64_C(4096) /* the largest alignment that a binding may need */
#define GUARD_STREAM UINT64_C(0x6775617264)
#define POISON 0xffffffffU /* a NaN as a float, a half and a double */
#define PIECE_ELEMENTS ((size_t)1 << 20)
#define COLD_BYTES (512 * MIB)

typedef struct holding {
    const char *name;
    region whole; /* with the guards; no buffer if it is pageable */
    uint64_t bytes, margin;
    bool output;
} holding;

struct experiment_holdings {
    json_t *request;
    holding *regions;
    size_t region_count;
    op **ops;
    size_t op_count;
};

experiment *experiment_create(device *dev, const json_t *request)
{
    experiment *exp = memory_zeroed(1, sizeof *exp);
    exp->holdings = memory_zeroed(1, sizeof *exp->holdings);
    exp->holdings->request = json_incref((json_t *)request);
    exp->device = dev;
    exp->params = json_object_get(request, "params");
    exp->attachment = json_object_get(request, "attachment");
    exp->hint = json_get_text(request, "hint");
    exp->decided = json_object_get(request, "decided");
    exp->seed = json_get_count(request, "seed");
    exp->mode =
        json_text_is(exp->params, "mode", "replay") ? GPURUN_MODE_REPLAY : GPURUN_MODE_DIRECT;
    exp->wait = json_text_is(exp->params, "wait", "block") ? GPURUN_WAIT_BLOCK : GPURUN_WAIT_SPIN;
    exp->copies = 1;
    exp->units = 1;
    exp->row.check = text_copy("reference");
    exp->row.notes = json_array();
    exp->row.chosen = json_object();
    exp->row.metrics = json_object();
    return exp;
}

void experiment_destroy(experiment *exp)
{
    if (!exp)
        return;
    if (exp->release)
        exp->release(exp);
    struct experiment_holdings *held = exp->holdings;
    for (size_t i = 0; i < held->op_count; i++)
        op_destroy(held->ops[i]);
    for (size_t i = 0; i < held->region_count; i++) {
        const region *whole = &held->regions[i].whole;
        if (whole->span.buffer)
            device_free(exp->device, whole->span.buffer);
        else
            munmap(whole->host, whole->span.bytes);
    }
    json_decref(held->request);
    free((void *)held->ops);
    free(held->regions);
    free(held);
    row_clear(&exp->row);
    free(exp->state);
    free(exp);
}

void *experiment_state(experiment *exp, size_t bytes)
{
    free(exp->state);
    exp->state = memory_zeroed(1, bytes);
    return exp->state;
}

bool region_write(experiment *exp, const region *target, uint64_t offset, uint64_t bytes,
                  const void *data, fault *why)
{
    if (!target->host)
        return device_upload(exp->device, span_part(target->span, offset, bytes), data, why);
    memcpy((char *)target->host + offset, data, bytes);
    return true;
}

bool region_read(experiment *exp, const region *source, uint64_t offset, uint64_t bytes, void *data,
                 fault *why)
{
    if (!source->host)
        return device_download(exp->device, span_part(source->span, offset, bytes), data, why);
    memcpy(data, (const char *)source->host + offset, bytes);
    return true;
}

/* Different for each guard, so that a copy that overruns can't carry one guard onto its twin. In
 * a case's first worker they are negative halves or floats of ordinary size, so that a stray sum or
 * clamp shows; in later ones of any size, so that a stray read does. */
static void make_guard(const experiment *exp, size_t serial, uint64_t guard[GUARD_BYTES / 8])
{
    uint64_t stream = random_stream(GUARD_STREAM, serial);
    for (size_t i = 0; i < GUARD_BYTES / 8; i++) {
        uint64_t bits = random_bits(stream, i);
        guard[i] = exp->decided ? bits : (bits & 0x01ff01ff01ff01ff) | 0xbe00be00be00be00;
    }
}

static uint64_t guard_offset(const holding *held, size_t side)
{
    return side ? GUARD_BYTES + held->bytes : 0;
}

static bool poison(experiment *exp, const holding *held, fault *why)
{
    uint64_t start = GUARD_BYTES + held->margin;
    uint64_t bytes = held->bytes - 2 * held->margin;
    if (held->whole.host) {
        memset((char *)held->whole.host + start, POISON & 0xff, bytes);
        return true;
    }
    const uint32_t pattern = POISON;
    uint64_t odd = bytes % 4;
    uint64_t words = bytes - odd;
    if (odd && !region_write(exp, &held->whole, start + words, odd, &pattern, why))
        return false;
    if (!words)
        return true;
    command_list filling = {0};
    commands_fill(&filling, span_part(held->whole.span, start, words), pattern);
    bool filled = device_run(exp->device, &filling, why);
    commands_clear(&filling);
    return filled;
}

static bool hold(experiment *exp, holding held, region *inner, fault *why)
{
    size_t index = exp->holdings->region_count;
    *ARRAY_PUSH(exp->holdings->regions, exp->holdings->region_count) = held;
    inner->span = span_part(held.whole.span, GUARD_BYTES, held.bytes);
    inner->host = held.whole.host ? (char *)held.whole.host + GUARD_BYTES : NULL;
    for (size_t side = 0; side < 2; side++) {
        uint64_t guard[GUARD_BYTES / 8];
        make_guard(exp, 2 * index + side, guard);
        if (!region_write(exp, &held.whole, guard_offset(&held, side), sizeof guard, guard, why))
            return false;
    }
    /* Touching it now makes lazy memory count against the next check for room. */
    return !(held.output || held.whole.host) || poison(exp, &held, why);
}

bool experiment_region(experiment *exp, region_request request, region *out, fault *why)
{
    return experiment_region_with_margins(exp, request, 0, out, why);
}

bool experiment_region_with_margins(experiment *exp, region_request request, uint64_t margin,
                                    region *out, fault *why)
{
    holding held = {request.name ? request.name : "a buffer", .bytes = request.bytes,
                    .margin = margin, .output = request.output};
    uint64_t bytes = size_add(request.bytes, 2 * GUARD_BYTES);
    return device_within(bytes, exp->device->traits.max_buffer_bytes,
                         "bytes in one buffer, with its guards", why) &&
           device_has_room(exp->device, bytes, request.memory, why) &&
           device_alloc(exp->device, bytes, request.memory, &held.whole.span, &held.whole.host,
                        why) &&
           hold(exp, held, out, why);
}

bool experiment_host(experiment *exp, uint64_t bytes, bool output, void **host, fault *why)
{
    holding held = {"a host array", .bytes = bytes, .output = output};
    held.whole.span.bytes = size_add(bytes, 2 * GUARD_BYTES);
    if (!host_has_room(held.whole.span.bytes, why))
        return false;
    held.whole.host = mmap(NULL, held.whole.span.bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (held.whole.host == MAP_FAILED)
        return fault_skip(why, "host_memory", "the system refused %s of host memory",
                          text_bytes(bytes).text);
    region inner;
    bool ready = hold(exp, held, &inner, why);
    *host = inner.host;
    return ready;
}

bool experiment_op(experiment *exp, op_request request, op **made, fault *why)
{
    request.chosen = exp->row.chosen;
    request.hint = exp->hint;
    if (!op_create(exp->device, &request, made, why))
        return false;
    *ARRAY_PUSH(exp->holdings->ops, exp->holdings->op_count) = *made;
    return true;
}

bool experiment_poison(experiment *exp, fault *why)
{
    for (size_t i = 0; i < exp->holdings->region_count; i++)
        if (exp->holdings->regions[i].output && !poison(exp, &exp->holdings->regions[i], why))
            return false;
    return true;
}

bool experiment_check_guards(experiment *exp, fault *why)
{
    for (size_t serial = 0; serial < 2 * exp->holdings->region_count; serial++) {
        const holding *held = &exp->holdings->regions[serial / 2];
        size_t side = serial % 2;
        uint64_t expected[GUARD_BYTES / 8];
        unsigned char found[GUARD_BYTES];
        make_guard(exp, serial, expected);
        if (!region_read(exp, &held->whole, guard_offset(held, side), sizeof found, found, why))
            return false;
        for (uint64_t i = 0; i < GUARD_BYTES; i++)
            if (found[i] != ((const unsigned char *)expected)[i])
                return fault_wrong(why, "out_of_bounds",
                                   "a write out of bounds, %" PRIu64 " bytes %s of %s",
                                   side ? i : GUARD_BYTES - i,
                                   side ? "past the end" : "before the start", held->name);
    }
    return true;
}

gpurun_span experiment_guard_word(const experiment *exp)
{
    for (size_t i = 0; i < exp->holdings->region_count; i++)
        if (!exp->holdings->regions[i].whole.host)
            return span_part(exp->holdings->regions[i].whole.span, 0, sizeof(uint64_t));
    return (gpurun_span){0};
}

bool region_randomize(experiment *exp, const region *target, uint64_t bytes, uint64_t stream,
                      bool halves, fault *why)
{
    uint64_t width = halves ? 2 : 4;
    uint64_t elements = size_div_up(bytes, width);
    float *piece = memory_resize(NULL, size_min(elements, PIECE_ELEMENTS), sizeof *piece);
    bool written = true;
    for (uint64_t first = 0; written && first < elements; first += PIECE_ELEMENTS) {
        size_t count = size_min(elements - first, PIECE_ELEMENTS);
        random_floats(stream, first, count, piece);
        for (size_t i = 0; halves && i < count; i++) {
            uint16_t half = half_from_float(piece[i]);
            memcpy((char *)piece + 2 * i, &half, sizeof half);
        }
        written = region_write(exp, target, first * width,
                               size_min(count * width, bytes - first * width), piece, why);
    }
    free(piece);
    return written;
}

uint64_t experiment_cold_copies(const experiment *exp, uint64_t bytes, uint64_t *stride)
{
    const device_traits *traits = &exp->device->traits;
    /* Whole pages apart, since a CPU prefetches to the end of the page that it is reading. */
    *stride = size_round_up(bytes, 4096);
    return size_div_up(size_max(COLD_BYTES, size_mul(4, traits->cache_bytes)), *stride);
}

bool region_replicate(experiment *exp, const region *target, uint64_t stride, fault *why)
{
    gpurun_span span = target->span;
    command_list doubling = {0};
    for (uint64_t filled = stride; filled < span.bytes; filled *= 2) {
        uint64_t bytes = size_min(filled, span.bytes - filled);
        if (target->host)
            memcpy((char *)target->host + filled, target->host, bytes);
        else
            commands_copy(&doubling, span_part(span, 0, bytes), span_part(span, filled, bytes));
    }
    bool copied = !doubling.count || device_run(exp->device, &doubling, why);
    commands_clear(&doubling);
    return copied;
}

void experiment_note_cache(experiment *exp, uint64_t bytes)
{
    /* The reported size may be a lower level's, or none; few caches are larger than this. */
    const uint64_t largest_likely = 128 * MIB;
    const device_traits *traits = &exp->device->traits;
    bool known = traits->cache_bytes >= 16 * MIB;
    if (bytes <= (known ? traits->cache_bytes : largest_likely))
        row_note(&exp->row, "in_cache", "the data may fit in cache, so this is not memory's speed");
}
