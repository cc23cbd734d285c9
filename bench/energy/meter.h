/* What tells the energy that a device has used: its plugin, or the kernel's sensors. */
#ifndef GPURUN_ENERGY_METER_H
#define GPURUN_ENERGY_METER_H

#include "plugin/device.h"

#define METER_MOST_FILES 16

typedef enum meter_kind {
    METER_COUNTER, /* it adds up energy, in steps */
    METER_POWER,   /* it tells watts, which must be read often and added up */
} meter_kind;

typedef struct meter {
    meter_kind kind;
    const char *source; /* as a row names it */
    const device *dev;  /* if its plugin is read; else files are, and their values added */
    struct meter_file {
        char path[256];
        double last, range; /* µJ; a counter starts again at its range, if that is known */
    } files[METER_MOST_FILES];
    size_t file_count;
    double joules, watts, read_at;
} meter;

/* A skip that says what is missing. `root` stands for "/". */
bool meter_open(const device *dev, const char *root, meter *out, fault *why);
/* Sets `joules` to the energy since some moment. `now` is in seconds. */
bool meter_read(meter *from, double now, fault *why);

#endif
