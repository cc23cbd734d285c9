/* One case, live in a worker. A suite's `prepare` fills it in; the runner owns the loop:
 *
 *     prepare, a first run, vet, and for each clock: poison, warm up, sample, check guards, verify
 *
 * All that is made through these functions is released with the experiment. */
#ifndef GPURUN_RUNNER_EXPERIMENT_H
#define GPURUN_RUNNER_EXPERIMENT_H

#include "ops/op.h"
#include "plugin/stopwatch.h"
#include "results/results.h"

typedef struct experiment experiment;
struct experiment {
    /* Given. */
    device *device;
    const json_t *params, *attachment;
    const char *hint; /* the tile that an earlier run chose, or NULL */
    /* The row's `chosen` as this case's first worker left it, which later ones must follow so that
     * all time the same work; NULL in the first. */
    const json_t *decided;
    uint64_t seed;
    uint32_t mode, wait;

    /* Set by `prepare`. With `record` alone, the runner times one unit as a batch on the host's
     * clock, and units back to back on the device's. `measure` takes over the host's samples. */
    void *state; /* from experiment_state */
    /* Adds one unit of work, on that copy of the data. */
    bool (*record)(experiment *exp, uint64_t copy, command_list *commands, fault *why);
    /* Runs and times one unit. `out` starts as all NAN. */
    bool (*measure)(experiment *exp, uint64_t copy, sample *out, fault *why);
    /* Optional: runs of the suite's own, after the first. It may set `reset` and `refresh`. */
    bool (*vet)(experiment *exp, fault *why);
    /* Optional, for work whose time depends on what it wrote: restores the data before each
     * sample, outside its time. Units then never run back to back, and need no `reset`. */
    bool (*refresh)(experiment *exp, fault *why);
    /* Optional, for work that reads what it writes: restores those inputs. The runner then runs
     * one more unit before `verify`. */
    bool (*reset)(experiment *exp, fault *why);
    /* Compares what the last unit wrote with a reference. */
    bool (*verify)(experiment *exp, fault *why);
    /* Optional: frees what the suite made by other means. Called even if `prepare` failed. */
    void (*release)(experiment *exp);
    uint64_t copies;      /* of the data to step through; starts at 1 */
    double units;         /* of work that one `record` or `measure` stands for; starts at 1 */
    uint32_t batch_flags; /* GPURUN_BATCH_INDEPENDENT */
    bool host_only;       /* take no samples on the device's clock */
    /* Takes notes, metrics, `chosen`, `check` (reference, unless changed) and, if only the worker
     * knows it, `work`. They go on the case's row. */
    result_row row;

    struct experiment_holdings *holdings;
};

/* A part of a buffer with guard bytes at both ends, which are checked before each `verify`. */
typedef struct region {
    gpurun_span span;
    void *host; /* of the span's first byte, if pinned or shared */
} region;

typedef struct region_request {
    const char *name; /* for messages; must outlive the experiment */
    uint64_t bytes;
    uint32_t memory; /* GPURUN_MEMORY_ */
    bool output;     /* poisoned with NaNs before each clock's samples */
} region_request;

/* For the runner. `request` has the case's params, attachment, seed and hint. */
experiment *experiment_create(device *dev, const json_t *request);
void experiment_destroy(experiment *exp);
bool experiment_poison(experiment *exp, fault *why);
bool experiment_check_guards(experiment *exp, fault *why);
/* Eight guard bytes in device memory, not all zero; no buffer if the experiment has none there. */
gpurun_span experiment_guard_word(const experiment *exp);

/* Zeroed, and stored in `exp->state`. */
void *experiment_state(experiment *exp, size_t bytes);
bool experiment_region(experiment *exp, region_request request, region *out, fault *why);
/* The same, but `margin` of its bytes at each end, a multiple of 4, are never poisoned. */
bool experiment_region_with_margins(experiment *exp, region_request request, uint64_t margin,
                                    region *out, fault *why);
/* Page-aligned and touched pageable memory; a skip if the host has no room. */
bool experiment_host(experiment *exp, uint64_t bytes, bool output, void **host, fault *why);
/* Fills in the request's `chosen` and `hint`. */
bool experiment_op(experiment *exp, op_request request, op **made, fault *why);

/* Work on any kind of memory. */
bool region_write(experiment *exp, const region *target, uint64_t offset, uint64_t bytes,
                  const void *data, fault *why);
bool region_read(experiment *exp, const region *source, uint64_t offset, uint64_t bytes, void *data,
                 fault *why);
/* The first `bytes` become random_floats of `stream`, or those rounded to halves; a last partial
 * element is cut short. */
bool region_randomize(experiment *exp, const region *target, uint64_t bytes, uint64_t stream,
                      bool halves, fault *why);

/* How many copies of `bytes` of data defeat the device's caches, and the distance between them. */
uint64_t experiment_cold_copies(const experiment *exp, uint64_t bytes, uint64_t *stride);
/* Repeats the first `stride` bytes through the whole region. */
bool region_replicate(experiment *exp, const region *target, uint64_t stride, fault *why);
/* Notes on the row that this much warm data may be served from cache, if so. */
void experiment_note_cache(experiment *exp, uint64_t bytes);

#endif
