/* The mean power of a steady load, over a window that begins and ends as the meter moves. */
#ifndef GPURUN_ENERGY_WINDOW_H
#define GPURUN_ENERGY_WINDOW_H

#include "energy/meter.h"

typedef struct load {
    /* Goes on for a moment, and adds the units of work that it did and the seconds they took. */
    bool (*step)(void *context, double *units, double *seconds, fault *why);
    double (*now)(void); /* in seconds */
    void *context;
    double least_seconds; /* of the window */
} load;

typedef struct window {
    double seconds, watts;
    double units, busy_seconds; /* as the steps told */
} window;

/* A skip if the meter fails or stands still; else a fault is the load's. */
bool window_measure(meter *from, const load *work, window *out, fault *why);

#endif
