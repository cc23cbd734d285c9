/* The backends that were found, and their devices. A driver is loaded, in a worker, only when
 * something asks about its backend. */
#ifndef GPURUN_RUNNER_BACKEND_SET_H
#define GPURUN_RUNNER_BACKEND_SET_H

#include "runner/target.h"

typedef struct backend_entry {
    char *name; /* from the file's name until it has been probed */
    char *path;
    bool optional; /* it runs only when it is named */
    bool probed;
    char *reason; /* why it has no devices, or NULL */
    target *targets;
    size_t target_count;
    child *spare; /* the worker that listed them, kept to save starting the driver again */
} backend_entry;

typedef struct backend_set {
    backend_entry *backends;
    size_t count;
    const json_t *options; /* a plan's backend_options */
    double patience;
} backend_set;

/* `plugins` is an array of --plugin paths, or NULL. These are probed at once, for their names. */
backend_set *backend_set_create(const json_t *plugins, const json_t *options, double patience);
void backend_set_destroy(backend_set *all);

/* Probed; NULL if there is no plugin of that name. */
backend_entry *backend_set_find(backend_set *all, const char *name);
/* Probed; NULL after the last. */
backend_entry *backend_set_at(backend_set *all, size_t index);
/* Separated by spaces. The caller frees it. */
char *backend_set_names(const backend_set *all);
/* [{"backend", "reason"}] for each probed backend that has a reason. */
json_t *backend_set_unavailable(const backend_set *all);

/* Discrete, then integrated, then the rest; NULL if it has none. */
target *backend_set_best(backend_entry *backend);
bool backend_set_open(backend_set *all, target *on, fault *why);
/* Ends the workers that hold no open device, or all of them. */
void backend_set_stop_workers(backend_set *all, bool open_ones_too);
/* Stops them all, while a fresh worker for `next` loads its driver. It opens the device later. */
void backend_set_hand_over(backend_set *all, target *next);

#endif
