/* Brings a GPU's clock back up. A driver may lower it whenever the device is mostly idle, as while
 * an answer is checked or the CPU has its turn, and raise it only after sustained work. */
#ifndef GPURUN_OPS_WAKE_H
#define GPURUN_OPS_WAKE_H

#include "plugin/device.h"

#define WAKE_PATIENCE_S 1.0

/* Keeps the device busy until its clock is up, for at most WAKE_PATIENCE_S. Does nothing where the
 * clock can't be read, or is held down by heat or power. */
bool wake_device(device *dev, fault *why);

#endif
