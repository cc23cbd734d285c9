#include "common/nvml.h"

#include "common/plugin.h"

#include <dlfcn.h>
#include <stdio.h>

enum { NVML_SUCCESS = 0, NVML_NOT_SUPPORTED = 3, NVML_CLOCK_SM = 1, NVML_CLOCK_MEMORY = 2 };
enum {
    REASON_POWER_CAP = 0x04,
    REASON_SOFTWARE_THERMAL = 0x20,
    REASON_HARDWARE_THERMAL = 0x40,
    REASON_POWER_BRAKE = 0x80,
};

static struct {
    int (*init)(void);
    int (*by_uuid)(const char *, nvml_gpu **);
    int (*by_pci)(const char *, nvml_gpu **);
    int (*clock)(nvml_gpu *, int, unsigned *);
    int (*max_clock)(nvml_gpu *, int, unsigned *);
    int (*milliwatts)(nvml_gpu *, unsigned *);
    int (*limit_milliwatts)(nvml_gpu *, unsigned *);
    int (*throttle_reasons)(nvml_gpu *, unsigned long long *);
    int (*link_generation)(nvml_gpu *, unsigned *);
    int (*link_width)(nvml_gpu *, unsigned *);
    int (*display_active)(nvml_gpu *, int *);
    int (*millijoules)(nvml_gpu *, unsigned long long *);
    /* An older driver may lack these. */
    int (*default_milliwatts)(nvml_gpu *, unsigned *);
    int (*card_link_generation)(nvml_gpu *, unsigned *);
    int (*card_link_width)(nvml_gpu *, unsigned *);
    int (*bus_bits)(nvml_gpu *, unsigned *);
    int (*cores)(nvml_gpu *, unsigned *);
    int (*utilization)(nvml_gpu *, unsigned[2]); /* of the cores, and of the memory */
    int (*partitioned)(nvml_gpu *, unsigned *now, unsigned *pending);
} nvml;

static bool load(void)
{
    const plugin_symbol symbols[] = {
        {"nvmlInit_v2", &nvml.init},
        {"nvmlDeviceGetHandleByUUID", &nvml.by_uuid},
        {"nvmlDeviceGetHandleByPciBusId_v2", &nvml.by_pci},
        {"nvmlDeviceGetClockInfo", &nvml.clock},
        {"nvmlDeviceGetMaxClockInfo", &nvml.max_clock},
        {"nvmlDeviceGetPowerUsage", &nvml.milliwatts},
        {"nvmlDeviceGetEnforcedPowerLimit", &nvml.limit_milliwatts},
        {"nvmlDeviceGetCurrentClocksThrottleReasons", &nvml.throttle_reasons},
        /* An idle link slows down to save power, so its current generation would mislead. */
        {"nvmlDeviceGetMaxPcieLinkGeneration", &nvml.link_generation},
        {"nvmlDeviceGetCurrPcieLinkWidth", &nvml.link_width},
        {"nvmlDeviceGetDisplayActive", &nvml.display_active},
        {"nvmlDeviceGetTotalEnergyConsumption", &nvml.millijoules},
    };
    const plugin_symbol optional[] = {
        {"nvmlDeviceGetPowerManagementDefaultLimit", &nvml.default_milliwatts},
        {"nvmlDeviceGetGpuMaxPcieLinkGeneration", &nvml.card_link_generation},
        {"nvmlDeviceGetMaxPcieLinkWidth", &nvml.card_link_width},
        {"nvmlDeviceGetMemoryBusWidth", &nvml.bus_bits},
        {"nvmlDeviceGetNumGpuCores", &nvml.cores},
        {"nvmlDeviceGetUtilizationRates", &nvml.utilization},
        {"nvmlDeviceGetMigMode", &nvml.partitioned},
    };
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library)
        plugin_bind(library, optional, COUNT_OF(optional));
    return library && !plugin_bind(library, symbols, COUNT_OF(symbols)) &&
           nvml.init() == NVML_SUCCESS;
}

static bool is_ready(void)
{
    static bool tried, ready;
    if (!tried)
        ready = load();
    tried = true;
    return ready;
}

static void keep_uuid(void *name, const char *key, const char *value)
{
    (void)key;
    snprintf(name, 48, "GPU-%s", value);
}

nvml_gpu *nvml_find(const char *pci, const uint8_t uuid[16])
{
    nvml_gpu *gpu = NULL;
    if (!is_ready())
        return NULL;
    if (uuid) {
        char name[48];
        plugin_set_uuid(&(gpurun_properties){name, keep_uuid}, uuid);
        if (nvml.by_uuid(name, &gpu) == NVML_SUCCESS)
            return gpu;
    }
    return pci && nvml.by_pci(pci, &gpu) == NVML_SUCCESS ? gpu : NULL;
}

