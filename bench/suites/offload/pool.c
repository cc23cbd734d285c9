#include "suites/offload/offload.h"

#include "base/host.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"

#include <string.h>
#include <unistd.h>

#define POOL_STREAM 2000
#define PAGE 4096

static struct {
    device *dev;
    weight_pool pools[POOL_PAGEABLE + 1];
} kept;

static void free_pool(weight_pool *pool)
{
    if (pool->all.span.buffer)
        device_free(kept.dev, pool->all.span.buffer);
    else
        free(pool->all.host);
    *pool = (weight_pool){0};
}

void pools_forget(void)
{
    for (size_t i = 0; i < COUNT_OF(kept.pools); i++)
        free_pool(&kept.pools[i]);
}

static bool allocate(uint32_t memory, uint64_t bytes, region *all, fault *why)
{
    if (memory != POOL_PAGEABLE)
        return device_has_room(kept.dev, bytes, memory, why) &&
               device_alloc(kept.dev, bytes, memory, &all->span, &all->host, why);
    if (!host_has_room(bytes, why))
        return false;
    all->span.bytes = bytes;
    all->host = aligned_alloc(PAGE, bytes);
    return all->host || fault_skip(why, "host_memory", "the system refused the cold weights");
}

static uint64_t cold_bytes(const experiment *exp, uint32_t memory)
{
    uint64_t stride;
    uint64_t bytes = experiment_cold_copies(exp, PAGE, &stride) * stride;
    long host_cache = memory == GPURUN_MEMORY_DEVICE ? 0 : sysconf(_SC_LEVEL3_CACHE_SIZE);
    return size_max(bytes, host_cache > 0 ? 4 * (uint64_t)host_cache : 0);
}

bool pool_get(experiment *exp, uint32_t memory, uint64_t stride, weight_pool **pool, fault *why)
{
    kept.dev = exp->device;
    weight_pool *wanted = *pool = &kept.pools[memory];
    uint64_t cold = cold_bytes(exp, memory);
    uint64_t needed = size_round_up(cold, stride);
    uint64_t stream = random_stream(exp->seed, POOL_STREAM);
    if (wanted->all.span.bytes >= needed && wanted->stream == stream)
        return true;
    free_pool(wanted);
    /* With some room to spare, the next shape's stride fits too. */
    uint64_t bytes = size_round_up(size_max(needed, cold + cold / 8), PAGE);
    wanted->stream = stream;
    if (allocate(memory, bytes, &wanted->all, why) &&
        region_randomize(exp, &wanted->all, bytes, stream, false, why))
        return true;
    free_pool(wanted);
    size_t length = strlen(why->text);
    if (why->outcome == OUTCOME_SKIPPED)
        snprintf(why->text + length, sizeof why->text - length,
                 "; that is for cold weights, and cache = warm needs none");
    return false;
}
