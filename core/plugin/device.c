#include "plugin/device_state.h"

#include "base/host.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"

#include <string.h>

static const char *const memory_names[] = {"device", "pinned", "shared"};

#define WATCHDOG_KEY "watchdog_ms" /* an option of every backend, which replaces the property */

bool device_open(const gpurun_backend *backend, uint32_t index, const json_t *properties,
                 const json_t *options, device **dev, fault *why)
{
    const char *watchdog = json_get_text(options, WATCHDOG_KEY);
    if (watchdog && (!*watchdog || watchdog[strspn(watchdog, "0123456789")]))
        return fault_fail(why, "invalid", "%s is '%s', not a whole number of milliseconds",
                          WATCHDOG_KEY, watchdog);
    gpurun_pair *pairs = memory_zeroed(json_object_size(options), sizeof *pairs);
    gpurun_device_desc desc = {.size = sizeof desc, .index = index, .options = pairs};
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)options, name, value)
        if (!text_equal(name, WATCHDOG_KEY))
            pairs[desc.option_count++] = (gpurun_pair){name, json_string_value(value)};

    json_t *merged = json_deep_copy(properties);
    gpurun_properties changes = plugin_properties_into(merged);
    gpurun_error error = plugin_error_into(why);
    gpurun_device *handle = NULL;
    bool opened = plugin_succeeded(backend->open(&desc, &changes, &handle, &error), why);
    free(pairs);
    if (!opened) {
        json_decref(merged);
        return false;
    }
    if (watchdog)
        json_set_text(merged, WATCHDOG_KEY, watchdog);
    *dev = memory_zeroed(1, sizeof **dev);
    **dev = (device){backend, handle, merged, device_traits_of(merged),
                     memory_zeroed(1, sizeof(struct device_state))};
    return true;
}

void device_close(device *dev)
{
    if (!dev)
        return;
    struct device_state *state = dev->state;
    for (size_t i = 0; i < state->kernel_count; i++) {
        device_kernel_destroy(dev, state->kernels[i].handle);
        free(state->kernels[i].refusal);
    }
    for (size_t i = 0; i < state->buffers.capacity; i++)
        if (state->buffers.slots[i].bytes)
            dev->backend->free(dev->handle, state->buffers.slots[i].handle);
    dev->backend->close(dev->handle);
    json_decref(dev->properties);
    free(state->kernels);
    free(state->buffers.slots);
    free(state);
    free(dev);
}

const char *device_property(const device *dev, const char *key)
{
    return json_get_text(dev->properties, key);
}

const void *device_extension(const device *dev, const char *name)
{
    if (!GPURUN_HAS(dev->backend, gpurun_backend, extension) || !dev->backend->extension)
        return NULL;
    return dev->backend->extension(dev->handle, name);
}

bool device_has_room(const device *dev, uint64_t bytes, uint32_t memory, fault *why)
{
    if (memory == GPURUN_MEMORY_DEVICE) {
        uint64_t total = bytes;
        const buffer_table *live = &dev->state->buffers;
        for (size_t i = 0; i < live->capacity; i++)
            if (live->slots[i].memory == GPURUN_MEMORY_DEVICE)
                total = size_add(total, live->slots[i].bytes);
        if (!device_within(total, dev->traits.memory_bytes, "bytes of device memory", why))
            return false;
    }
    bool on_host = memory != GPURUN_MEMORY_DEVICE || dev->traits.unified_memory;
    return !on_host || host_has_room(bytes, why);
}

bool device_alloc(device *dev, uint64_t bytes, uint32_t memory, gpurun_span *span, void **host,
                  fault *why)
{
    if (!bytes || memory >= COUNT_OF(memory_names))
        return fault_fail(why, "invalid", "an allocation has no bytes, or no kind");
    if (memory != GPURUN_MEMORY_DEVICE &&
        !text_has_word(device_property(dev, "memories"), memory_names[memory]))
        return fault_skip(why, "unsupported", "the device has no %s memory", memory_names[memory]);
    if (!device_within(bytes, dev->traits.max_buffer_bytes, "bytes in one buffer", why))
        return false;

    gpurun_buffer_desc desc = {.size = sizeof desc, .bytes = bytes, .memory = memory};
    gpurun_error error = plugin_error_into(why);
    gpurun_buffer *buffer = NULL;
    void *address = NULL;
    if (!plugin_succeeded(dev->backend->alloc(dev->handle, &desc, &buffer, &address, &error), why))
        return false;
    buffer_table_add(&dev->state->buffers, (live_buffer){buffer, bytes, memory});
    *span = (gpurun_span){buffer, 0, bytes};
    if (host)
        *host = memory == GPURUN_MEMORY_DEVICE ? NULL : address;
    return true;
}

