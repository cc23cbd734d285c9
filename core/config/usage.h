/* Which written values reach a case, so that none is left out without a word. */
#ifndef GPURUN_CONFIG_USAGE_H
#define GPURUN_CONFIG_USAGE_H

#include "config/setting.h"

/* Start it zeroed. */
typedef struct usage {
    struct key_usage *keys;
    size_t count;
} usage;

/* The number by which usage_note knows the setting, which must outlast the record. A line of
 * [global] has one number for all the sections that take it. */
size_t usage_track(usage *record, const setting *key);
/* Of the key's nth value. `reason` is why a case goes without it, or NULL if the case has it. */
void usage_note(usage *record, size_t key, uint64_t nth, const char *reason);
/* Warns of each value that no case has. */
void usage_report(const usage *record, complaints *log);
void usage_clear(usage *record);

#endif
