/* Whole files, read within a limit. Faults name the path and the cause. */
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

/* Whether the path names a device or a pipe. */
bool file_is_stream(const char *path);
/* The part of the path before its last slash, or "."; the caller frees it. */
char *file_folder(const char *path);
void file_remove_tree(const char *path);

#endif
