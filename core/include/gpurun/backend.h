/* The gpurun plugin ABI. A backend is one shared object, libgpurun-NAME.so, that exports
 * gpurun_backend_v1 and needs nothing but this header.
 *
 * Rules for every call:
 * - All calls come from one thread. A plugin never prints, exits or aborts.
 * - A call that fails returns a status and writes the cause to `error`, which is never NULL. It
 *   leaves nothing behind to destroy.
 * - A NULL handle or descriptor is GPURUN_INVALID; destroy calls accept NULL and do nothing. The
 *   host checks everything else (ranges, alignment, the limits that the device reports).
 * - What a device can't do is GPURUN_UNSUPPORTED, and so is a flag or an enumerator that the
 *   plugin doesn't know. Nothing is emulated silently.
 * - A struct that begins with `size` grows only at its end, and zero in a new field means the old
 *   behaviour. The other structs never change.
 * - Pointers are borrowed for the length of the call unless a comment says otherwise.
 */
#ifndef GPURUN_BACKEND_H
#define GPURUN_BACKEND_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GPURUN_ABI_VERSION 1
#define GPURUN_EXPORT __attribute__((visibility("default")))

/* Whether the sized struct at `pointer` is long enough to hold `field`. */
#define GPURUN_HAS(pointer, type, field)                                                           \
    ((pointer)->size >= offsetof(type, field) + sizeof(((type *)0)->field))

typedef struct gpurun_device gpurun_device;
typedef struct gpurun_buffer gpurun_buffer;
typedef struct gpurun_kernel gpurun_kernel;
typedef struct gpurun_batch gpurun_batch;
typedef struct gpurun_call gpurun_call;

/* ---- Errors and logging ---- */

typedef int32_t gpurun_status;
enum {
    GPURUN_OK = 0,
    GPURUN_UNAVAILABLE =
        1, /* a loader, driver, library or compiler is missing: say how to get it */
    GPURUN_UNSUPPORTED = 2,
    GPURUN_INVALID = 3,
    GPURUN_OUT_OF_MEMORY = 4,
    GPURUN_COMPILE = 5, /* the message is the compiler's */
    GPURUN_TIMEOUT = 6,
    GPURUN_DEVICE_LOST = 7, /* the host ends the process and starts another */
    GPURUN_FAILED = 8,
};

/* The caller's buffer for a NUL-terminated UTF-8 message. */
typedef struct gpurun_error {
    char *text;
    size_t capacity;
} gpurun_error;

enum { GPURUN_LOG_DEBUG = 0, GPURUN_LOG_WARNING = 1 };

/* Valid until the process ends. `log` may be called from any thread. */
typedef struct gpurun_host {
    uint32_t size;
    uint32_t abi_version;
    void (*log)(uint32_t level, const char *message);
} gpurun_host;

/* ---- Devices ---- */

/* Receives key/value text and copies it. A later value replaces an earlier one. Numbers are
 * decimal, lists are separated by spaces, and unknown keys are kept for the results file.
 *
 * A device must report:
 *   name, driver
 *   kind                  gpu, cpu, or software (a GPU API that runs on the CPU)
 *   formats               kernel formats that it takes, best first (see gpurun_kernel_desc)
 *   modes                 of: direct replay
 *   memories              of: device pinned shared
 *   wait.spin             the API call behind GPURUN_WAIT_SPIN
 * and reports what it knows of the rest; a limit that is left out does not apply:
 *   wait.block            the API call behind GPURUN_WAIT_BLOCK; absent: unsupported
 *   integrated            1 for a GPU that is part of the processor
 *   unified_memory        1 when device memory is the host's memory
 *   stages_pageable       1 when the plugin copies pageable memory through a buffer of its own
 *   pci, uuid             0000:3b:00.0; 32 lower-case hex digits in groups of 8-4-4-4-12
 *   vendor_id, device_id  0x10de
 *   features              of: f64 f16 int_dot subgroup_sum cluster, and what native kernels ask
 *                         for by name
 *   timer_sources         of: marker command, the default first; absent: no device clock
 *   timer_resolution_ns   may have a fraction
 *   cache_variables       environment variables that name the driver's disk cache folder
 *   caches_kernels        1 when the driver is known to keep compiled kernels there
 *   unusable              why `open` will refuse this device, which is then never a default
 *   no_replay             why `modes` lacks replay, where that is not the device's doing
 *   watchdog_ms           after which the system may reset a device that is still at work on one
 *                         submission; 0: never. Absent: 2000 on a GPU, 500 on an integrated one.
 *   unit_shared_bytes     of one compute unit, for all the groups that it holds
 *   caches_uploads        1 when an upload that a batch repeats may not cross the link again
 *   overlap_lingers       1 when a direct, independent batch changes the speed of all later work
 *                         in its process: the host then takes a new process for the next case
 *   memory_bytes, cache_bytes (last level), compute_units, subgroup_size, clock_mhz
 *   max_buffer_bytes      of one allocation
 *   max_binding_bytes     of one kernel argument
 *   binding_alignment     of a kernel argument's offset; a power of two up to 4096
 *   max_group_threads, max_group_x, max_group_y, max_group_z
 *   max_groups_x, max_groups_y, max_groups_z
 *   max_shared_bytes      that a kernel may declare
 *   max_dynamic_shared_bytes   that a launch may ask for
 *   max_value_bytes       of a launch's plain arguments together
 *   max_loop_iterations   after which the driver silently ends a thread's loops, counted together
 */
