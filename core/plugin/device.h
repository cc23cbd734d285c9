/* An open device. Arguments are checked here, once for every plugin: a passed limit is a skip with
 * both numbers, and a misuse is a failure. */
#ifndef GPURUN_PLUGIN_DEVICE_H
#define GPURUN_PLUGIN_DEVICE_H

#include "plugin/commands.h"
#include "plugin/kernel_row.h"
#include "plugin/plugin.h"

/* The properties that planning needs, parsed. A limit that doesn't apply is UINT64_MAX. */
typedef struct device_traits {
    const char *formats, *features; /* lists for text_has_word */
    bool is_gpu;                    /* false for the CPU and for software devices */
    bool unified_memory;
    uint64_t memory_bytes, max_buffer_bytes, max_binding_bytes;
    uint64_t max_group_threads, max_group[3], max_groups[3];
    uint64_t max_shared_bytes, max_dynamic_shared_bytes, max_value_bytes, max_loop_iterations;
    uint64_t binding_alignment;                         /* at least 16 */
    uint64_t cache_bytes, compute_units, subgroup_size; /* 0: unknown */
    uint64_t vendor_id, unit_shared_bytes;              /* likewise */
    uint64_t watchdog_ms;                               /* 0: work may take any time */
} device_traits;

enum { VENDOR_ID_AMD = 0x1002, VENDOR_ID_NVIDIA = 0x10de };

/* The traits borrow text from `properties`. */
device_traits device_traits_of(const json_t *properties);
/* Whether the device has the row's features, and room for its group and shared memory. Formats
 * are not looked at, since a plugin may bring its own version. */
bool device_traits_allow(const device_traits *traits, const kernel_row *row, fault *why);

/* The last cache's size, or where the API doesn't tell, the most that such a device may have. */
uint64_t device_largest_cache(const device_traits *traits);
/* How long one submission of ours may take, which is well short of the watchdog; or infinite. */
double device_longest_work_s(const device_traits *traits);
/* Else a skip with both times. `evidence` reads before a time: "smaller sizes predict". */
bool device_within_watchdog(const device_traits *traits, double seconds, const char *evidence,
                            fault *why);

bool device_traits_allow_group(const device_traits *traits, const uint32_t group[3], fault *why);
/* Else a skip with both numbers. `what` reads after a number: "threads a group". */
bool device_within(uint64_t needed, uint64_t most, const char *what, fault *why);

typedef struct device {
    const gpurun_backend *backend;
    gpurun_device *handle;
    json_t *properties;
    device_traits traits;
    struct device_state *state; /* live buffers and cached kernels */
} device;

/* `properties` are that index's from plugin_enumerate; `options` is an object of text, or NULL. */
bool device_open(const gpurun_backend *backend, uint32_t index, const json_t *properties,
                 const json_t *options, device **dev, fault *why);
void device_close(device *dev);
/* NULL if the plugin doesn't report it. */
const char *device_property(const device *dev, const char *key);
const void *device_extension(const device *dev, const char *name);
/* Its properties, with those that are too slow to find while opening. The caller frees them. */
json_t *device_describe(device *dev);
/* False if the plugin can't tell the device's clock. */
bool device_read_monitor(const device *dev, gpurun_reading *reading);

/* Skips if the device, or the host's or container's free memory, can't take this many more bytes
 * of that GPURUN_MEMORY_ kind. It reads files, so keep it out of timed code. */
bool device_has_room(const device *dev, uint64_t bytes, uint32_t memory, fault *why);
/* Cheap enough to time. `*span` is the whole buffer; `host` may be NULL. */
bool device_alloc(device *dev, uint64_t bytes, uint32_t memory, gpurun_span *span, void **host,
                  fault *why);
void device_free(device *dev, gpurun_buffer *buffer);
bool device_upload(device *dev, gpurun_span target, const void *host, fault *why);
bool device_download(device *dev, gpurun_span source, void *host, fault *why);

/* A built-in kernel, in the device's best format; compiled once and kept until device_close.
 * `signature` has the kinds and sizes of its arguments. */
bool device_kernel(device *dev, const kernel_row *row, const gpurun_arg *signature,
                   size_t arg_count, gpurun_kernel **kernel, fault *why);
/* Records the `format` and `toolchain` in which device_kernel found it. */
void device_describe_kernel(const device *dev, const kernel_row *row, json_t *chosen);
/* Any kernel, for the caller to destroy. `desc->size` is filled in. */
bool device_kernel_create(device *dev, const gpurun_kernel_desc *desc, gpurun_kernel **kernel,
                          fault *why);
/* What the compiler says of it; zeroed if the plugin fails. */
gpurun_kernel_info device_kernel_info(const device *dev, gpurun_kernel *kernel);
/* The same, with the members that the host gives taken from `question`. */
gpurun_kernel_info device_kernel_ask(const device *dev, gpurun_kernel *kernel,
                                     gpurun_kernel_info question);
void device_kernel_destroy(device *dev, gpurun_kernel *kernel);

typedef struct batch_options {
    uint32_t mode;
    uint32_t flags;
    uint32_t repeat; /* 0 means 1 */
    bool checked;    /* by device_check_commands already, where making the batch is timed */
} batch_options;

bool device_check_commands(const device *dev, const command_list *commands, fault *why);
/* `commands` must not change until the batch is destroyed. */
bool device_batch_create(device *dev, const command_list *commands, batch_options options,
                         gpurun_batch **batch, fault *why);
void device_batch_destroy(device *dev, gpurun_batch *batch);
bool device_dispatch(device *dev, gpurun_batch *batch, uint32_t wait, fault *why);
bool device_sync(device *dev, uint32_t wait, fault *why);
bool device_timestamps(device *dev, gpurun_batch *batch, gpurun_interval *interval, fault *why);
/* Runs the commands once and waits: for setting up, not for timing. */
bool device_run(device *dev, const command_list *commands, fault *why);

static inline gpurun_span span_part(gpurun_span whole, uint64_t offset, uint64_t bytes)
{
    return (gpurun_span){whole.buffer, whole.offset + offset, bytes};
}

#endif
