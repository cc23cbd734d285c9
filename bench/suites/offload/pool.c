#include "suites/offload/offload.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"

#include <unistd.h>

#define POOL_STREAM 2000
#define TRIAL_COPIES 4096 /* the most that a trial warms */

static struct {
    device *dev;
    weight_pool pools[MEMORY_PAGEABLE + 1];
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

bool pool_get(experiment *exp, uint32_t memory, uint64_t bytes, weight_pool **pool, fault *why)
{
    kept.dev = exp->device;
    weight_pool *wanted = *pool = &kept.pools[memory];
    uint64_t cold = cold_bytes(memory);
    uint64_t needed = size_round_up(cold, buffer_cold_stride(bytes));
    uint64_t stream = random_stream(exp->seed, POOL_STREAM);
    if (wanted->all.region.span.bytes >= needed && wanted->all.stream == stream)
        return true;
    buffer_unload(kept.dev, &wanted->all);
    /* With some room to spare, the next shape's stride fits too. */
    uint64_t room = buffer_cold_stride(size_max(needed, cold + cold / 8));
    *wanted = (weight_pool){
        .all = {"the weights", ELEMENT_F32, room, memory, fill_random, stream, .unguarded = true}};
    if (buffer_load(kept.dev, &wanted->all, 0, why))
        return true;
    buffer_unload(kept.dev, &wanted->all);
    if (why->outcome == OUTCOME_SKIPPED)
        fault_set(why, OUTCOME_SKIPPED, why->code,
                  "%s; that is for cold weights, and cache = warm needs none", why->text);
    return false;
}

void pool_take(weight_pool *pool, program_buffer *weights)
{
    weights->stride = buffer_cold_stride(weights->bytes);
    if (pool->cursor + weights->stride > pool->all.bytes)
        pool->cursor = 0;
    weights->region = region_part(pool->all.region, pool->cursor, weights->bytes);
    weights->copies = (pool->all.bytes - pool->cursor) / weights->stride;
    weights->stream = pool->all.stream;
    weights->skipped = pool->cursor / sizeof(float);
    pool->cursor += weights->stride;
}

void pool_lend(weight_pool *pool, program_buffer *weights)
{
    if (pool->cursor > pool->all.bytes / 2)
        pool->cursor = 0;
    pool_take(pool, weights);
    pool->cursor += size_min(TRIAL_COPIES, weights->copies / 2) * weights->stride;
}
