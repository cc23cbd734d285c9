/* A device as the supervisor knows it, and the worker that is started for it when needed. */
#ifndef GPURUN_RUNNER_TARGET_H
#define GPURUN_RUNNER_TARGET_H

#include "runner/child.h"

typedef struct target {
    char *id; /* "vulkan:0" */
    const char *backend;
    const char *plugin_path;
    uint32_t index;
    json_t *properties; /* the plugin's text */
    json_t *options;    /* from [backend NAME], or NULL */
    double patience;    /* seconds that starting a worker may take */

    child *worker;
    bool open;     /* whether the worker has opened the device */
    bool suspect;  /* its last worker ended badly, so the next must prove itself */
    char *retired; /* why it takes no more cases, or NULL */
    double last_busy;
    bool lingers; /* its worker is polling for the next case, so its core is awake */
} target;

/* Starts a worker and lists a plugin's devices: `*reply` is that of "enumerate". */
bool target_enumerate(const char *plugin_path, double patience, child **worker, json_t **reply,
                      fault *why);
/* Whether such a reply still has the device in its place. */
bool target_is_listed(const target *on, const json_t *reply, fault *why);
/* Another worker that has listed the device and not opened it; NULL if none would. */
child *target_successor(const target *on);
/* Makes sure of a live worker with the device open. A device that can't have one is retired. */
bool target_start(target *on, fault *why);
void target_stop(target *on);
/* After a fault that may have left the driver or the process damaged. */
void target_distrust(target *on);

/* False for the CPU and for software devices. */
bool target_is_gpu(const target *on);
/* False if its plugin lists it only to say why it won't open. */
bool target_is_usable(const target *on);
/* Highest for a discrete GPU, then an integrated one, then any other device that is usable. */
int target_merit(const target *on);
/* Its entry in a results file's `devices`. */
json_t *target_describe(const target *on);

#endif
