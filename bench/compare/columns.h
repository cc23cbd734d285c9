/* The columns of a comparison: their order and their names. */
#ifndef GPURUN_COMPARE_COLUMNS_H
#define GPURUN_COMPARE_COLUMNS_H

#include "compare/collection.h"

typedef struct device_column {
    size_t device;
    char *title; /* unique */
    char *group; /* the same for the APIs of one GPU, and for nothing else */
} device_column;

typedef struct device_columns {
    device_column *items; /* one GPU's stand together */
    size_t count;
    const device_column *reference; /* of --relative-to, or NULL */
} device_columns;

device_columns device_columns_of(const collection *all);
/* Sets `reference` to the one column that has this title, file, device id or backend, or failing
 * those, this part of a device's name. */
bool device_columns_refer_to(device_columns *columns, const collection *all, const char *wanted,
                             fault *why);
void device_columns_clear(device_columns *old);

#endif
