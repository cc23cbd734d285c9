/* A plugin that passes every call to the CPU's, and breaks the one rule that GPURUN_BREAK names:
 * a check's name, or NAME:WAY where there are several ways to fail it. */
#ifndef GPURUN_TESTS_BROKEN_H
#define GPURUN_TESTS_BROKEN_H

#include "common/plugin.h"

extern const gpurun_backend *sound;

bool breaks(const char *rule);

/* Each replaces its slots in a copy of the sound table. */
void break_batches(gpurun_backend *table);
void break_extensions(gpurun_backend *table);

#endif
