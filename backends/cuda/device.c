/* Finding, describing and opening GPUs. */
#include "objects.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_STREAMS = 4, PCI_TEXT_BYTES = 32 };

static gpurun_device *current;

/* 0 for one that the driver doesn't know. */
static uint32_t attribute(int ordinal, int which)
{
    int value = 0;
    return cu.device_attribute(&value, which, ordinal) == CU_SUCCESS ? (uint32_t)value : 0;
}

static uint32_t architecture_of(int ordinal)
{
    return 10 * attribute(ordinal, CU_DEVICE_MAJOR) + attribute(ordinal, CU_DEVICE_MINOR);
}

static void pci_address_of(int ordinal, char text[PCI_TEXT_BYTES])
{
    snprintf(text, PCI_TEXT_BYTES, "%04x:%02x:%02x.0", attribute(ordinal, CU_DEVICE_PCI_DOMAIN),
             attribute(ordinal, CU_DEVICE_PCI_BUS), attribute(ordinal, CU_DEVICE_PCI_SLOT));
}

bool cuda_has_clusters(int ordinal)
{
    return cu.launch_with && attribute(ordinal, CU_DEVICE_CLUSTERS);
}

bool cuda_has_tensor_maps(int ordinal)
{
    return cu.tensor_map_encode && attribute(ordinal, CU_DEVICE_TENSOR_MAPS);
}

static void describe_limits(int ordinal, const gpurun_properties *out)
{
    static const struct {
        const char *key;
        int attribute;
    } limits[] = {
        {"compute_units", CU_DEVICE_MULTIPROCESSORS},
        {"subgroup_size", CU_DEVICE_WARP_SIZE},
        {"cache_bytes", CU_DEVICE_L2_BYTES},
        {"max_group_threads", CU_DEVICE_MAX_THREADS},
        {"max_group_x", CU_DEVICE_MAX_BLOCK_X},
        {"max_group_y", CU_DEVICE_MAX_BLOCK_X + 1},
        {"max_group_z", CU_DEVICE_MAX_BLOCK_X + 2},
        {"max_groups_x", CU_DEVICE_MAX_GRID_X},
        {"max_groups_y", CU_DEVICE_MAX_GRID_X + 1},
        {"max_groups_z", CU_DEVICE_MAX_GRID_X + 2},
        {"max_shared_bytes", CU_DEVICE_MAX_SHARED},
        {"max_dynamic_shared_bytes", CU_DEVICE_MAX_SHARED_OPT_IN},
        {"unit_shared_bytes", CU_DEVICE_UNIT_SHARED},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        const uint32_t value = attribute(ordinal, limits[i].attribute);
        if (value)
            plugin_set_number(out, limits[i].key, value);
    }
    if (!attribute(ordinal, CU_DEVICE_KERNEL_TIMEOUT))
        plugin_set_number(out, "watchdog_ms", 0);
    plugin_set_number(out, "max_value_bytes", 4096);
    plugin_set_number(out, "binding_alignment", 16); /* of the widest load */
}

static void describe_abilities(int ordinal, const gpurun_properties *out)
{
    const uint32_t architecture = architecture_of(ordinal);
    plugin_set(out, "compute_capability", "%u.%u", architecture / 10, architecture % 10);
    /* PTX runs on all later cards, except that for a target with a letter. */
    plugin_set(out, "formats", "%s%s%sptx cuda-c portable", architecture == 90 ? "ptx:sm_90a " : "",
               architecture >= 80 ? "ptx:sm_80 " : "", architecture >= 75 ? "ptx:sm_75 " : "");
    plugin_set(out, "features", "f64 subgroup_sum%s%s%s%s", architecture >= 53 ? " f16" : "",
               architecture >= 61 ? " int_dot" : "", cuda_has_clusters(ordinal) ? " cluster" : "",
               cuda_has_tensor_maps(ordinal) ? " tensor_map" : "");
    plugin_set(out, "modes", "direct replay");
    plugin_set(out, "memories", "device pinned shared");
    plugin_set(out, "wait.spin", "cuStreamSynchronize");
    plugin_set(out, "wait.block", "cuEventSynchronize");
    plugin_set(out, "timer_sources", "marker");
    plugin_set_number(out, "timer_resolution_ns", 500); /* as documented; there is no query */
    plugin_set(out, "cache_variables", "CUDA_CACHE_PATH");
    plugin_set_number(out, "caches_kernels", 1);
    /* Once launches have alternated between streams, each kernel of any graph takes 0.2 µs longer
     * until the context is destroyed (driver 580). */
    plugin_set_number(out, "overlap_lingers", 1);
}

