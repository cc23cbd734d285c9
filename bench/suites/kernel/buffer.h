/* A user's buffer on the device. A user's kernel may miss by whole rows, so margins much wider than
 * the runner's guards lie at both ends: a stray write is then caught, and harms nothing else. */
#ifndef GPURUN_SUITES_KERNEL_BUFFER_H
#define GPURUN_SUITES_KERNEL_BUFFER_H

#include "runner/experiment.h"
#include "suites/kernel/compare.h"

/* What margins hold: one of the type's extreme values, by its number, or noise. */
enum { MARGIN_EXTREMES = 4, MARGIN_NOISE = MARGIN_EXTREMES, MARGIN_FILLS };

typedef struct user_buffer {
    const argument *arg;
    program_buffer *whole;
    /* Cold ones, with no margins; or NULL. Once it `rotates`, the first stands in for `whole`. */
    program_buffer *copies;
    bool rotates;
    unsigned char *compound; /* its contents, if they are one */
    uint64_t margin;         /* elements at each end */
    uint64_t stream;         /* of random inputs, the same on every device */
    uint64_t noise;          /* of what the kernel must not depend on, different for each backend */
    unsigned margin_fill;
    bool zeroed; /* an `out` buffer is restored to zeros, not to poison */
    /* An output's elements on the host, or NULL: before a launch, and after the first checked. */
    unsigned char *start, *answer;
} user_buffer;

/* `index` is the argument's place in the list, and `format` that of the kernel which takes it. The
 * buffer must not move. */
bool user_buffer_create(experiment *exp, const argument *arg, size_t index, const char *format,
                        user_buffer *buffer, fault *why);
/* What such an input buffer would hold; NULL with a skip if the host has no room. The caller frees
 * it. */
void *user_input_make(const experiment *exp, const argument *arg, size_t index, const char *format,
                      fault *why);
bool user_buffer_add_copies(experiment *exp, user_buffer *buffer, uint64_t count, fault *why);
/* Takes a zeroed one too. */
void user_buffer_clear(user_buffer *buffer);
/* With `margin`, it goes on past the end: drivers may drop a write outside the bound range. */
step_arg user_buffer_binding(const experiment *exp, const user_buffer *buffer, bool margin);

/* Memory for its elements, which the caller frees; NULL with a skip if the host has no room. */
unsigned char *user_buffer_host_room(const user_buffer *buffer, fault *why);
bool user_buffer_read(experiment *exp, const user_buffer *buffer, uint64_t first, size_t count,
                      void *out, fault *why);
/* Gives an output its stated input, or poison. It keeps `start` where there is room. */
bool user_buffer_restore(experiment *exp, user_buffer *buffer, fault *why);

bool user_buffer_fill_margins(experiment *exp, user_buffer *buffer, unsigned fill, fault *why);
/* The margins, and an input's elements, must be as they were. */
bool user_buffer_check_untouched(experiment *exp, const user_buffer *buffer, fault *why);

#endif