gpurun_status nvml_read(nvml_gpu *gpu, gpurun_reading *reading, gpurun_error *error)
{
    if (!gpu || !reading)
        return plugin_null_handle(error);
    unsigned value = 0;
    int result = nvml.clock(gpu, NVML_CLOCK_SM, &value);
    if (result != NVML_SUCCESS)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "NVML can't read the clock (error %d)",
                           result);
    reading->clock_mhz = value;
    if (nvml.max_clock(gpu, NVML_CLOCK_SM, &value) == NVML_SUCCESS)
        reading->max_clock_mhz = value;
    if (nvml.milliwatts(gpu, &value) == NVML_SUCCESS)
        reading->watts = value / 1000.0;

    unsigned long long reasons = 0;
    if (nvml.throttle_reasons(gpu, &reasons) != NVML_SUCCESS)
        return GPURUN_OK;
    if (reasons & (REASON_POWER_CAP | REASON_POWER_BRAKE))
        reading->throttles |= GPURUN_THROTTLE_POWER;
    if (reasons & (REASON_SOFTWARE_THERMAL | REASON_HARDWARE_THERMAL))
        reading->throttles |= GPURUN_THROTTLE_HEAT;
    return GPURUN_OK;
}

/* 0 if it is not told. */
static unsigned ask(int (*query)(nvml_gpu *, unsigned *), nvml_gpu *gpu)
{
    unsigned value = 0;
    return query && query(gpu, &value) == NVML_SUCCESS ? value : 0;
}

static unsigned highest_clock(nvml_gpu *gpu, int which)
{
    unsigned mhz = 0;
    return nvml.max_clock(gpu, which, &mhz) == NVML_SUCCESS ? mhz : 0;
}

static void set_known(const gpurun_properties *properties, const char *key, unsigned value)
{
    if (value)
        plugin_set_number(properties, key, value);
}

static void set_link(const gpurun_properties *properties, const char *key, unsigned generation,
                     unsigned width)
{
    if (generation && width)
        plugin_set(properties, key, "PCIe %u x%u", generation, width);
}

void nvml_describe(nvml_gpu *gpu, const gpurun_properties *properties)
{
    if (!gpu)
        return;
    set_known(properties, "power_limit_watts", (ask(nvml.limit_milliwatts, gpu) + 500) / 1000);
    set_known(properties, "default_power_watts", (ask(nvml.default_milliwatts, gpu) + 500) / 1000);
    set_link(properties, "pcie_link", ask(nvml.link_generation, gpu), ask(nvml.link_width, gpu));
    set_link(properties, "best_pcie_link", ask(nvml.card_link_generation, gpu),
             ask(nvml.card_link_width, gpu));
    unsigned busy[2], partitioned = 0, pending;
    if (nvml.utilization && nvml.utilization(gpu, busy) == NVML_SUCCESS)
        plugin_set_number(properties, "busy_percent", busy[0]);
    /* The rest is the whole card's, of which a MIG instance has a part. */
    if (nvml.partitioned && nvml.partitioned(gpu, &partitioned, &pending) == NVML_SUCCESS &&
        partitioned)
        return;
    set_known(properties, "f32_lanes", ask(nvml.cores, gpu));
    set_known(properties, "max_clock_mhz", highest_clock(gpu, NVML_CLOCK_SM));
    set_known(properties, "memory_bus_bits", ask(nvml.bus_bits, gpu));
    set_known(properties, "memory_clock_mhz", highest_clock(gpu, NVML_CLOCK_MEMORY));
}

gpurun_status nvml_energy(nvml_gpu *gpu, double *joules, gpurun_error *error)
{
    if (!gpu || !joules)
        return plugin_null_handle(error);
    unsigned long long millijoules = 0;
    int result = nvml.millijoules(gpu, &millijoules);
    if (result != NVML_SUCCESS) /* as before Volta */
        return plugin_fail(error, GPURUN_UNSUPPORTED, "NVML can't read the energy (error %d)",
                           result);
    *joules = (double)millijoules / 1000;
    return GPURUN_OK;
}

bool nvml_is_headless(nvml_gpu *gpu)
{
    int active = 1;
    const int result = nvml.display_active(gpu, &active);
    return result == NVML_NOT_SUPPORTED || (result == NVML_SUCCESS && !active);
}
