#include "vulkan/schedule.h"

#include <stdlib.h>

/* Keeps the search for overlaps short. */
enum { MAX_PARTS = 512 };

bool batch_is_staged(const gpurun_batch_desc *desc)
{
    for (uint32_t i = 0; i < desc->command_count; i++)
        if (command_is_staged(gpurun_command_at(desc->commands, i)))
            return true;
    return false;
}

bool segment_writes(const segment *work, const char *host, uint64_t bytes)
{
    for (uint32_t i = 0; work->downloads && i < work->part_count; i++) {
        const staged_part *part = &work->parts[i];
        if (part->is_download && (uintptr_t)part->host < (uintptr_t)host + bytes &&
            (uintptr_t)host < (uintptr_t)part->host + part->bytes)
            return true;
    }
    return false;
}

/* Room for one more item, in an array whose capacity is the next power of two. */
static void *grow(void *items, size_t count, size_t size)
{
    return count & (count - 1) ? items : realloc(items, (count ? 2 * count : 1) * size);
}

static segment *add_segment(schedule *plan, uint64_t position)
{
    segment *segments = grow(plan->segments, plan->count, sizeof *segments);
    if (!segments)
        return NULL;
    plan->segments = segments;
    segments[plan->count] = (segment){.first = position, .end = position};
    return &segments[plan->count++];
}

static bool takes(const segment *work, const staged_part *part, uint64_t slot_bytes)
{
    return work->part_count < MAX_PARTS && work->staged_bytes + part->bytes <= slot_bytes &&
           (part->is_download || !segment_writes(work, part->host, part->bytes));
}

static bool add_part(schedule *plan, staged_part part, uint64_t slot_bytes)
{
    segment *work = &plan->segments[plan->count - 1];
    if (!takes(work, &part, slot_bytes))
        work = add_segment(plan, part.position);
    staged_part *parts = work ? grow(work->parts, work->part_count, sizeof *parts) : NULL;
    if (!parts)
        return false;
    part.slot_offset = work->staged_bytes;
    work->parts = parts;
    work->parts[work->part_count++] = part;
    work->staged_bytes +=
        (part.bytes + STAGING_ALIGNMENT - 1) / STAGING_ALIGNMENT * STAGING_ALIGNMENT;
    work->downloads |= part.is_download;
    work->end = part.position + 1;
    return true;
}

static bool add_transfer(schedule *plan, const gpurun_command *command, uint64_t position,
                         uint64_t slot_bytes)
{
    const bool is_download = command->kind == GPURUN_COMMAND_DOWNLOAD;
    const uint64_t bytes = is_download ? command->source.bytes : command->target.bytes;
    for (uint64_t offset = 0; offset < bytes; offset += slot_bytes) {
        const staged_part part = {.position = position,
                                  .offset = offset,
                                  .bytes =
                                      bytes - offset < slot_bytes ? bytes - offset : slot_bytes,
                                  .host = (char *)command->host + offset,
                                  .is_download = is_download};
        if (!add_part(plan, part, slot_bytes))
            return false;
    }
    return true;
}

bool schedule_make(const gpurun_batch_desc *desc, uint64_t slot_bytes, schedule *plan)
{
    *plan = (schedule){0};
    const uint64_t total = (uint64_t)desc->command_count * desc->repeat;
    if (!add_segment(plan, 0))
        return false;
    if (!batch_is_staged(desc)) {
        plan->segments[0].end = total;
        return true;
    }
    const bool timed = desc->flags & GPURUN_BATCH_TIMED;
    if (timed && !add_segment(plan, 0))
        return false;
    for (uint64_t position = 0; position < total; position++) {
        const gpurun_command *command =
            gpurun_command_at(desc->commands, position % desc->command_count);
        if (!command_is_staged(command))
            plan->segments[plan->count - 1].end = position + 1;
        else if (!add_transfer(plan, command, position, slot_bytes))
            return false;
    }
    return !timed || add_segment(plan, total);
}

void schedule_free(schedule *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        free(plan->segments[i].parts);
    free(plan->segments);
    *plan = (schedule){0};
}
