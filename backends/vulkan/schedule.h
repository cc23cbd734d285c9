/* Cuts a batch into segments, each one command buffer and one submission. A batch without pageable
 * transfers is a single segment. One with them is cut where a staging slot is full, and where an
 * upload reads host memory that a download of the same segment writes. */
#ifndef GPURUN_VULKAN_SCHEDULE_H
#define GPURUN_VULKAN_SCHEDULE_H

#include "vulkan/api.h"

enum { STAGING_ALIGNMENT = 256 }; /* the most that nonCoherentAtomSize can be */

/* What part of a pageable transfer a segment moves. */
typedef struct staged_part {
    uint64_t position; /* of its command */
    uint64_t offset;   /* in the transfer */
    uint64_t bytes;
    uint64_t slot_offset;
    char *host;
    bool is_download;
} staged_part;

/* A position counts commands through all the repeats. A transfer that is cut belongs to several
 * segments. */
typedef struct segment {
    uint64_t first, end; /* positions */
    staged_part *parts;
    uint32_t part_count;
    uint64_t staged_bytes;
    bool downloads;
    /* For the batch to fill in. */
    uint32_t slot;
    VkCommandBuffer commands;
} segment;

typedef struct schedule {
    segment *segments;
    size_t count;
} schedule;

static inline bool command_is_staged(const gpurun_command *command)
{
    return command->kind == GPURUN_COMMAND_UPLOAD || command->kind == GPURUN_COMMAND_DOWNLOAD;
}

bool batch_is_staged(const gpurun_batch_desc *desc);
/* A timed batch that is staged begins and ends with an empty segment, so that its timestamps take
 * in the host's copying. False: out of memory. Either way, schedule_free follows. */
bool schedule_make(const gpurun_batch_desc *desc, uint64_t slot_bytes, schedule *plan);
void schedule_free(schedule *plan);
/* Whether the segment downloads into any of these bytes. */
bool segment_writes(const segment *work, const char *host, uint64_t bytes);

#endif
