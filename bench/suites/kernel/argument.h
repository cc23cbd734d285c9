/* One `arg.NAME` value: "in f32[size] random", "inout x.npy", "local f32[group]", "u32 size",
 * "struct(f32 0.5, u32 size)". */
#ifndef GPURUN_SUITES_KERNEL_ARGUMENT_H
#define GPURUN_SUITES_KERNEL_ARGUMENT_H

#include "base/json.h"
#include "suites/kernel/compound.h"
#include "suites/kernel/npy.h"

typedef enum argument_role { ROLE_IN, ROLE_OUT, ROLE_INOUT, ROLE_LOCAL, ROLE_SCALAR } argument_role;

/* What a buffer holds before a launch. */
typedef enum argument_fill {
    FILL_RANDOM, /* under `value` in size */
    FILL_VALUE,
    FILL_INDEX,
    FILL_FILE,
    FILL_COMPOUND,
} argument_fill;

typedef struct argument {
    const char *name; /* borrowed */
    char *own_name;   /* the same, of a value that is written in a step */
    argument_role role;
    bool is_constant;         /* an input that CUDA keeps in the variable of its name */
    const element_type *type; /* NULL if only its file can tell */
    uint64_t count;           /* likewise 0 */
    argument_fill fill;
    unsigned char value[8]; /* one element: a scalar, or a fill's */
    char *path;             /* for FILL_FILE, as written */
    /* If it has parts, it is the value or the buffer's contents, and the type is u8. */
    compound whole;

    /* Set by launch_read. */
    npy_array file;
    npy_array expected; /* no type: there is no such file */
    bool by_reference;  /* which made that file */
    bool unchecked;     /* expect.NAME = any */

    /* In a worker: `whole` at the offsets of the kernel's own block, if its plugin tells them. */
    unsigned char *placed;
} argument;

/* `names` are as for expression_whole. Clear the argument even if this fails. */
bool argument_read(const char *text, const json_t *names, argument *arg, value_error *why);
void argument_clear(argument *arg);
/* The word that begins a buffer; not for a scalar. */
const char *argument_role_name(argument_role role);

static inline uint64_t argument_bytes(const argument *arg)
{
    return arg->count * arg->type->block_bytes;
}

/* The array that tells the fields of its records, if they are of several types; else NULL. */
static inline const npy_array *argument_records(const argument *arg)
{
    const npy_array *array = arg->file.field_count ? &arg->file : &arg->expected;
    return array->field_count && arg->type == array->type ? array : NULL;
}

static inline bool argument_is_buffer(const argument *arg)
{
    return arg->role != ROLE_LOCAL && arg->role != ROLE_SCALAR;
}

static inline bool argument_is_output(const argument *arg)
{
    return arg->role == ROLE_OUT || arg->role == ROLE_INOUT;
}

/* An output that only other backends can vouch for. */
static inline bool argument_needs_peer(const argument *arg)
{
    return argument_is_output(arg) && !arg->expected.type && !arg->unchecked;
}

#endif
