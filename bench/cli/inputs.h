/* The results files that `gpurun compare` was given, and what their columns are called. */
#ifndef GPURUN_CLI_INPUTS_H
#define GPURUN_CLI_INPUTS_H

#include "compare/collection.h"

#include <sys/types.h>

typedef struct input {
    char *path; /* "-" is standard input */
    compared_file about;
    dev_t device;
    ino_t inode; /* 0 if there is no such file */
} input;

/* The baselines first. A zeroed list is empty. */
typedef struct inputs {
    input *files;
    size_t count;
} inputs;

/* From the operands, --baseline, --label and --anonymous; a folder stands for its JSON files.
 * These two are false after a message. */
bool inputs_list(const json_t *flags, inputs *list);
bool inputs_read(inputs *list, bool anonymous, results_thrift thrift, collection *all);
/* The input that is this file, however the path is spelt; or NULL. */
input *inputs_find(const inputs *list, const char *path);
void inputs_clear(inputs *list);

#endif