void device_free(device *dev, gpurun_buffer *buffer)
{
    if (buffer_table_remove(&dev->state->buffers, buffer))
        dev->backend->free(dev->handle, buffer);
}

bool device_upload(device *dev, gpurun_span target, const void *host, fault *why)
{
    gpurun_error error = plugin_error_into(why);
    return device_check_span(dev, target, why) &&
           plugin_succeeded(dev->backend->upload(dev->handle, &target, host, &error), why);
}

bool device_download(device *dev, gpurun_span source, void *host, fault *why)
{
    gpurun_error error = plugin_error_into(why);
    return device_check_span(dev, source, why) &&
           plugin_succeeded(dev->backend->download(dev->handle, &source, host, &error), why);
}

bool device_batch_create(device *dev, const command_list *commands, batch_options options,
                         gpurun_batch **batch, fault *why)
{
    if (!options.checked && !device_check_commands(dev, commands, why))
        return false;
    gpurun_batch_desc desc = {
        .size = sizeof desc,
        .flags = options.flags,
        .commands = commands->items,
        .command_count = (uint32_t)commands->count,
        .repeat = options.repeat ? options.repeat : 1,
        .mode = options.mode,
    };
    gpurun_error error = plugin_error_into(why);
    return plugin_succeeded(dev->backend->batch_create(dev->handle, &desc, batch, &error), why);
}

void device_batch_destroy(device *dev, gpurun_batch *batch)
{
    dev->backend->batch_destroy(dev->handle, batch);
}

bool device_dispatch(device *dev, gpurun_batch *batch, uint32_t wait, fault *why)
{
    gpurun_error error = plugin_error_into(why);
    gpurun_status status = dev->backend->dispatch(dev->handle, batch, wait, &error);
    if (status == GPURUN_OK)
        return true;
    /* Part of it may be running, and the caller is about to free what it uses. */
    fault ignored;
    device_sync(dev, GPURUN_WAIT_SPIN, &ignored);
    return plugin_succeeded(status, why);
}

bool device_sync(device *dev, uint32_t wait, fault *why)
{
    gpurun_error error = plugin_error_into(why);
    return plugin_succeeded(dev->backend->sync(dev->handle, wait, &error), why);
}

bool device_timestamps(device *dev, gpurun_batch *batch, gpurun_interval *interval, fault *why)
{
    *interval = (gpurun_interval){.size = sizeof *interval};
    gpurun_error error = plugin_error_into(why);
    return plugin_succeeded(dev->backend->timestamps(dev->handle, batch, interval, &error), why);
}

bool device_run(device *dev, const command_list *commands, fault *why)
{
    gpurun_batch *batch = NULL;
    if (!device_batch_create(dev, commands, (batch_options){0}, &batch, why))
        return false;
    bool ran = device_dispatch(dev, batch, GPURUN_WAIT_SPIN, why) &&
               device_sync(dev, GPURUN_WAIT_SPIN, why);
    device_batch_destroy(dev, batch);
    return ran;
}

json_t *device_describe(device *dev)
{
    const gpurun_monitor *monitor = device_extension(dev, GPURUN_EXT_MONITOR);
    json_t *described = json_deep_copy(dev->properties);
    if (monitor && GPURUN_HAS(monitor, gpurun_monitor, describe) && monitor->describe) {
        gpurun_properties more = plugin_properties_into(described);
        monitor->describe(dev->handle, &more);
    }
    /* What the user or `open` said of it stands. */
    if (device_property(dev, WATCHDOG_KEY))
        json_set_text(described, WATCHDOG_KEY, device_property(dev, WATCHDOG_KEY));
    dev->traits.watchdog_ms = device_traits_of(described).watchdog_ms;
    return described;
}

bool device_read_monitor(const device *dev, gpurun_reading *reading)
{
    const gpurun_monitor *monitor = device_extension(dev, GPURUN_EXT_MONITOR);
    *reading = (gpurun_reading){.size = sizeof *reading};
    fault ignored;
    gpurun_error error = plugin_error_into(&ignored);
    return monitor && monitor->read(dev->handle, reading, &error) == GPURUN_OK &&
           reading->clock_mhz > 0;
}