typedef struct gpurun_properties {
    void *context;
    void (*set)(void *context, const char *key, const char *value);
} gpurun_properties;

/* `add` begins the next device, index 0 first. Its result lasts until the next `add`. */
typedef struct gpurun_device_list {
    void *context;
    const gpurun_properties *(*add)(void *context);
} gpurun_device_list;

typedef struct gpurun_pair {
    const char *name;
    const char *value;
} gpurun_pair;

typedef struct gpurun_device_desc {
    uint32_t size;
    uint32_t flags; /* none yet */
    uint32_t index;
    uint32_t option_count;
    const gpurun_pair *options; /* the user's; an unknown name or a bad value is GPURUN_INVALID */
} gpurun_device_desc;

/* ---- Memory ---- */

enum {
    GPURUN_MEMORY_DEVICE = 0,
    GPURUN_MEMORY_PINNED = 1, /* host memory for fast copies: used by GPURUN_COMMAND_COPY alone */
    GPURUN_MEMORY_SHARED =
        2, /* the host (while nothing is in flight) and kernels use it in place */
};

typedef struct gpurun_buffer_desc {
    uint32_t size;
    uint32_t flags; /* none yet */
    uint64_t bytes;
    uint32_t memory;
    uint32_t reserved;
} gpurun_buffer_desc;

typedef struct gpurun_span {
    gpurun_buffer *buffer;
    uint64_t offset;
    uint64_t bytes; /* never 0 */
} gpurun_span;

/* ---- Kernels ---- */

enum {
    GPURUN_ARG_BUFFER = 0,
    GPURUN_ARG_VALUE = 1, /* plain bytes */
    GPURUN_ARG_LOCAL = 2, /* a size of group-shared memory, as OpenCL's __local pointers take */
};

/* Arguments are one ordered list. An API with bindings gives the nth buffer binding n, and packs
 * values in order, each aligned to the lesser of 16 and the largest power of two in its size. */
typedef struct gpurun_arg {
    uint32_t kind;
    uint32_t bytes;    /* VALUE and LOCAL */
    const void *value; /* VALUE */
    gpurun_span span;  /* BUFFER */
} gpurun_arg;

enum {
    /* Asked only of a device with max_loop_iterations. The last argument is a buffer that the code
     * doesn't declare: each thread whose loops all ran in full adds 1 to its first 32-bit word. */
    GPURUN_KERNEL_COUNT_FINISHED = 1U << 0,
    GPURUN_KERNEL_VARIABLES = 1U << 1, /* `variables` is set; only for cuda-c and ptx */
};

/* What a variable of the code, such as a __constant__ array, begins with. It may be longer. */
typedef struct gpurun_variable {
    const char *name;
    const void *data;
    uint64_t bytes;
} gpurun_variable;

enum {
    GPURUN_PARAMETER_UNKNOWN = 0,
    GPURUN_PARAMETER_BUFFER = 1,
    GPURUN_PARAMETER_VALUE = 2,
    GPURUN_PARAMETER_LOCAL = 3,
    GPURUN_PARAMETER_OPAQUE = 4, /* an image or a sampler, which no argument can be */
};

