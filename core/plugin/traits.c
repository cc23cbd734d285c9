/* A device's limits, and what passes them. */
#include "plugin/device.h"

#include "base/sizes.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* amdgpu and WSL2 reset a GPU after the first, and Panfrost, V3D and Adreno after the second. */
#define DISCRETE_WATCHDOG_MS 2000
#define INTEGRATED_WATCHDOG_MS 500
#define WATCHDOG_MARGIN 4 /* predictions err, and a trial runs slower kernels than its winner */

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
    uint64_t usual_watchdog_ms =
        json_text_is(properties, "integrated", "1") ? INTEGRATED_WATCHDOG_MS : DISCRETE_WATCHDOG_MS;
    const char *vendor = json_get_text(properties, "vendor_id");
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
        .vendor_id = vendor ? strtoull(vendor, NULL, 16) : 0,
        .unit_shared_bytes = number_or(properties, "unit_shared_bytes", 0),
        .watchdog_ms = number_or(properties, "watchdog_ms", is_gpu ? usual_watchdog_ms : 0),
    };
}

uint64_t device_largest_cache(const device_traits *traits)
{
    if (traits->cache_bytes >= 16 * MIB) /* a smaller figure may be a lower level's */
        return traits->cache_bytes;
    /* AMD's and Intel's accelerators, such as the MI300X. */
    bool vast = traits->is_gpu && traits->vendor_id != VENDOR_ID_NVIDIA &&
                traits->memory_bytes != UINT64_MAX && traits->memory_bytes >= 40 * (1024 * MIB);
    return vast ? 256 * MIB : 128 * MIB;
}

double device_longest_work_s(const device_traits *traits)
{
    return traits->watchdog_ms ? 1e-3 * (double)traits->watchdog_ms / WATCHDOG_MARGIN : INFINITY;
}

bool device_within_watchdog(const device_traits *traits, double seconds, const char *evidence,
                            fault *why)
{
    return seconds <= device_longest_work_s(traits) ||
           fault_skip(why, "watchdog",
                      "%s %s for one run, and the system may reset the device after %s; if it "
                      "won't, set the backend's watchdog_ms to 0",
                      evidence, text_seconds(seconds).text,
                      text_seconds(1e-3 * (double)traits->watchdog_ms).text);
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