static cu_result describe(int ordinal, const gpurun_properties *out)
{
    char text[256];
    size_t memory = 0;
    cu_result result = cu.device_name(text, sizeof text, ordinal);
    if (result == CU_SUCCESS)
        result = cu.device_memory(&memory, ordinal);
    if (result != CU_SUCCESS)
        return result;
    plugin_set(out, "name", "%s", text);
    plugin_set(out, "kind", "gpu");
    driver_describe(text, sizeof text);
    plugin_set(out, "driver", "%s", text);
    pci_address_of(ordinal, text);
    plugin_set(out, "pci", "%s", text);
    uint8_t uuid[16];
    if (cu.device_uuid(uuid, ordinal) == CU_SUCCESS)
        plugin_set_uuid(out, uuid);
    plugin_set(out, "vendor_id", "0x10de");
    const uint32_t ids = attribute(ordinal, CU_DEVICE_PCI_IDS);
    if (ids)
        plugin_set(out, "device_id", "0x%04x", ids >> 16);

    plugin_set_number(out, "integrated", attribute(ordinal, CU_DEVICE_INTEGRATED));
    plugin_set_number(out, "unified_memory", attribute(ordinal, CU_DEVICE_INTEGRATED));
    plugin_set_number(out, "ecc", attribute(ordinal, CU_DEVICE_ECC));
    plugin_set_number(out, "memory_bytes", memory);
    plugin_set_number(out, "max_buffer_bytes", memory);
    plugin_set_number(out, "clock_mhz", attribute(ordinal, CU_DEVICE_CLOCK_KHZ) / 1000);
    describe_limits(ordinal, out);
    describe_abilities(ordinal, out);
    return CU_SUCCESS;
}

