/* The multiply-add loop's values and its check: `peak` times it, and `timer` and `startup` borrow
 * it as a known kernel. */
#ifndef GPURUN_SUITES_PEAK_LOOP_H
#define GPURUN_SUITES_PEAK_LOOP_H

#include "peak/peak.h"
#include "runner/experiment.h"

#define PEAK_SEED_LANES 64
#define PEAK_MAX_CHAINS 32

typedef struct peak_loop {
    peak_launch launch;
    bool is_integer;
    uint32_t product; /* of each of the matrix units' terms */
    uint32_t seeds[PEAK_MAX_CHAINS * PEAK_SEED_LANES];
    const program_buffer *sums; /* in an experiment */
} peak_loop;

/* Chooses the device's best kernel for f32, f64, f16, i32 or i8, and its values. */
bool peak_loop_create(const device_traits *traits, const element_type *type, uint64_t seed,
                      peak_loop *loop, fault *why);
/* A multiply-add is two. */
double peak_loop_operations(const peak_loop *loop);
/* Of what a launch wrote. */
bool peak_loop_check(device *dev, const peak_loop *loop, region sums, fault *why);

/* Creates it as the experiment's program, sized to run for a few milliseconds. */
bool peak_loop_prepare(experiment *exp, const element_type *type, peak_loop *loop, fault *why);
/* The same on the matrix units, for a type of their factors. */
bool peak_loop_prepare_matrices(experiment *exp, const element_type *type, peak_loop *loop,
                                fault *why);

/* For a row on matrix units: says so if the device only emulates them. */
void peak_note_emulation(experiment *exp);

#define PEAK_TENSOR "tensor_"
/* The suite's `type` for the matrix units' rate with such factors, or NULL. */
const char *peak_tensor_name(const element_type *type);

#endif
