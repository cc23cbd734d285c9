/* What a device says about itself. */
#include "opencl/opencl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Queries of extensions, which older headers lack. */
enum {
    QUERY_UUID_KHR = 0x106A,
    QUERY_PCI_BUS_INFO_KHR = 0x410F,
    QUERY_MAJOR_NV = 0x4000,
    QUERY_MINOR_NV = 0x4001,
    QUERY_WARP_SIZE_NV = 0x4003,
    QUERY_KERNEL_TIMEOUT_NV = 0x4005,
    QUERY_PCI_BUS_NV = 0x4008,
    QUERY_PCI_SLOT_NV = 0x4009,
    QUERY_PCI_DOMAIN_NV = 0x400A,
    QUERY_TOPOLOGY_AMD = 0x4037,
    QUERY_BOARD_NAME_AMD = 0x4038,
    QUERY_WAVEFRONT_WIDTH_AMD = 0x4043,
    QUERY_EUS_A_CORE_INTEL = 0x4254,
};

enum { VENDOR_AMD = 0x1002, USUAL_GROUP_THREADS = 64 };

/* An integer of 4 or 8 bytes; 0 if the device doesn't know the query. */
static uint64_t number(cl_device_id id, cl_device_info query)
{
    union {
        uint32_t narrow;
        uint64_t wide;
    } value = {.wide = 0};
    size_t bytes = 0;
    if (cl.GetDeviceInfo(id, query, 0, NULL, &bytes) != CL_SUCCESS || bytes > sizeof value ||
        cl.GetDeviceInfo(id, query, bytes, &value, NULL) != CL_SUCCESS)
        return 0;
    return bytes == sizeof value.wide ? value.wide : value.narrow;
}

typedef struct label {
    char text[256];
} label;

static label text(cl_device_id id, cl_device_info query)
{
    label value = {""};
    cl.GetDeviceInfo(id, query, sizeof value.text - 1, value.text, NULL);
    return value;
}

static label platform_name(cl_platform_id platform)
{
    label name = {""};
    cl.GetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name.text - 1, name.text, NULL);
    return name;
}

