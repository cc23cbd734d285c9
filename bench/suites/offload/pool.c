#include "suites/offload/offload.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"

#include <unistd.h>

#define POOL_STREAM 2000
#define TRIAL_COPIES 4096 /* the most that a trial warms */
#define MEMORY_KINDS (MEMORY_PAGEABLE + 1)

static struct {
    device *dev;
    weight_pool pools[2 * MEMORY_KINDS]; /* of floats, then of packed weights */
} kept;

void pools_forget(void)
{
    for (size_t i = 0; i < COUNT_OF(kept.pools); i++)
        buffer_unload(kept.dev, &kept.pools[i].all);
}

static uint64_t cold_bytes(uint32_t memory)
{
    long host_cache = memory == GPURUN_MEMORY_DEVICE ? 0 : sysconf(_SC_LEVEL3_CACHE_SIZE);
    return size_max(buffer_cold_bytes(&kept.dev->traits),
                    host_cache > 0 ? 4 * (uint64_t)host_cache : 0);
}

bool pool_get(experiment *exp, uint32_t memory, const program_buffer *weights, weight_pool **pool,
              fault *why)
{
    kept.dev = exp->device;
    bool packed = weights->fill != fill_random;
    weight_pool *wanted = *pool = &kept.pools[(packed ? MEMORY_KINDS : 0) + memory];
    uint64_t cold = cold_bytes(memory);
    uint64_t needed = size_round_up(cold, buffer_cold_stride(weights->bytes));
    uint64_t stream = random_stream(exp->seed, POOL_STREAM);
    if (wanted->all.region.span.bytes >= needed && wanted->all.stream == stream)
        return true;
    buffer_unload(kept.dev, &wanted->all);
    /* With some room to spare, the next shape's stride fits too. */
    uint64_t room = buffer_cold_stride(size_max(needed, cold + cold / 8));
    *wanted = (weight_pool){.all = {"the weights", ELEMENT_F32, room, memory,
                                    packed ? NULL : fill_random, stream, .unguarded = true}};
    if (buffer_load(kept.dev, &wanted->all, 0, why))
        return true;
    buffer_unload(kept.dev, &wanted->all);
    if (why->outcome == OUTCOME_SKIPPED)
        fault_set(why, OUTCOME_SKIPPED, why->code,
                  "%s; that is for cold weights, and cache = warm needs none", why->text);
    return false;
}

static void point_at(const weight_pool *pool, uint64_t offset, program_buffer *weights)
{
    weights->stride = buffer_cold_stride(weights->bytes);
    weights->region = region_part(pool->all.region, offset, weights->bytes);
    weights->copies = (pool->all.bytes - offset) / weights->stride;
}

static bool hold_copies_of(weight_pool *pool, program_buffer *weights, fault *why)
{
    const matvec_weights *wanted = weights->context, *held = &pool->packed;
    if (wanted->type == held->type && wanted->rows == held->rows &&
        wanted->columns == held->columns && wanted->stream == held->stream)
        return true;
    pool->packed.type = NULL;
    pool->cursor = 0;
    point_at(pool, 0, weights);
    if (!buffer_fill(kept.dev, weights, 0, weights->bytes, why) ||
        !buffer_replicate(kept.dev, weights, why))
        return false;
    pool->packed = *wanted;
    return true;
}

bool pool_take(weight_pool *pool, program_buffer *weights, fault *why)
{
    if (!pool->all.fill && !hold_copies_of(pool, weights, why))
        return false;
    if (pool->cursor + buffer_cold_stride(weights->bytes) > pool->all.bytes)
        pool->cursor = 0;
    point_at(pool, pool->cursor, weights);
    if (pool->all.fill) {
        weights->stream = pool->all.stream;
        weights->skipped = pool->cursor / sizeof(float);
    }
    pool->cursor += weights->stride;
    return true;
}

bool pool_lend(weight_pool *pool, program_buffer *weights, fault *why)
{
    if (pool->cursor > pool->all.bytes / 2)
        pool->cursor = 0;
    if (!pool_take(pool, weights, why))
        return false;
    pool->cursor += size_min(TRIAL_COPIES, weights->copies / 2) * weights->stride;
    return true;
}
