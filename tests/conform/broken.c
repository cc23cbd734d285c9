/* Devices, memory and kernels. */
#include "broken.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const gpurun_backend *sound;

bool breaks(const char *rule)
{
    const char *chosen = getenv("GPURUN_BREAK");
    return chosen && strcmp(chosen, rule) == 0;
}

static void set_property(void *context, const char *key, const char *value)
{
    const gpurun_properties *out = context;
    if (breaks("properties:missing") && strcmp(key, "wait.spin") == 0)
        return;
    if (breaks("no-emulation") && strcmp(key, "modes") == 0)
        value = "direct";
    if (breaks("fixed-group") && strcmp(key, "formats") == 0)
        value = "glsl";
    out->set(out->context, key, value);
}

static const gpurun_properties *give_properties(void *context)
{
    return context;
}

static gpurun_status enumerate(const gpurun_device_list *list, gpurun_error *error)
{
    const gpurun_properties *out = list->add(list->context);
    gpurun_properties filter = {(void *)out, set_property};
    const gpurun_status status =
        sound->enumerate(&(gpurun_device_list){&filter, give_properties}, error);
    if (breaks("properties:form"))
        plugin_set(out, "binding_alignment", "48");
    if (breaks("device-order"))
        plugin_set(out, "name", "device of process %d", getpid());
    return status;
}

static bool was_closed;

static gpurun_status open_device(const gpurun_device_desc *desc, const gpurun_properties *changes,
                                 gpurun_device **device, gpurun_error *error)
{
    const gpurun_properties filter = {(void *)changes, set_property};
    if (was_closed && breaks("close"))
        return plugin_fail(error, GPURUN_FAILED, "the device is still held");
    if (!desc)
        return plugin_null_handle(error);
    gpurun_device_desc changed = *desc;
    if (breaks("options"))
        changed.option_count = 0;
    return sound->open(&changed, &filter, device, error);
}

static void close_device(gpurun_device *device)
{
    was_closed = device;
    sound->close(device);
}

static gpurun_status alloc(gpurun_device *device, const gpurun_buffer_desc *desc,
                           gpurun_buffer **buffer, void **host, gpurun_error *error)
{
    if (!desc)
        return plugin_null_handle(error);
    gpurun_buffer_desc changed = *desc;
    if (breaks("flags"))
        changed.flags = 0;
    if (breaks("enumerators") && changed.memory > GPURUN_MEMORY_SHARED)
        changed.memory = GPURUN_MEMORY_DEVICE;
    if (breaks("out-of-memory"))
        changed.bytes = (uint32_t)changed.bytes;
    if (breaks("messages"))
        error->capacity = 100;
    if (breaks("silence"))
        puts("allocating");
    const gpurun_status status = sound->alloc(device, &changed, buffer, host, error);
    if (breaks("flags:silent"))
        error->text[0] = '\0';
    if (status)
        return status;

    static _Alignas(64) char staging[2][16384];
    static size_t turn;
    if (breaks("allocation") && desc->memory == GPURUN_MEMORY_DEVICE)
        *host = *buffer;
    if (breaks("shared") && desc->memory == GPURUN_MEMORY_SHARED && desc->bytes <= sizeof *staging)
        *host = staging[turn++ % 2];
    return GPURUN_OK;
}

static gpurun_status upload(gpurun_device *device, const gpurun_span *target, const void *host,
                            gpurun_error *error)
{
    if (!target && breaks("null-handles:crash"))
        abort();
    if (!target)
        return breaks("null-handles") ? GPURUN_OK : plugin_null_handle(error);
    gpurun_span changed = *target;
    if (breaks("upload"))
        changed.offset &= ~UINT64_C(3);
    return sound->upload(device, &changed, host, error);
}

static gpurun_status download(gpurun_device *device, const gpurun_span *source, void *host,
                              gpurun_error *error)
{
    if (!source)
        return plugin_null_handle(error);
    gpurun_span changed = *source;
    if (breaks("download") && changed.bytes == 3)
        changed.bytes = 4;
    return sound->download(device, &changed, host, error);
}

static void do_nothing(__attribute__((unused)) const gpurun_native_range *range)
{
}

static gpurun_status kernel_create(gpurun_device *device, const gpurun_kernel_desc *desc,
                                   gpurun_kernel **kernel, gpurun_error *error)
{
    static const gpurun_native_kernel nothing = {do_nothing};
    static const gpurun_pair other_constant = {"FACTOR", "1"};
    if (!desc)
        return plugin_null_handle(error);
    gpurun_kernel_desc changed = *desc;
    if (breaks("source") && changed.constant_count == 1)
        changed.constants = &other_constant;
    if (breaks("bad-source"))
        changed.source_name = "input";
    if (breaks("bad-code") || breaks("fixed-group")) {
        changed.format = "native";
        changed.code = &nothing;
        changed.code_bytes = sizeof nothing;
    }
    return sound->kernel_create(device, &changed, kernel, error);
}

static gpurun_status kernel_info(gpurun_device *device, gpurun_kernel *kernel,
                                 gpurun_kernel_info *info, gpurun_error *error)
{
    const gpurun_status status = sound->kernel_info(device, kernel, info, error);
    if (breaks("kernel-info"))
        info->max_group_threads = UINT32_MAX;
    return status;
}

const gpurun_backend *gpurun_backend_v1(const gpurun_host *host)
{
    static gpurun_backend table;
    __typeof__(gpurun_backend_v1) *entry = NULL;
    const plugin_symbol symbol = {"gpurun_backend_v1", (void *)&entry};
    void *library = dlopen(SOUND_PLUGIN, RTLD_NOW | RTLD_LOCAL);
    if (!library || plugin_bind(library, &symbol, 1) || !entry)
        return NULL;
    sound = entry(host);
    table = *sound;
    table.name = "broken";
    table.enumerate = enumerate;
    table.open = open_device;
    table.close = close_device;
    table.alloc = alloc;
    table.upload = upload;
    table.download = download;
    table.kernel_create = kernel_create;
    table.kernel_info = kernel_info;
    break_batches(&table);
    break_extensions(&table);
    return &table;
}
