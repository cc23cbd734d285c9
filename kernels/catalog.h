/* The kernels built into the program. */
#ifndef GPURUN_KERNELS_CATALOG_H
#define GPURUN_KERNELS_CATALOG_H

#include "plugin/kernel_row.h"

/* All rows, then NULL. */
const kernel_row *catalog_at(size_t index);
/* NULL if there is no such row. */
const kernel_row *catalog_find(const char *name);
/* A constant's value as a number; 0 if the row doesn't set it. */
uint32_t catalog_constant(const kernel_row *row, const char *name);

#endif
