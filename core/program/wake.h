/* Brings a GPU's clock back up. A driver may lower it whenever the device is mostly idle, as while
 * an answer is checked or the CPU has its turn, and raise it only after sustained work. */
#ifndef GPURUN_PROGRAM_WAKE_H
#define GPURUN_PROGRAM_WAKE_H

#include "program/program.h"

#define WAKE_PATIENCE_S 1.0

/* What is known of one device's clock. */
typedef struct waker {
    program_planner *plan_load;   /* work to repeat; it must draw too little power for a throttle */
    double top_mhz, seen_awake_s; /* 0 until known */
    double highest_mhz;           /* that it has been seen to reach */
} waker;

/* Keeps the device busy until its clock is up, for at most WAKE_PATIENCE_S. Does nothing where the
 * clock can't be read, or is held down by heat or power. */
bool wake_device(device *dev, waker *known, fault *why);

#endif
