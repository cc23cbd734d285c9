/* The multiply-add loop: `peak` times it, and `timer` and `startup` borrow it as a known kernel.
 * kernels/portable/peak.kernel states the recurrence that every version of it computes. */
#ifndef GPURUN_SUITES_PEAK_LOOP_H
#define GPURUN_SUITES_PEAK_LOOP_H

#include "runner/experiment.h"

#define PEAK_SEED_LANES 64
#define PEAK_MAX_CHAINS 32

typedef struct peak_loop {
    const kernel_row *row;
    gpurun_kernel *kernel; /* the device's */
    bool is_integer, is_half;
    uint32_t chains, steps, lanes_per_group;
    int32_t a, b, c;
    uint32_t seeds[PEAK_MAX_CHAINS * PEAK_SEED_LANES];

    /* The launch: one group and one trip until changed. */
    uint32_t groups, trips;
    gpurun_span seeds_span, out_span;
} peak_loop;

/* Compiles the device's best kernel for `type`: f32, f64, f16 or i32. */
bool peak_loop_create(device *dev, const char *type, uint64_t seed, peak_loop *loop, fault *why);
uint64_t peak_loop_out_bytes(const peak_loop *loop);
/* A multiply-add is two. */
double peak_loop_operations(const peak_loop *loop);
void peak_loop_record(const peak_loop *loop, command_list *commands);
/* What lanes 0 to 63 must write; later lanes repeat them. */
void peak_loop_expect(const peak_loop *loop, uint32_t expected[PEAK_SEED_LANES]);
/* Compares `count` lanes, the first a multiple of 64, with that. */
bool peak_loop_compare(const uint32_t *expected, const uint32_t *found, uint64_t first,
                       size_t count, fault *why);

/* Creates it in an experiment, with buffers, and sized to run for a few milliseconds. */
bool peak_loop_prepare(experiment *exp, const char *type, peak_loop *loop, fault *why);
bool peak_loop_verify(experiment *exp, const peak_loop *loop, fault *why);

#endif
