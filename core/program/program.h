/* A program is data: buffers, and steps that run in order. Building one touches no device;
 * executor.h runs it. A zeroed program is empty. */
#ifndef GPURUN_PROGRAM_PROGRAM_H
#define GPURUN_PROGRAM_PROGRAM_H

#include "program/buffer.h"

typedef enum step_arg_kind {
    STEP_ARG_BUFFER,
    STEP_ARG_TENSOR_MAP, /* a value that the device makes from a buffer */
    STEP_ARG_VALUE,
    STEP_ARG_LOCAL, /* a size of group-shared memory */
} step_arg_kind;

#define OPERAND_WORKSPACE UINT32_MAX

typedef struct step_arg {
    step_arg_kind kind;
    /* A planner has no buffers, so it numbers its operands, and program_append binds them. */
    uint32_t operand;
    const program_buffer *buffer;
    uint64_t offset; /* a multiple of 4096 */
    uint64_t bytes;  /* of a buffer's part, where 0 is all of it; of a value; or of local memory */
    union {
        uint64_t value;
        const void *long_value;     /* of over 8 bytes */
        gpurun_tensor_map_desc map; /* all but `size` and `span` */
    };
} step_arg;

static inline step_arg arg_buffer(const program_buffer *buffer)
{
    return (step_arg){.buffer = buffer};
}

static inline step_arg arg_operand(uint32_t operand)
{
    return (step_arg){.operand = operand};
}

/* Its low 32 bits. */
static inline step_arg arg_word(uint64_t value)
{
    return (step_arg){.kind = STEP_ARG_VALUE, .bytes = 4, .value = value};
}

/* Over 8 bytes are borrowed, not copied. */
step_arg arg_value(const void *value, size_t bytes);

typedef enum step_kind {
    STEP_LAUNCH,
    STEP_COPY, /* all of its first argument to its second, in any memories */
    STEP_CALL, /* of the device's library */
} step_kind;

typedef struct program_step {
    step_kind kind;
    /* They are also the signature that a kernel is compiled with. */
    step_arg *args;
    size_t arg_count;

    /* A launch has a built-in kernel, or a source that is borrowed and needs no signature. */
    const kernel_row *kernel;
    const gpurun_kernel_desc *source;
    uint64_t groups[3]; /* 0 means 1 */
    uint32_t cluster[3];
    uint32_t shared_bytes;    /* dynamic */
    uint64_t loop_iterations; /* at most, of one thread's loops together */

    gpurun_blas_desc routine; /* of a call; all but `size` */

    /* The executor's. */
    gpurun_kernel *compiled;
    gpurun_call *call;
} program_step;

/* In a step's initialiser. */
#define STEP_ARGS(...)                                                                             \
    .args = (step_arg[]){__VA_ARGS__},                                                             \
    .arg_count = sizeof((step_arg[]){__VA_ARGS__}) / sizeof(step_arg)

typedef struct program {
    program_buffer **buffers; /* its own; steps may use others, which must outlive it */
    size_t buffer_count;
    program_step *steps;
    size_t step_count;
    /* Where steps leave results for the next few. Zeroed once; all runs share it. */
    program_buffer workspace;
} program;

/* Fills an empty program with some fixed work for that device. Clear it even if this fails. */
typedef bool program_planner(const device_traits *traits, program *out, fault *why);

/* The result lasts as long as the program. */
program_buffer *program_add_buffer(program *prog, program_buffer buffer);
/* Copies the arguments. The result is valid until the next step is added. */
program_step *program_add_step(program *prog, program_step step);
void program_add_arg(program_step *added, step_arg arg);
void program_add_copy(program *prog, const program_buffer *source, const program_buffer *target);
/* So many more bytes of the workspace. */
step_arg program_reserve(program *prog, uint64_t bytes);
/* Adds `part`'s steps, with these buffers as its operands. Parts use the workspace in turn. */
void program_append(program *prog, const program *part, const program_buffer *const *operands);
/* Of one that is not loaded. Leaves it empty. */
void program_clear(program *prog);

/* Else a skip that names the limit. */
bool program_fits(const device_traits *traits, const program *prog, fault *why);
/* That its cold buffers have; at least 1. */
uint64_t program_copies(const program *prog);

#endif
