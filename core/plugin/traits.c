/* A device's limits, and what passes them. */
#include "plugin/device.h"

#include "base/sizes.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

static uint64_t number_or(const json_t *properties, const char *key, uint64_t missing)
{
    const char *text = json_get_text(properties, key);
    return text && *text >= '0' && *text <= '9' ? strtoull(text, NULL, 10) : missing;
}

static uint64_t limit(const json_t *properties, const char *key)
{
    return number_or(properties, key, UINT64_MAX);
}

device_traits device_traits_of(const json_t *properties)
{
    bool is_gpu = json_text_is(properties, "kind", "gpu");
    return (device_traits){
        .formats = json_get_text(properties, "formats"),
        .features = json_get_text(properties, "features"),
        .is_gpu = is_gpu,
        .unified_memory = !is_gpu || json_text_is(properties, "unified_memory", "1"),
        .memory_bytes = limit(properties, "memory_bytes"),
        .max_buffer_bytes = limit(properties, "max_buffer_bytes"),
        .max_binding_bytes = limit(properties, "max_binding_bytes"),
        .max_group_threads = limit(properties, "max_group_threads"),
        .max_group = {limit(properties, "max_group_x"), limit(properties, "max_group_y"),
                      limit(properties, "max_group_z")},
        .max_groups = {limit(properties, "max_groups_x"), limit(properties, "max_groups_y"),
                       limit(properties, "max_groups_z")},
        .max_shared_bytes = limit(properties, "max_shared_bytes"),
        .max_dynamic_shared_bytes = limit(properties, "max_dynamic_shared_bytes"),
        .max_value_bytes = limit(properties, "max_value_bytes"),
        .max_loop_iterations = limit(properties, "max_loop_iterations"),
        .binding_alignment = size_max(16, number_or(properties, "binding_alignment", 0)),
        .cache_bytes = number_or(properties, "cache_bytes", 0),
        .compute_units = number_or(properties, "compute_units", 0),
        .subgroup_size = number_or(properties, "subgroup_size", 0),
    };
}

bool device_within(uint64_t needed, uint64_t most, const char *what, fault *why)
{
    return needed <= most ||
           fault_skip(why, "device_limit", "needs %" PRIu64 " %s; the device's limit is %" PRIu64,
                      needed, what, most);
}

bool device_traits_allow_group(const device_traits *traits, const uint32_t group[3], fault *why)
{
    uint64_t threads = size_mul(size_mul(group[0], group[1]), group[2]);
    if (!device_within(threads, traits->max_group_threads, "threads a group", why))
        return false;
    for (int axis = 0; axis < 3; axis++)
        if (!device_within(group[axis], traits->max_group[axis], "threads along a group", why))
            return false;
    return true;
}

bool device_traits_allow(const device_traits *traits, const kernel_row *row, fault *why)
{
    char feature[64];
    for (const char *rest = row->features; text_next_word(&rest, feature, sizeof feature);)
        if (!text_has_word(traits->features, feature))
            return fault_skip(why, "unsupported", "needs the feature %s, which the device lacks",
                              feature);
    return device_traits_allow_group(traits, row->group, why) &&
           device_within(row->shared_bytes, traits->max_shared_bytes, "bytes of shared memory",
                         why);
}
