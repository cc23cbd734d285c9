/* Which written values reach a case, so that none is left out without a word. */
#ifndef GPURUN_CONFIG_UNUSED_H
#define GPURUN_CONFIG_UNUSED_H

#include "config/setting.h"

/* Start it zeroed. */
typedef struct unused_values {
    struct key_use *keys;
    size_t count;
} unused_values;

/* The number by which unused_note knows the setting, which must outlast the record. A line of
 * [global] has one number for all the sections that take it. */
size_t unused_track(unused_values *record, const setting *key);
/* Of the key's nth value. `reason` is why a case goes without it, or NULL if the case has it. */
void unused_note(unused_values *record, size_t key, uint64_t nth, const char *reason);
/* Warns of each value that no case has. */
void unused_report(const unused_values *record, complaints *log);
void unused_clear(unused_values *record);

#endif
