#include "cpu/cpu.h"

#include <string.h>
#include <wchar.h>

enum { PAGE_BYTES = 4096, MIN_BYTES_PER_THREAD = 256 << 10 };

_Static_assert(sizeof(wchar_t) == sizeof(uint32_t), "wmemset must fill with 32-bit words");

static bool overlaps(const cpu_transfer *transfer)
{
    uintptr_t source = (uintptr_t)transfer->source, target = (uintptr_t)transfer->target;
    return source && source < target + transfer->bytes && target < source + transfer->bytes;
}

/* One core can't fill the memory bus. */
uint32_t cpu_transfer_groups(const cpu_transfer *transfer, uint32_t threads)
{
    uint64_t groups = transfer->bytes / MIN_BYTES_PER_THREAD;
    if (groups <= 1 || overlaps(transfer))
        return 1;
    return groups < threads ? (uint32_t)groups : threads;
}

void cpu_transfer_run(const gpurun_native_range *range)
{
    const cpu_transfer *transfer = range->args[0];
    uint64_t each = transfer->bytes / range->groups[0] / PAGE_BYTES * PAGE_BYTES;
    uint64_t start = range->first * each;
    bool last = range->first + range->count == range->groups[0];
    uint64_t bytes = last ? transfer->bytes - start : range->count * each;
    void *target = transfer->target + start;
    if (transfer->source)
        memmove(target, transfer->source + start, bytes);
    else
        wmemset(target, (wchar_t)transfer->pattern, bytes / sizeof(wchar_t));
}
