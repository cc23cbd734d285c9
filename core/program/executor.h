/* Puts a program on a device, and turns it into batches: one command for each step. */
#ifndef GPURUN_PROGRAM_EXECUTOR_H
#define GPURUN_PROGRAM_EXECUTOR_H

#include "plugin/stopwatch.h"
#include "program/program.h"

/* Makes the steps' kernels and library calls. `about` takes what a library says of itself, and may
 * be NULL. */
bool program_compile(device *dev, program *prog, json_t *about, fault *why);
/* That, and then its buffers and workspace. Both do only what is not yet done, so a program may
 * grow between calls. */
bool program_load(device *dev, program *prog, json_t *about, fault *why);
/* Frees it, on the device and on the host, however far loading came. Leaves it empty. */
void program_destroy(device *dev, program *prog);

/* What goes into a batch. Zeroed, it is all steps, once, on the first copy of cold data. */
typedef struct program_range {
    uint64_t first_copy, runs; /* each run takes the next copy */
    size_t first_step, step_count;
} program_range;

bool program_record(device *dev, const program *prog, program_range range, command_list *commands,
                    fault *why);
/* Makes a zeroed stopwatch ready. Clear it even if this fails. */
bool program_batch(device *dev, const program *prog, program_range range, batch_options options,
                   stopwatch *watch, fault *why);
/* Makes a batch, and times it once. */
bool program_time(device *dev, const program *prog, program_range range, batch_options options,
                  uint32_t wait, sample *out, fault *why);
/* Runs all steps once and waits: for checks, not for timing. */
bool program_run(device *dev, const program *prog, fault *why);

/* Each acts on the program's own buffers that ask for it. */
bool program_poison(device *dev, const program *prog, fault *why);
bool program_needs_restoring(const program *prog);
bool program_restore(device *dev, const program *prog, fault *why);
bool program_check_guards(device *dev, const program *prog, fault *why);

#endif
