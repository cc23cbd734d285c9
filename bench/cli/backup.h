/* The file that an output replaces, and its journal, kept under another name. docs/running.md has
 * the rules. Every function needs the output's lock. */
#ifndef GPURUN_CLI_BACKUP_H
#define GPURUN_CLI_BACKUP_H

#include "results/results.h"

/* For a run: as FILE.gpurun-old, or with a number after that, unless it holds nothing. `*kept` is
 * that name or NULL, for the caller to free. False after a message. */
bool backup_keep(const char *path, char **kept);
/* For `compare`: as FILE.replaced, for good, if it holds results that `successor` lacks. That is
 * NULL where the output will hold no rows. */
bool backup_rescue(const char *path, const results *successor, char **kept);
/* Puts it back. What had replaced it becomes FILE.partial, with its journal. */
void backup_restore(const char *path, const char *kept);
/* Removes all that runs have kept for this output. */
void backup_forget(const char *path);
/* Whether backup_forget would remove `other`. */
bool backup_is(const char *path, const char *other);

#endif
