/* A user's buffer on the device. A user's kernel may miss by whole rows, so margins much wider than
 * the runner's guards lie at both ends: a stray write is then caught, and harms nothing else. */
#ifndef GPURUN_SUITES_KERNEL_BUFFER_H
#define GPURUN_SUITES_KERNEL_BUFFER_H

#include "runner/experiment.h"
#include "suites/kernel/compare.h"

typedef struct kernel_buffer {
    const argument *arg;
    region whole;
    uint64_t margin; /* elements at each end */
    uint64_t stream; /* of random inputs, the same on every device */
    uint64_t noise;  /* of what the kernel must not depend on, different for each backend */
} kernel_buffer;

/* `index` is the argument's place in the list. */
bool buffer_create(experiment *exp, const argument *arg, size_t index, kernel_buffer *buffer,
                   fault *why);
/* With `margin`, it goes on past the end: drivers may drop a write outside the bound range. */
gpurun_span buffer_binding(const experiment *exp, const kernel_buffer *buffer, bool margin);

/* Whether it must be restored before the checked run; the runner poisons the other outputs. */
bool buffer_needs_restoring(const kernel_buffer *buffer);
bool buffer_restore(experiment *exp, const kernel_buffer *buffer, fault *why);

/* The margins, and an input's elements, must be as they were. */
bool buffer_check_untouched(experiment *exp, const kernel_buffer *buffer, fault *why);
/* Also writes the elements to `copy`, unless that is NULL. */
bool buffer_check_output(experiment *exp, const kernel_buffer *buffer, const comparison *rule,
                         FILE *copy, fault *why);

#endif
