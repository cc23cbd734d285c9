/* A case's params, worked out. The supervisor does it to find errors, and the worker to run. */
#ifndef GPURUN_SUITES_KERNEL_LAUNCH_H
#define GPURUN_SUITES_KERNEL_LAUNCH_H

#include "results/results.h"
#include "suites/kernel/argument.h"

typedef struct launch_step {
    const char *name; /* NULL for the one launch of a section without steps */
    char *entry;      /* NULL: the source's own */
    size_t *args;     /* indices of the launch's */
    size_t arg_count;
    uint64_t threads[3], group[3], groups[3];
    uint64_t shared_bytes;
} launch_step;

typedef struct kernel_launch {
    argument *args;
    size_t arg_count;
    launch_step *steps; /* at least one */
    size_t step_count;
    uint64_t threads[3], group[3], groups[3]; /* the section's */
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
/* The same for a case, with its reference's answers if there are any yet. */
bool launch_read_case(const json_t *params, const json_t *attachment, kernel_launch *launch,
                      launch_error *error);
void launch_clear(kernel_launch *launch);
/* Or NULL. */
argument *launch_argument(const kernel_launch *launch, const char *name);
/* The values of size, group and group_x to group_z in expressions, as a new object. */
json_t *launch_grid_names(const json_t *params);
/* Reads no file. */
bool launch_work(const json_t *params, work_count *work, launch_error *error);
/* Where there is no size, the first input that comes from a file gives it. */
bool launch_imply_size(json_t *params, const char *folder, launch_error *error);

/* For steps. The first sets NAME and NAME_x to NAME_z; the last takes a NULL text too. */
void name_extents(json_t *names, const char *name, const uint64_t extents[3]);
bool launch_read_threads(const char *text, const json_t *names, uint64_t threads[3],
                         value_error *why);
bool launch_read_shared(const char *text, const json_t *names, uint64_t *bytes, value_error *why);

/* `path` as seen from `folder`. The caller frees it. */
char *launch_path(const char *folder, const char *path);

#endif
