/* The command line, timing loop and output of the bare-API programs, which gpurun's overheads are
 * held against. They share no code with the runner or its plugins.
 *
 *   bare-API [--device N] [--seconds S] CASE...
 *   CASE: dispatch:BATCH[:direct|replay[:spin|block[:serial|independent]]]
 *         upload:BYTES | download:BYTES          (pinned memory)
 *         arithmetic:STEPS                       (one thread's chain, which shows the true clock)
 *
 * Each case prints one line of JSON: api, device, case, and either "unsupported": true or samples,
 * host_us (the median time of the whole batch or copy) and, for copies, gbps.
 */
#ifndef GPURUN_BARE_H
#define GPURUN_BARE_H

#include <stdbool.h>
#include <stddef.h>

typedef enum { BARE_DISPATCH, BARE_UPLOAD, BARE_DOWNLOAD, BARE_ARITHMETIC } bare_work;

typedef struct bare_case {
    bare_work work;
    size_t batch; /* empty kernels of one thread, to one wait; or steps of arithmetic */
    size_t bytes; /* of a copy */
    bool replay, block, independent;
} bare_case;

static inline bool bare_copies(const bare_case *c)
{
    return c->work == BARE_UPLOAD || c->work == BARE_DOWNLOAD;
}

typedef struct bare_api {
    const char *name;
    /* Opens the API's device `index`, or for -1 its first real GPU, else its first device.
     * Returns the device's name. */
    const char *(*open)(int index);
    /* All that is not timed. False: the API has no such thing, and there is nothing to release. */
    bool (*prepare)(const bare_case *c);
    /* One sample: submits the work and waits for it. */
    void (*run)(const bare_case *c);
    void (*release)(const bare_case *c);
    void (*close)(void);
} bare_api;

int bare_main(const bare_api *api, int argc, char **argv);

/* Prints the message and exits with status 1. */
__attribute__((noreturn, format(printf, 1, 2))) void bare_fail(const char *format, ...);
/* Fills the source of a copy with bytes that don't compress. */
void bare_fill(void *data, size_t bytes);

#endif
