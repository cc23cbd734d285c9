#include "plugin/buffer_table.h"

#include "base/memory.h"

enum { FIRST_CAPACITY = 64 };

static size_t next_slot(const buffer_table *table, size_t at)
{
    return (at + 1) & (table->capacity - 1);
}

/* The handle's own, or else the free one where it belongs. */
static size_t slot_of(const buffer_table *table, const gpurun_buffer *handle)
{
    const uint64_t mixed = (uint64_t)(uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15);
    size_t at = (size_t)(mixed >> 32) & (table->capacity - 1);
    while (table->slots[at].bytes && table->slots[at].handle != handle)
        at = next_slot(table, at);
    return at;
}

static void grow(buffer_table *table)
{
    const buffer_table old = *table;
    table->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    table->slots = memory_zeroed(table->capacity, sizeof *table->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].bytes)
            table->slots[slot_of(table, old.slots[i].handle)] = old.slots[i];
    free(old.slots);
}

void buffer_table_add(buffer_table *table, live_buffer buffer)
{
    if (2 * table->count >= table->capacity)
        grow(table);
    table->slots[slot_of(table, buffer.handle)] = buffer;
    table->count++;
}

const live_buffer *buffer_table_find(const buffer_table *table, const gpurun_buffer *handle)
{
    const live_buffer *slot = table->count ? &table->slots[slot_of(table, handle)] : NULL;
    return slot && slot->bytes ? slot : NULL;
}

bool buffer_table_remove(buffer_table *table, const gpurun_buffer *handle)
{
    if (!buffer_table_find(table, handle))
        return false;
    size_t at = slot_of(table, handle);
    table->slots[at].bytes = 0;
    table->count--;
    /* A search stops at a free slot, so those that had passed over this one are placed again. */
    for (at = next_slot(table, at); table->slots[at].bytes; at = next_slot(table, at)) {
        const live_buffer moved = table->slots[at];
        table->slots[at].bytes = 0;
        table->slots[slot_of(table, moved.handle)] = moved;
    }
    return true;
}