enum {
    GPURUN_NUMBER_UNKNOWN = 0, /* also for a struct, and for memory of any type */
    GPURUN_NUMBER_FLOAT = 1,
    GPURUN_NUMBER_SIGNED = 2,
    GPURUN_NUMBER_UNSIGNED = 3,
    GPURUN_NUMBER_INTEGER = 4, /* where the format doesn't tell the sign */
};

enum {
    /* `number` comes from how the code uses a buffer, so it may be that of a struct's member. */
    GPURUN_PARAMETER_INFERRED = 1U << 0,
};

/* One scalar of a block. */
typedef struct gpurun_member {
    uint32_t offset;
    uint32_t number, number_bytes;
} gpurun_member;

/* What the code declares in an argument's place. What the plugin can't tell stays 0. */
typedef struct gpurun_parameter {
    uint32_t size;
    uint32_t flags;
    uint32_t kind;
    uint32_t number;       /* of a scalar, of a vector's lanes, or of what a pointer points to */
    uint32_t number_bytes; /* of one such number */
    uint32_t value_bytes;  /* of a whole value; for a buffer, of an address that may be null */
    const char *type;      /* as the source spells it, for messages */
    /* Of a buffer that is one block of a fixed size: all its scalars in the source's order, and a
     * matrix's by columns. The host then puts a user's struct at these offsets. */
    const gpurun_member *members;
    uint32_t member_count;
    uint32_t reserved;
} gpurun_parameter;

/* kernel_create calls `check` for each argument that it knows anything of, and fails with the
 * first status that is not GPURUN_OK. Finding out must not change the code that runs. A plugin that
 * never calls it still works, with its users' arguments unchecked. */
typedef struct gpurun_parameter_check {
    void *context;
    gpurun_status (*check)(void *context, uint32_t index, const gpurun_parameter *declared,
                           gpurun_error *error);
} gpurun_parameter_check;

/* Formats that gpurun itself supplies or passes on; FORMAT:TARGET is one for a single target.
 *   portable   source in gpurun's dialect, to which the plugin adds its prelude
 *   portable:2   the same, for a built-in kernel that needs version 2 of the prelude
 *   spirv, ptx, ptx:sm_90a, opencl-c, glsl, cuda-c
 *   native, native:avx512, native:avx2, native:neon   `code` is a gpurun_native_kernel
 */
typedef struct gpurun_kernel_desc {
    uint32_t size;
    uint32_t flags;
    const char *format;
    const void *code; /* 4-byte aligned; text is followed by a NUL that `code_bytes` leaves out */
    uint64_t code_bytes;
    const char *entry;       /* SPIR-V made from GLSL has only "main", which then stands for it */
    const char *source_name; /* the file that compiler messages name, with the line */
    /* Source formats define each as a macro, and GROUP_X, GROUP_Y and GROUP_Z too if portable.
     * SPIR-V sets the specialization constant of that name, or of that number. */
    const gpurun_pair *constants;
    uint32_t constant_count;
    uint32_t arg_count;
    const gpurun_arg *args; /* the signature: only `kind` and `bytes` are set */
    uint32_t group[3];      /* of every launch; GPURUN_INVALID if the code fixes another */
    uint32_t reserved;
    const gpurun_parameter_check *parameters; /* or NULL; an older host's `size` ends before it */
    uint32_t subgroup_size; /* that the code needs, which one of `features` offered; 0: any */
    uint32_t variable_count;
    const gpurun_variable *variables;
} gpurun_kernel_desc;

/* Members of gpurun_kernel_info for which 0 is an answer too. */
enum { GPURUN_KNOWS_PRIVATE_BYTES = 1U << 0, GPURUN_KNOWS_SPILLS = 1U << 1 };

enum {
    /* The answer may take as long as a compilation. The code that runs must not change. */
    GPURUN_INFO_THOROUGH = 1U << 0,
};

/* The host sets `size` and what is marked as given, and zeroes the rest; what the plugin doesn't
 * know stays 0. */
