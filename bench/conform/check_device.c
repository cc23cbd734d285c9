/* Listing, opening and closing. */
#include "conform/fixture.h"

#include "base/memory.h"
#include "base/text.h"

#include <regex.h>
#include <string.h>
#include <unistd.h>

#define LIST_OF(words) "(" words ")( (" words "))*"

static const struct {
    const char *keys;
    const char *pattern;
    const char *meaning;
} forms[] = {
    {"modes", "direct|direct replay|replay direct", "direct, with or without replay"},
    {"memories", LIST_OF("device|pinned|shared"), "a list of device, pinned and shared"},
    {"timer_sources", LIST_OF("marker|command"), "a list of marker and command"},
    {"integrated unified_memory stages_pageable caches_uploads", "0|1", "0 or 1"},
    {"pci", "[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\\.[0-7]", "like 0000:3b:00.0"},
    {"uuid", "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "lower-case hex, 8-4-4-4-12"},
    {"vendor_id device_id", "0x[0-9a-f]+", "like 0x10de"},
    {"timer_resolution_ns", "[0-9]+(\\.[0-9]+)?", "a decimal number"},
    {"binding_alignment", "1|2|4|8|16|32|64|128|256|512|1024|2048|4096",
     "a power of two up to 4096"},
    {"memory_bytes cache_bytes compute_units subgroup_size clock_mhz max_buffer_bytes "
     "max_binding_bytes max_group_threads max_group_x max_group_y max_group_z max_groups_x "
     "max_groups_y max_groups_z max_shared_bytes max_dynamic_shared_bytes max_value_bytes "
     "max_loop_iterations watchdog_ms unit_shared_bytes",
     "[0-9]+", "a whole decimal number"},
};

static bool matches(const char *text, const char *pattern)
{
    char *whole = text_format("^(%s)$", pattern);
    regex_t compiled;
    if (regcomp(&compiled, whole, REG_EXTENDED | REG_NOSUB) != 0)
        memory_exhausted();
    const bool matched = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    free(whole);
    return matched;
}

static bool check_properties(fixture *r)
{
    static const char *const required[] = {"name", "driver", "modes", "memories", "wait.spin"};
    if (!r->backend->version)
        return fixture_fail(r, "the table has no version");
    for (size_t i = 0; i < COUNT_OF(required); i++)
        if (!fixture_offers(r, required[i], NULL))
            return fixture_fail(r, "`%s` is missing", required[i]);
    /* It may be empty, for a plugin that brings all its own kernels. */
    if (!device_property(r->dev, "formats"))
        return fixture_fail(r, "`formats` is missing");
    const char *key;
    json_t *value;
    json_object_foreach (r->dev->properties, key, value)
        for (size_t i = 0; i < COUNT_OF(forms); i++)
            if (text_has_word(forms[i].keys, key) &&
                !matches(json_string_value(value), forms[i].pattern))
                return fixture_fail(r, "`%s` is '%s', which is not %s", key,
                                    json_string_value(value), forms[i].meaning);
    return true;
}

static bool check_device_order(fixture *r)
{
    static const char *const keys[] = {"name", "pci", "uuid"};
    if (json_array_size(r->devices) != json_array_size(r->elsewhere))
        return fixture_fail(r, "one process found %zu devices and another %zu",
                            json_array_size(r->elsewhere), json_array_size(r->devices));
    for (size_t i = 0; i < json_array_size(r->devices); i++)
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            if (!text_equal(json_get_text(json_array_get(r->devices, i), keys[k]),
                            json_get_text(json_array_get(r->elsewhere, i), keys[k])))
                return fixture_fail(r, "device %zu has another `%s` in another process", i,
                                    keys[k]);
    return true;
}

static gpurun_status try_open(fixture *r, const gpurun_device_desc *desc)
{
    json_t *changed = json_object();
    const gpurun_properties changes = plugin_properties_into(changed);
    gpurun_device *opened = NULL;
    const gpurun_status status = r->backend->open(desc, &changes, &opened, fixture_error(r));
    if (status == GPURUN_OK)
        r->backend->close(opened);
    json_decref(changed);
    return status;
}

static bool check_options(fixture *r)
{
    const gpurun_pair option = {"no_such_option", "1"};
    const gpurun_device_desc plain = {.size = sizeof plain, .index = r->index};
    gpurun_device_desc with_option = plain;
    with_option.option_count = 1;
    with_option.options = &option;
    gpurun_device_desc with_flag = plain;
    with_flag.flags = UNKNOWN_FLAG;
    return fixture_gave(r, try_open(r, &with_option), GPURUN_INVALID,
                        "open with an unknown option") &&
           (strstr(r->message, option.name) ||
            fixture_fail(r, "the message doesn't name the option: %s", r->message)) &&
           fixture_gave(r, try_open(r, &with_flag), GPURUN_UNSUPPORTED,
                        "open with an unknown flag") &&
           fixture_gave(r, try_open(r, NULL), GPURUN_INVALID, "open with a NULL descriptor");
}

const check device_checks[] = {
    {"device-order", "The order of devices is the same in every process.", check_device_order,
     true},
    {"options", "open refuses an option or a flag that it doesn't know.", check_options, true},
    {"properties", "A device reports the required properties, and each in its documented form.",
     check_properties, false},
    {0},
};

static bool check_silence(fixture *r)
{
    command_list *commands = fixture_list(r);
    mirror *from, *to;
    if (!fixture_memory(r, GPURUN_MEMORY_DEVICE, 256, &from) ||
        !fixture_memory(r, GPURUN_MEMORY_DEVICE, 256, &to) ||
        !probe_add_any(r, commands, (probe_launch){.from = from->span, .to = to->span}) ||
        !model_run(r, commands, (batch_options){0}))
        return false;
    fflush(stdout);
    char text[200] = "";
    return pread(r->printed, text, sizeof text - 1, 0) <= 0 ||
           fixture_fail(r, "standard output got: %s", text);
}

static bool check_close(fixture *r)
{
    const gpurun_device_desc desc = {.size = sizeof desc, .index = r->index};
    return fixture_gave(r, try_open(r, &desc), GPURUN_OK, "open") &&
           fixture_gave(r, try_open(r, &desc), GPURUN_OK, "open after close");
}

/* Last, so that they judge what the other checks left. */
const check closing_checks[] = {
    {"silence", "A plugin never prints.", check_silence, false},
    {"close", "close releases the device, which can then be opened again.", check_close, true},
    {0},
};
