#include "standin.h"

#define CALL(...) standin_call(__func__, __VA_ARGS__)
#define API STANDIN_API int
#define UNUSED __attribute__((unused))

#define FINDS(name)                                                                                \
    API name(const char *key, void **gpu)                                                          \
    {                                                                                              \
        *gpu = &standin;                                                                           \
        return CALL("%s", key);                                                                    \
    }
#define READS(name, value, ...)                                                                    \
    API name(UNUSED void *gpu, __VA_ARGS__ *out)                                                   \
    {                                                                                              \
        *out = value;                                                                              \
        return CALL(NULL);                                                                         \
    }

void standin_nvml(void)
{
}

API nvmlInit_v2(void)
{
    return CALL(NULL);
}

FINDS(nvmlDeviceGetHandleByUUID)
FINDS(nvmlDeviceGetHandleByPciBusId_v2)
READS(nvmlDeviceGetClockInfo, clock == 1 ? 1500 : 0, int clock, unsigned)
READS(nvmlDeviceGetMaxClockInfo, clock == 1 ? 1980 : 3201, int clock, unsigned)
READS(nvmlDeviceGetPowerUsage, 650500, unsigned)
READS(nvmlDeviceGetTotalEnergyConsumption, 5000000000250, unsigned long long)
READS(nvmlDeviceGetEnforcedPowerLimit, 700000, unsigned)
READS(nvmlDeviceGetCurrentClocksThrottleReasons, 0x5, unsigned long long) /* idle, power cap */
READS(nvmlDeviceGetMaxPcieLinkGeneration, 5, unsigned)
READS(nvmlDeviceGetCurrPcieLinkWidth, 16, unsigned)
READS(nvmlDeviceGetMemoryBusWidth, 6144, unsigned)
READS(nvmlDeviceGetNumGpuCores, 16896, unsigned)
READS(nvmlDeviceGetDisplayActive, 0, int)