typedef struct gpurun_kernel_info {
    uint32_t size;
    uint32_t max_group_threads;
    uint32_t shared_bytes; /* declared by the kernel */
    uint32_t registers;    /* a thread */
    /* An older host's `size` ends here. */
    uint32_t known;         /* GPURUN_KNOWS_ flags */
    uint32_t private_bytes; /* of a thread's variables that lie in memory, spilled ones included */
    uint32_t spills;        /* as the compiler counts them: registers, or stores of them */
    uint32_t subgroup_size; /* that the compiler chose */
    /* Given: flags, which the plugin may ignore, and a launch's group and dynamic shared bytes. */
    uint32_t flags, launch_threads, launch_shared_bytes;
    /* That a compute unit holds at once: of that launch, if one is given, and of any at most. */
    uint32_t resident_threads, max_resident_threads;
    uint32_t reserved;
} gpurun_kernel_info;

/* A CPU kernel's share of a launch: groups `first` to `first + count - 1`, x varying fastest. */
typedef struct gpurun_native_range {
    uint32_t size;
    uint32_t groups[3];
    uint64_t first;
    uint64_t count;
    void *const *args; /* a buffer's first byte, or a value's */
    void *shared;      /* this thread's dynamic shared bytes, 64-byte aligned */
} gpurun_native_range;

typedef struct gpurun_native_kernel {
    void (*run)(const gpurun_native_range *range);
} gpurun_native_kernel;

/* ---- Work ---- */

enum {
    GPURUN_COMMAND_LAUNCH = 0,   /* kernel, args, groups, group, shared_bytes, cluster */
    GPURUN_COMMAND_COPY = 1,     /* source to target, at any byte; one of them may be pinned */
    GPURUN_COMMAND_UPLOAD = 2,   /* pageable `host` to target; read anew at each dispatch */
    GPURUN_COMMAND_DOWNLOAD = 3, /* source to pageable `host`; there when sync returns */
    GPURUN_COMMAND_FILL = 4,     /* target with `pattern`; offset and length are multiples of 4 */
    GPURUN_COMMAND_CALL = 5,     /* an extension's `call`, with args */
};

typedef struct gpurun_command {
    uint32_t size;
    uint32_t flags; /* none yet */
    uint32_t kind;
    uint32_t arg_count;
    const gpurun_arg *args;
    gpurun_kernel *kernel;
    gpurun_call *call;
    uint32_t groups[3];
    uint32_t group[3];
    uint32_t cluster[3];   /* all 0: no clusters */
    uint32_t shared_bytes; /* dynamic */
    gpurun_span source;
    gpurun_span target;
    void *host;
    uint32_t pattern;
    uint32_t reserved;
} gpurun_command;

enum {
    GPURUN_MODE_DIRECT = 0, /* every dispatch issues, or records, the commands */
    GPURUN_MODE_REPLAY = 1, /* recorded once, in batch_create */
};

enum {
    /* The commands of one repeat may overlap. Without it, each sees the results of the last. */
    GPURUN_BATCH_INDEPENDENT = 1U << 0,
    /* Keep timestamps. A batch without this flag must not pay for them. */
    GPURUN_BATCH_TIMED = 1U << 1,
    /* Nothing starts until all is queued, so the host's pace leaves no gaps. The plugin picks the
     * way, whatever `mode` says. */
    GPURUN_BATCH_GATED = 1U << 2,
};

/* The commands, and all that they point to, stay valid until the batch is destroyed. */
typedef struct gpurun_batch_desc {
    uint32_t size;
    uint32_t flags;
    const gpurun_command *commands; /* step through them with gpurun_command_at */
    uint32_t command_count;         /* at least 1 */
    uint32_t repeat;                /* times that one dispatch runs the list; at least 1 */
    uint32_t mode;
    uint32_t reserved;
} gpurun_batch_desc;

/* A newer host's commands may be longer than this header's. */
static inline const gpurun_command *gpurun_command_at(const gpurun_command *commands, size_t index)
{
    return (const gpurun_command *)(const void *)((const char *)commands + index * commands->size);
}

enum {
    GPURUN_WAIT_SPIN = 0,  /* the lowest latency; yields if the device runs on the host's cores */
    GPURUN_WAIT_BLOCK = 1, /* sleeps */
};

enum {
    GPURUN_SOURCE_MARKER = 0,  /* markers queued before and after the work */
    GPURUN_SOURCE_COMMAND = 1, /* the first command's own start to the last one's own end */
};

enum {
    /* The driver was still handing a gated batch to the device as it ran, and set the pace. */
    GPURUN_INTERVAL_STARVED = 1U << 0,
};

