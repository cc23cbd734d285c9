/* A file that is written: locked, and replaced atomically. Faults name the path and the cause. */
#ifndef GPURUN_CLI_OUTPUT_FILE_H
#define GPURUN_CLI_OUTPUT_FILE_H

#include "base/file.h"

/* Leaves no trace. */
bool file_check_writable(const char *path, fault *why);
typedef void (*file_writer)(FILE *out, const void *context);
/* On any failure the old file stays whole. A link is followed; a device or pipe is just written. */
bool file_replace(const char *path, file_writer write, const void *context, fault *why);

/* Whether both exist and are one file, by whatever links. "-" is standard input. */
bool file_is_same(const char *first, const char *second);
/* Absolute and without links, even if the file doesn't exist yet; the caller frees it. */
char *file_resolve(const char *path);

/* The sole right to replace a file, until file_unlock or the end of the process. */
typedef struct file_lock {
    char *path; /* NULL if nothing is held */
    int descriptor;
} file_lock;
/* Fails at once if another process has it, or if the file can't be written. */
bool file_lock_for_writing(const char *path, file_lock *lock, fault *why);
void file_unlock(file_lock *lock);

#endif