static gpurun_status count_devices(int *count, gpurun_error *error)
{
    gpurun_status status = driver_start(error);
    if (status == GPURUN_OK)
        status = driver_check(cu.device_count(count), "can't count the GPUs", error);
    if (status == GPURUN_OK && *count == 0)
        return plugin_fail(error, GPURUN_UNAVAILABLE,
                           "the driver finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    return status;
}

gpurun_status cuda_enumerate(const gpurun_device_list *list, gpurun_error *error)
{
    if (!list)
        return plugin_null_handle(error);
    int count = 0;
    gpurun_status status = count_devices(&count, error);
    for (int index = 0; status == GPURUN_OK && index < count; index++) {
        int ordinal = 0;
        cu_result result = cu.device_get(&ordinal, index);
        if (result == CU_SUCCESS)
            result = describe(ordinal, list->add(list->context));
        status = driver_check(result, "can't describe a GPU", error);
    }
    return status;
}

static gpurun_status take_option(gpurun_device *device, const gpurun_pair *option,
                                 const gpurun_properties *changes, gpurun_error *error)
{
    if (strcmp(option->name, "build_options") == 0) {
        if (changes)
            plugin_set(changes, "build_options", "%s", option->value);
        return compiler_read_options(option->value, &device->compile.build_options, error);
    }
    if (strcmp(option->name, "compiler") == 0)
        return compile_choose(option->value, &device->compile, error);
    if (strcmp(option->name, "streams") != 0)
        return plugin_fail(error, GPURUN_INVALID,
                           "unknown option '%s'; cuda has build_options, compiler and streams",
                           option->name);
    char *end = NULL;
    const long count = strtol(option->value, &end, 10);
    if (*end || count < 1 || count > MAX_STREAMS)
        return plugin_fail(error, GPURUN_INVALID, "streams is '%s', not a number from 1 to %d",
                           option->value, MAX_STREAMS);
    device->lane_limit = (uint32_t)count;
    return GPURUN_OK;
}

cu_result cuda_make_lanes(gpurun_device *device, uint32_t count)
{
    cu_result result = CU_SUCCESS;
    for (cuda_lane *lane = device->lanes; !result && lane < device->lanes + count; lane++) {
        if (!lane->stream)
            result = cu.stream_create(&lane->stream, CU_STREAM_NON_BLOCKING);
        if (!result && !lane->reached)
            result = cu.event_create(&lane->reached, CU_EVENT_UNTIMED);
    }
    return result;
}

static cu_result start_context(gpurun_device *device, int index)
{
    cu_result result = cu.device_get(&device->ordinal, index);
    /* Left to itself the driver spins or yields by the number of cores. */
    if (!result)
        result = cu.context_set_flags(device->ordinal, CU_CONTEXT_SPIN);
    if (!result)
        result = cu.context_retain(&device->context, device->ordinal);
    if (result)
        return result;
    cuda_enter(device);
    device->compile.architecture = architecture_of(device->ordinal);
    device->max_shared_bytes = attribute(device->ordinal, CU_DEVICE_MAX_SHARED_OPT_IN);
    result = cuda_make_lanes(device, 1);
    if (!result)
        result = cu.event_create(&device->sleeper, CU_EVENT_BLOCKING | CU_EVENT_UNTIMED);
    if (!result)
        result = cu.event_create(&device->region_start, 0);
    return result ? result : cu.event_create(&device->region_end, 0);
}

gpurun_status cuda_open(const gpurun_device_desc *desc, const gpurun_properties *changes,
                        gpurun_device **device, gpurun_error *error)
{
    int count = 0;
    gpurun_status status = device ? plugin_check_device(desc, error) : plugin_null_handle(error);
    if (status == GPURUN_OK)
        status = count_devices(&count, error);
    if (status != GPURUN_OK)
        return status;
    if (desc->index >= (uint32_t)count)
        return plugin_fail(error, GPURUN_INVALID, "there is no GPU %u: CUDA has %d", desc->index,
                           count);
    gpurun_device *made = calloc(1, sizeof *made);
    if (!made)
        return plugin_no_host_memory(error);
    made->lane_limit = DEFAULT_STREAMS;
    for (uint32_t i = 0; status == GPURUN_OK && i < desc->option_count; i++)
        status = take_option(made, &desc->options[i], changes, error);
    if (status == GPURUN_OK)
        status = driver_check(start_context(made, (int)desc->index), "can't open the GPU", error);
    if (status != GPURUN_OK) {
        cuda_close(made);
        return status;
    }
    if (changes)
        plugin_set_number(changes, "streams", made->lane_limit);
    *device = made;
    return GPURUN_OK;
}

void cuda_close(gpurun_device *device)
{
    if (device && device->context) {
        cuda_enter(device);
        blas_close(device);
        cu_event *events[] = {device->sleeper, device->region_start, device->region_end};
        for (size_t i = 0; i < COUNT_OF(events); i++)
            if (events[i])
                cu.event_destroy(events[i]);
        for (size_t i = 0; i < MAX_STREAMS && device->lanes[i].stream; i++) {
            if (device->lanes[i].reached)
                cu.event_destroy(device->lanes[i].reached);
            cu.stream_destroy(device->lanes[i].stream);
        }
        cu.context_release(device->ordinal);
        current = NULL;
    }
    free(device);
}

bool cuda_enter(gpurun_device *device)
{
    if (device && device != current) {
        cu.context_set_current(device->context);
        current = device;
    }
    return device;
}

static gpurun_status monitor_read(gpurun_device *device, gpurun_reading *reading,
                                  gpurun_error *error)
{
    return nvml_read(device ? device->monitored : NULL, reading, error);
}

static void monitor_describe(gpurun_device *device, const gpurun_properties *properties)
{
    nvml_describe(device ? device->monitored : NULL, properties);
}

static gpurun_status monitor_energy(gpurun_device *device, double *joules, gpurun_error *error)
{
    return nvml_energy(device ? device->monitored : NULL, joules, error);
}

const gpurun_monitor *cuda_monitor(gpurun_device *device)
{
    static const gpurun_monitor monitor = {sizeof monitor, monitor_read, monitor_describe,
                                           monitor_energy};
    if (!device->monitored) {
        char pci[PCI_TEXT_BYTES];
        uint8_t uuid[16];
        pci_address_of(device->ordinal, pci);
        device->monitored = nvml_find(pci, cu.device_uuid(uuid, device->ordinal) ? NULL : uuid);
    }
    return device->monitored ? &monitor : NULL;
}
