/* What a check works with: the device, and memory whose right contents the host keeps beside it.
 * Everything made through a fixture lasts until the check ends. A false result has filled `why`. */
#ifndef GPURUN_CONFORM_FIXTURE_H
#define GPURUN_CONFORM_FIXTURE_H

#include "conform/conform.h"
#include "plugin/device.h"

/* Beside the GPURUN_MEMORY_ kinds: ordinary memory of the host. */
enum { MEMORY_PAGEABLE = 100 };

/* A value that no enumeration has, and a flag that no struct has. */
enum { UNKNOWN_VALUE = 0x7654, UNKNOWN_FLAG = 1 << 30 };

typedef struct mirror {
    gpurun_span span;  /* all of it */
    uint8_t *host;     /* the memory itself, unless it is the device's */
    uint8_t *expected; /* what it should hold */
} mirror;

struct fixture {
    const gpurun_backend *backend;
    uint32_t index;
    const json_t *devices;   /* as this process enumerated them */
    const json_t *elsewhere; /* as another did */
    device *dev;
    int printed; /* a file with all that the process wrote to standard output */
    fault *why;

    uint64_t draws; /* of random contents */
    char message[4096];
    gpurun_error error;
    struct belonging *belongings;
    size_t belonging_count;
};

/* Each file's checks. They end with a NULL name. */
extern const check device_checks[], refusal_checks[], memory_checks[], kernel_checks[],
    batch_checks[], clock_checks[], extension_checks[], closing_checks[];

#define fixture_fail(r, ...) fault_wrong((r)->why, "rule", __VA_ARGS__)
#define fixture_skip(r, ...) fault_skip((r)->why, CONFORM_NOT_OFFERED, __VA_ARGS__)

/* ---- Belongings ---- */

typedef void (*fixture_releaser)(fixture *r, void *item);
void fixture_own(fixture *r, void *item, fixture_releaser release);
/* Waits for the device, and releases everything, the newest first. */
void fixture_clear(fixture *r);

/* Zeroed. */
void *fixture_scratch(fixture *r, size_t bytes);
command_list *fixture_list(fixture *r);
/* Filled with random bytes. */
bool fixture_memory(fixture *r, uint32_t memory, uint64_t bytes, mirror **made);
bool fixture_batch(fixture *r, const command_list *commands, batch_options options,
                   gpurun_batch **batch);

/* ---- Claims and refusals ---- */

/* Whether the property's list has the word; any value will do for a NULL word. */
bool fixture_offers(const fixture *r, const char *key, const char *word);
/* The same, or a skip. */
bool fixture_needs(fixture *r, const char *key, const char *word);
/* Turns the fault in `why` into a skip if its code is one of `codes`. Always false. */
bool fixture_excuse(fixture *r, const char *codes);

/* An empty message buffer, for calling a slot directly. */
gpurun_error *fixture_error(fixture *r);
/* Whether the call gave `wanted`, and a message if that is a failure. `what` names the call. */
bool fixture_gave(fixture *r, gpurun_status status, gpurun_status wanted, const char *what);

/* ---- Work and its right results: model.c ---- */

/* New random contents, written in place or uploaded. */
bool model_refill(fixture *r, mirror *m);
/* Does to the expected contents what the commands should do to the memory. */
void model_apply(fixture *r, const command_list *commands, uint32_t repeat);
/* Compares every byte of every mirror. `after` says what was done last. */
__attribute__((format(printf, 2, 3))) bool model_verify(fixture *r, const char *after, ...);
/* One dispatch and a sync. */
bool model_dispatch(fixture *r, gpurun_batch *batch, uint32_t wait);
/* Makes a batch, dispatches it once and applies it. */
bool model_run(fixture *r, const command_list *commands, batch_options options);
/* The mirrors in the order of their making, then NULL. */
mirror *fixture_mirror_at(const fixture *r, size_t index);

/* ---- The catalogue's kernel `probe`: probe.c ---- */

typedef struct probe_launch {
    gpurun_span from, to; /* of one length, in whole words */
    uint32_t salt;
    uint32_t trips;     /* 0 means 1 */
    uint32_t groups[3]; /* all 0: as many along x as it takes */
} probe_launch;

enum { PROBE_GROUP_THREADS = 16 };

/* Skips if the device takes the kernel in no form. */
bool probe_kernel(fixture *r, gpurun_kernel **kernel);
bool probe_add(fixture *r, command_list *commands, probe_launch launch);
/* A launch, or on a device without the kernel a copy: for checks that any work will serve. */
bool probe_add_any(fixture *r, command_list *commands, probe_launch launch);
void probe_apply(const gpurun_command *launch, const uint8_t *from, uint8_t *to);
/* Commands, and how many repeats of them keep the device busy for about that long. */
bool probe_long_work(fixture *r, double seconds, command_list **commands, uint32_t *repeat);

#endif
