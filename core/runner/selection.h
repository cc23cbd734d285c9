/* Which devices --backend and --device mean. */
#ifndef GPURUN_RUNNER_SELECTION_H
#define GPURUN_RUNNER_SELECTION_H

#include "runner/backend_set.h"

typedef struct selection_request {
    const json_t *backends; /* an array of names; empty: every available one */
    const char *device;     /* or NULL */
    const char *fallback;   /* the backend that stands in for what is unavailable; or NULL */
} selection_request;

/* Opens the devices. `*chosen` ends with NULL, and the caller frees it, even on failure. The
 * fault's code is "usage" if the request is at fault, else "unavailable". */
bool selection_make(backend_set *all, const selection_request *request, target ***chosen,
                    fault *why);
/* Whether the request names that backend. */
bool selection_names(const selection_request *request, const char *backend);
/* False only for a mistyped name or a refused option: a baseline that is merely unavailable costs
 * a note on its rows. */
bool selection_check_baseline(backend_set *all, target *const *chosen, const char *backend,
                              fault *why);

#endif