/* The host sets `size`. Report what the clock says, even zero or less: the host judges it. */
typedef struct gpurun_interval {
    uint32_t size;
    uint32_t source;
    double nanoseconds;
    uint32_t flags; /* the host zeroes it; an older host's `size` ends before it */
    uint32_t reserved;
} gpurun_interval;

/* ---- The backend ---- */

/* Valid until the process ends. Every slot is required except `extension`. */
typedef struct gpurun_backend {
    uint32_t size;
    uint32_t abi_version; /* GPURUN_ABI_VERSION */
    const char *name;     /* lower-case letters, digits, '-' and '_' */
    const char *version;

    /* Loads the driver. No device is GPURUN_UNAVAILABLE. The order is the same in every process. */
    gpurun_status (*enumerate)(const gpurun_device_list *list, gpurun_error *error);
    /* Follows `enumerate`. `changes` takes the properties that opening or the options decided. */
    gpurun_status (*open)(const gpurun_device_desc *desc, const gpurun_properties *changes,
                          gpurun_device **device, gpurun_error *error);
    /* The host has destroyed all else first. */
    void (*close)(gpurun_device *device);

    /* One real allocation, not touched and not pooled. `*host` is its address if it is pinned or
     * shared, else NULL. A size that can't be had, however large, is GPURUN_OUT_OF_MEMORY. */
    gpurun_status (*alloc)(gpurun_device *device, const gpurun_buffer_desc *desc,
                           gpurun_buffer **buffer, void **host, gpurun_error *error);
    /* Nothing in flight is freed or destroyed, and a batch is destroyed before what it uses. */
    void (*free)(gpurun_device *device, gpurun_buffer *buffer);
    /* Device or shared memory, at any byte, with nothing in flight. Complete on return. */
    gpurun_status (*upload)(gpurun_device *device, const gpurun_span *target, const void *host,
                            gpurun_error *error);
    gpurun_status (*download)(gpurun_device *device, const gpurun_span *source, void *host,
                              gpurun_error *error);

    /* All compilation happens here, and none uses fast math. */
    gpurun_status (*kernel_create)(gpurun_device *device, const gpurun_kernel_desc *desc,
                                   gpurun_kernel **kernel, gpurun_error *error);
    gpurun_status (*kernel_info)(gpurun_device *device, gpurun_kernel *kernel,
                                 gpurun_kernel_info *info, gpurun_error *error);
    void (*kernel_destroy)(gpurun_device *device, gpurun_kernel *kernel);

    /* Runs nothing. */
    gpurun_status (*batch_create)(gpurun_device *device, const gpurun_batch_desc *desc,
                                  gpurun_batch **batch, gpurun_error *error);
    void (*batch_destroy)(gpurun_device *device, gpurun_batch *batch);
    /* Submits a batch that is not in flight. Several may be; they run in order, and each sees the
     * results of those before. `wait` is how the next sync will wait. */
    gpurun_status (*dispatch)(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                              gpurun_error *error);
    /* Returns when all is done and visible to the host. It has no deadline. */
    gpurun_status (*sync)(gpurun_device *device, uint32_t wait, gpurun_error *error);
    /* The last dispatch, all repeats, after sync. GPURUN_INVALID if the batch is not timed. */
    gpurun_status (*timestamps)(gpurun_device *device, gpurun_batch *batch,
                                gpurun_interval *interval, gpurun_error *error);

    /* The table of that name, valid until `close`, or NULL. */
    const void *(*extension)(gpurun_device *device, const char *name);
} gpurun_backend;

/* The one export. It loads no driver and can't fail. */
GPURUN_EXPORT const gpurun_backend *gpurun_backend_v1(const gpurun_host *host);

/* ---- Extensions: each is optional, and its name ends in its revision ---- */

#define GPURUN_EXT_BLAS "gpurun.blas/1"

/* All matrices are row-major and dense. Arithmetic is true fp32: no TF32. */
enum {
    GPURUN_BLAS_GEMM_F32 = 0,   /* args A (m x k), B (k x n), C (m x n): C = A B */
    GPURUN_BLAS_GEMM_F16 = 1,   /* the same with half A and B, summed and stored as float */
    GPURUN_BLAS_MATVEC_F32 = 2, /* args W (m x k), x, y: y += W x; n is 1 */
    GPURUN_BLAS_GEMM_BF16 = 3,  /* as GEMM_F16, with bfloat16 */
    GPURUN_BLAS_GEMM_I8 = 4,    /* A (m x k), B (n x k) of int8, C of int32: C = A B^T */
    GPURUN_BLAS_GEMM_F8 = 5,    /* as GEMM_I8, with E4M3, summed and stored as float */
};