static bool has_extension(cl_device_id id, const char *name)
{
    size_t bytes = 0;
    cl.GetDeviceInfo(id, CL_DEVICE_EXTENSIONS, 0, NULL, &bytes);
    char *list = calloc(bytes + 1, 1);
    bool found = false;
    if (list && cl.GetDeviceInfo(id, CL_DEVICE_EXTENSIONS, bytes, list, NULL) == CL_SUCCESS) {
        char *rest = NULL;
        for (char *word = strtok_r(list, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
            found = found || strcmp(word, name) == 0;
    }
    free(list);
    return found;
}

static void learn_pci(device_facts *facts)
{
    cl_device_id id = facts->id;
    cl_uint address[4] = {0}; /* domain, bus, device, function */
    uint8_t topology[24];     /* ends with bus, device, function */
    bool known = has_extension(id, "cl_khr_pci_bus_info") &&
                 !cl.GetDeviceInfo(id, QUERY_PCI_BUS_INFO_KHR, sizeof address, address, NULL);
    if (!known && facts->nvidia &&
        !cl.GetDeviceInfo(id, QUERY_PCI_BUS_NV, sizeof address[1], &address[1], NULL)) {
        address[0] = (cl_uint)number(id, QUERY_PCI_DOMAIN_NV);
        address[2] = (cl_uint)number(id, QUERY_PCI_SLOT_NV) >> 3;
        address[3] = (cl_uint)number(id, QUERY_PCI_SLOT_NV) & 7;
        known = true;
    }
    if (!known && has_extension(id, "cl_amd_device_attribute_query") &&
        !cl.GetDeviceInfo(id, QUERY_TOPOLOGY_AMD, sizeof topology, topology, NULL)) {
        for (int i = 1; i < 4; i++)
            address[i] = topology[20 + i];
        known = true;
    }
    if (known)
        snprintf(facts->pci, sizeof facts->pci, "%04x:%02x:%02x.%x", address[0] & 0xfffff,
                 address[1] & 0xff, address[2] & 0x1f, address[3] & 7);
}

static sharing learn_sharing(cl_device_id id)
{
    if (cl.SVMAlloc && cl.SVMFree &&
        (number(id, CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_BUFFER))
        return SHARING_SVM;
    if (has_extension(id, "cl_nv_create_buffer"))
        return SHARING_NVIDIA;
    return number(id, CL_DEVICE_HOST_UNIFIED_MEMORY) ? SHARING_MAPPED : SHARING_NONE;
}

device_facts properties_learn(cl_platform_id platform, cl_device_id id)
{
    const label version = text(id, CL_DEVICE_VERSION);
    const uint64_t queues = number(id, CL_DEVICE_QUEUE_PROPERTIES);
    const bool nvidia = has_extension(id, "cl_nv_device_attribute_query");
    const bool rusticl = strstr(platform_name(platform).text, "rusticl");
    /* Whatever it says of the device, it holds every kernel to 32 threads and makes up its stamps.
     */
    const bool early_rusticl = rusticl && strverscmp(text(id, CL_DRIVER_VERSION).text, "23") < 0;
    device_facts facts = {
        .platform = platform,
        .id = id,
        .recent = strverscmp(version.text, "OpenCL 1.2") >= 0,
        .nvidia = nvidia,
        .has_dp4a = nvidia && 10 * number(id, QUERY_MAJOR_NV) + number(id, QUERY_MINOR_NV) >= 61,
        .has_mma = nvidia && number(id, QUERY_MAJOR_NV) >= 8,
        .has_clock = !early_rusticl && (queues & CL_QUEUE_PROFILING_ENABLE),
        /* NVIDIA takes the flag, and still runs one kernel after another. */
        .out_of_order = !nvidia && (queues & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
        /* While a callback is awaited, a thread of NVIDIA's driver spins in the caller's place. */
        .sleeps = !nvidia,
        .finishes_early = rusticl,
        .tells_spills = has_extension(id, "cl_intel_required_subgroup_size"),
        .sharing = learn_sharing(id),
        .max_buffer_bytes = number(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .max_shared_bytes = number(id, CL_DEVICE_LOCAL_MEM_SIZE),
        .max_group_threads = early_rusticl ? 32 : number(id, CL_DEVICE_MAX_WORK_GROUP_SIZE),
    };
    facts.has_uuid = has_extension(id, "cl_khr_device_uuid") &&
                     !cl.GetDeviceInfo(id, QUERY_UUID_KHR, sizeof facts.uuid, facts.uuid, NULL);
    facts.gate_is_kernel = facts.sharing == SHARING_NVIDIA;
    learn_pci(&facts);
    return facts;
}

static void set_known(const gpurun_properties *out, const char *key, uint64_t value)
{
    if (value)
        plugin_set_number(out, key, value);
}

/* Mesa claims no unified memory for AMD's processors with graphics, but it names the chip. */
static bool is_amd_apu(cl_device_id id)
{
    static const char *const chips[] = {
        "kaveri",      "kabini",    "carrizo", "stoney",  "raven",   "renoir",  "vangogh",
        "yellow_carp", "rembrandt", "raphael", "gfx1036", "gfx1103", "phoenix", "gfx115",
    };
    const label name = text(id, CL_DEVICE_NAME);
    bool named = false;
    for (size_t i = 0; i < COUNT_OF(chips); i++)
        named = named || strcasestr(name.text, chips[i]);
    return named && number(id, CL_DEVICE_VENDOR_ID) == VENDOR_AMD;
}

/* Intel counts execution units, of which several make the core that a group runs on. */
static uint64_t compute_units(cl_device_id id)
{
    const uint64_t units = number(id, CL_DEVICE_MAX_COMPUTE_UNITS);
    const bool intel = has_extension(id, "cl_intel_device_attribute_query") &&
                       (number(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU);
    const uint64_t each = intel ? number(id, QUERY_EUS_A_CORE_INTEL) : 0;
    return each ? (units + each - 1) / each : units;
}

static void report_identity(const device_facts *facts, const gpurun_properties *out)
{
    cl_device_id id = facts->id;
    const label platform = platform_name(facts->platform);
    /* AMD's CL_DEVICE_NAME is the chip's, such as gfx1100. */
    const bool amd = has_extension(id, "cl_amd_device_attribute_query");
    const label board = amd ? text(id, QUERY_BOARD_NAME_AMD) : (label){""};
    const bool software = number(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;
    const bool unified = software || number(id, CL_DEVICE_HOST_UNIFIED_MEMORY) || is_amd_apu(id);

    plugin_set(out, "name", "%s", board.text[0] ? board.text : text(id, CL_DEVICE_NAME).text);
    plugin_set(out, "driver", "%s %s", platform.text, text(id, CL_DRIVER_VERSION).text);
    plugin_set(out, "api_version", "%s", text(id, CL_DEVICE_VERSION).text);
    plugin_set(out, "kind", "%s", software ? "software" : "gpu");
    plugin_set_number(out, "integrated", unified && !software);
    plugin_set_number(out, "unified_memory", unified);
    plugin_set(out, "vendor_id", "0x%04x", (unsigned)number(id, CL_DEVICE_VENDOR_ID));
    if (!facts->recent)
        plugin_set(out, "unusable", TOO_OLD);
    if (facts->pci[0])
        plugin_set(out, "pci", "%s", facts->pci);
    if (facts->has_uuid)
        plugin_set_uuid(out, facts->uuid);

    set_known(out, "compute_units", compute_units(id));
    set_known(out, "clock_mhz", number(id, CL_DEVICE_MAX_CLOCK_FREQUENCY));
    if (facts->nvidia || amd)
        set_known(out, "subgroup_size",
                  number(id, amd ? QUERY_WAVEFRONT_WIDTH_AMD : QUERY_WARP_SIZE_NV));
    /* GPU drivers answer with their first level, not their last. */
    if (software)
        set_known(out, "cache_bytes", number(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE));
}

static void report_abilities(const device_facts *facts, const gpurun_properties *out)
{
    const bool f64 = has_extension(facts->id, "cl_khr_fp64");
    const bool f16 = has_extension(facts->id, "cl_khr_fp16");
    plugin_set(out, "formats", "opencl-c portable");
    plugin_set(out, "modes", "direct");
    if (has_extension(facts->id, "cl_khr_command_buffer"))
        plugin_set(out, "no_replay",
                   "the driver has cl_khr_command_buffer, but gpurun can't use it");
    plugin_set(out, "memories", "device pinned%s", facts->sharing ? " shared" : "");
    plugin_set(out, "wait.spin", facts->finishes_early ? "a marker and clFinish" : "clFinish");
    if (facts->sleeps)
        plugin_set(out, "wait.block", "clSetEventCallback");
    char features[64];
    snprintf(features, sizeof features, "%s%s%s%s%s", f64 ? " f64" : "", f16 ? " f16" : "",
             facts->has_dp4a ? " int_dot" : "", facts->has_mma ? " ptx_mma" : "",
             facts->max_group_threads < USUAL_GROUP_THREADS ? " small_groups" : "");
    plugin_set(out, "features", "%s", features + strspn(features, " "));
    plugin_set(out, "cache_variables",
               "POCL_CACHE_DIR CUDA_CACHE_PATH MESA_SHADER_CACHE_DIR NEO_CACHE_DIR "
               "AMD_COMGR_CACHE_DIR");
    if (facts->nvidia)
        plugin_set_number(out, "caches_kernels", 1);
    if (facts->has_clock) {
        plugin_set(out, "timer_sources", "command marker");
        set_known(out, "timer_resolution_ns",
                  number(facts->id, CL_DEVICE_PROFILING_TIMER_RESOLUTION));
    }
}

static void report_limits(const device_facts *facts, const gpurun_properties *out)
{
    cl_device_id id = facts->id;
    size_t group[16] = {0};
    cl.GetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof group, group, NULL);
    set_known(out, "max_group_x", group[0]);
    set_known(out, "max_group_y", group[1]);
    set_known(out, "max_group_z", group[2]);
    set_known(out, "max_group_threads", facts->max_group_threads);
    set_known(out, "memory_bytes", number(id, CL_DEVICE_GLOBAL_MEM_SIZE));
    set_known(out, "max_buffer_bytes", facts->max_buffer_bytes);
    set_known(out, "max_value_bytes", number(id, CL_DEVICE_MAX_PARAMETER_SIZE));
    set_known(out, "binding_alignment", number(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8);
    if (facts->nvidia && !number(id, QUERY_KERNEL_TIMEOUT_NV))
        plugin_set_number(out, "watchdog_ms", 0);
    plugin_set_number(out, "max_shared_bytes", facts->max_shared_bytes);
    plugin_set_number(out, "max_dynamic_shared_bytes", facts->max_shared_bytes);
}

void properties_report(const device_facts *facts, const gpurun_properties *out)
{
    report_identity(facts, out);
    report_abilities(facts, out);
    report_limits(facts, out);
}
