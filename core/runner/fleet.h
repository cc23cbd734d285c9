/* The backends that were found, and their devices. A driver is loaded, in a worker, only when
 * something asks about its backend. */
#ifndef GPURUN_RUNNER_FLEET_H
#define GPURUN_RUNNER_FLEET_H

#include "runner/target.h"

typedef struct fleet_backend {
    char *name; /* from the file's name until it has been probed */
    char *path;
    bool probed;
    char *reason; /* why it has no devices, or NULL */
    target *targets;
    size_t target_count;
    child *spare; /* the worker that listed them, kept to save starting the driver again */
} fleet_backend;

typedef struct fleet {
    fleet_backend *backends;
    size_t count;
    const json_t *options; /* a plan's backend_options */
    double patience;
} fleet;

/* `plugins` is an array of --plugin paths, or NULL. These are probed at once, for their names. */
fleet *fleet_create(const json_t *plugins, const json_t *options, double patience);
void fleet_destroy(fleet *all);

/* Probed; NULL if there is no plugin of that name. */
fleet_backend *fleet_find(fleet *all, const char *name);
/* Probed; NULL after the last. */
fleet_backend *fleet_at(fleet *all, size_t index);
/* Separated by spaces. The caller frees it. */
char *fleet_names(const fleet *all);
/* [{"backend", "reason"}] for each probed backend that has a reason. */
json_t *fleet_unavailable(const fleet *all);

/* Discrete, then integrated, then the rest; NULL if it has none. */
target *fleet_best(fleet_backend *backend);
bool fleet_open(fleet *all, target *on, fault *why);
/* Ends the workers that hold no open device, or all of them. */
void fleet_stop_workers(fleet *all, bool open_ones_too);

#endif
