/* Clocks and power of an NVIDIA GPU, whichever API drives it, from NVML where that is installed.
 * Starting NVML is slow, so find the GPU when GPURUN_EXT_MONITOR is first asked for, and not in
 * `enumerate` or `open`, which are timed. */
#ifndef GPURUN_COMMON_NVML_H
#define GPURUN_COMMON_NVML_H

#include <gpurun/backend.h>

#include <stdbool.h>

typedef struct nvml_gpu nvml_gpu;

/* By UUID, else by PCI address ("0000:3b:00.0"); either may be NULL. NULL without NVML, or if it
 * has no such GPU. The result lasts until the process ends. */
nvml_gpu *nvml_find(const char *pci, const uint8_t uuid[16]);

/* The slots of gpurun_monitor. The properties are power_limit_watts and pcie_link. */
gpurun_status nvml_read(nvml_gpu *gpu, gpurun_reading *reading, gpurun_error *error);
void nvml_describe(nvml_gpu *gpu, const gpurun_properties *properties);
gpurun_status nvml_energy(nvml_gpu *gpu, double *joules, gpurun_error *error);
/* Whether no display has been set up on it, without which NVIDIA's Linux driver has no watchdog. */
bool nvml_is_headless(nvml_gpu *gpu);

#endif
