/* A case's params, worked out. The supervisor does it to find errors, and the worker to run. */
#ifndef GPURUN_SUITES_KERNEL_LAUNCH_H
#define GPURUN_SUITES_KERNEL_LAUNCH_H

#include "results/results.h"
#include "suites/kernel/argument.h"

typedef struct kernel_launch {
    argument *args;
    size_t arg_count;
    uint64_t threads[3], group[3], groups[3];
    uint64_t shared_bytes;
    double tolerance; /* negative: each type's default */
} kernel_launch;

typedef struct launch_error {
    const char *key; /* at fault; it lasts as long as the params */
    value_error cause;
} launch_error;

/* The launch borrows from `params`. Clear it even if this fails. */
bool launch_read(const json_t *params, const char *folder, kernel_launch *launch,
                 launch_error *error);
void launch_clear(kernel_launch *launch);
/* The values of size, group and group_x to group_z in expressions, as a new object. */
json_t *launch_grid_names(const json_t *params);
/* Reads no file. */
bool launch_work(const json_t *params, work_count *work, launch_error *error);
/* Where there is no size, the first input that comes from a file gives it. */
bool launch_imply_size(json_t *params, const char *folder, launch_error *error);

/* `path` as seen from `folder`. The caller frees it. */
char *launch_path(const char *folder, const char *path);

#endif
