/* The backend's table, and its one device. */
#include "cpu/cpu.h"

#include "cpu/quota.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_THREADS = 4096, CACHE_LINE_BYTES = 64 };

static gpurun_device default_device(void)
{
    return (gpurun_device){.threads = quota_threads(quota_affinity(), quota_cgroup("/proc/self")),
                           .isa = processor_best_isa(),
                           .free_bytes = processor_memory_bytes()};
}

/* The properties that options change. */
static void describe_settings(const gpurun_device *device, const gpurun_properties *properties)
{
    const char *isa = processor_isa_name(device->isa);
    plugin_set(properties, "driver", "%s, %u thread%s", isa, device->threads,
               device->threads == 1 ? "" : "s");
    plugin_set(properties, "isa", "%s", isa);
    plugin_set_number(properties, "compute_units", device->threads);
    plugin_set(properties, "features", processor_has_f16(device->isa) ? "f64 f16" : "f64");
    if (device->isa == ISA_SCALAR)
        plugin_set(properties, "formats", "native c portable");
    else
        plugin_set(properties, "formats", "native:%s native c portable", isa);
}

static void describe_limits(const gpurun_properties *properties)
{
    plugin_set_number(properties, "max_buffer_bytes", processor_memory_bytes());
    plugin_set_number(properties, "binding_alignment", CACHE_LINE_BYTES);
    plugin_set_number(properties, "max_group_threads", CPU_MAX_GROUP_THREADS);
    plugin_set_number(properties, "max_dynamic_shared_bytes", CPU_MAX_SHARED_BYTES);
    /* The three together must count in 64 bits. */
    plugin_set_number(properties, "max_groups_x", UINT32_MAX);
    plugin_set_number(properties, "max_groups_y", UINT16_MAX);
    plugin_set_number(properties, "max_groups_z", UINT16_MAX);
}

static gpurun_status enumerate(const gpurun_device_list *list, gpurun_error *error)
{
    static const gpurun_pair fixed[] = {
        {"kind", "cpu"},
        {"modes", "direct replay"},
        {"memories", "device pinned shared"},
        {"unified_memory", "1"},
        {"wait.spin", "atomic_load"},
        {"wait.block", "futex"},
        {"timer_sources", "marker command"},
    };
    if (!list)
        return plugin_null_handle(error);
    const gpurun_properties *properties = list->add(list->context);
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        plugin_set(properties, fixed[i].name, "%s", fixed[i].value);
    gpurun_device defaults = default_device();
    processor_describe(properties);
    describe_settings(&defaults, properties);
    describe_limits(properties);
    struct timespec tick;
    if (clock_getres(CLOCK_MONOTONIC, &tick) == 0)
        plugin_set_number(properties, "timer_resolution_ns", (uint64_t)tick.tv_nsec);
    return GPURUN_OK;
}

static gpurun_status set_threads(gpurun_device *device, const char *value, gpurun_error *error)
{
    bool digits = strspn(value, "0123456789") == strlen(value);
    unsigned long long threads = digits ? strtoull(value, NULL, 10) : 0;
    if (threads < 1 || threads > MAX_THREADS)
        return plugin_fail(error, GPURUN_INVALID,
                           "threads must be a whole number from 1 to %d, not '%s'", MAX_THREADS,
                           value);
    device->threads = (uint32_t)threads;
    return GPURUN_OK;
}

static gpurun_status set_isa(gpurun_device *device, const char *value, gpurun_error *error)
{
    for (cpu_isa isa = ISA_AVX512; isa <= ISA_SCALAR; isa++) {
        if (strcasecmp(value, processor_isa_name(isa)) != 0)
            continue;
        if (!processor_has(isa))
            return plugin_fail(error, GPURUN_INVALID,
                               "isa: this processor has no %s; its best is %s",
                               processor_isa_name(isa), processor_isa_name(processor_best_isa()));
        device->isa = isa;
        device->isa_forced = true;
        return GPURUN_OK;
    }
    return plugin_fail(error, GPURUN_INVALID, "isa must be avx512, avx2, neon or scalar, not '%s'",
                       value);
}

static gpurun_status set_option(gpurun_device *device, const gpurun_pair *option,
                                gpurun_error *error)
{
    if (strcasecmp(option->name, "threads") == 0)
        return set_threads(device, option->value, error);
    if (strcasecmp(option->name, "isa") == 0)
        return set_isa(device, option->value, error);
    return plugin_fail(error, GPURUN_INVALID, "unknown option '%s'; the CPU has threads and isa",
                       option->name);
}

static void close_device(gpurun_device *device)
{
    if (!device)
        return;
    pool_destroy(device->pool);
    cpu_blas_close(device);
    cpu_unmap(&device->shared);
    free(device);
}

static gpurun_status open_device(const gpurun_device_desc *desc, const gpurun_properties *changes,
                                 gpurun_device **device, gpurun_error *error)
{
    gpurun_status status = device ? plugin_check_device(desc, error) : plugin_null_handle(error);
    if (status)
        return status;
    if (desc->index != 0)
        return plugin_fail(error, GPURUN_INVALID, "there is no CPU device %u, only 0", desc->index);
    gpurun_device *made = malloc(sizeof *made);
    if (!made)
        return plugin_no_host_memory(error);
    *made = default_device();
    for (uint32_t i = 0; i < desc->option_count && !status; i++)
        status = set_option(made, &desc->options[i], error);
    if (!status)
        status = pool_create(made->threads, &made->pool, error);
    if (status) {
        close_device(made);
        return status;
    }
    if (changes)
        describe_settings(made, changes);
    *device = made;
    return GPURUN_OK;
}

static const void *extension(gpurun_device *device, const char *name)
{
    if (!device || !name)
        return NULL;
    if (strcmp(name, GPURUN_EXT_BLAS) == 0)
        return &cpu_blas;
    return strcmp(name, GPURUN_EXT_REGIONS) == 0 ? &cpu_regions : NULL;
}

const gpurun_backend *gpurun_backend_v1(const gpurun_host *host)
{
    static const gpurun_backend backend = {
        .size = sizeof backend,
        .abi_version = GPURUN_ABI_VERSION,
        .name = "cpu",
        .version = GPURUN_VERSION,
        .enumerate = enumerate,
        .open = open_device,
        .close = close_device,
        .alloc = cpu_alloc,
        .free = cpu_free,
        .upload = cpu_upload,
        .download = cpu_download,
        .kernel_create = cpu_kernel_create,
        .kernel_info = cpu_kernel_info,
        .kernel_destroy = cpu_kernel_destroy,
        .batch_create = cpu_batch_create,
        .batch_destroy = cpu_batch_destroy,
        .dispatch = cpu_dispatch,
        .sync = cpu_sync,
        .timestamps = cpu_timestamps,
        .extension = extension,
    };
    (void)host;
    return &backend;
}
