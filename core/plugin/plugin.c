/* Loading a plugin and checking its table. */
#include "plugin/plugin.h"

#include "base/memory.h"
#include "base/text.h"

#include <dlfcn.h>
#include <string.h>

#define ENTRY "gpurun_backend_v1"
#define MAX_DEVICES 1024

static void log_message(uint32_t level, const char *message)
{
    if (message && (level >= GPURUN_LOG_WARNING || getenv("GPURUN_DEBUG")))
        fprintf(stderr, "%s\n", message);
}

static const gpurun_host host = {sizeof host, GPURUN_ABI_VERSION, log_message};

#define SLOT(name)                                                                                 \
    {                                                                                              \
#name, offsetof(gpurun_backend, name)                                                      \
    }
static const struct {
    const char *name;
    size_t offset;
} required_slots[] = {
    SLOT(name),          SLOT(enumerate),   SLOT(open),           SLOT(close),
    SLOT(alloc),         SLOT(free),        SLOT(upload),         SLOT(download),
    SLOT(kernel_create), SLOT(kernel_info), SLOT(kernel_destroy), SLOT(batch_create),
    SLOT(batch_destroy), SLOT(dispatch),    SLOT(sync),           SLOT(timestamps),
};

static bool check_table(const char *path, const gpurun_backend *table, fault *why)
{
    if (!table)
        return fault_skip(why, "plugin", "%s: " ENTRY " returned NULL", path);
    if (table->abi_version != GPURUN_ABI_VERSION)
        return fault_skip(why, "plugin", "%s: built for plugin ABI version %u; this is version %d",
                          path, table->abi_version, GPURUN_ABI_VERSION);
    for (size_t i = 0; i < COUNT_OF(required_slots); i++) {
        void *slot = NULL;
        if (required_slots[i].offset + sizeof slot <= table->size)
            memcpy((void *)&slot, (const char *)table + required_slots[i].offset, sizeof slot);
        if (!slot)
            return fault_skip(why, "plugin", "%s: the slot `%s` is missing", path,
                              required_slots[i].name);
    }
    const char *name = table->name;
    if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_")])
        return fault_skip(why, "plugin",
                          "%s: the name '%s' must be lower-case letters, digits, '-' and '_'", path,
                          name);
    return true;
}

bool plugin_load(const char *path, const gpurun_backend **backend, fault *why)
{
    /* Without a slash, dlopen would search the library path instead. */
    char *file = text_format("%s%s", strchr(path, '/') ? "" : "./", path);
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    free(file);
    if (!library)
        return fault_skip(why, "plugin", "%s can't be loaded: %s", path, dlerror());
    const gpurun_backend *(*entry)(const gpurun_host *);
    *(void **)&entry = dlsym(library, ENTRY);
    if (!entry)
        return fault_skip(why, "plugin", "%s is not a gpurun plugin: it has no " ENTRY, path);
    *backend = entry(&host);
    return check_table(path, *backend, why);
}

static void set_property(void *context, const char *key, const char *value)
{
    if (key && value)
        json_set_text(context, key, value);
}

gpurun_properties plugin_properties_into(json_t *object)
{
    return (gpurun_properties){object, set_property};
}

typedef struct listing {
    json_t *devices;
    gpurun_properties current;
} listing;

static const gpurun_properties *add_device(void *context)
{
    listing *found = context;
    json_t *properties = json_object();
    json_array_append_new(found->devices, properties);
    found->current = plugin_properties_into(properties);
    return &found->current;
}

static bool check_devices(const json_t *devices, fault *why)
{
    size_t count = json_array_size(devices);
    if (count == 0)
        return fault_skip(why, "unavailable", "it found no device");
    if (count > MAX_DEVICES)
        return fault_fail(why, "plugin", "it lists %zu devices", count);
    for (size_t i = 0; i < count; i++) {
        const json_t *properties = json_array_get(devices, i);
        const char *kind = json_get_text(properties, "kind");
        if (!json_get_text(properties, "name") || !kind || !text_has_word("gpu cpu software", kind))
            return fault_fail(why, "plugin",
                              "its device %zu needs a `name`, and a `kind` of gpu, cpu or software",
                              i);
    }
    return true;
}

bool plugin_enumerate(const gpurun_backend *backend, json_t **devices, fault *why)
{
    listing found = {.devices = json_array()};
    gpurun_device_list list = {&found, add_device};
    gpurun_error error = plugin_error_into(why);
    if (plugin_succeeded(backend->enumerate(&list, &error), why) &&
        check_devices(found.devices, why)) {
        *devices = found.devices;
        return true;
    }
    json_decref(found.devices);
    return false;
}

gpurun_error plugin_error_into(fault *why)
{
    why->text[0] = '\0';
    return (gpurun_error){why->text, sizeof why->text};
}

bool plugin_succeeded(gpurun_status status, fault *why)
{
    static const struct {
        outcome outcome;
        const char *code;
    } meanings[] = {
        [GPURUN_UNAVAILABLE] = {OUTCOME_SKIPPED, "unavailable"},
        [GPURUN_UNSUPPORTED] = {OUTCOME_SKIPPED, "unsupported"},
        [GPURUN_INVALID] = {OUTCOME_FAILED, "invalid"},
        [GPURUN_OUT_OF_MEMORY] = {OUTCOME_SKIPPED, "out_of_memory"},
        [GPURUN_COMPILE] = {OUTCOME_FAILED, "compile"},
        [GPURUN_TIMEOUT] = {OUTCOME_FAILED, "timeout"},
        [GPURUN_DEVICE_LOST] = {OUTCOME_FAILED, "device_lost"},
        [GPURUN_FAILED] = {OUTCOME_FAILED, "driver"},
    };
    if (status == GPURUN_OK)
        return true;
    gpurun_status known = status > 0 && status < GPURUN_FAILED ? status : GPURUN_FAILED;
    why->text[sizeof why->text - 1] = '\0';
    fault_set(why, meanings[known].outcome, meanings[known].code, "%s",
              why->text[0] ? why->text : "the plugin gave no reason");
    return false;
}
