#include "base/memory.h"

#include <stdio.h>
#include <string.h>

void memory_exhausted(void)
{
    fputs("gpurun: out of memory\n", stderr);
    _Exit(1);
}

void *memory_zeroed(size_t count, size_t size)
{
    void *block = calloc(count ? count : 1, size ? size : 1);
    if (!block)
        memory_exhausted();
    return block;
}

void *memory_resize(void *old, size_t count, size_t size)
{
    void *block = reallocarray(old, count ? count : 1, size ? size : 1);
    if (!block)
        memory_exhausted();
    return block;
}

void *memory_scratch(size_t bytes)
{
    static void *block;
    static size_t capacity;
    if (!block || bytes > capacity) {
        block = memory_resize(block, bytes, 1);
        capacity = bytes;
    }
    return block;
}

void *memory_grow(void *items, size_t count, size_t size)
{
    /* The capacity is never stored: it is the next power of two. */
    if (!items || (count & (count - 1)) == 0)
        items = memory_resize(items, count ? 2 * count : 1, size);
    memset((char *)items + count * size, 0, size);
    return items;
}
