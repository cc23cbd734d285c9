/* Whole files, read within a limit and replaced atomically. Faults name the path and the cause. */
#ifndef GPURUN_BASE_FILE_H
#define GPURUN_BASE_FILE_H

#include "base/fault.h"

#include <stdio.h>

/* "-" is standard input. `*bytes` has a NUL after it; the caller frees it. The first returns an
 * errno value, which is EFBIG over the limit. */
int file_load(const char *path, size_t limit, char **bytes, size_t *size);
bool file_read(const char *path, size_t limit, char **bytes, size_t *size, fault *why);
/* The rest of the first line that begins with `prefix`, trimmed, or NULL: for /proc and /sys. */
char *file_line(const char *path, const char *prefix);

/* Leaves no trace. */
bool file_check_writable(const char *path, fault *why);
typedef void (*file_writer)(FILE *out, const void *context);
/* On any failure the old file stays whole. A link is followed; a device or pipe is just written. */
bool file_replace(const char *path, file_writer write, const void *context, fault *why);
/* Whether the path names a device or a pipe. */
bool file_is_stream(const char *path);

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

/* The part of the path before its last slash, or "."; the caller frees it. */
char *file_folder(const char *path);
void file_remove_tree(const char *path);

#endif