typedef struct gpurun_blas_desc {
    uint32_t size;
    uint32_t routine;
    uint64_t m, n, k;
} gpurun_blas_desc;

typedef struct gpurun_blas {
    uint32_t size;
    /* Loads the library on first use. `about` takes `library`, `library_version` and whatever
     * else decides its speed. */
    gpurun_status (*call_create)(gpurun_device *device, const gpurun_blas_desc *desc,
                                 const gpurun_properties *about, gpurun_call **call,
                                 gpurun_error *error);
    void (*call_destroy)(gpurun_device *device, gpurun_call *call);
} gpurun_blas;

#define GPURUN_EXT_TENSOR_MAP "gpurun.tensor_map/1"
#define GPURUN_TENSOR_MAP_BYTES 128

/* A row-major matrix that a kernel copies a box at a time. Reads past its edges give zeros. */
typedef struct gpurun_tensor_map_desc {
    uint32_t size;
    uint32_t element_bytes; /* 1: byte; 2: half; 4: float */
    gpurun_span span;
    uint64_t rows, columns;
    uint64_t row_bytes;
    uint32_t box_rows, box_columns;
    uint32_t swizzle_bytes; /* 0, 32, 64 or 128 */
    uint32_t reserved;
} gpurun_tensor_map_desc;

typedef struct gpurun_tensor_maps {
    uint32_t size;
    /* Writes GPURUN_TENSOR_MAP_BYTES to `map`, which need not be aligned, for a value argument. */
    gpurun_status (*encode)(gpurun_device *device, const gpurun_tensor_map_desc *desc, void *map,
                            gpurun_error *error);
} gpurun_tensor_maps;

#define GPURUN_EXT_MONITOR "gpurun.monitor/1"

enum { GPURUN_THROTTLE_POWER = 1U << 0, GPURUN_THROTTLE_HEAT = 1U << 1 };

/* The host sets `size` and zeroes the rest; what the plugin doesn't know stays 0. */
typedef struct gpurun_reading {
    uint32_t size;
    uint32_t throttles; /* why the clock is held down */
    double clock_mhz;
    double max_clock_mhz;
    double watts;
} gpurun_reading;

typedef struct gpurun_monitor {
    uint32_t size;
    /* May be called while work is in flight. */
    gpurun_status (*read)(gpurun_device *device, gpurun_reading *reading, gpurun_error *error);
    /* Optional: properties that are too slow to find while opening, such as those by which
     * docs/findings.md judges a card's health. */
    void (*describe)(gpurun_device *device, const gpurun_properties *properties);
    /* Optional: the device's counter of energy since some moment, which may move in steps. Without
     * it the host adds up `watts`, or reads the system's sensors of the device's `pci`. */
    gpurun_status (*energy)(gpurun_device *device, double *joules, gpurun_error *error);
} gpurun_monitor;

#define GPURUN_EXT_KERNELS "gpurun.kernels/1"

typedef struct gpurun_kernels {
    uint32_t size;
    /* Asked first for each of gpurun's own kernels, with no format or code in `desc`: the plugin
     * may build its own version of `entry`, for those constants, arguments and group shape.
     * GPURUN_UNSUPPORTED means that it has none, and the host looks for a format instead. */
    gpurun_status (*create)(gpurun_device *device, const gpurun_kernel_desc *desc,
                            gpurun_kernel **kernel, gpurun_error *error);
} gpurun_kernels;

#define GPURUN_EXT_REGIONS "gpurun.regions/1"

/* The device's clock around any calls: allocations, dispatches and syncs. Regions don't nest. */
typedef struct gpurun_regions {
    uint32_t size;
    /* `source` is one of the device's timer_sources, else GPURUN_UNSUPPORTED. COMMAND covers the
     * timed batches dispatched in the region, which live until it ends; with none it reads 0. */
    gpurun_status (*begin)(gpurun_device *device, uint32_t source, gpurun_error *error);
    /* Waits for all work, as `sync` does. */
    gpurun_status (*end)(gpurun_device *device, uint32_t wait, gpurun_interval *interval,
                         gpurun_error *error);
} gpurun_regions;

#ifdef __cplusplus
}
#endif

#endif
