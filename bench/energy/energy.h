/* `energy = on`, inside a worker. */
#ifndef GPURUN_ENERGY_ENERGY_H
#define GPURUN_ENERGY_ENERGY_H

#include "runner/worker.h"

extern const energy_hooks energy_of_devices;

#endif
