/* A device's live buffers, by handle. Timed allocations enter it, so it allocates only to grow. */
#ifndef GPURUN_PLUGIN_BUFFER_TABLE_H
#define GPURUN_PLUGIN_BUFFER_TABLE_H

#include <gpurun/backend.h>

#include <stdbool.h>
#include <stddef.h>

typedef struct live_buffer {
    gpurun_buffer *handle;
    uint64_t bytes; /* 0 in a free slot */
    uint32_t memory;
} live_buffer;

/* A zeroed table is empty; free `slots` when done. */
typedef struct buffer_table {
    live_buffer *slots;
    size_t capacity, count;
} buffer_table;

void buffer_table_add(buffer_table *table, live_buffer buffer);
/* NULL if there is none. The pointer lasts until the table changes. */
const live_buffer *buffer_table_find(const buffer_table *table, const gpurun_buffer *handle);
/* Whether it was there. */
bool buffer_table_remove(buffer_table *table, const gpurun_buffer *handle);

#endif
